-- Writing at positions, with kernels/runtime/gather.h.
local Positions = require("cuda.arrays.positions")
local axes = require("cuda.memory.axes")
local check = require("cuda.support.check")
local column_rules = require("cuda.tables.rules")
local core = require("cuda.core")
local counting = require("cuda.arrays.counting")
local dtype = require("cuda.memory.dtype")
local operation = require("cuda.arrays.operation")
local registry = require("cuda.arrays.registry")
local selections = require("cuda.arrays.selections")
local templates = require("cuda.kernels.templates")

local KERNELS = templates.declare("gather.h", { claim_targets = {}, drop_overwritten = {}, scatter = {} })
local EXACT_ATOMIC_SUMS = check.names("i32 u32 i64 u64 f64")
-- A buffer of up to so many elements for each position gets a total for each element.
local MOST_ELEMENTS_FOR_TOTALS = 8
-- With up to so many values for each element, threads seldom queue at one.
local FEW_VALUES = 4

---A sum that no value reached is 0, and adding that would turn an element's -0 into 0. So -0 is added in its place.
local MERGES = {
  add = operation.of_code("put", nil, "$1 + ($2 == 0 ? -$2 : $2)", "into"),
  min = operation.of_code("put", nil, "least(decltype(+$2)($1), $2)", "into"),
  max = operation.of_code("put", nil, "greatest(decltype(+$2)($1), $2)", "into"),
}

---Leaves only the last of the targets that are equal, so that a result does not depend on the order of threads.
---@param work cuda.Workspace
---@param targets cuda.Buffer
---@param reach integer above every target
---@param lasts? cuda.Buffer gets, for each target, the index of the one that is left
local function drop_overwritten(work, targets, reach, lasts)
  local count, bits = targets.size, 1
  while 1 << bits < math.min(2 * count, reach) do
    bits = bits + 1
  end
  local claim = count < 1 << 31 and "u32" or "u64"
  local slots, ctype = work:zeros(1 << bits, claim), core.dtype(claim).ctype
  work:want(KERNELS.drop_overwritten(ctype))
  work:launch(KERNELS.claim_targets(ctype), count, slots, bits, targets, count)
  work:launch(KERNELS.drop_overwritten(ctype), count, targets, lasts or core.null, slots, bits, count)
end

---What is to be written, in the selection's shape and dtype, and apart from the memory that it is written to.
---@param work cuda.Workspace
---@param selection cuda.Selection
---@param given any
---@return cuda.Buffer
local function values_for(work, selection, given)
  local name = selection.buffer.dtype
  local values = work:operand(given, "the values", name)
  if values.dtype ~= name or core.may_overlap(values, selection.buffer) then
    values = work:keep(values:astype(name))
  end
  while values.ndim > math.max(#selection.shape, 1) and #values == 1 do
    values = values[1]
  end
  return values:broadcast(#selection.shape > 0 and selection.shape or 1)
end

---@param work cuda.Workspace
---@param selection cuda.Selection whose buffer starts at target 0
---@param found cuda.Targets
---@param values cuda.Buffer
local function scatter(work, selection, found, values)
  if values.size == 0 then
    return
  end
  local varies = false
  for axis, stride in ipairs(selection.position_strides) do
    varies = varies or stride ~= 0 and values.strides[axis] ~= 0
  end
  if varies and not (found.combine or found.are_distinct or work.in_loops) then
    drop_overwritten(work, found.targets, found.reach)
  end
  local part = dtype.scalar(dtype.scalar(values.dtype).part)
  local nest = selections.nest(selection, values, found.combine and part.bits // 8 or selections.WIDEST_UNIT)
  local writing = ("Replacing<%d>"):format(nest.unit)
  if found.combine then
    writing = ("Combining<%s, %s>"):format(part.format, counting.COMBINERS[found.combine])
  end
  local kernel = KERNELS.scatter(writing, nest.ctype)
  work:launch(
    kernel,
    nest.config,
    selection.buffer:unchecked(),
    values:unchecked(),
    found.targets,
    nest.packed,
    selection.stride
  )
end

---Whether values may go to their elements one at a time. A narrow float would round at each step, and a GPU's threads
---queue at an element, for seconds if the hardware has no such atomic.
---@param work cuda.Workspace
---@param name string a dtype
---@param combine string
---@param positions cuda.Positions
---@return boolean?
local function combines_directly(work, name, combine, positions)
  local part = dtype.scalar(name).part
  if work.in_loops then
    return combine ~= "add" or part == "f64" or dtype.is_whole(part)
  end
  return combine == "add" and EXACT_ATOMIC_SUMS[part] and positions.buffer.size <= FEW_VALUES * positions.extent
end

---Combines the values for each element in 64 bits, as groups do, and then each total with its element once.
---@param work cuda.Workspace
---@param buffer cuda.Buffer with the axis of the positions first
---@param found cuda.Targets
---@param values cuda.Buffer packed, with a row for each target
local function combine_by_totals(work, buffer, found, values)
  local targets, labels, rows = found.targets, found.targets, buffer
  if #buffer > MOST_ELEMENTS_FOR_TOTALS * #targets then -- only the rows that are reached get totals
    labels = work:temporary(#targets, "i64")
    drop_overwritten(work, targets, found.reach, labels)
    rows = work:keep(buffer:take(targets, 1, { origin = 0, outside = "fill" }))
  end
  local reals, combine = counting.as_rows_of_reals(values), found.combine --[[@as string]]
  local fold = { values = reals, width = reals.shape[2], combine = combine }
  local totals = counting.combine(work, counting.of_labels(work, labels, #rows), fold)
  local wide = dtype.is_complex(rows.dtype) and "c128" or dtype.join(totals.dtype, dtype.lanes(rows.dtype))
  MERGES[combine](nil, rows, rows, totals:reshape(-1):view(wide):reshape(rows.shape))
  if rows ~= buffer then
    local positions = Positions.new(work, targets, { extent = #buffer, origin = 0, outside = "fill", place = "" })
    scatter(
      work,
      selections.in_place_of(buffer, 1, positions),
      { targets = targets, reach = 0, are_distinct = true },
      rows
    )
  end
end

registry.define("buffer.put", {
  required = 2,
  optional = 1,
  options = "origin outside combine",
  columns = column_rules.write,
  kernels = { KERNELS, selections.KERNELS, counting.KERNELS },
  run = function(work, x, positions, values, given, options)
    local axis, combine = axes.one(x, given), options.combine
    core.check_writable(x)
    if combine ~= nil and check.choice(combine, "combine", MERGES) ~= "add" and dtype.is_complex(x.dtype) then
      check.fail("complex numbers have no order, so they cannot be combined by %s", combine)
    end
    positions = Positions.along(work, positions, x, axis, options)
    local selection = selections.in_place_of(x, axis, positions)
    values = values_for(work, selection, values)
    local targets = work:temporary(positions.buffer.size, "i64")
    selections.find_targets(work, targets, positions, 1, false)
    positions:check()
    local found = { targets = targets, reach = positions.extent, combine = combine }
    if not combine or values.size == 0 or x.size == 0 or combines_directly(work, x.dtype, combine, positions) then
      scatter(work, selection, found, values)
      return x
    end
    for i = 1, #positions.shape do
      values = values:move_axis(axis - 1 + i, i)
    end
    combine_by_totals(work, x:move_axis(axis, 1), found, work:packed(values):reshape({ #targets, -1 }))
    return x
  end,
})

---Writes to the elements, or the rows, that positions for the first axes name.
---@param work cuda.Workspace
---@param buffer cuda.Buffer
---@param lists any[]
---@param values any
---@param are_distinct boolean
local function assign(work, buffer, lists, values, are_distinct)
  core.check_writable(buffer)
  local selection, found = selections.of_lists(work, buffer, lists)
  found.are_distinct = are_distinct
  scatter(work, selection, found, values_for(work, selection, values))
end

registry.define("buffer.set", {
  is_for_buffer_keys = true,
  required = -1,
  columns = column_rules.write_last,
  kernels = { KERNELS, selections.KERNELS },
  run = function(work, buffer, ...)
    local lists, count = { ... }, select("#", ...) - 1
    local values = lists[count + 1]
    lists[count + 1] = nil
    selections.check_lists(buffer, lists, count)
    assign(work, buffer, lists, values, false)
    return buffer
  end,
})

return { KERNELS = KERNELS, assign = assign }
