-- Turns each row of functions.lua into an operator, a method of buffers or a function of the module.
local check = require("cuda.support.check")
local class = require("cuda.support.class")
local column_rules = require("cuda.tables.rules")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local expression = require("cuda.arrays.expression")
local functions = require("cuda.arrays.functions")
local operation = require("cuda.arrays.operation")
local registry = require("cuda.arrays.registry")
local rules = require("cuda.arrays.rules")
local types = require("cuda.arrays.types")

local operators = {}

local TOLERANCES = check.names("rtol atol")

---@param row cuda.Function
---@param scalar string
---@return string? code nil if the row has none for the scalar
local function code_for(row, scalar)
  if dtype.is_complex(scalar) then
    return row.complex == true and row.code or row.complex --[[@as string?]]
  elseif scalar == "bool" and row.bool then
    return row.bool
  elseif dtype.is_whole(scalar) and row.integer then
    return row.integer
  end
  return row.code
end

---The node that applies a function to operands of these types. Its inputs are new leaves.
---@param name string of a row
---@param operands cuda.Operand[]
---@return cuda.Node
function operators.node(name, operands)
  local row = functions[name]
  local scalar = row.rule(operands, row.symbol or name)
  local code = code_for(row, scalar)
    or check.fail("%s does not take complex numbers; use their :real(), :imag() or :abs()", row.symbol or name)
  local works_in = dtype.is_whole(scalar) and scalar or types.holding(operands, scalar)
  if works_in == "f16" and row.f16 then
    code = row.f16
  end
  local leaves = expression.leaves(operands, works_in)
  for i, operand in ipairs(operands) do
    if operand.weak and row.weak and row.weak[i] then
      leaves[i].dtype = dtype.join(row.weak[i](works_in), operand.lanes)
    end
    leaves[i].bound = row.bounds and row.bounds[i]
    -- An int is wide enough to compare with a narrower integer, since any number past its range acts as its limit does.
    local other = row.rule == rules.compared and operand.weak == "integer" and operands[3 - i].scalar
    if other and dtype.is_whole(other) and dtype.size(other) < 4 then
      leaves[i].dtype, leaves[i].bound = dtype.join("i32", operand.lanes), "compared"
    end
    leaves[i].may_square = i == 2 and code == "power(A, B)"
  end
  local result = types.with_lanes(operands, row.result and row.result(scalar) or scalar)
  if dtype.is_complex(works_in) then
    types.with_lanes(operands, works_in) -- refuses vectors, though the result may be real
  end
  return { dtype = result, code = code, inputs = leaves, works_in = works_in, keeps_nan = row.keeps_nan }
end

---@param name string
---@param row cuda.Function
---@return string?
local function usage_of(name, row)
  if row.usage or row.symbol then
    return row.usage
  elseif row.is_global then
    return ("cuda.%s(a, b)"):format(name)
  end
  return ("x:%s(%s)"):format(name, row.arity and "y" or "")
end

---@param symbol string
---@return function
local function refusal(symbol)
  return function()
    check.fail("%s can give only one boolean; compare buffers with :lt, :le, :gt and :ge", symbol)
  end
end

class.extend("buffer", { __lt = refusal("<"), __le = refusal("<=") })

---@param options? cuda.Tolerances
---@return number rtol
---@return number atol
function operators.tolerances(options)
  local given = check.options(options, TOLERANCES)
  local rtol = check.type(given.rtol == nil and 1e-5 or given.rtol, "rtol", "number")
  return rtol, check.type(given.atol == nil and 1e-8 or given.atol, "atol", "number")
end

---These functions take more than their operands. Each entry gives what the user calls in place of the operation.
---@type table<string, fun(call: function): function>
local CALLERS = {}

function CALLERS.nan_to_num(call)
  return function(x, value, ...)
    return call(x, value == nil and 0 or value, ...)
  end
end

function CALLERS.complex(call)
  return function(re, im)
    check.type(re, "the real part", "number", "buffer")
    check.type(im, "the imaginary part", "number", "buffer")
    if type(re) == "number" and type(im) == "number" then
      return core.complex(re, im)
    end
    return call(re, im)
  end
end

function CALLERS.where(call)
  return function(...)
    local _, first, second = ...
    if type(first) == "string" or type(second) == "string" then
      check.at_most(3, ...)
      return column_rules.choose(call, ...)
    end
    return call(...)
  end
end

function CALLERS.isclose(call)
  return function(a, b, options)
    return call(a, b, operators.tolerances(options))
  end
end

for name, row in pairs(functions) do
  row.usage = usage_of(name, row)
  row.arity, row.columns, row.fuses = row.arity or 1, row.columns or column_rules.arithmetic, true
  row.ready_for = row.ready_for or ("operand "):rep(row.arity)
  function row.express(operands)
    return expression.of_node(name:match("%w.*"), operators.node(name, operands))
  end
  row.operate = operation.new(row)("operator")
  row.call = CALLERS[name] and CALLERS[name](row.operate) or row.operate
  registry.add((row.is_global and "cuda." or "buffer.") .. name, row)
end

return operators
