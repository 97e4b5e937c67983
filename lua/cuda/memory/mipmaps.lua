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
---@param texels cuda.Buffer of floats
---@param axis integer
---@return cuda.Buffer
local function halve(texels, axis)
  local extent = texels.shape[axis]
  local half, shape = extent // 2, {}
  local function tap(first)
    return axes.part(texels, axis, first, first + 2 * half - 2, 2)
  end
  if extent % 2 == 0 then
    return tap(1) * 0.5 + tap(2) * 0.5
  end
  for i = 1, texels.ndim do
    shape[i] = i == axis and half or 1
  end
  local counts = api.arange(1, half, (dtype.split(texels.dtype)), { device = texels.device })
  local weights = counts:reshape(shape) / extent
  return tap(1) * weights:flip(axis) + tap(2) * (half / extent) + tap(3) * weights
end

---@param stored cuda.Buffer
---@param shape integer[] of the next level
---@return cuda.Buffer
local function shrink(stored, shape)
  local scalar, lanes = dtype.split(stored.dtype)
  local texels = stored:astype(dtype.join(dtype.holds("f32", scalar) and "f32" or "f64", lanes))
  for axis, extent in ipairs(shape) do
    if extent < texels.shape[axis] then
      texels = halve(texels, axis)
    end
  end
  return (dtype.is_float(scalar) and texels or texels:round()):astype(stored.dtype)
end

---@return cuda.Array
function Array:make_mipmaps()
  if not core.has_mipmaps(self) then
    check.fail("make_mipmaps needs a whole array that was made with {levels = true}")
  end
  local work <close> = Workspace.open(true):use(self.device)
  local texels, fused = work:temporary(self.shape, self.dtype):copy(self), api.fuse(shrink)
  for number = 2, self.levels do
    local level = self:level(number)
    texels = work:keep(fused(texels, level.shape))
    level:copy(texels)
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
