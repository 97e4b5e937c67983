-- A rule gives the scalar in which a function is worked out, or refuses its operands.
local check = require("cuda.support.check")
local dtype = require("cuda.memory.dtype")
local types = require("cuda.arrays.types")

---@alias cuda.Rule fun(operands: cuda.Operand[], name: string): string

---@type table<string, cuda.Rule>
local rules = {}

function rules.any(operands)
  return types.promote(operands)
end

function rules.real(operands)
  return types.real(types.promote(operands))
end

function rules.counted(operands)
  local scalar = types.promote(operands)
  return scalar == "bool" and "i8" or scalar
end

function rules.signed(operands, name)
  local scalar = types.promote(operands)
  if scalar == "bool" then
    check.fail("%s does not take bools; use ~, or convert them with :astype", name)
  end
  return scalar
end

function rules.integer(operands, name)
  local scalar = types.promote(operands)
  if not dtype.is_whole(scalar) then
    check.fail("%s needs integers or bools, and the operands give %s", name, scalar)
  end
  return scalar
end

function rules.shifted(operands, name)
  rules.integer(operands, name)
  return rules.counted(operands, name)
end

function rules.first(operands, name)
  if dtype.is_complex(operands[2].scalar or "f64") and not dtype.is_complex(operands[1].scalar or "c128") then
    check.fail("%s cannot put complex numbers among real ones; take their :real()", name)
  end
  return types.promote({ operands[1] })
end

function rules.chosen(operands)
  return types.promote({ operands[2], operands[3] })
end

-- Integers are compared by value, whatever their types, and with a Lua float in doubles.
function rules.compared(operands)
  local pair = { operands[1], operands[2] }
  for _, operand in ipairs(pair) do
    if operand.scalar and not dtype.is_whole(operand.scalar) then
      return types.promote(pair)
    end
  end
  for _, operand in ipairs(pair) do
    if operand.weak == "float" or operand.weak == "complex" then
      return types.promote(pair, "f64")
    end
  end
  return (pair[1].scalar == "u64" or pair[2].scalar == "u64") and "u64" or "i64"
end

function rules.measured(operands, name)
  return types.real(rules.compared(operands, name))
end

function rules.parts(operands)
  local scalar = types.promote(operands)
  if dtype.is_complex(scalar) then
    check.fail("the parts of a complex number must be real, not %s", scalar)
  end
  return dtype.scalar(types.complex(scalar)).part
end

return rules
