-- The registry's reducing rows, and comparing whole buffers.
local Reducing = require("cuda.arrays.reducing")
local check = require("cuda.support.check")
local column_rules = require("cuda.tables.rules")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local expression = require("cuda.arrays.expression")
local operation = require("cuda.arrays.operation")
local operators = require("cuda.arrays.operators")
local registry = require("cuda.arrays.registry")
local statistics = require("cuda.arrays.statistics")
local takes = require("cuda.arrays.takes")
local text = require("cuda.support.text")
local types = require("cuda.arrays.types")

---Its C++ is that of a cuda.Reducer, in which $working is the type that it works in.
---@class cuda.ReductionRow: cuda.Row
---@field result fun(scalar: string): string
---@field accumulates? boolean it works in its result's type, or a wider one that is asked for; else in the input's
---@field code? string
---@field total? string
---@field identity string
---@field combine string
---@field finish? string
---@field needs_elements? boolean
---@field in_order? boolean
---@field takes? fun(name: string, dtype: string)
---@field skipping_nan? table the fields that differ with `skip_nan`

local reductions = {}

---@param greatest boolean
---@return cuda.ReductionRow
local function extreme(greatest)
  return {
    result = function(scalar)
      return scalar
    end,
    identity = ("extreme<T>(%s)"):format(not greatest),
    combine = greatest and "greatest(a, b)" or "least(a, b)",
    needs_elements = true,
    columns = column_rules.extreme(not greatest, false),
    takes = takes.reals,
    skipping_nan = {
      identity = "NAN",
      combine = greatest and "(b > a) | (a != a) ? b : a" or "(b < a) | (a != a) ? b : a",
    },
  }
end

---@param greatest boolean
---@return cuda.ReductionRow
local function position(greatest)
  return {
    result = types.always("i64"),
    total = ("Placed<$working, %s>"):format(greatest),
    code = "T{$1, uint64_t(i)}",
    identity = "T::nowhere()",
    combine = "better(a, b)",
    finish = "a.position + 1",
    needs_elements = true,
    in_order = true,
    columns = column_rules.extreme(not greatest, true),
    takes = takes.real_scalars,
    skipping_nan = { total = ("PlacedNumber<$working, %s>"):format(greatest) },
  }
end

---@param identity string
---@param combine string
---@return cuda.ReductionRow
local function logical(identity, combine)
  return {
    result = types.always("bool"),
    total = "int",
    code = "$1 != 0",
    identity = identity,
    combine = combine,
    takes = takes.scalars,
  }
end

local ADD, MULTIPLY = "wrapping(a) + wrapping(b)", "wrapping(a) * wrapping(b)"

---@type table<string, cuda.ReductionRow>
local REDUCTIONS = {
  sum = {
    result = types.widened,
    accumulates = true,
    identity = "0",
    combine = ADD,
    skipping_nan = { code = "A != A ? T(0) : T(A)" },
  },
  prod = {
    result = types.widened,
    accumulates = true,
    identity = "1",
    combine = MULTIPLY,
    skipping_nan = { code = "A != A ? T(1) : T(A)" },
  },
  mean = {
    result = types.fractional,
    accumulates = true,
    identity = "0",
    combine = ADD,
    finish = "average(a, count)",
    columns = column_rules.average,
  },
  min = extreme(false),
  max = extreme(true),
  argmin = position(false),
  argmax = position(true),
  any = logical("0", "a | b"),
  all = logical("1", "a & b"),
}

---The type of the running total: wide enough for both the input and the result.
---@param row cuda.ReductionRow
---@param scalar string
---@param result string
---@return string
local function working_type(row, scalar, result)
  if not row.accumulates then
    return scalar == "bool" and "u8" or scalar
  end
  local working = row.result(scalar)
  if dtype.is_whole(working) then
    return dtype.is_whole(result) and working or "f64"
  elseif dtype.scalar(result).part ~= "f64" then
    return working
  end
  return dtype.is_complex(working) and "c128" or "f64"
end

---@param name string
---@param row cuda.ReductionRow
---@param input string a dtype
---@param result string a dtype
local function check_dtypes(name, row, input, result)
  if row.takes then
    row.takes(name, input)
  end
  if dtype.lanes(input) ~= dtype.lanes(result) then
    check.fail("the %s of %s cannot be %s: the numbers of lanes differ", name, input, result)
  elseif dtype.is_complex(input) and row.accumulates and not dtype.is_complex(result) then
    check.fail("the %s of %s cannot be %s; take the :real() of the numbers first", name, input, result)
  end
end

---@param name string of the function, for errors
---@param like string the reduction whose types it has
---@param input string a dtype
---@param wanted? string the result's dtype, if one was asked for
---@return string result a dtype
---@return string working a scalar
function reductions.dtypes(name, like, input, wanted)
  local row, scalar, lanes = REDUCTIONS[like], dtype.split(input)
  local result = wanted or dtype.join(row.result(scalar), lanes)
  check_dtypes(name, row, input, result)
  return result, working_type(row, scalar, (dtype.split(result)))
end

---@param name string
---@param row cuda.ReductionRow
---@param ready_for? string
---@param skipping_nan? function
---@return function method
local function method_of(name, row, ready_for, skipping_nan)
  local function express(operands, wanted)
    local leaves = expression.leaves(operands, "f64")
    local result, working = reductions.dtypes(name, name, leaves[1].dtype, wanted)
    return expression.of_reducer(name, {
      dtype = result,
      inputs = leaves,
      works_in = working,
      code = row.code or "A",
      total = text.fill(row.total or "$working", { working = types.ctype(working) }),
      identity = row.identity,
      combine = row.combine,
      finish = row.finish,
    })
  end
  return operation.new({
    arity = 1,
    express = express,
    ready_for = ready_for,
    usage = ("x:%s(1)"):format(name),
    needs_elements = row.needs_elements,
    in_order = row.in_order,
    fuses = true,
    skipping_nan = skipping_nan,
  })("reduce method")
end

for name, row in pairs(REDUCTIONS) do
  local plain = method_of(name, row, "scalar")
  local skipping = row.skipping_nan and method_of(name, setmetatable(row.skipping_nan, { __index = row }), "inexact")
  if name == "mean" then
    skipping = statistics.mean_of_numbers
  end
  local function skipping_nan(axes, out, buffer, keepdims, wanted)
    local options = { out = out, keepdims = keepdims, dtype = wanted }
    reductions.dtypes(name, name, buffer.dtype, wanted or out and check.type(out, "the destination", "buffer").dtype)
    return (dtype.is_whole(dtype.scalar(buffer.dtype).name) and plain or skipping)(buffer, axes, options)
  end
  row.call, row.fuses = skipping and method_of(name, row, nil, skipping_nan) or plain, true
  row.call = row.columns and core.mind_columns(row.call, row.columns) or row.call
  row.options = skipping and Reducing.OPTIONS or "keepdims dtype out"
  registry.add("buffer." .. name, row)
end

---Whether a test holds for every pair of lanes, as doubles.
---@param label string
---@param ready_for string a word for each operand
---@param code string
---@param integer_code string
---@return function
local function holds_everywhere(label, ready_for, code, integer_code)
  local function express(operands)
    local first, second = operands[1].scalar, operands[2].scalar
    local works_in = types.promote({ operands[1], operands[2] }, "f64")
    return expression.of_reducer(label, {
      dtype = dtype.join("u8", dtype.lanes(types.with_lanes(operands, works_in))),
      inputs = expression.leaves(operands, "f64"),
      works_in = works_in,
      code = dtype.is_whole(first) and dtype.is_whole(second) and integer_code or code,
      total = "int",
      identity = "1",
      combine = "a & b",
    })
  end
  local run = operation.new({ express = express, ready_for = ready_for })("reduce call")
  return function(a, b, ...)
    local found = run(nil, a, b, ...)
    return found == 1 or found ~= 0 and math.min(found:unpack()) == 1
  end
end

local IS_CLOSE = "is_close(A, B, $3, $4)"
local all_equal = holds_everywhere("equal", "scalar scalar", "A == B", "compare($1, $2) == 0")
local all_close = holds_everywhere("allclose", "scalar scalar number number", IS_CLOSE, IS_CLOSE)

local PAIR = { "the first operand", "the second operand" }

registry.define("cuda.equal", {
  operands = PAIR,
  takes_any_memory = true,
  columns = column_rules.compare,
  run = function(_, a, b)
    return a.shape == b.shape and dtype.lanes(a.dtype) == dtype.lanes(b.dtype) and all_equal(a, b)
  end,
})

registry.define("cuda.allclose", {
  operands = PAIR,
  options = "rtol atol",
  run = function(_, a, b, options)
    return all_close(a, b, operators.tolerances(options))
  end,
})

return reductions
