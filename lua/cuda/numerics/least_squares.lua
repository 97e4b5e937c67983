-- Ranks, pseudo-inverses and least squares, from the singular values. As in NumPy they are found in
-- doubles, since the rounding errors of floats would hide real ones of a tall matrix. Small systems that are well
-- conditioned go to kernels/runtime/least_squares.h instead.
local Solver = require("cuda.numerics.solver")
local api = require("cuda.support.api")
local axes = require("cuda.memory.axes")
local decompositions = require("cuda.numerics.decompositions")
local dtype = require("cuda.memory.dtype")
local elimination = require("cuda.numerics.elimination")
local registry = require("cuda.arrays.registry")
local takes = require("cuda.arrays.takes")
local templates = require("cuda.kernels.templates")
local types = require("cuda.arrays.types")

local KERNELS = templates.declare("least_squares.h", { fit_small = {} })
local SMALL_COLUMNS, SMALL_ROWS, MOST_WARPS = 32, 1024, 16

templates.ready_made(KERNELS, function(add)
  add(KERNELS.fit_small, { types.ctype("f64"), types.ctype("c128") })
end)

---@param work cuda.Workspace
---@param what string
---@param a cuda.Buffer
---@return cuda.Solver
local function in_doubles(work, what, a)
  return Solver.new(work, what, a, { dtype = dtype.is_complex(a.dtype) and "c128" or "f64" })
end

---@param solver cuda.Solver
---@param s cuda.Buffer
---@param name string the dtype whose rounding errors count as 0
---@return cuda.Buffer mask
local function are_significant(solver, s, name)
  local work, greatest = solver.work, axes.part(s, s.ndim, 1, math.min(solver.m, solver.n, 1))
  return work:keep(s:gt(work:keep(greatest * (math.max(solver.m, solver.n) * api.dtype(name).epsilon))))
end

---@param solver cuda.Solver
---@param a cuda.Buffer
---@return cuda.Buffer first
---@return cuda.Buffer second the factors of the pseudo-inverse
local function inverse_factors(solver, a)
  local work = solver.work
  local u, s, vh = decompositions.singular(solver, a, "S")
  local reciprocals = work:keep(api.where(are_significant(solver, s, "f64"), work:keep(1 / s), 0))
  local scaled = work:keep(work:keep(vh:conj()) * reciprocals:unsqueeze(-1))
  return scaled:transpose(-1, -2), work:keep(u:conj()):transpose(-1, -2)
end

---@param solver cuda.Solver
---@param a cuda.Buffer
---@param sides cuda.Buffer
---@return cuda.Buffer? solutions a view of a temporary, if the matrices are small and well conditioned
local function fit_small(solver, a, sides)
  local work, m, n, count = solver.work, solver.m, solver.n, sides.shape[sides.ndim]
  local is_small = n <= m and m <= SMALL_ROWS and math.max(n, count) <= SMALL_COLUMNS
  local has_own_sides = tostring(sides.shape) == tostring(solver:shape(m, count))
  if not (is_small and has_own_sides) or a.size * count == 0 or api.promote(solver.dtype, sides) ~= solver.dtype then
    return nil
  end
  local stack = work:temporary({ solver.count, n + count, m + n }, solver.dtype)
  local function block(rows, columns)
    return solver:by_rows(stack:slice({}, columns, rows))
  end
  block({ 1, m }, { 1, n }):copy(a)
  block({ 1, m }, { n + 1, -1 }):copy(sides)
  local statuses = work:zeros(solver.count, "i32")
  local config = { grid = solver.count, block = 32 * math.min(n + count, MOST_WARPS) }
  work:launch(KERNELS.fit_small(types.ctype(solver.dtype)), config, statuses, stack, solver.count, m, n, n + count)
  return not solver:has_any(statuses) and block({ m + 1, -1 }, { n + 1, -1 }) or nil
end

registry.define("cuda.linalg.pinv", {
  operands = { "a" },
  takes = takes.scalars,
  run = function(work, a)
    local first, second = inverse_factors(in_doubles(work, "pinv", a), a)
    return work:keep(first:matmul(second)):astype(Solver.dtype_for(a.dtype))
  end,
})

registry.define("cuda.linalg.lstsq", {
  operands = { "a", "b" },
  takes = takes.scalars,
  kernels = { KERNELS },
  run = function(work, a, b)
    local solver = in_doubles(work, "lstsq", a)
    local sides = elimination.right_sides(solver, a, b)
    local solutions = fit_small(solver, a, sides)
    if not solutions then
      local first, second = inverse_factors(solver, a)
      solutions = work:keep(first:matmul(work:keep(second:matmul(sides))))
    end
    return (b.ndim == 1 and solutions:squeeze(-1) or solutions):astype(Solver.dtype_for(api.promote(a, b)))
  end,
})

registry.define("cuda.linalg.matrix_rank", {
  operands = { "a" },
  takes = takes.scalars,
  run = function(work, a)
    local matrices = a.ndim == 1 and a:unsqueeze(1) or a
    local solver = in_doubles(work, "matrix_rank", matrices)
    local _, s = decompositions.singular(solver, matrices, "N")
    return (are_significant(solver, s, Solver.dtype_for(a.dtype)):sum(-1))
  end,
})
