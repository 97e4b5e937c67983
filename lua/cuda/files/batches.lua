-- The options `batch` and `resize` of load_each, which take the loaded buffers one by one.
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local core = require("cuda.core")
local text = require("cuda.support.text")

---@class cuda.Batches
---@field private size? integer without it, each buffer is given by itself
---@field private resize? integer[]
---@field private place table
---@field private buffer? cuda.Buffer the batch that is being filled
---@field private paths string[] of its rows so far
local Batches = {}
Batches.__index = Batches

---@param options table loses those that apply to a batch, and not to its files
---@return cuda.Batches? batches if either option is given
function Batches.new(options)
  if options.batch == nil and options.resize == nil then
    return nil
  end
  for _, name in ipairs({ "into", "shape" }) do
    if options[name] ~= nil then
      check.fail("%s cannot be given together with batch or resize", name)
    end
  end
  local batches =
    { paths = {}, place = { device = options.device, memory = options.memory, pitched = options.pitched } }
  batches.size = options.batch ~= nil and check.at_least(options.batch, "batch", 1) or nil
  batches.resize = options.resize ~= nil and check.shape(options.resize) or nil
  if batches.resize and #batches.resize ~= 2 then
    check.fail("resize is {height, width}, not %s", batches.resize)
  end
  options.memory, options.pitched = nil, nil
  return setmetatable(batches, Batches)
end

---@private
---@param item cuda.Buffer
---@param path string
function Batches:check_alike(item, path)
  local first, advice = self.buffer[1], nil
  if item.shape ~= first.shape then
    advice = "resize gives pictures one size"
  elseif item.dtype ~= first.dtype then
    advice = "the options channels and dtype make them alike"
  end
  if advice then
    local format = "%s is %s of %s, and cannot share a batch with %s, which is %s of %s; %s"
    check.fail(format, path, item.shape, item.dtype, self.paths[1], first.shape, first.dtype, advice)
  end
end

---Takes over what a file held. After an error, the batch goes on without that file.
---@param loaded any
---@param path string
---@param left integer how many files follow
---@return cuda.Buffer? finished
---@return string|string[]|nil paths
function Batches:add(loaded, path, left)
  if core.type(loaded) ~= "buffer" then
    check.fail("batch and resize are for files that hold one buffer, and %s does not", path)
  end
  local _ <close> = loaded
  if self.resize and loaded.ndim < 2 then
    check.fail("%s has shape %s, and resize is for pictures", path, loaded.shape)
  end
  local resized <close> = self.resize and api.image.resize(loaded, self.resize)
  local item = resized or loaded
  if not self.size then
    return item:clone(self.place), path
  elseif self.buffer then
    self:check_alike(item, path)
  else
    self.buffer = core.empty({ math.min(self.size, left + 1), table.unpack(item.shape) }, item.dtype, self.place)
  end
  self.buffer[#self.paths + 1]:copy(item)
  table.insert(self.paths, path)
  if #self.paths == #self.buffer then
    return self:take()
  end
end

---Gives the batch as it is, if it has any rows.
---@return cuda.Buffer?
---@return string[]?
function Batches:take()
  local buffer, paths = self.buffer, self.paths
  self.buffer, self.paths = nil, {}
  if buffer and #paths < #buffer then
    local whole <close> = buffer
    buffer = whole:slice({ 1, #paths }):clone(self.place)
  end
  return buffer, buffer and text.list(paths)
end

function Batches:__close()
  local _ <close> = self.buffer
  self.buffer = nil
end

return Batches
