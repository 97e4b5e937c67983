-- The types of an operation's operands, and NumPy 2's promotion.
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")

---@class cuda.Operand
---@field scalar? string nil for a weak operand, which takes its type from the others
---@field weak? "boolean"|"integer"|"float"|"complex"
---@field needs? "f32"|"f64" holds a Lua number that the usual type would turn into an infinity or 0
---@field lanes integer
---@field is_buffer boolean

local types = {}

local SCALARS = dtype.SCALARS
local KIND_ORDER = { bool = 1, unsigned = 2, signed = 3, float = 4, complex = 5 }

---The least complex type that holds the scalar's values, or for integers their real type's.
---@param scalar string
---@return string
function types.complex(scalar)
  local part = SCALARS[types.real(scalar)].part
  return dtype.find("complex", 2 * SCALARS[SCALARS[part].works_in].bits) --[[@as string]]
end

---@param a string
---@param b string
---@return string
local function promote_pair(a, b)
  local high, low = SCALARS[a], SCALARS[b]
  if KIND_ORDER[high.kind] < KIND_ORDER[low.kind] then
    high, low = low, high
  end
  if high == low or low.kind == "bool" then
    return high.name
  elseif high.kind == "complex" then
    return types.complex(promote_pair(high.part, low.part))
  elseif high.bits > low.bits then
    return high.name
  elseif high.kind == low.kind and low.bits > high.bits then
    return low.name
  end
  -- Neither holds the other's values, so it takes twice the bits.
  return dtype.find(high.kind, 2 * low.bits) or "f64"
end

---The type in which integers are divided, or have their root taken.
---@param scalar string
---@return string
function types.real(scalar)
  if not dtype.is_whole(scalar) then
    return scalar
  end
  return SCALARS[scalar].bits == 64 and "f64" or "f32"
end

---The type of a mean.
---@param scalar string
---@return string
function types.fractional(scalar)
  return dtype.is_whole(scalar) and "f64" or scalar
end

---The type in which values are summed.
---@param scalar string
---@return string
function types.widened(scalar)
  if not dtype.is_whole(scalar) then
    return scalar
  end
  return SCALARS[scalar].kind == "unsigned" and "u64" or "i64"
end

---For a row whose type does not depend on its operands'.
---@param scalar string
---@return fun(): string
function types.always(scalar)
  return function()
    return scalar
  end
end

---@param operands cuda.Operand[]
---@param start? string a type to promote with
---@return string
function types.promote(operands, start)
  local scalar, weak = start or "bool", {}
  for _, operand in ipairs(operands) do
    if operand.weak then
      weak[operand.weak] = true
    else
      scalar = promote_pair(scalar, operand.scalar)
    end
  end
  if weak.complex then
    return types.complex(scalar)
  elseif weak.float then
    return types.real(scalar)
  elseif weak.integer and scalar == "bool" then
    return "i64"
  end
  return scalar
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

---The dtype of a result that is worked out lane by lane.
---@param operands cuda.Operand[]
---@param scalar string
---@return string
function types.with_lanes(operands, scalar)
  local lanes = 1
  for _, operand in ipairs(operands) do
    if lanes > 1 and operand.lanes > 1 and operand.lanes ~= lanes then
      check.fail("the operands have %d and %d lanes", lanes, operand.lanes)
    end
    lanes = math.max(lanes, operand.lanes)
  end
  if lanes > 1 and not SCALARS[scalar].vector_stem then
    local given = scalar == "bool" and "bools" or dtype.is_float8(scalar) and "8-bit floats" or "complex numbers"
    check.fail("this gives %s, which have no lanes; use a :lane or the :split_lanes() of the vectors", given)
  end
  return dtype.join(scalar, lanes)
end

---The C++ type of values in an expression. Halves are computed as floats.
---@param name string
---@return string
function types.ctype(name)
  local scalar = dtype.scalar(name)
  if scalar.kind == "complex" then
    return ("lua_cuda::Complex<%s>"):format(types.ctype(scalar.part))
  end
  return core.dtype(dtype.join(scalar.works_in, dtype.lanes(name))).ctype
end

---@param ... string|cuda.Operable
---@return string
function api.promote(...)
  local operands, lists, has_lanes = {}, {}, false
  for i = 1, math.max(select("#", ...), 1) do
    local given = select(i, ...)
    if type(given) == "string" then
      local scalar, lanes = dtype.split(core.dtype(given).name)
      operands[i] = { scalar = scalar, lanes = lanes, is_buffer = true }
    elseif type(given) == "table" then
      lists[i] = given
    else
      operands[i] = core.operand_type(given)
    end
    has_lanes = has_lanes or operands[i] ~= nil and operands[i].lanes > 1
  end
  for i, list in pairs(lists) do
    operands[i] = core.operand_type(list, not has_lanes)
  end
  return types.with_lanes(operands, types.promote(operands))
end

return types
