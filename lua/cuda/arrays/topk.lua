-- The start of a sort, without the rest: the driver of kernels/runtime/topk.h.
local Workspace = require("cuda.arrays.workspace")
local axes = require("cuda.memory.axes")
local check = require("cuda.support.check")
local class = require("cuda.support.class")
local dtype = require("cuda.memory.dtype")
local order = require("cuda.arrays.order")
local sorting = require("cuda.arrays.sorting")
local templates = require("cuda.kernels.templates")

local Buffer = class.methods("buffer")

local KERNELS = templates.declare("topk.h", { best_of_runs = {}, collect_runs = {}, locate_in_runs = {} })
local OPTIONS = check.names("smallest")
local LEAST_RUN_BITS, MOST_RUN_BITS = 2, 10

---Whether a whole sort takes less time than the launches that would narrow it.
---@param work cuda.Workspace
---@param x cuda.Buffer rows
---@return boolean
local function is_quick_to_sort(work, x)
  local length = x.shape[2]
  return length <= 32 or x.size <= 4096 or length <= 2048 and x.size <= 1 << 20 and work.device.kind == "gpu"
end

---@param work cuda.Workspace
---@param x cuda.Buffer packed rows, not empty
---@param k integer
---@param descending boolean
---@return cuda.Buffer positions new, k for each row
local function first_positions(work, x, k, descending)
  local rows, length = table.unpack(x.shape)
  local run_bits = 0
  while run_bits < MOST_RUN_BITS and k << 2 * (run_bits + 1) <= length do
    run_bits = run_bits + 1
  end
  if run_bits < LEAST_RUN_BITS or is_quick_to_sort(work, x) then
    return work:keep(sorting.along_last(work, x, descending, true)):slice({}, { 1, k }):clone()
  end
  local bytes, ranking, rank_dtype = dtype.size(x.dtype), order.of(x.dtype, descending), order.rank_dtype(x.dtype)
  local run_length, runs = 1 << run_bits, (length - 1 >> run_bits) + 1
  local bests = work:temporary({ rows, runs }, rank_dtype)
  local threads = bests.size * math.min(run_length // 4, 32)
  work:want(KERNELS.collect_runs(bytes), KERNELS.locate_in_runs())
  work:launch(KERNELS.best_of_runs(bytes), threads, bests, x, rows, length, runs, run_length, ranking)

  local chosen = work:keep(sorting.along_last(work, work:keep(first_positions(work, bests, k, false)), false, false))
  local ranks = work:temporary({ rows, k * run_length }, rank_dtype)
  work:launch(KERNELS.collect_runs(bytes), ranks.size, ranks, x, chosen, ranks.size, length, k, run_bits, ranking)
  local positions = first_positions(work, ranks, k, false)
  work:launch(KERNELS.locate_in_runs(), positions.size, positions, chosen, positions.size, k, run_bits)
  return positions
end

---@param k integer
---@param ... any axis?, opts?
---@return cuda.Buffer values
---@return cuda.Buffer positions
function Buffer:topk(k, ...)
  local options, given = check.optional(1, OPTIONS, ...)
  local work <close> = Workspace.of(self)
  local axis, descending = axes.one(self, given, -1), not check.flag(options.smallest, "smallest")
  order.check("topk", self.dtype)
  k = check.at_least(k, "k", 0)
  if k > self.shape[axis] then
    check.fail("k is %d, and axis %d of shape %s has fewer elements", k, axis, self.shape)
  end
  local shape = axes.replace(self.shape, axis, k)
  if axes.size(shape) == 0 then
    return work:result(shape, self.dtype), work:result(shape, "i64")
  end
  local positions
  if k == 1 then
    local find_best = descending and self.argmax or self.argmin
    positions = find_best(self, axis, { keepdims = true, skip_nan = true })
  else
    local turned = work:packed(self:move_axis(axis, -1))
    local found = work:keep(first_positions(work, turned:reshape({ -1, self.shape[axis] }), k, descending))
    positions = found:reshape(axes.replace(turned.shape, turned.ndim, k)):move_axis(-1, axis):clone()
  end
  return self:take_along(positions, axis, { outside = "clamp" }), positions
end
