-- Sampling and describing textures.
local Workspace = require("cuda.arrays.workspace")
local api = require("cuda.support.api")
local axes = require("cuda.memory.axes")
local check = require("cuda.support.check")
local class = require("cuda.support.class")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local scope = require("cuda.devices.scope")
local text = require("cuda.support.text")

local Texture = class.methods("texture")

api.texture = core.texture
api.surface = core.surface

local POINT_OPTIONS, BUFFER_OPTIONS = check.names("layer lod"), check.names("layer lod stream")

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

---@param buffer cuda.Buffer
---@param device cuda.Device
local function check_place(buffer, device)
  if buffer.device ~= device then
    check.fail("the coordinates are on %s, and the texture is on %s", text.label(buffer.device), text.label(device))
  elseif buffer.memory ~= "device" then
    check.fail("the coordinates are in %s memory; move them with :to(device)", buffer.memory)
  end
end

---@param coordinates (number|cuda.Buffer)[]
---@param device cuda.Device
---@return integer[]? shape that they broadcast to; nil if all are numbers
local function joint_shape(coordinates, device)
  local shapes = {}
  for _, coordinate in ipairs(coordinates) do
    if type(coordinate) ~= "number" then
      check_place(coordinate, device)
      shapes[#shapes + 1] = coordinate.shape
    end
  end
  return shapes[1] and axes.joint(shapes)
end

---@param value any
---@param what string
---@return number|cuda.Buffer
local function check_coordinate(value, what)
  check.type(value, what, "number", "buffer")
  if type(value) ~= "number" and (dtype.lanes(value.dtype) > 1 or dtype.is_complex(value.dtype)) then
    check.fail("%s must hold real numbers, not %s", what, value.dtype)
  end
  return value
end

---@param target cuda.Buffer
---@param value number|cuda.Buffer
---@return cuda.Buffer target
local function assign(target, value)
  if type(value) == "number" then
    return target:fill(value)
  end
  return target:copy(value)
end

---@param given table as table.pack gives it
---@param count integer how many are not options
---@param wanted integer coordinates
---@return (number|cuda.Buffer)[] coordinates one for each axis, or a single buffer of points
local function read_coordinates(given, count, wanted)
  local first, name = given[1], dtype.join("f32", wanted)
  if count == 1 and core.type(first) == "buffer" then
    if first.dtype ~= name and (wanted > 1 or dtype.lanes(first.dtype) > 1) then
      check.fail("a %d-D texture takes coordinates of %s, or a buffer for each, not %s", wanted, name, first.dtype)
    elseif wanted > 1 then
      return { first }
    end
  elseif count == 1 and type(first) ~= "number" then
    local point = core.vector(name, first)
    return table.move(point, 1, wanted, 1, {})
  elseif count ~= wanted then
    check.fail("a %d-D texture takes %d coordinates, not %d", wanted, wanted, count)
  end
  local coordinates = {}
  for i = 1, count do
    coordinates[i] = check_coordinate(given[i], "a coordinate")
  end
  return coordinates
end

---@param texture cuda.Texture
---@param coordinates (number|cuda.Buffer)[]
---@param shape integer[]
---@param layer integer
---@param lod? number|cuda.Buffer
---@return cuda.Buffer
local function read_texture(texture, coordinates, shape, layer, lod)
  local work <close> = Workspace.open():use(texture.device)
  local wanted, _, result = core.describe_texture(texture)
  local name, first = dtype.join("f32", wanted), coordinates[1]
  local points
  if #coordinates == 1 and type(first) ~= "number" then
    points = work:packed(first:broadcast(shape), name)
  else
    points = work:temporary(shape, name)
    for i, coordinate in ipairs(coordinates) do
      assign(wanted == 1 and points or points:lane(i), coordinate)
    end
  end
  local results = work:result(shape, result)
  core.sample_texture(texture, results, points, layer, lod and assign(work:temporary(shape, "f32"), lod))
  return results
end

---@param ... any coordinates or a buffer of them, then options
---@return any
function Texture:sample(...)
  local wanted, layers, _, has_mipmaps = core.describe_texture(self)
  local given, device = table.pack(...), self.device
  while given.n > 0 and given[given.n] == nil do
    given.n = given.n - 1
  end
  local last = given[given.n]
  local has_options = type(last) == "table" and (given.n > 1 or last[1] == nil)
  local coordinates = read_coordinates(given, given.n - (has_options and 1 or 0), wanted)
  local options = check.options(has_options and last or nil, BUFFER_OPTIONS)
  local layer, lod, stream = check_layer(options.layer, layers), options.lod, options.stream
  if lod ~= nil and not has_mipmaps then
    check.fail("lod needs a texture over an array that was made with {levels = true}")
  elseif stream ~= nil and check.type(stream, "the stream option", "stream").device ~= device then
    check.fail("the stream is on %s, and the work is on %s", text.label(stream.device), text.label(device))
  end
  local shape = joint_shape({ lod ~= nil and check_coordinate(lod, "lod") or 0, table.unpack(coordinates) }, device)
  if shape then
    return scope.run(stream or device, read_texture, self, coordinates, shape, layer, lod)
  end
  check.options(options, POINT_OPTIONS)
  local results <close> = read_texture(self, coordinates, { 1 }, layer, lod)
  return results[1]
end

---@return table
function Texture:options()
  local options, address, border = core.texture_options(self)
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
