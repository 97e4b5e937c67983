-- Sampling and describing textures.
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local class = require("cuda.support.class")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local scope = require("cuda.devices.scope")
local text = require("cuda.support.text")

local Texture = class.methods("texture")

api.texture_array = core.texture_array
api.texture = core.texture
api.surface = core.surface

local POINT_OPTIONS, BUFFER_OPTIONS = check.names("layer"), check.names("layer stream")

---@param layer any
---@param layers? integer
---@return integer layer from 0
local function check_layer(layer, layers)
  if layers and layer == nil then
    check.fail("a layered texture needs {layer = 1 to %d}", layers)
  elseif not layers and layer ~= nil then
    check.fail("the texture has no layers")
  end
  return layers and check.position(layer, layers, "a layer") - 1 or 0
end

---@param texture cuda.Texture
---@param points cuda.Buffer
---@param options table
---@return cuda.Buffer
local function sample_buffer(texture, points, options)
  local axes, layers, result = select(4, core.describe_texture(texture))
  local layer, device = check_layer(options.layer, layers), texture.device
  if points.dtype ~= dtype.join("f32", axes) then
    check.fail("a %d-D texture takes coordinates of %s, not %s", axes, dtype.join("f32", axes), points.dtype)
  elseif points.device ~= device then
    check.fail("the coordinates are on %s, and the texture is on %s", text.label(points.device), text.label(device))
  elseif points.memory ~= "device" then
    check.fail("the coordinates are in %s memory; move them with :to(device)", points.memory)
  elseif options.stream ~= nil and check.type(options.stream, "the stream option", "stream").device ~= device then
    check.fail("the stream is on %s, and the work is on %s", text.label(options.stream.device), text.label(device))
  end
  return scope.run(options.stream or device, function()
    local packed <close> = not points.contiguous and points:clone() or nil
    local results = core.empty(points.shape, result)
    core.sample_texture(texture, results, packed or points, layer)
    return results
  end)
end

---@param ... any coordinates or a buffer of them, then options
---@return any
function Texture:sample(...)
  local axes = select(4, core.describe_texture(self))
  local given = table.pack(...)
  if core.type(given[1]) == "buffer" then
    return sample_buffer(self, given[1], check.optional(0, BUFFER_OPTIONS, select(2, ...)))
  end
  while given.n > 0 and given[given.n] == nil do
    given.n = given.n - 1
  end
  local last = given[given.n]
  local has_options = type(last) == "table" and (given.n > 1 or last[1] == nil)
  local count = given.n - (has_options and 1 or 0)
  local point = given[1]
  if count ~= 1 or type(point) == "number" then
    if count ~= axes then
      check.fail("a %d-D texture takes %d coordinates, not %d", axes, axes, count)
    end
    point = table.move(given, 1, count, 1, {})
    for i = 1, count do
      check.type(point[i], "a coordinate", "number")
    end
  end
  local options = check.options(has_options and last or nil, POINT_OPTIONS)
  local points <close> = core.full(1, core.vector(dtype.join("f32", axes), point), { device = self.device })
  local results <close> = sample_buffer(self, points, options)
  return results[1]
end

---@return table
function Texture:options()
  local filter, read, normalized, _, _, _, address, border = core.describe_texture(self)
  local options = { filter = filter, read = read, normalized = normalized }
  for _, mode in ipairs(address or {}) do
    options.address = (options.address or mode) == mode and mode or text.list(address)
    if mode == "border" then
      options.border = border
    end
  end
  return text.record(options)
end

class.prints("texture", function(texture)
  local source = texture.source
  local described, options = check.attempt(Texture.options, texture)
  local place = text.label(texture.device)
  return ("texture of %s %s on %s %s"):format(source.dtype, source.shape, place, described and options or "")
end)

class.prints("surface", function(surface)
  return ("surface of %s %s on %s"):format(surface.source.dtype, surface.source.shape, text.label(surface.device))
end)
