-- The types of an operation's operands, and NumPy 2's promotion.
local check = require("cuda.support.check")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")

---@class cuda.Operand
---@field scalar? string nil for a Lua number, boolean or list, which takes its type from the others
---@field weak? "integer"|"float"|"boolean"
---@field needs? "f32"|"f64" holds a Lua number that the usual type would turn into an infinity or 0
---@field lanes integer
---@field is_buffer boolean

local types = {}

---@param spelled string[] as the C core gives them: "buffer f32x2", "vector u8x3", "float 1" or "integer 2 f32"
---@return cuda.Operand[]
function types.parse(spelled)
  local operands = {}
  for i, words in ipairs(spelled) do
    local what, detail, needs = words:match("(%a+) (%w+) ?(%w*)")
    local scalar, lanes = dtype.split(detail)
    local typed = what == "buffer" or what == "vector"
    operands[i] = typed and { scalar = scalar, lanes = lanes, is_buffer = what == "buffer" }
      or { weak = what, lanes = math.tointeger(detail), needs = needs ~= "" and needs or nil, is_buffer = false }
  end
  return operands
end

---@param scalar string
---@return integer
function types.bits(scalar)
  return math.tointeger(scalar:match("%d+")) or 1
end

---@param a string
---@param b string
---@return string
local function promote_pair(a, b)
  if a == b or a == "bool" or b == "bool" then
    return a == "bool" and b or a
  elseif dtype.is_float(b) and not dtype.is_float(a) or a:find("^u") and b:find("^i") then
    a, b = b, a
  end
  local a_bits, b_bits = types.bits(a), types.bits(b)
  if dtype.is_float(b) then
    return a_bits == b_bits and "f32" or a_bits > b_bits and a or b
  elseif a:sub(1, 1) == b:sub(1, 1) then
    return a_bits > b_bits and a or b
  elseif a_bits > b_bits then
    return a
  end
  return (dtype.is_float(a) or b_bits == 64) and "f" .. math.min(2 * b_bits, 64) or "i" .. 2 * b_bits
end

---The type in which integers are divided, or have their root taken.
---@param scalar string
---@return string
function types.real(scalar)
  return dtype.is_float(scalar) and scalar or types.bits(scalar) == 64 and "f64" or "f32"
end

---@param operands cuda.Operand[]
---@param start? string a type to promote with
---@return string
function types.promote(operands, start)
  local scalar, weak = start, {}
  for _, operand in ipairs(operands) do
    scalar = operand.scalar and promote_pair(scalar or "bool", operand.scalar) or scalar
    weak[operand.weak or "none"] = true
  end
  scalar = scalar or "bool"
  return weak.float and types.real(scalar) or weak.integer and scalar == "bool" and "i64" or scalar
end

---The type in which to work: `scalar`, or a wider one if a Lua number needs it.
---@param operands cuda.Operand[]
---@param scalar string
---@return string
function types.holding(operands, scalar)
  for _, operand in ipairs(operands) do
    scalar = promote_pair(scalar, operand.needs or scalar)
  end
  return scalar
end

---The lanes of a lane-by-lane result.
---@param operands cuda.Operand[]
---@return integer
function types.lanes(operands)
  local lanes = 1
  for _, operand in ipairs(operands) do
    if lanes > 1 and operand.lanes > 1 and operand.lanes ~= lanes then
      check.fail("the operands have %d and %d lanes", lanes, operand.lanes)
    end
    lanes = math.max(lanes, operand.lanes)
  end
  return lanes
end

---The dtype of each operand, where Lua values take `scalar`.
---@param operands cuda.Operand[]
---@param scalar string
---@return cuda.Plan plan so far
function types.settle(operands, scalar)
  local settled = {}
  for i, operand in ipairs(operands) do
    settled[i] = dtype.join(operand.scalar or scalar, operand.lanes)
  end
  return settled
end

---The C++ type of values in an expression. Halves are computed as floats.
---@param name string
---@return string
function types.ctype(name)
  return core.dtype((name:gsub("^b?f16", "f32"))).ctype
end

local FORMATS =
  { bool = "Boolean", f16 = "Half<false>", bf16 = "Half<true>", f32 = "Real<float>", f64 = "Real<double>" }

---The class in convert.cuh that reads and writes the scalar.
---@param scalar string
---@return string
function types.format(scalar)
  return "lua_cuda::" .. (FORMATS[scalar] or ("Integer<%sint%d_t>"):format(scalar:match("^u?"), types.bits(scalar)))
end

return types
