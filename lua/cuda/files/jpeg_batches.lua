-- Decodes JPEGs in batches on a GPU's JPEG engines, through nvJPEG. The engines do not notice damage, so a thread
-- checks each file's codes meanwhile. What fails that, or what the engines cannot do, is left to libjpeg, which also
-- says what is wrong with a file.
local check = require("cuda.support.check")
local core = require("cuda.core")
local libraries = require("cuda.numerics.libraries")
local optional = require("cuda.support.optional")
local scope = require("cuda.devices.scope")

---@class cuda.JpegBatches
---@field private device cuda.Device
---@field private stream? cuda.Stream
---@field private waiting {source: cuda.Input, bytes: cuda.Buffer, reading: any}[] for their batch
local Batches = { SIZE = 7 } -- one for each engine of an H100
Batches.__index = Batches

local LEAST_SIDE, LONGEST_SIDE = 64, 16384 -- that the engines take
local MOST_FAILURES = 2 -- without a success: the GPU has no engines, and nvJPEG's software is slower than our threads

local failures = {} ---@type table<cuda.Device, number>

---@param device cuda.Device
---@return cuda.JpegBatches
function Batches.new(device)
  return setmetatable({ device = device, waiting = {} }, Batches)
end

---@private
---@return boolean
function Batches:has_engines()
  local device = self.device
  if not failures[device] then
    failures[device] = device.kind == "gpu" and check.attempt(libraries.open, device, "jpegs") and 0 or math.huge
  end
  return failures[device] < MOST_FAILURES
end

---Starts to read the file for the next batch, if the engines can decode it.
---@param source cuda.Input
---@return boolean is_taken
function Batches:offer(source)
  local shape = source.is_baseline and source.coded.shape
  if not shape or math.min(shape[1], shape[2]) < LEAST_SIDE or math.max(shape[1], shape[2]) > LONGEST_SIDE then
    return false
  elseif not self:has_engines() then
    return false
  end
  local bytes = source:allocate(source.size, "u8", { device = self.device, memory = "pinned" })
  table.insert(
    self.waiting,
    { source = source, bytes = bytes, reading = core.start_codec(core.read_codec, source.file, bytes) }
  )
  return true
end

---@param source? cuda.Input that is wanted now
---@return boolean
function Batches:is_due(source)
  return #self.waiting >= Batches.SIZE or source ~= nil and #self.waiting > 0 and self.waiting[1].source == source
end

---@private
---@param batch table[]
---@param arguments cuda.Buffer[] to be filled
---@return boolean succeeded
function Batches:decode(batch, arguments)
  for i, file in ipairs(batch) do
    if core.finish_codec(file.reading) then
      return false
    end
    file.source.coded.check = core.start_codec(optional("cuda.libjpeg").check, file.source.file, file.bytes)
    arguments[2 * i - 1] = file.bytes:readonly()
    arguments[2 * i] = core.empty(file.source.coded.shape, "u8x3", { device = self.device })
  end
  local succeeded = check.attempt(core.run_routine, self.device, "decode_jpegs", table.unpack(arguments))
  if succeeded then
    failures[self.device] = -math.huge -- it has engines, so later failures are the files' own
  else
    failures[self.device] = failures[self.device] + 1
  end
  return succeeded
end

---@param batch table[]
local function release(batch)
  for _, file in ipairs(batch) do
    local _ <close> = file.bytes
    local _ <close> = file.reading
  end
end

---Queues the decoding of the files that wait, on a stream of its own, so that the user's work overlaps it.
function Batches:submit()
  local batch, arguments = self.waiting, {}
  self.waiting, self.stream = {}, self.stream or core.stream({ device = self.device })
  local ran, is_decoded = check.attempt(scope.run, self.stream, self.decode, self, batch, arguments)
  release(batch)
  for i, file in ipairs(batch) do
    local picture = arguments[2 * i]
    if ran and is_decoded then
      core.fence(picture)
      file.source.coded.decoded = picture
    elseif picture then
      picture:free()
    end
  end
end

function Batches:__close()
  release(self.waiting)
  self.waiting = {}
  local _ <close> = self.stream
end

return Batches
