-- Vectors such as float4: their constructors and arithmetic.
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local class = require("cuda.support.class")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local text = require("cuda.support.text")

local Vector = class.methods("vector")
local SHORT_STEMS = { __half = "half", __nv_bfloat16 = "bfloat" }

for stem in ("char uchar short ushort int uint long ulong longlong ulonglong float double"):gmatch("%S+") do
  for lanes = 1, 4 do
    local name = stem .. lanes
    api[name] = function(...)
      local count = select("#", ...)
      if count ~= 1 and count ~= lanes then
        check.fail("%s takes %d numbers, or one for all lanes, not %d", name, lanes, count)
      end
      if count > 1 then
        for i = 1, count do
          check.type(select(i, ...), "lane " .. i .. " of " .. name, "number")
        end
      end
      return core.vector(name, count == 1 and (...) or { ... })
    end
  end
end

---@param x any an integer, a list or a vector
---@param y? integer
---@param z? integer
---@return cuda.Vector
function api.dim3(x, y, z)
  if (type(x) == "table" or core.type(x) == "vector") and y == nil and z == nil then
    if #x > 3 then
      check.fail("a dim3 has at most 3 parts, not %d", #x)
    end
    x, y, z = x[1], x[2], x[3]
  end
  return core.vector("uint3", { x == nil and 1 or x, y == nil and 1 or y, z == nil and 1 or z })
end

---The operand as a vector of the same type as `like`.
---@param like cuda.Vector
---@param operand any
---@return cuda.Vector
local function alike(like, operand)
  if core.type(operand) ~= "vector" then
    return core.vector(like.dtype, operand)
  elseif operand.dtype ~= like.dtype then
    check.fail("the vectors have different types, %s and %s", like.dtype, operand.dtype)
  end
  return operand
end

---Lifts a function of lanes to vectors, lists and numbers. Integers wrap.
---@param f fun(x: any, y: any, unsigned: boolean): number
---@return fun(a: any, b: any): cuda.Vector
local function lanewise(f)
  return function(a, b)
    local like = core.type(a) == "vector" and a or check.type(b, "an operand", "vector")
    a, b = alike(like, a), alike(like, b)
    local lanes, unsigned = {}, dtype.scalar(like.dtype).kind == "unsigned"
    for i = 1, #like do
      lanes[i] = f(a[i], b[i], unsigned)
    end
    return core.vector(like.dtype, lanes, true)
  end
end

---@param f fun(x: any, y: any, unsigned: boolean): number
---@return fun(v: cuda.Vector): cuda.Vector
local function unary(f)
  local lifted = lanewise(f)
  return function(v)
    return lifted(check.type(v, "the receiver", "vector"), v)
  end
end

---@param x number
---@param y number
---@param unsigned boolean
---@return boolean
local function less(x, y, unsigned)
  return unsigned and math.ult(x --[[@as integer]], y --[[@as integer]]) or not unsigned and x < y
end

local operators = {
  __add = lanewise(function(x, y)
    return x + y
  end),
  __sub = lanewise(function(x, y)
    return x - y
  end),
  __mul = lanewise(function(x, y)
    return x * y
  end),
  __div = lanewise(function(x, y)
    if math.type(x) == "integer" then
      check.fail("/ needs vectors of floats; // divides integers")
    end
    return x / y
  end),
  __idiv = lanewise(function(x, y, unsigned)
    if math.type(y) == "integer" and y == 0 then
      return 0
    elseif not unsigned or (x >= 0 and y > 0) then
      return x // y
    end
    local quotient = y < 0 and 0 or ((x >> 1) // y) << 1
    return math.ult(x - quotient * y, y) and quotient or quotient + 1
  end),
}
for name, operator in pairs(operators) do
  operators[name] = function(a, b)
    if core.type(b) == "buffer" then
      return core.classes.buffer[1][name](a, b)
    end
    return operator(a, b)
  end
end
class.extend("vector", operators)

Vector.minimum = lanewise(function(x, y, unsigned)
  return (y ~= y or less(y, x, unsigned)) and y or x
end)
Vector.maximum = lanewise(function(x, y, unsigned)
  return (y ~= y or less(x, y, unsigned)) and y or x
end)
Vector.abs = unary(function(x, _, unsigned)
  return unsigned and x or math.abs(x)
end)
Vector.floor = unary(function(x)
  return x // 1
end)

---@return number ...
function Vector:unpack()
  return table.unpack(check.type(self, "the receiver", "vector"))
end

---@param other any
---@return number
function Vector:dot(other)
  other = alike(check.type(self, "the receiver", "vector"), other)
  local sum = 0
  for i = 1, #self do
    sum = sum + self[i] * other[i]
  end
  return sum
end

---@param other any
---@return cuda.Vector
function Vector:cross(other)
  if #check.type(self, "the receiver", "vector") ~= 3 then
    check.fail("a cross product needs 3 lanes, and %s has %d", self.dtype, #self)
  end
  local a, b = self, alike(self, other)
  return core.vector(a.dtype, { a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x }, true)
end

---@return number
function Vector:length()
  local sum = 0.0
  for _, lane in ipairs(check.type(self, "the receiver", "vector")) do
    lane = lane < 0 and dtype.scalar(self.dtype).kind == "unsigned" and lane + 2.0 ^ 64 or lane + 0.0
    sum = sum + lane * lane
  end
  return math.sqrt(sum)
end

---@param v cuda.Vector
---@param method string
local function need_floats(v, method)
  if not dtype.is_float(check.type(v, "the receiver", "vector").dtype) then
    check.fail("%s needs a vector of floats, not %s", method, v.dtype)
  end
end

---@return cuda.Vector
function Vector:normalize()
  need_floats(self, "normalize")
  return self / self:length()
end

---@param other any
---@param t any
---@return cuda.Vector
function Vector:lerp(other, t)
  need_floats(self, "lerp")
  return self + (alike(self, other) - self) * t
end

---@param low any
---@param high any
---@return cuda.Vector
function Vector:clamp(low, high)
  return Vector.maximum(self, low):minimum(high)
end

local vector = {}

---The lanes, as "(1, 2, 3)".
---@param v cuda.Vector
---@param digits? integer the most that a float gets
---@return string
function vector.lanes_text(v, digits)
  local scalar, parts = dtype.split(v.dtype), {}
  for i, lane in ipairs(v) do
    parts[i] = text.scalar(lane, scalar, digits)
  end
  return "(" .. table.concat(parts, ", ") .. ")"
end

class.extend("vector", {
  __unm = unary(function(x)
    return -x
  end),
  __eq = function(a, b)
    if core.type(a) ~= core.type(b) or a.dtype ~= b.dtype then
      return false
    end
    for i = 1, #a do
      if a[i] ~= b[i] then
        return false
      end
    end
    return true
  end,
  __tostring = function(v)
    local stem = dtype.scalar(v.dtype).vector_stem or v.dtype
    return (SHORT_STEMS[stem] or stem) .. #v .. vector.lanes_text(v)
  end,
})

return vector
