-- Loads many files in order, while threads or the GPU decode the next ones.
local Batches = require("cuda.files.batches")
local JpegBatches = require("cuda.files.jpeg_batches")
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local formats = require("cuda.files.formats")
local input = require("cuda.files.input")
local kinds = require("cuda.files.kinds")
local read_progress = require("cuda.files.progress")
local text = require("cuda.support.text")

local OPTIONS = formats.options("reads", "progress exact dtype shape device memory pitched into batch resize")
local MOST_BYTES_AHEAD, MOST_FILES_AHEAD = 512 << 20, 64

---The files that have been opened ahead of the loop.
---@class cuda.FilesAhead
---@field paths string[]
---@field options table
---@field device cuda.Device
---@field jpegs? cuda.JpegBatches
---@field sources table<integer, cuda.Input> by number. A file that is missing is opened in its turn
---@field opened integer the last number that was tried
---@field given integer
---@field most_files integer
---@field bytes number that the sources decode to
local Ahead = {}
Ahead.__index = Ahead

---@param source cuda.Input
---@return number
local function decoded_bytes(source)
  return source.coded and source.coded.bytes or 0
end

---@param number integer
function Ahead:start(number)
  local path = self.paths[number]
  if formats.choose(path, self.options, "reads").holds ~= "buffer" then
    return -- its library has threads of its own, or it is only copied
  end
  local source = input.open(path, self.options)
  self.sources[number], self.bytes = source, self.bytes + decoded_bytes(source)
  local is_modest = source.coded and decoded_bytes(source) <= MOST_BYTES_AHEAD
  if is_modest and not (self.jpegs and self.jpegs:offer(source)) then
    source:decode_ahead(self.device)
  end
end

function Ahead:top_up()
  while self.opened < math.min(#self.paths, self.given + self.most_files) and self.bytes < MOST_BYTES_AHEAD do
    self.opened = self.opened + 1
    check.attempt(self.start, self, self.opened) -- a bad file fails again in its turn
    if self.jpegs and self.jpegs:is_due() then
      self.jpegs:submit()
    end
  end
end

---@return any
function Ahead:load_next()
  self:top_up()
  local number = self.given + 1
  if self.jpegs and self.jpegs:is_due(self.sources[number]) then
    self.jpegs:submit()
  end
  local ready = self.sources[number]
  self.given, self.sources[number], self.bytes = number, nil, self.bytes - (ready and decoded_bytes(ready) or 0)
  local source <close> = ready or input.open(self.paths[number], self.options)
  return kinds[source.format.holds].load(source, self.options)
end

function Ahead:__close()
  local _ <close> = self.jpegs
  self.opened, self.given = #self.paths, #self.paths
  for number, source in pairs(self.sources) do
    self.sources[number] = nil
    local _ <close> = source
  end
end

---@param paths string[]
---@param options? cuda.EachOptions
---@return fun(): any, string|string[]|nil next
---@return nil, nil
---@return table closing so that `break` and errors release everything
function api.load_each(paths, options)
  paths, options = columns.read_strings(paths, "paths"), check.dtype_and_options(nil, options, OPTIONS)
  local progress = read_progress(options.progress, function(files)
    return text.format("%.0f files", files)
  end)
  local device = options.into ~= nil and check.type(options.into, "into", "buffer").device
    or core.device(options.device)
  if options.into == nil then
    options.device = device
  else
    options.into:keep() -- the loop may outlive a cuda.fuse function that made it
  end
  local batches = Batches.new(options)
  local ahead = setmetatable({ paths = paths, options = options, device = device, sources = {} }, Ahead)
  ahead.opened, ahead.given, ahead.bytes = 0, 0, 0
  if not check.flag(options.exact, "exact") and device.kind == "gpu" then
    ahead.jpegs = JpegBatches.new(device)
  end
  local wanted = math.max(2 * core.count_cores(), ahead.jpegs and 4 * JpegBatches.SIZE or 0)
  ahead.most_files = math.min(wanted, MOST_FILES_AHEAD)
  local is_closed = false
  local function close()
    is_closed = true
    local _ <close> = ahead
    local _ <close> = batches
    progress.finish()
  end
  local function step()
    while true do
      if not is_closed and ahead.given > 0 and progress.report then
        progress.report(ahead.given, #paths)
      end
      if ahead.given == #paths then
        break
      end
      local loaded, path = ahead:load_next(), paths[ahead.given] ---@type any, any
      if batches then
        loaded, path = batches:add(loaded, path, #paths - ahead.given)
      end
      if loaded then
        return loaded, path
      end
    end
    local rest = batches and { batches:take() } or {} -- A batch is left short if one of the last files was bad.
    close()
    return rest[1], rest[2]
  end
  return step, nil, nil, setmetatable({}, { __close = close })
end
