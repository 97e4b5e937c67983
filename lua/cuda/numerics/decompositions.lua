-- Cholesky, QR, singular values and eigenvalues.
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

local decompositions = {}

local KERNELS = templates.declare("factors.h", { form_small_q = {} })
local SMALL_QR = templates.declare("qr.h", { factor_small_qr = {} })
local SQUARE = { is_square = true }
local NO_CONVERGENCE = "did not converge"
local SMALL_Q = 32
local FEW_MATRICES = 128 -- each gets a block, which is wasteful once they outnumber the multiprocessors
local LAPACK_BLOCK = 64 -- the most columns that its QR takes at a time

templates.ready_made(KERNELS, function(add)
  for _, name in ipairs(dtype.INEXACT) do
    add(KERNELS.form_small_q, types.ctype(name))
  end
end)

---@param name string a dtype
---@return string
---@return string
local function with_wide_type(name)
  return types.ctype(name), types.ctype(dtype.is_complex(name) and "c128" or "f64")
end

templates.ready_made(SMALL_QR, function(add)
  for _, name in ipairs(dtype.INEXACT) do
    add(SMALL_QR.factor_small_qr, with_wide_type(name))
  end
end)

local mark_unless_positive = operation.of_code("cholesky", "i32 float", "i32", "$1 != 0 || !($2 > 0)")

---@param options table
---@return boolean
local function wants_vectors(options)
  return options.vectors == nil or check.flag(options.vectors, "vectors")
end

registry.define("cuda.linalg.cholesky", {
  operands = { "a" },
  takes = takes.scalars,
  run = function(work, a)
    local solver = Solver.new(work, "cholesky", a, SQUARE)
    local stack = solver:finite_by_columns(work:keep(a:tril()))
    solver:run("cholesky", stack)
    -- At some sizes cuSOLVER takes the root of a last pivot that is negative, and reports success.
    local marks = work:keep(mark_unless_positive(solver.statuses:unsqueeze(2), stack:diagonal():real()))
    solver:refuse_any(work:keep(marks:any(2)), "is not positive definite")
    return solver:by_rows(stack):tril()
  end,
})

---@param solver cuda.Solver
---@param columns integer
---@param rows integer
---@return cuda.Buffer stack of identities
local function identities(solver, columns, rows)
  local stack = solver.work:zeros({ solver.count, columns, rows }, solver.dtype)
  stack:diagonal():fill(1)
  return stack
end

---@param solver cuda.Solver
---@param stack cuda.Buffer after "qr"
---@param scales cuda.Buffer
---@param columns integer
---@return cuda.Buffer
local function form_q(solver, stack, scales, columns)
  local m, n = solver.m, solver.n
  local q = columns > n and identities(solver, columns, m)
    or solver.work:temporary({ solver.count, columns, m }, solver.dtype)
  if solver.count > 1 and math.max(m, n) <= SMALL_Q then
    local kernel = KERNELS.form_small_q(types.ctype(solver.dtype))
    solver.work:launch(kernel, solver.count * columns, q, stack, scales, solver.count, m, n, columns)
  elseif stack.size > 0 then
    axes.part(q, 2, 1, math.min(m, n)):copy(axes.part(stack, 2, 1, math.min(m, n)))
    solver:run("form_q", q, scales)
  end
  return q
end

---@param solver cuda.Solver
---@param a cuda.Buffer
---@param inner integer the length that the factors share
---@return cuda.Buffer? q if the matrices are few and small, and have no extreme values
---@return cuda.Buffer? r
local function factor_small_qr(solver, a, inner)
  local work, m, n = solver.work, solver.m, solver.n
  if a.size == 0 or math.max(m, n) > SMALL_Q or solver.count > FEW_MATRICES then
    return nil
  end
  local q, r = work:result(solver:shape(m, inner), solver.dtype), work:result(solver:shape(inner, n), solver.dtype)
  local kernel, statuses = SMALL_QR.factor_small_qr(with_wide_type(solver.dtype)), work:zeros(solver.count, "i32")
  local config = { grid = solver.count, block = 512 }
  work:launch(kernel, config, statuses, q, r, work:packed(a, solver.dtype), solver.count, m, n, inner)
  if solver:has_any(statuses) then
    q:free()
    r:free()
    return nil
  end
  return q, r
end

registry.define("cuda.linalg.qr", {
  operands = { "a" },
  options = "full",
  takes = takes.scalars,
  kernels = { KERNELS, SMALL_QR },
  run = function(work, a, options)
    local is_full = check.flag(options.full, "full")
    local solver = Solver.new(work, "qr", a, {})
    local reflectors = math.min(solver.m, solver.n)
    solver:check_workspace(1.0 * solver.n * math.min(reflectors, LAPACK_BLOCK))
    local inner = is_full and solver.m or reflectors
    local small_q, small_r = factor_small_qr(solver, a, inner)
    if small_q then
      return small_q, small_r
    end
    local stack, scales = solver:finite_by_columns(a), work:temporary({ solver.count, reflectors }, solver.dtype)
    local restore = solver:scale(stack, true)
    solver:run("qr", stack, scales)
    local q = solver:by_rows(form_q(solver, stack, scales, inner)):clone()
    restore(stack)
    local r = solver:by_rows(axes.part(stack, 3, 1, inner)):triu()
    solver:check_results(solver:overflow(), stack, scales) -- This waits, so it comes after all the launches.
    return q, r
  end,
})

---@param solver cuda.Solver
---@param a cuda.Buffer
---@param job "N"|"S"|"A"
---@return cuda.Buffer u
---@return cuda.Buffer s
---@return cuda.Buffer vh all are views of temporaries; for the job N only `s` has values
function decompositions.singular(solver, a, job)
  local work, is_wide, together = solver.work, solver.m < solver.n, solver:goes_together("svd")
  local long, short = math.max(solver.m, solver.n), math.min(solver.m, solver.n)
  local kept = job == "A" and long or short
  -- LAPACK first reduces a matrix that is nearly twice as tall as wide to a square, which it keeps too.
  solver:check_workspace(job == "N" and 0 or (long >= 11 * short // 6 and 4.0 or 3.0) * short * short + 7 * short)
  local stack = solver:finite_by_columns(is_wide and a:transpose(-1, -2) or a)
  local restore = solver:scale(stack)
  local has_vectors = job ~= "N" or together
  local u = identities(solver, together and long or has_vectors and kept or 1, has_vectors and long or 1)
  local v = identities(solver, has_vectors and short or 1, has_vectors and short or 1)
  local s = work:temporary({ solver.count, short }, solver.real)
  solver:run("svd", stack, s, u, v, job:byte())
  solver:check_results(NO_CONVERGENCE, s, job ~= "N" and u, job ~= "N" and v)
  restore(s)
  s = s:reshape(solver:shape(short))
  if job == "N" then
    return u, s, v
  end
  u, v = solver:by_rows(axes.part(u, 2, 1, kept)), solver:by_rows(v)
  if together then
    v = work:keep(v:conj()):transpose(-1, -2)
  end
  if is_wide then
    return v:transpose(-1, -2), s, u:transpose(-1, -2)
  end
  return u, s, v
end

registry.define("cuda.linalg.svd", {
  operands = { "a" },
  options = "full vectors",
  takes = takes.scalars,
  run = function(work, a, options)
    local job = check.flag(options.full, "full") and "A" or "S"
    local u, s, vh = decompositions.singular(Solver.new(work, "svd", a, {}), a, wants_vectors(options) and job or "N")
    if not wants_vectors(options) then
      return s:clone()
    end
    return u:clone(), s:clone(), vh:clone()
  end,
})

registry.define("cuda.linalg.eigh", {
  operands = { "a" },
  options = "vectors",
  takes = takes.scalars,
  run = function(work, a, options)
    local has_vectors = wants_vectors(options)
    local solver = Solver.new(work, "eigh", a, SQUARE)
    solver:check_workspace(has_vectors and (2.0 * solver.n + 6) * solver.n + 1 or 0)
    local stack = solver:finite_by_columns(work:keep(a:tril()))
    local values, restore = work:temporary({ solver.count, solver.n }, solver.real), solver:scale(stack)
    solver:run("eigh", stack, values, (has_vectors and "V" or "N"):byte())
    solver:check_results(NO_CONVERGENCE, values, has_vectors and stack)
    restore(values)
    values = values:reshape(solver:shape(solver.n)):clone()
    if not has_vectors then
      return values
    end
    return values, solver:by_rows(stack):clone()
  end,
})

---Of a conjugate pair of vectors, the first column has the real parts, and the second the first's imaginary ones.
---@param work cuda.Workspace
---@param packed cuda.Buffer
---@param imaginary cuda.Buffer the parts of the values
---@return cuda.Buffer
local function unpack_vectors(work, packed, imaginary)
  local is_first, is_second = work:keep(imaginary:gt(0)):unsqueeze(3), work:keep(imaginary:lt(0)):unsqueeze(3)
  local re = work:keep(api.where(is_second, work:keep(packed:roll(1, 2)), packed))
  local of_second = work:keep(api.where(is_second, work:keep(-packed), 0))
  return work:keep(api.complex(re, work:keep(api.where(is_first, work:keep(packed:roll(-1, 2)), of_second))))
end

registry.define("cuda.linalg.eig", {
  operands = { "a" },
  options = "vectors",
  takes = takes.scalars,
  run = function(work, a, options)
    local has_vectors = wants_vectors(options)
    local solver = Solver.new(work, "eig", a, SQUARE)
    local stack, count, n, is_real = solver:finite_by_columns(a), solver.count, solver.n, dtype.is_float(solver.dtype)
    local values = work:temporary(is_real and { count, 2, n } or { count, n }, solver.dtype)
    local vectors = work:temporary(has_vectors and { count, n, n } or count, solver.dtype)
    local restore = solver:scale(stack)
    solver:run("eig", stack, values, vectors, (has_vectors and "V" or "N"):byte())
    solver:check_results(NO_CONVERGENCE, values, has_vectors and vectors)
    if is_real then
      if has_vectors then
        vectors = unpack_vectors(work, vectors, values:slice({}, 2))
      end
      values = work:keep(api.complex(values:slice({}, 1), values:slice({}, 2)))
    end
    restore(values)
    values = values:reshape(solver:shape(n)):clone()
    if not has_vectors then
      return values
    end
    return values, solver:by_rows(vectors):clone()
  end,
})

return decompositions
