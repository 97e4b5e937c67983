-- Solutions, inverses and determinants, from the LU factorisation.
local Solver = require("cuda.numerics.solver")
local api = require("cuda.support.api")
local axes = require("cuda.memory.axes")
local check = require("cuda.support.check")
local dtype = require("cuda.memory.dtype")
local operation = require("cuda.arrays.operation")
local registry = require("cuda.arrays.registry")
local takes = require("cuda.arrays.takes")
local templates = require("cuda.kernels.templates")
local types = require("cuda.arrays.types")

local elimination = {}

local KERNELS = templates.declare("factors.h", { find_lost_pivots = {}, find_lost_sides = {} })
local SQUARE = { is_square = true }
local NOISE = 8 -- epsilons of the terms that gave a value, within which it counts as 0
local OVERFLOWED = 2 -- a status of factors.h

templates.ready_made(KERNELS, function(add)
  for _, name in ipairs(dtype.INEXACT) do
    add(KERNELS.find_lost_pivots, types.ctype(name), templates.EITHER)
    add(KERNELS.find_lost_sides, types.ctype(name), templates.EITHER)
  end
end)

-- Of a pivot, the row that was swapped with its own, and that row's number.
local sign_of_step =
  operation.of_code("slogdet", "inexact label i64", nil, "($2 == $3 ? $1 : -$1) / ($1 == 0 ? 1 : size_of($1))")
local log_of_size = operation.of_code("slogdet", "inexact", "f64", "log(double(size_of($1)))")

---@param solver cuda.Solver
---@return string
local function pivot_dtype(solver)
  return solver.work.device.kind == "gpu" and not solver:goes_together("lu") and "i64" or "i32"
end

---@param solver cuda.Solver
---@param a cuda.Buffer
---@return cuda.Buffer factors
---@return cuda.Buffer pivots
local function factor(solver, a)
  local factors = solver:finite_by_columns(a)
  local pivots = solver.work:temporary({ solver.count, solver.n }, pivot_dtype(solver))
  solver:run("lu", factors, pivots)
  -- For a batch, cuBLAS chooses complex pivots by their squares, which may overflow or vanish.
  local has_squared = solver.has_extremes and dtype.is_complex(solver.dtype) and solver:goes_together("lu")
  if has_squared and not solver:can_square(factors:diagonal()) then
    solver.goes_singly = true
    return factor(solver, a)
  end
  return factors, pivots
end

---@param solver cuda.Solver
---@param matrices cuda.Buffer packed, by rows
---@param factors cuda.Buffer
---@param sides cuda.Buffer
---@param solutions cuda.Buffer
local function refuse_singular(solver, matrices, factors, sides, solutions)
  local work, count, columns, n = solver.work, table.unpack(solutions.shape)
  local noise, team = NOISE * 2.0 ^ (1 - dtype.scalar(solver.dtype).digits), n > 32 and 32 or 1
  local found, ctype = work:zeros(count, "i32"), types.ctype(solver.dtype)
  local of_pivots, of_sides = KERNELS.find_lost_pivots(ctype, team > 1), KERNELS.find_lost_sides(ctype, team > 1)
  work:want(of_sides)
  work:launch(of_pivots, count * n * team, found, factors, count, n, noise)
  work:launch(of_sides, count * columns * team, found, matrices, sides, solutions, count, columns, n, noise)
  solver:refuse_any(found, "is singular", { [OVERFLOWED] = solver:overflow() })
end

---One matrix takes all the right sides as its columns. Several are repeated, to one for each matrix of sides.
---@param solver cuda.Solver of the matrices
---@param a cuda.Buffer
---@param b cuda.Buffer matrices
---@return cuda.Buffer solutions a view of a temporary
local function solve(solver, a, b)
  local work, n = solver.work, solver.n
  local joint = solver:with_batch(axes.joint({ solver.batch, { table.unpack(b.shape, 1, b.ndim - 2) } }))
  local each = solver.count == 1 and solver or joint
  local function repeated(buffer, name, ...)
    return work:packed(buffer:reshape(solver:shape(...)):broadcast(each:shape(...)), name):reshape({ each.count, ... })
  end
  local factors, pivots = factor(solver, a)
  local sides = joint:by_columns(b)
  local solutions = work:keep(sides:clone())
  local stack = solver.count == 1 and solutions:reshape({ 1, joint.count * sides.shape[2], n }) or solutions
  factors = repeated(factors, solver.dtype, n, n)
  each:run("lu_solve", stack, factors, repeated(pivots, pivots.dtype, n))
  refuse_singular(each, repeated(a, solver.dtype, n, n), factors, sides, stack)
  return joint:by_rows(solutions)
end

---@param solver cuda.Solver
---@param a cuda.Buffer
---@param b cuda.Buffer
---@return cuda.Buffer b as matrices: a 1-D buffer is one column
function elimination.right_sides(solver, a, b)
  if b.shape[math.max(b.ndim - 1, 1)] ~= solver.m then
    local rule = "a 1-D b, or matrices b, with as many rows as a"
    check.fail("%s takes %s, and the shapes are %s and %s", solver.what, rule, a.shape, b.shape)
  end
  return b.ndim == 1 and b:unsqueeze(2) or b
end

registry.define("cuda.linalg.solve", {
  operands = { "a", "b" },
  takes = takes.scalars,
  kernels = { KERNELS },
  run = function(work, a, b)
    local solver = Solver.new(work, "solve", a, { is_square = true, dtype = api.promote(a, b) })
    local solutions = solve(solver, a, elimination.right_sides(solver, a, b))
    return (b.ndim == 1 and solutions:squeeze(-1) or solutions):clone()
  end,
})

registry.define("cuda.linalg.inv", {
  operands = { "a" },
  takes = takes.scalars,
  kernels = { KERNELS },
  run = function(work, a)
    local solver = Solver.new(work, "inv", a, SQUARE)
    return solve(solver, a, work:keep(api.eye(solver.n, solver.dtype, { device = work.device }))):clone()
  end,
})

---@param solver cuda.Solver
---@param a cuda.Buffer
---@return cuda.Buffer signs
---@return cuda.Buffer logarithms of f64; both are temporaries
local function signs_and_logarithms(solver, a)
  local work = solver.work
  local factors, pivots = factor(solver, a)
  local diagonal = factors:diagonal()
  local steps = work:keep(sign_of_step(diagonal, pivots, work:range(1, solver.n)))
  local signs, logarithms = work:keep(steps:prod(2)), work:keep(work:keep(log_of_size(diagonal)):sum(2))
  -- After a pivot of 0, a library may go on to divide by it.
  local is_zero = work:keep(work:keep(diagonal:eq(0)):any(2))
  signs[is_zero], logarithms[is_zero] = 0, -math.huge
  if solver.has_extremes then
    local is_finite = work:keep(logarithms:lt(math.huge)) ---@type cuda.Buffer
    solver:refuse_any(work:keep(~is_finite), solver:overflow())
  end
  return signs, logarithms
end

registry.define("cuda.linalg.slogdet", {
  operands = { "a" },
  takes = takes.scalars,
  run = function(work, a)
    local solver = Solver.new(work, "slogdet", a, SQUARE)
    local signs, logarithms = signs_and_logarithms(solver, a)
    return work:deliver(signs:clone(), solver.batch), work:deliver(logarithms:astype(solver.real), solver.batch)
  end,
})

registry.define("cuda.linalg.det", {
  operands = { "a" },
  takes = takes.scalars,
  run = function(work, a)
    local solver = Solver.new(work, "det", a, SQUARE)
    local signs, logarithms = signs_and_logarithms(solver, a)
    return work:deliver(work:keep(signs * work:keep(logarithms:exp())):astype(solver.dtype), solver.batch)
  end,
})

return elimination
