-- Writing at positions, with kernels/runtime/gather.h.
local Positions = require("cuda.arrays.positions")
local Workspace = require("cuda.arrays.workspace")
local axes = require("cuda.memory.axes")
local check = require("cuda.support.check")
local class = require("cuda.support.class")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local selections = require("cuda.arrays.selections")

local Buffer = class.methods("buffer")

local OPTIONS = check.names("origin outside combine")
local COMBINERS = { add = "Sum", min = "Extreme<false>", max = "Extreme<true>" }

---Leaves only the last of the targets that are equal, so that a result does not depend on the order of threads.
---@param work cuda.Workspace
---@param targets cuda.Buffer
---@param reach integer above every target
local function drop_overwritten(work, targets, reach)
  local count, bits = targets.size, 1
  while 1 << bits < math.min(2 * count, reach) do
    bits = bits + 1
  end
  local claim = count < 1 << 31 and "u32" or "u64"
  local slots, ctype = work:zeros(1 << bits, claim), core.dtype(claim).ctype
  work:launch(("gather.h claim_targets<%s>"):format(ctype), count, slots, bits, targets, count)
  work:launch(("gather.h drop_overwritten<%s>"):format(ctype), count, targets, slots, bits, count)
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
---@param aimed cuda.Aim
---@param values cuda.Buffer
local function scatter(work, selection, aimed, values)
  if values.size == 0 then
    return
  end
  local varies = false
  for axis, stride in ipairs(selection.position_strides) do
    varies = varies or stride ~= 0 and values.strides[axis] ~= 0
  end
  if varies and not (aimed.combine or aimed.are_distinct or work.in_loops) then
    drop_overwritten(work, aimed.targets, aimed.reach)
  end
  local part = dtype.scalar(dtype.scalar(values.dtype).part)
  local walk = selections.walk(selection, values, aimed.combine and part.bits // 8 or selections.WIDEST_UNIT)
  local writing = ("Replacing<%d>"):format(walk.unit)
  if aimed.combine then
    writing = ("Combining<%s, %s>"):format(part.format, COMBINERS[aimed.combine])
  end
  local kernel = ("gather.h scatter<%s, %s>"):format(writing, walk.ctype)
  work:launch(
    kernel,
    walk.config,
    selection.buffer:unchecked(),
    values:unchecked(),
    aimed.targets,
    walk.packed,
    selection.stride
  )
end

---@param positions any
---@param values any
---@param ... any axis?, opts?
---@return cuda.Buffer
function Buffer:put(positions, values, ...)
  local options, given = check.optional(1, OPTIONS, ...)
  local work <close> = Workspace.of(self)
  local axis, combine = axes.one(self, given), options.combine
  core.check_writable(self)
  if combine ~= nil and check.choice(combine, "combine", COMBINERS) ~= "add" and dtype.is_complex(self.dtype) then
    check.fail("complex numbers have no order, so they cannot be combined by %s", combine)
  end
  positions = Positions.along(work, positions, self, axis, options)
  local selection = selections.in_place_of(self, axis, positions)
  values = values_for(work, selection, values)
  local targets = work:temporary(positions.buffer.size, "i64")
  selections.aim(work, targets, positions, 1, false)
  positions:check()
  scatter(work, selection, { targets = targets, reach = positions.extent, combine = combine }, values)
  return self
end

---Writes to the elements, or the rows, that positions for the first axes name.
---@param buffer cuda.Buffer
---@param lists any[]
---@param values any
---@param are_distinct boolean
local function assign(buffer, lists, values, are_distinct)
  local work <close> = Workspace.of(buffer)
  core.check_writable(buffer)
  local selection, aimed = selections.of_lists(work, buffer, lists)
  aimed.are_distinct = are_distinct
  scatter(work, selection, aimed, values_for(work, selection, values))
end

---@param buffer cuda.Buffer
---@param ... any the positions, then the values
---@return cuda.Buffer
function core.buffer_keys.set(buffer, ...)
  local lists, count = { ... }, select("#", ...) - 1
  local values = lists[count + 1]
  lists[count + 1] = nil
  selections.check_lists(buffer, lists, count)
  assign(buffer, lists, values, false)
  return buffer
end

return { assign = assign }
