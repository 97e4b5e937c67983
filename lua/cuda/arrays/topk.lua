-- The start of a sort, without the rest: the launcher of kernels/runtime/topk.h.
local axes = require("cuda.memory.axes")
local check = require("cuda.support.check")
local column_rules = require("cuda.tables.rules")
local dtype = require("cuda.memory.dtype")
local order = require("cuda.arrays.order")
local registry = require("cuda.arrays.registry")
local sorting = require("cuda.arrays.sorting")
local takes = require("cuda.arrays.takes")
local templates = require("cuda.kernels.templates")

local KERNELS = templates.declare("topk.h", { best_of_runs = {}, collect_runs = {}, locate_in_runs = {} })
local LEAST_RUN_BITS, MOST_RUN_BITS = 2, 10

templates.ready_made(KERNELS, function(add)
  add(KERNELS.best_of_runs, templates.SIZES)
  add(KERNELS.collect_runs, templates.SIZES)
  add(KERNELS.locate_in_runs)
end)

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
  local bytes, ordering, key_dtype = dtype.size(x.dtype), order.of(x.dtype, descending), order.key_dtype(x.dtype)
  local run_length, runs = 1 << run_bits, (length - 1 >> run_bits) + 1
  local bests = work:temporary({ rows, runs }, key_dtype)
  local threads = bests.size * math.min(run_length // 4, 32)
  work:want(KERNELS.collect_runs(bytes), KERNELS.locate_in_runs())
  work:launch(KERNELS.best_of_runs(bytes), threads, bests, x, rows, length, runs, run_length, ordering)

  local chosen = work:keep(sorting.along_last(work, work:keep(first_positions(work, bests, k, false)), false, false))
  local sort_keys = work:temporary({ rows, k * run_length }, key_dtype)
  work:launch(
    KERNELS.collect_runs(bytes),
    sort_keys.size,
    sort_keys,
    x,
    chosen,
    sort_keys.size,
    length,
    k,
    run_bits,
    ordering
  )
  local positions = first_positions(work, sort_keys, k, false)
  work:launch(KERNELS.locate_in_runs(), positions.size, positions, chosen, positions.size, k, run_bits)
  return positions
end

registry.define("buffer.topk", {
  required = 1,
  optional = 1,
  options = "smallest",
  takes = takes.real_scalars,
  columns = column_rules.sort,
  kernels = { KERNELS, sorting.SHORT, sorting.LONG },
  run = function(work, x, k, given, options)
    local axis, descending = axes.one(x, given, -1), not check.flag(options.smallest, "smallest")
    k = check.at_least(k, "k", 0)
    if k > x.shape[axis] then
      check.fail("k is %d, and axis %d of shape %s has fewer elements", k, axis, x.shape)
    end
    local shape = axes.replace(x.shape, axis, k)
    if axes.size(shape) == 0 then
      return work:result(shape, x.dtype), work:result(shape, "i64")
    end
    local positions
    if k == 1 then
      local find_best = descending and x.argmax or x.argmin
      positions = find_best(x, axis, { keepdims = true, skip_nan = true })
    else
      local turned = work:packed(x:move_axis(axis, -1))
      local found = work:keep(first_positions(work, turned:reshape({ -1, x.shape[axis] }), k, descending))
      positions = found:reshape(axes.replace(turned.shape, turned.ndim, k)):move_axis(-1, axis):clone()
    end
    return x:take_along(positions, axis, { outside = "clamp" }), positions
  end,
})
