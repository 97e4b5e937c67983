-- The CPU device's operators and reductions on 2^22 floats in [0, 1), beside NumPy, on one core.
local cuda = require("cuda")
local measure = require("bench.measure")

local COUNT, SIDE = 1 << 22, 1 << 11

local rows = {}

---@param code string Lua, of x and y
---@param numpy string
---@param check fun(result: any, x: number[], y: number[], shape: integer[]) given the operands' elements
---@param options? {shape?: integer[], dtype?: string}
local function add(code, numpy, check, options)
  options = options or {}
  local shape, dtype = options.shape or { SIDE, SIDE }, options.dtype or "f32"
  local function run()
    local x <close> = cuda.rand(shape, dtype, { seed = 1 })
    local y <close> = cuda.rand(shape, dtype, { seed = 2 })
    local f = assert(load("return " .. code, "=row", "t", { x = x, y = y, cuda = cuda }))
    local ours, result = measure.duration(f)
    check(result, x:reshape(COUNT):totable(), y:reshape(COUNT):totable(), shape)
    local operand = { shape = shape, dtype = dtype, unit = true }
    return { ours = ours, peers = { job = "evaluate", code = numpy, operands = { operand, operand }, on_cpu = true } }
  end
  local name = code .. (options.shape and (", rows of %d"):format(shape[2]) or "")
  local row = { group = "doubles", name = name, unit = "ms", on_cpu = true, run = run }
  if dtype == "f32" then
    row.group, row.of_peer, row.mean_of_peer = "arithmetic", 1 / 4, 1 / 1.5
  end
  rows[#rows + 1] = row
end

---@param formula string Lua, of the elements x[i] and y[i], which are in row `row` and column `column`
---@return function check
local function each(formula)
  local f = assert(load("local x, y, i, row, column, SIDE = ... return " .. formula))
  return function(result, x, y)
    local flat = result:astype("f64"):reshape(COUNT)
    measure.check_spread(COUNT, 1e-6, function(i)
      return flat[i], f(x, y, i, (i - 1) // SIDE + 1, (i - 1) % SIDE + 1, SIDE)
    end)
  end
end

---@param reduce fun(x: number[], first: integer, last: integer, step: integer): number
---@param axis? integer
---@return function check
local function along(reduce, axis)
  return function(result, x, _, shape)
    local length = shape[2]
    if not axis then
      assert(math.abs(result / reduce(x, 1, COUNT, 1) - 1) < 1e-6, "the result is wrong")
      return
    end
    for _, i in ipairs({ 1, #result // 2, #result }) do
      local expected = axis == 1 and reduce(x, i, COUNT, length) or reduce(x, (i - 1) * length + 1, i * length, 1)
      assert(math.abs(result[i] / expected - 1) < 1e-6, "the result is wrong")
    end
  end
end

local lua = {}

function lua.sum(x, first, last, step)
  local sum = 0
  for i = first, last, step do
    sum = sum + x[i]
  end
  return sum
end

function lua.mean(x, first, last, step)
  return lua.sum(x, first, last, step) / ((last - first) // step + 1)
end

function lua.argmax(x, first, last, step)
  local best = first
  for i = first, last, step do
    best = x[i] > x[best] and i or best
  end
  return (best - first) // step + 1
end

function lua.max(x, first, last, step)
  return x[first + (lua.argmax(x, first, last, step) - 1) * step]
end

add("x + y", "x + y", each("x[i] + y[i]"))
add("2.5 * x", "2.5 * x", each("2.5 * x[i]"))
add("x / y", "x / y", each("x[i] / y[i]"))
add("x ^ 2", "x ** 2", each("x[i] ^ 2"))
add("x ^ y", "x ** y", each("x[i] ^ y[i]"))
add("x - y[1]", "x - y[0]", each("x[i] - y[column]"))
add("x * y:slice({}, { 1, 1 })", "x * y[:, :1]", each("x[i] * y[i - column + 1]"))
add("x + y:transpose()", "x + y.T", each("x[i] + y[(column - 1) * SIDE + row]"))
add("x:lt(y)", "x < y", each("x[i] < y[i] and 1 or 0"))
add("cuda.maximum(x, y)", "xp.maximum(x, y)", each("math.max(x[i], y[i])"))
for _, name in ipairs({ "sqrt", "exp", "log", "sin", "atan" }) do
  add(
    ("x:%s()"):format(name),
    ("xp.%s(x)"):format(name == "atan" and "arctan" or name),
    each(("math.%s(x[i])"):format(name))
  )
end
add("x:tanh()", "xp.tanh(x)", each("1 - 2 / (math.exp(2 * x[i]) + 1)"))
for _, name in ipairs({ "sum", "mean", "max", "argmax" }) do
  add(("x:%s()"):format(name), ("x.%s()"):format(name), along(lua[name]))
end
for axis = 1, 2 do
  for _, name in ipairs({ "sum", "max" }) do
    add(("x:%s(%d)"):format(name, axis), ("x.%s(%d)"):format(name, axis - 1), along(lua[name], axis))
  end
  for _, length in ipairs({ 4, 64 }) do
    local shape = { COUNT // length, length }
    add(("x:sum(%d)"):format(axis), ("x.sum(%d)"):format(axis - 1), along(lua.sum, axis), { shape = shape })
  end
end

add("x + y", "x + y", each("x[i] + y[i]"), { dtype = "f64" })
add("x:exp()", "xp.exp(x)", each("math.exp(x[i])"), { dtype = "f64" })

return rows
