-- The arithmetic of complex numbers as Lua values, in doubles.
local check = require("cuda.support.check")
local class = require("cuda.support.class")
local core = require("cuda.core")
local text = require("cuda.support.text")

---@param value any
---@return number re
---@return number im
local function parts(value)
  if core.type(value) == "complex" then
    return value.re, value.im
  elseif type(value) ~= "number" then
    check.expected(value, "an operand", "a number, a complex number or a buffer")
  end
  return value + 0.0, 0.0
end

-- Each takes a + bi and c + di.
---@type table<string, fun(a: number, b: number, c: number, d: number): number, number>
local OPERATORS = {}

function OPERATORS.__add(a, b, c, d)
  return a + c, b + d
end

function OPERATORS.__sub(a, b, c, d)
  return a - c, b - d
end

function OPERATORS.__mul(a, b, c, d)
  return a * c - b * d, a * d + b * c
end

-- Smith's method squares nothing, so it does not overflow early.
function OPERATORS.__div(a, b, c, d)
  if c == 0 and d == 0 then
    return a / 0.0, b / 0.0
  elseif math.abs(c) >= math.abs(d) then
    local ratio = d / c
    return (a + b * ratio) / (c + d * ratio), (b - a * ratio) / (c + d * ratio)
  end
  local ratio = c / d
  return (a * ratio + b) / (d + c * ratio), (b * ratio - a) / (d + c * ratio)
end

local metamethods = {}

for name, operator in pairs(OPERATORS) do
  metamethods[name] = function(left, right)
    if core.type(right) == "buffer" then
      return core.classes.buffer[1][name](left, right)
    end
    local a, b = parts(left)
    return core.complex(operator(a, b, parts(right)))
  end
end

---@param z cuda.Complex
---@return cuda.Complex
function metamethods.__unm(z)
  return core.complex(-z.re, -z.im)
end

---@param a any
---@param b any
---@return boolean
function metamethods.__eq(a, b)
  return core.type(a) == core.type(b) and a.re == b.re and a.im == b.im
end

---@param z cuda.Complex
---@return string
function metamethods.__tostring(z)
  return text.scalar(z, "c128")
end

class.extend("complex", metamethods)
