-- A stack of matrices on its way through LAPACK or cuSOLVER, which work in place and by columns. So every
-- buffer that a routine gets is packed, of shape {count, columns, rows}. Each takes the matrices, an i32 status
-- for each, and then what follows. A job is LAPACK's letter: N for no vectors, V, S for the reduced or A for all.
--
--   lu, lu_solve  pivots; or for the right sides, the factors and their pivots
--   cholesky      nothing; it uses the lower triangle
--   qr, form_q    the reflectors' scales
--   svd           the values, U, V conjugated and transposed, and a job; no matrix is wide
--   eigh          the values and a job; the vectors replace the matrix
--   eig           the values, the vectors and a job; for real matrices both are packed as LAPACK packs them
--
-- On a GPU most have a form with "_each" for many small matrices. That of svd gives all of U, and V itself.
local axes = require("cuda.memory.axes")
local check = require("cuda.support.check")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local expression = require("cuda.arrays.expression")
local libraries = require("cuda.numerics.libraries")
local operation = require("cuda.arrays.operation")
local text = require("cuda.support.text")

---@class cuda.Solver
---@field work cuda.Workspace
---@field what string the function
---@field batch integer[] the shape before the matrices
---@field count integer
---@field m integer rows
---@field n integer columns
---@field dtype string that it works in
---@field real string the same, or that of its parts
---@field statuses cuda.Buffer
---@field has_extremes? boolean some element is so large or small that a routine which squares it may lose it
---@field goes_singly? boolean no routine takes the matrices together
local Solver = {}
Solver.__index = Solver

---The largest matrices that go together, by routine.
local TOGETHER = { lu = 256, lu_solve = 256, cholesky = 256, qr = 32, svd = 32, eigh = 32 }
local IN_CUBLAS = check.names("lu_each lu_solve_each qr_each")

-- The libraries count a batch's elements and its workspace in 32 bits, and Jacobi's methods take thousands of elements
-- for the smallest matrix. So a long batch goes in parts.
local MOST_ELEMENTS, MOST_MATRICES = 1 << 30, 1 << 20
local MOST_BY_JACOBI = { svd = 1 << 16, eigh = 1 << 16 }

local KEEP = { keepdims = true }

-- What `classify` finds in a matrix, as bits.
local NAN, INFINITE, EXTREME = 1, 2, 4
-- Elements within so many powers of two of 1 can be squared twice.
local SAFE_EXPONENTS = { f32 = 24, f64 = 200 }

local classify = operation.new({
  ready_for = "float",
  express = function(operands)
    local safe = SAFE_EXPONENTS[operands[1].scalar]
    local is_extreme = ("fabs($1) > 0x1p%d || (fabs($1) < 0x1p-%d && $1 != 0)"):format(safe, safe)
    local code = ("isnan($1) * %d | isinf($1) * %d | (%s) * %d"):format(NAN, INFINITE, is_extreme, EXTREME)
    local leaves = expression.leaves(operands, "f64")
    local reducer = { dtype = "i32", inputs = leaves, code = code, total = "int", identity = "0", combine = "a | b" }
    return expression.of_reducer("classify", reducer)
  end,
})("reduce along")

-- Of a greatest size, and the safe exponent. Raising small elements loses nothing, but lowering large ones may.
local safe_shift =
  operation.of_code("scale", "float i64", "i32", "$1 == 0 ? 0 : $1 < 1 ? -ilogb($1) : least(int($2) - ilogb($1), 0)")
local write_shifted = operation.of_code("scale", "float i32 i64", nil, "ldexp(double($1), int($2 * $3))", "into")
local with_bits = operation.of_code("classify", "i32 i32 i64", "i32", "$1 | ($2 & $3)")

---@param what string
---@param sizes integer[]
local function check_sizes(what, sizes)
  local greatest = math.max(table.unpack(sizes))
  if greatest > libraries.LONGEST then
    check.fail("%s has a limit of 2^31 - 1 rows, columns or matrices, and this needs %d", what, greatest)
  end
end

---The dtype in which the libraries take these values.
---@param name string
---@return string
function Solver.dtype_for(name)
  return dtype.is_whole(name) and "f64" or dtype.scalar(name).works_in
end

---@param what string the function
---@param buffer cuda.Buffer
---@param is_square? boolean
---@return integer[] batch
---@return integer rows
---@return integer columns
function Solver.measure(what, buffer, is_square)
  local batch = buffer.shape
  local columns, rows = table.remove(batch), table.remove(batch)
  if not rows then
    check.fail("%s takes matrices, on the last two axes, and the shape is %s", what, buffer.shape)
  elseif is_square and rows ~= columns then
    check.fail("%s takes square matrices, and the shape is %s", what, buffer.shape)
  end
  return batch, rows, columns
end

---@param work cuda.Workspace
---@param what string the function
---@param buffer cuda.Buffer
---@param wanted {is_square?: boolean, dtype?: string}
---@return cuda.Solver
function Solver.new(work, what, buffer, wanted)
  local batch, m, n = Solver.measure(what, buffer, wanted.is_square)
  local name, count = Solver.dtype_for(wanted.dtype or buffer.dtype), axes.size(batch)
  check_sizes(what, { count, m, n })
  core.check_not_recording(("run %s, which checks its matrices,"):format(what))
  local self = { work = work, what = what, batch = batch, count = count, m = m, n = n, dtype = name }
  self.real, self.statuses = dtype.scalar(name).part, work:zeros(count, "i32")
  return setmetatable(self, Solver)
end

---@param batch integer[]
---@return cuda.Solver same for another batch
function Solver:with_batch(batch)
  local count = axes.size(batch)
  return setmetatable({ batch = batch, count = count, statuses = self.work:zeros(count, "i32") }, { __index = self })
end

---@param ... integer
---@return integer[] shape the batch's, and these
function Solver:shape(...)
  return text.list(table.move({ ... }, 1, select("#", ...), #self.batch + 1, { table.unpack(self.batch) }))
end

---@return string problem
function Solver:overflow()
  return ("overflows %s as it is factored"):format(self.dtype)
end

---Whether a number is not 0 for any matrix. A call plan can repeat the read, and a lone one needs no kernel.
---@param numbers cuda.Buffer
---@return boolean
function Solver:has_any(numbers)
  if self.count == 0 then
    return false
  end
  return core.read_expecting(self.count == 1 and numbers or self.work:keep(numbers:any(KEEP)), 0) ~= 0
end

---Raises for the first matrix whose status is not 0.
---@param statuses cuda.Buffer
---@param problem string
---@param others? table<integer, string> the problems of particular statuses
function Solver:refuse_any(statuses, problem, others)
  if not self:has_any(statuses) then
    return
  end
  local index, place = self.work:keep(statuses:ne(0)):argmax() - 1, {}
  if others then
    problem = others[statuses[index + 1]] or problem
  end
  for axis = #self.batch, 1, -1 do
    place[axis], index = index % self.batch[axis] + 1, index // self.batch[axis]
  end
  local which = #place > 1 and text.list(place) or place[1]
  check.fail("%s: %s %s", self.what, which and text.format("matrix %s of the batch", which) or "the matrix", problem)
end

---A temporary of the batch's matrices, by columns.
---@param buffer cuda.Buffer matrices that broadcast to the batch
---@return cuda.Buffer
function Solver:by_columns(buffer)
  local rows, columns = table.unpack(buffer.shape, buffer.ndim - 1)
  local stack = self.work:temporary({ self.count, columns, rows }, self.dtype)
  stack:reshape(self:shape(columns, rows)):copy(buffer:transpose(-1, -2))
  return stack
end

---@private
---@param stack cuda.Buffer packed
---@return cuda.Buffer findings for each matrix
function Solver:classify(stack)
  local reals = stack:reshape({ self.count, axes.size(stack.shape, 2) }):view(self.real)
  return self.work:keep(classify(nil, 2, reals))
end

---As `by_columns`, for the matrices that are to be decomposed. With NaN, a library may never return.
---@param buffer cuda.Buffer
---@return cuda.Buffer
function Solver:finite_by_columns(buffer)
  local stack = self:by_columns(buffer)
  local findings = self:classify(stack)
  if self:has_any(findings) then
    self:refuse_any(self.work:keep(findings & (NAN | INFINITE)), "has NaN or an infinity")
    self.has_extremes = true
  end
  return stack
end

---LAPACK's routines avoid overflow and underflow, but not all of a GPU's do. So this multiplies each matrix, or each
---column, by a power of two, which rounds nothing.
---@param stack cuda.Buffer from `finite_by_columns`
---@param by_columns? boolean
---@return fun(result: cuda.Buffer) restore divides a packed result, whose axes match, by the same
function Solver:scale(stack, by_columns)
  if self.work.in_loops or not self.has_extremes then
    return function() end
  end
  local work, parts = self.work, self.count * (by_columns and stack.shape[2] or 1)
  local function reals_of(buffer)
    return buffer:reshape({ parts, -1 }):view(self.real)
  end
  local sizes = work:keep(reals_of(stack):norm(2, { p = math.huge, keepdims = true, dtype = "f64" }))
  local shifts = work:keep(safe_shift(sizes, SAFE_EXPONENTS[self.real]))
  write_shifted(nil, reals_of(stack), reals_of(stack), shifts, 1)
  return function(result)
    write_shifted(nil, reals_of(result), reals_of(result), shifts, -1)
  end
end

---A library may fail and still give a status of 0, so this also raises for NaN in its results.
---@param problem string
---@param ... cuda.Buffer|false packed, with an axis of matrices
function Solver:check_results(problem, ...)
  local statuses = self.statuses
  for _, result in ipairs({ ... }) do
    if result then
      statuses = self.work:keep(with_bits(statuses, self:classify(result), NAN))
    end
  end
  self:refuse_any(statuses, problem)
end

---LAPACK counts its workspace in 32 bits, and past that reports a size that has wrapped.
---@param elements number that the routine may want
function Solver:check_workspace(elements)
  if self.work.device.kind == "cpu" and self.count > 0 and elements > libraries.LONGEST then
    local limit = "LAPACK's limit of 2^31 - 1 elements of workspace"
    check.fail("%s of a matrix of %d by %d is past %s", self.what, self.m, self.n, limit)
  end
end

---A view of a stack by rows, with the batch's axes.
---@param stack cuda.Buffer
---@return cuda.Buffer
function Solver:by_rows(stack)
  return stack:reshape(self:shape(table.unpack(stack.shape, 2))):transpose(-1, -2)
end

---@param routine string
---@return boolean
function Solver:goes_together(routine)
  -- Jacobi's method is quicker for even one small matrix.
  local is_batch = self.work.device.kind == "gpu" and (self.count > 1 or routine == "svd") and not self.goes_singly
  return is_batch and math.max(self.m, self.n) <= (TOGETHER[routine] or -1)
end

---@param values cuda.Buffer
---@return boolean
function Solver:can_square(values)
  local sizes, limit = self.work:keep(values:abs()), 4.0 ^ SAFE_EXPONENTS[self.real]
  return sizes:min() > 1 / limit and sizes:max() < limit
end

---@param routine string
---@param stack cuda.Buffer
---@param ... cuda.Buffer|integer
function Solver:run(routine, stack, ...)
  if stack.size == 0 then
    return
  end
  check_sizes(self.what, stack.shape)
  local most = self.count
  if self:goes_together(routine) then
    most = math.min(MOST_BY_JACOBI[routine] or MOST_MATRICES, math.max(MOST_ELEMENTS // axes.size(stack.shape, 2), 1))
    routine = routine .. "_each"
  end
  libraries.open(self.work.device, IN_CUBLAS[routine] and "products" or "decompositions")
  for first = 1, self.count, most do
    local arguments = { stack, self.statuses, ... }
    for i, argument in ipairs(most < self.count and arguments or {}) do
      arguments[i] = core.type(argument) and argument:slice({ first, math.min(first + most - 1, self.count) })
        or argument
    end
    core.run_routine(self.work.device, routine, table.unpack(arguments))
  end
end

return Solver
