-- The registry's elementwise rows. What their code calls is in kernels/runtime/operators.h and complex.h.
local column_rules = require("cuda.tables.rules")
local dtype = require("cuda.memory.dtype")
local rules = require("cuda.arrays.rules")
local types = require("cuda.arrays.types")

---@class cuda.Function: cuda.Operation
---@field rule cuda.Rule
---@field code string as a cuda.Node has it
---@field integer? string the code for integers and bools
---@field bool? string the code for bools
---@field f16? string faster code, for when it works in f16
---@field complex? string|true the code for complex numbers, or true for the same; without it they are refused
---@field keeps_nan? boolean as a cuda.Node has it
---@field arity? integer 1 by default
---@field symbol? string of an operator
---@field is_global? boolean it is cuda.name, and not a method
---@field result? fun(scalar: string): string by default, the rule's scalar
---@field weak? table<integer, fun(scalar: string): string> the scalars of Lua values; by default, the rule's
---@field bounds? table<integer, string> as the leaves have them
---@field operate? function carries out a call that has exactly its operands
---@field express? function

---@param scalar string
---@return string
local function part(scalar)
  return dtype.scalar(scalar).part
end

---A shift count or an exponent need not fit the other operand's integers, so it is held in 64 bits.
---@param scalar string
---@return string
local function count(scalar)
  return dtype.is_whole(scalar) and "i64" or scalar
end

local any, real, bool, f64 = rules.any, rules.real, types.always("bool"), types.always("f64")

---@type table<string, cuda.Function>
local functions = {
  __add = { symbol = "+", arity = 2, rule = any, code = "wrapping(A) + wrapping(B)", complex = true },
  __sub = { symbol = "-", arity = 2, rule = rules.signed, code = "wrapping(A) - wrapping(B)", complex = true },
  __mul = { symbol = "*", arity = 2, rule = any, code = "wrapping(A) * wrapping(B)", complex = true },
  __div = { symbol = "/", arity = 2, rule = real, code = "A / B", f16 = "quotient_of_halves(A, B)", complex = true },
  __idiv = { symbol = "//", arity = 2, rule = rules.counted, code = "floor_quotient(A, B)" },
  __mod = { symbol = "%", arity = 2, rule = rules.counted, code = "modulo(A, B)" },
  __pow = { symbol = "^", arity = 2, rule = real, code = "power(A, B)", complex = "pow(A, B)" },
  __band = { symbol = "&", arity = 2, rule = rules.integer, code = "A & B" },
  __bor = { symbol = "|", arity = 2, rule = rules.integer, code = "A | B" },
  __bxor = { symbol = "~", arity = 2, rule = rules.integer, code = "A ^ B" },
  __shl = {
    symbol = "<<",
    arity = 2,
    rule = rules.shifted,
    code = "shift(cast<F>(A), $2, true)",
    weak = { [2] = count },
  },
  __shr = {
    symbol = ">>",
    arity = 2,
    rule = rules.shifted,
    code = "shift(cast<F>(A), $2, false)",
    weak = { [2] = count },
  },
  __unm = { symbol = "-", rule = rules.signed, code = "-A", integer = "0 - wrapping(A)", complex = true },
  __bnot = { symbol = "~", rule = rules.integer, code = "~A", bool = "!A" },

  abs = { rule = any, code = "absolute(A)", complex = "abs(A)", result = part },
  sign = { rule = any, code = "sign(A)" },
  floor = { rule = any, code = "floor(A)", integer = "A" },
  ceil = { rule = any, code = "ceil(A)", integer = "A" },
  trunc = { rule = any, code = "trunc(A)", integer = "A" },
  round = {
    rule = any,
    code = "rint(A)",
    integer = "A",
    usage = "x:round(), or (x * 100):round() / 100 for two decimals",
  },
  conj = { rule = any, code = "A", complex = "conj(A)" },
  angle = { rule = real, code = "atan2(decltype(+A)(0), A)", complex = "arg(A)", result = part },
  expm1 = { rule = real, code = "expm1(A)" },
  log1p = { rule = real, code = "log1p(A)" },
  erf = { rule = real, code = "erf(A)" },
  sigmoid = { rule = real, code = "sigmoid(A)" },

  isnan = { rule = any, code = "isnan(A)", integer = "false", complex = true, result = bool },
  isinf = { rule = any, code = "isinf(A)", integer = "false", complex = true, result = bool },
  isfinite = { rule = any, code = "isfinite(A)", integer = "true", complex = true, result = bool },
  signbit = { rule = any, code = "has_sign(A)", integer = "A < 0", result = bool },

  shift_right = {
    arity = 2,
    rule = rules.shifted,
    code = "shift_keeping_sign(cast<F>(A), $2)",
    weak = { [2] = count },
  },
  pow = {
    arity = 2,
    rule = rules.counted,
    code = "power(A, B)",
    integer = "integer_power(A, $2)",
    complex = "pow(A, B)",
    weak = { [2] = count },
    bounds = { [2] = "exponent" },
  },
  nan_to_num = {
    arity = 2,
    rule = rules.first,
    code = "finite<F>(A, B)",
    integer = "A",
    complex = true,
    weak = { [2] = types.real },
    usage = "x:nan_to_num(value)",
    ready_for = "scalar operand",
  },
  clamp = {
    arity = 3,
    rule = any,
    code = "least(greatest(A, B), C)",
    bounds = { [2] = "lower", [3] = "upper" },
    usage = "x:clamp(low, high), or cuda.maximum(x, low) or cuda.minimum(x, high) for one side",
  },

  atan2 = { is_global = true, arity = 2, rule = real, code = "atan2(A, B)" },
  hypot = { is_global = true, arity = 2, rule = real, code = "hypotenuse(A, B)" },
  copysign = { is_global = true, arity = 2, rule = real, code = "copysign(A, B)" },
  nextafter = { is_global = true, arity = 2, rule = real, code = "next_after<F>(A, B)" },
  logaddexp = { is_global = true, arity = 2, rule = real, code = "log_of_sum_of_exps(A, B)" },
  complex = { is_global = true, arity = 2, rule = rules.parts, code = "complex_of(A, B)", result = types.complex },
  minimum = {
    is_global = true,
    arity = 2,
    rule = any,
    code = "least(A, B)",
    bounds = { "upper", "upper" },
    usage = "cuda.minimum(a, b), or x:min() for the least element",
  },
  maximum = {
    is_global = true,
    arity = 2,
    rule = any,
    code = "greatest(A, B)",
    bounds = { "lower", "lower" },
    usage = "cuda.maximum(a, b), or x:max() for the greatest element",
  },
  where = {
    is_global = true,
    arity = 3,
    rule = rules.chosen,
    code = "$1 != 0 ? B : C",
    complex = true,
    weak = { f64 },
    columns = column_rules.choose,
    usage = "cuda.where(condition, if_true, if_false)",
  },
  isclose = {
    is_global = true,
    arity = 4,
    rule = rules.measured,
    code = "is_close(A, B, $3, $4)",
    complex = true,
    result = bool,
    weak = { [3] = f64, [4] = f64 },
    options = "rtol atol",
    ready_for = "operand operand number number",
  },
}

for name in ("sqrt exp log log2 log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh"):gmatch("%S+") do
  functions[name] = { rule = real, code = name .. "(A)", complex = true }
end

functions.__add.columns, functions.__sub.columns = column_rules.add, column_rules.subtract
for name in ("minimum maximum clamp"):gmatch("%S+") do
  functions[name].columns = column_rules.between
end

for name in ("signbit copysign complex where"):gmatch("%S+") do
  functions[name].keeps_nan = true
end

for name, symbol in pairs({ lt = "<", le = "<=", gt = ">", ge = ">=", eq = "==", ne = "!=" }) do
  functions[name] = {
    arity = 2,
    rule = rules.compared,
    code = ("A %s B"):format(symbol),
    integer = ("compare($1, $2) %s 0"):format(symbol),
    complex = (name == "eq" or name == "ne") or nil,
    columns = (name == "eq" or name == "ne") and column_rules.compare or column_rules.order,
    result = bool,
  }
end

return functions
