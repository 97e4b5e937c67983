-- Making arrays, and filling their smaller levels.
local Workspace = require("cuda.arrays.workspace")
local api = require("cuda.support.api")
local axes = require("cuda.memory.axes")
local check = require("cuda.support.check")
local class = require("cuda.support.class")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")

local Array = class.methods("array")

---Each result is the mean of what it covers. Of an odd extent that is parts of three texels, so none is dropped.
---@param work cuda.Workspace
---@param texels cuda.Buffer of floats
---@param axis integer
---@return cuda.Buffer temporary
local function halve(work, texels, axis)
  local extent = texels.shape[axis]
  local half, shape = extent // 2, {}
  local function tap(first)
    return axes.part(texels, axis, first, first + 2 * half - 2, 2)
  end
  if extent % 2 == 0 then
    return work:keep(work:keep(tap(1) * 0.5) + work:keep(tap(2) * 0.5))
  end
  for i = 1, texels.ndim do
    shape[i] = i == axis and half or 1
  end
  local weights = work:keep(work:packed(work:range(1, half), texels.dtype) / extent):reshape(shape)
  local ends = work:keep(work:keep(tap(1) * weights:flip(axis)) + work:keep(tap(3) * weights))
  return work:keep(ends + work:keep(tap(2) * (half / extent)))
end

---@param work cuda.Workspace
---@param from cuda.Array
---@param to cuda.Array the next level
local function shrink(work, from, to)
  local scalar, lanes = dtype.split(from.dtype)
  local exact = dtype.holds("f32", scalar) and "f32" or "f64"
  local packed = work:temporary(from.shape, dtype.join(exact, lanes)):copy(from)
  local texels = lanes > 1 and packed:split_lanes() or packed
  for axis, extent in ipairs(to.shape) do
    if extent < texels.shape[axis] then
      texels = halve(work, texels, axis)
    end
  end
  if not dtype.is_float(scalar) then
    texels = work:keep(texels:round())
  end
  to:copy(lanes > 1 and work:packed(texels):join_lanes() or texels)
end

---@return cuda.Array
function Array:make_mipmaps()
  if not core.has_mipmaps(self) then
    check.fail("make_mipmaps needs a whole array that was made with {levels = true}")
  end
  for level = 2, self.levels do
    local work <close> = Workspace.open():use(self.device)
    shrink(work, self:level(level - 1), self:level(level))
  end
  return self
end

---@param shape cuda.Shape|cuda.Buffer
---@param name? string|cuda.ArrayOptions
---@param options? cuda.ArrayOptions
---@return cuda.Array
function api.texture_array(shape, name, options)
  local array = core.texture_array(shape, name, options)
  if core.type(shape) == "buffer" and array.levels > 1 then
    array:make_mipmaps()
  end
  return array
end
