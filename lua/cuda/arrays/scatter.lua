-- Writing at positions, with kernels/runtime/gather.h.
local Points = require("cuda.arrays.points")
local Positions = require("cuda.arrays.positions")
local axes = require("cuda.memory.axes")
local check = require("cuda.support.check")
local column_rules = require("cuda.tables.rules")
local core = require("cuda.core")
local counting = require("cuda.arrays.counting")
local dtype = require("cuda.memory.dtype")
local loop_nest = require("cuda.arrays.loop_nest")
local operation = require("cuda.arrays.operation")
local registry = require("cuda.arrays.registry")
local selections = require("cuda.arrays.selections")
local templates = require("cuda.kernels.templates")

local KERNELS =
  templates.declare("gather.h", { claim_targets = {}, drop_overwritten = {}, drop_few_overwritten = {}, scatter = {} })
local EXACT_ATOMIC_SUMS = check.names("i32 u32 i64 u64 f64")
-- A buffer of up to so many elements for each position gets a total for each element.
local MOST_ELEMENTS_FOR_TOTALS = 8
-- With up to so many values for each element, threads seldom queue at one.
local FEW_VALUES = 4
local FEW_TARGET_BITS = 12 -- For so few, one block is quicker than three launches.

---A sum that no value reached is 0, and adding that would turn an element's -0 into 0. So -0 is added in its place.
local ADD = "$1 + ($2 == 0 ? -$2 : $2)"
local add_complex = operation.of_code("put", "complex c128", nil, ADD, "into")
local MERGES = {
  add = operation.of_code("put", "real total", nil, ADD, "into"),
  min = operation.of_code("put", "real total", nil, "least(decltype(+$2)($1), $2)", "into"),
  max = operation.of_code("put", "real total", nil, "greatest(decltype(+$2)($1), $2)", "into"),
}

---@param unit integer
---@return string
local function replacing(unit)
  return ("Replacing<%d>"):format(unit)
end

---@param name string a real scalar
---@param combine string
---@return string
local function combining(name, combine)
  return ("Combining<%s, %s>"):format(dtype.scalar(name).format, counting.COMBINERS[combine])
end

---Whether values can go to their elements one at a time. A narrow float would round at each step, and a GPU's threads
---queue at an element, for seconds if the hardware has no such atomic.
---@param name string a real scalar
---@param combine string
---@param in_loops boolean
---@return boolean?
local function can_combine_directly(name, combine, in_loops)
  if in_loops then
    return combine ~= "add" or name == "f64" or dtype.is_whole(name)
  end
  return combine == "add" and EXACT_ATOMIC_SUMS[name]
end

templates.ready_made(KERNELS, function(add, in_loops)
  add(KERNELS.drop_few_overwritten, FEW_TARGET_BITS + 1)
  add(KERNELS.claim_targets, core.dtype("u32").ctype)
  add(KERNELS.drop_overwritten, core.dtype("u32").ctype)
  for _, unit in ipairs(loop_nest.UNITS) do
    add(KERNELS.scatter, replacing(unit), loop_nest.GENERAL)
  end
  for _, name in ipairs(dtype.REALS) do
    for combine in pairs(MERGES) do
      if can_combine_directly(name, combine, in_loops) then
        add(KERNELS.scatter, combining(name, combine), loop_nest.GENERAL)
      end
    end
  end
end)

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
  if count <= 1 << FEW_TARGET_BITS then
    local kernel = KERNELS.drop_few_overwritten(FEW_TARGET_BITS + 1)
    work:launch(kernel, { grid = 1, block = 512 }, targets, lasts or core.null, bits, count)
    return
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
  local widest_unit = found.combine and part.bits // 8 or selections.WIDEST_UNIT
  local nest = selections.nest(selection, values, widest_unit)
  local writing = found.combine and combining(part.name, found.combine) or replacing(nest.unit)
  if not work:has(2 * values.nbytes, KERNELS.scatter(writing, nest.ctype)) then
    nest = selections.nest(selection, values, widest_unit, "general")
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
  local merge = dtype.is_complex(wide) and add_complex or MERGES[combine]
  merge(nil, rows, rows, totals:reshape(-1):view(wide):reshape(rows.shape))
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
    local is_direct = (work.in_loops or positions.buffer.size <= FEW_VALUES * positions.extent)
      and can_combine_directly(dtype.scalar(x.dtype).part, combine, work.in_loops)
    if not combine or values.size == 0 or x.size == 0 or is_direct then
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
  kernels = { KERNELS, selections.KERNELS, Points.KERNELS, Positions.KERNELS },
  run = function(work, buffer, ...)
    local lists, count = { ... }, select("#", ...) - 1
    local values = lists[count + 1]
    lists[count + 1] = nil
    selections.check_lists(buffer, lists, count)
    local is_one_value = type(values) == "number" or type(values) == "boolean"
    local points = is_one_value and Points.find(work, buffer, lists[1], lists[2])
    if points then
      core.check_writable(buffer)
      points:fill(work, work:operand(values, "the values", buffer.dtype))
    else
      assign(work, buffer, lists, values, false)
    end
    return buffer
  end,
})

return { KERNELS = KERNELS, assign = assign }
