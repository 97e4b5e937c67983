-- The operators and elementwise methods: a table of expressions for the elementwise generator.
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local class = require("cuda.support.class")
local dtype = require("cuda.memory.dtype")
local generate = require("cuda.arrays.generate")
local types = require("cuda.arrays.types")

local Buffer = class.methods("buffer")
local NAMES = { "x", "y", "z" }

-- A rule gives the type in which the operation is done, from the promoted type.
local rules = {}

---@param scalar string
---@return string
function rules.any(scalar)
  return scalar
end

rules.real = types.real

---@param scalar string
---@return string
function rules.counted(scalar)
  return scalar == "bool" and "i8" or scalar
end

---@param scalar string
---@param name string
---@return string
function rules.signed(scalar, name)
  return scalar ~= "bool" and scalar or check.fail("%s does not take bools; use ~, or convert them with :astype", name)
end

---@param scalar string
---@param name string
---@return string
function rules.integer(scalar, name)
  return not dtype.is_float(scalar) and scalar
    or check.fail("%s needs integers or bools, and the operands give %s", name, scalar)
end

---@param scalar string
---@param name string
---@return string
function rules.shifted(scalar, name)
  return rules.counted(rules.integer(scalar, name))
end

---In the expression, A, B and C are the operands in the operation's type, and x, y and z as they came.
---@param expression string
---@param scalar string
---@return string
local function expand(expression, scalar)
  return (
    expression
      :gsub("%f[%w][ABC]%f[^%w]", function(letter)
        return ("lua_cuda::cast<%s>(%s)"):format(types.format(scalar), NAMES[letter:byte() - 64])
      end)
      :gsub("@", "lua_cuda::")
  )
end

---@param operands cuda.Operand[]
---@param scalar string of Lua values and of A, B and C
---@param result string
---@param expression string
---@return cuda.Plan
local function plan_of(operands, scalar, result, expression)
  scalar = types.holding(operands, scalar)
  local plan, lanes = types.settle(operands, scalar), types.lanes(operands)
  if result == "bool" and lanes > 1 then
    check.fail("comparisons give bools, which have no lanes; compare a :lane or the :split_lanes() of the vectors")
  end
  plan[0], plan.names, plan.lanewise = dtype.join(result, lanes), { table.unpack(NAMES, 1, #operands) }, true
  plan.expression = expand(expression, scalar)
  return plan
end

---@class cuda.OperatorDetails
---@field bool? string the expression for bools
---@field integer? string the expression for integers
---@field usage? string a right call
---@field bounds? string[] as a plan has them

---@param name string
---@param arity integer
---@param rule fun(scalar: string, name: string): string
---@param expression string
---@param special? cuda.OperatorDetails
---@return function
local function operator(name, arity, rule, expression, special)
  special = special or {}
  return generate.operation(arity, function(operands)
    local scalar = rule(types.promote(operands), name)
    local chosen = not dtype.is_float(scalar) and (special[scalar] or special.integer) or expression
    local plan = plan_of(operands, scalar, scalar, chosen)
    if rule == rules.shifted and operands[2].weak then -- any count is allowed
      plan[2] = dtype.join("i64", operands[2].lanes)
    end
    plan.bounds = special.bounds
    return plan
  end, { usage = special.usage or name:find("^%a") and ("x:%s()"):format(name) or nil })("operator")
end

---@param symbol string
---@return function
local function refusal(symbol)
  return function()
    check.fail("%s can give only one boolean; compare buffers with :lt, :le, :gt and :ge", symbol)
  end
end

class.extend("buffer", {
  __add = operator("+", 2, rules.any, "@wrapping(A) + @wrapping(B)"),
  __sub = operator("-", 2, rules.signed, "@wrapping(A) - @wrapping(B)"),
  __mul = operator("*", 2, rules.any, "@wrapping(A) * @wrapping(B)"),
  __div = operator("/", 2, rules.real, "A / B"),
  __idiv = operator("//", 2, rules.counted, "@floor_quotient(A, B)"),
  __mod = operator("%", 2, rules.counted, "@modulo(A, B)"),
  __pow = operator("^", 2, rules.real, "@power(A, B)"),
  __band = operator("&", 2, rules.integer, "A & B"),
  __bor = operator("|", 2, rules.integer, "A | B"),
  __bxor = operator("~", 2, rules.integer, "A ^ B"),
  __shl = operator("<<", 2, rules.shifted, "@shift(A, y, true)"),
  __shr = operator(">>", 2, rules.shifted, "@shift(A, y, false)"),
  __unm = operator("-", 1, rules.signed, "-A", { integer = "0 - @wrapping(A)" }),
  __bnot = operator("~", 1, rules.integer, "~A", { bool = "!A" }),
  __lt = refusal("<"),
  __le = refusal("<="),
})

for _, name in ipairs({ "sqrt", "exp", "log", "sin", "cos", "tanh" }) do
  Buffer[name] = operator(name, 1, rules.real, name .. "(A)")
end
for _, name in ipairs({ "floor", "ceil" }) do
  Buffer[name] = operator(name, 1, rules.any, name .. "(A)", { integer = "A" })
end
Buffer.round = operator("round", 1, rules.any, "rint(A)", {
  integer = "A",
  usage = "x:round(), or (x * 100):round() / 100 for two decimals",
})
Buffer.abs = operator("abs", 1, rules.any, "@absolute(A)")
Buffer.clamp = operator("clamp", 3, rules.any, "@least(@greatest(A, B), C)", {
  usage = "x:clamp(low, high), or cuda.maximum(x, low) or cuda.minimum(x, high) for one side",
  bounds = { "none", "lower", "upper" },
})
api.minimum = operator("minimum", 2, rules.any, "@least(A, B)", {
  usage = "cuda.minimum(a, b), or x:min() for the least element",
  bounds = { "upper", "upper" },
})
api.maximum = operator("maximum", 2, rules.any, "@greatest(A, B)", {
  usage = "cuda.maximum(a, b), or x:max() for the greatest element",
  bounds = { "lower", "lower" },
})

api.where = generate.operation(3, function(operands)
  local scalar = types.promote({ operands[2], operands[3] })
  local plan = plan_of(operands, scalar, scalar, "x != 0 ? B : C")
  plan[1] = operands[1].weak and dtype.join("f64", operands[1].lanes) or plan[1]
  return plan
end, { usage = "cuda.where(condition, if_true, if_false)" })("operator")

-- Integers are compared by value, whatever their types, and with a Lua float in f64.
for name, symbol in pairs({ lt = "<", le = "<=", gt = ">", ge = ">=", eq = "==", ne = "!=" }) do
  Buffer[name] = generate.operation(2, function(operands)
    local first, second = operands[1], operands[2]
    local real = dtype.is_float(first.scalar or "") or dtype.is_float(second.scalar or "")
    if real or first.weak == "float" or second.weak == "float" then
      return plan_of(operands, real and types.promote(operands) or "f64", "bool", "A " .. symbol .. " B")
    end
    local wraps = first.scalar == "u64" or second.scalar == "u64"
    return plan_of(operands, wraps and "u64" or "i64", "bool", "@compare(x, y) " .. symbol .. " 0")
  end, { usage = ("x:%s(y)"):format(name) })("operator")
end
