-- The reducing methods, and comparing whole buffers: a table of expressions for the reduction generator.
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local class = require("cuda.support.class")
local dtype = require("cuda.memory.dtype")
local generate = require("cuda.arrays.generate")
local types = require("cuda.arrays.types")

local Buffer = class.methods("buffer")

---@param scalar string
---@return string
local function widened(scalar)
  return dtype.is_float(scalar) and scalar or scalar:find("^u") and "u64" or "i64"
end

---@param scalar string
---@return string
local function fractional(scalar)
  return dtype.is_float(scalar) and scalar or "f64"
end

---@param scalar string
---@return string
local function unchanged(scalar)
  return scalar
end

---@param scalar string
---@return fun(): string
local function always(scalar)
  return function()
    return scalar
  end
end

---@param greatest boolean
---@return table
local function extreme(greatest)
  return {
    result = unchanged,
    identity = ("lua_cuda::extreme<%%s>(%s)"):format(not greatest),
    combine = greatest and "lua_cuda::greatest(a, b)" or "lua_cuda::least(a, b)",
    flags = generate.NEEDS_ELEMENTS,
  }
end

---@param greatest boolean
---@return table
local function position(greatest)
  return {
    result = always("i64"),
    scalars_only = true,
    total = "lua_cuda::Placed<%s>",
    map = "lua_cuda::Placed<%s>{x, uint64_t(i)}",
    identity = ("lua_cuda::nowhere(lua_cuda::extreme<%%s>(%s))"):format(not greatest),
    combine = ("lua_cuda::better<%s>(a, b)"):format(greatest),
    finish = "a.position + 1",
    flags = generate.NEEDS_ELEMENTS | generate.IN_ORDER,
  }
end

local ADD = "lua_cuda::wrapping(a) + lua_cuda::wrapping(b)"

-- `result` gives the dtype of the result, and `working` that of the running total, which can follow `dtype`.
local REDUCTIONS = {
  sum = { result = widened, working = widened, identity = "0", combine = ADD },
  prod = {
    result = widened,
    working = widened,
    identity = "1",
    combine = "lua_cuda::wrapping(a) * lua_cuda::wrapping(b)",
  },
  mean = { result = fractional, working = fractional, identity = "0", combine = ADD, finish = "double(a) / count" },
  min = extreme(false),
  max = extreme(true),
  argmin = position(false),
  argmax = position(true),
  any = {
    result = always("bool"),
    scalars_only = true,
    total = "int",
    map = "x != 0",
    identity = "0",
    combine = "a | b",
  },
  all = {
    result = always("bool"),
    scalars_only = true,
    total = "int",
    map = "x != 0",
    identity = "1",
    combine = "a & b",
  },
}

---The type of the running total: wide enough for both the input and a result that was asked for.
---@param reduction table
---@param scalar string
---@param wanted? string
---@return string
local function working_type(reduction, scalar, wanted)
  if not reduction.working then
    return scalar == "bool" and "u8" or scalar
  end
  local working = reduction.working(scalar)
  return wanted and dtype.is_float(wanted) and (wanted == "f64" or not dtype.is_float(working)) and "f64" or working
end

for name, reduction in pairs(REDUCTIONS) do
  Buffer[name] = generate.operation(1, function(operands, wanted)
    local scalar, lanes = operands[1].scalar, operands[1].lanes
    ---@cast scalar string
    local result = wanted and dtype.split(wanted) or reduction.result(scalar)
    if lanes > 1 and reduction.scalars_only then
      check.fail("%s does not take vectors; use a :lane, or :split_lanes()", name)
    elseif wanted and dtype.lanes(wanted) ~= lanes then
      check.fail("the %s of %s cannot be %s: the numbers of lanes differ", name, dtype.join(scalar, lanes), wanted)
    end
    local working = types.ctype(working_type(reduction, scalar, wanted and result))
    return {
      [0] = dtype.join(result, lanes),
      dtype.join(scalar, lanes),
      names = { "x" },
      lanewise = true,
      total = (reduction.total or "%s"):format(working),
      expression = (reduction.map or "x"):format(working),
      identity = reduction.identity:format(working),
      combine = reduction.combine,
      finish = reduction.finish,
    }
  end, { flags = reduction.flags, usage = ("x:%s(1)"):format(name) })("reduce method")
end

---Whether `test` holds for every pair of lanes, and then any further operands, in f64.
---@param names string[]
---@param test fun(a: string, b: string): string
---@return function
local function holds_everywhere(names, test)
  local run = generate.operation(#names, function(operands)
    local plan = types.settle(operands, "f64")
    plan[0], plan.names, plan.lanewise, plan.total = dtype.join("u8", types.lanes(operands)), names, true, "int"
    plan.expression, plan.identity, plan.combine = test(plan[1], plan[2]), "1", "a & b"
    return plan
  end)("reduce call")
  return function(a, b, ...)
    local found =
      run(nil, check.type(a, "the first operand", "buffer"), check.type(b, "the second operand", "buffer"), ...)
    return found == 1 or found ~= 0 and math.min(found:unpack()) == 1
  end
end

local all_equal = holds_everywhere({ "x", "y" }, function(a, b)
  return (dtype.is_float(a) or dtype.is_float(b)) and "double(x) == double(y)" or "lua_cuda::compare(x, y) == 0"
end)

local all_close = holds_everywhere({ "x", "y", "rtol", "atol" }, function()
  return "double(x) == double(y) || "
    .. "(isfinite(double(y)) && fabs(double(x) - double(y)) <= atol + rtol * fabs(double(y)))"
end)

---@param a cuda.Buffer
---@param b cuda.Buffer
---@return boolean
function api.equal(a, b)
  check.type(a, "the first operand", "buffer")
  check.type(b, "the second operand", "buffer")
  return a.shape == b.shape and dtype.lanes(a.dtype) == dtype.lanes(b.dtype) and all_equal(a, b)
end

local CLOSE_OPTIONS = check.names("rtol atol")

---@param a cuda.Buffer
---@param b cuda.Buffer
---@param options? {rtol?: number, atol?: number}
---@return boolean
function api.allclose(a, b, options)
  options = check.options(options, CLOSE_OPTIONS)
  local rtol = check.type(options.rtol == nil and 1e-5 or options.rtol, "rtol", "number")
  return all_close(a, b, rtol, check.type(options.atol == nil and 1e-8 or options.atol, "atol", "number"))
end
