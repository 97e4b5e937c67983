-- Reading and writing at positions: the driver of kernels/runtime/gather.h.
local Positions = require("cuda.arrays.positions")
local Workspace = require("cuda.arrays.workspace")
local axes = require("cuda.memory.axes")
local check = require("cuda.support.check")
local class = require("cuda.support.class")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local plan_walk = require("cuda.arrays.walk")

local Buffer = class.methods("buffer")

local TAKE_OPTIONS, PUT_OPTIONS = check.names("origin outside fill"), check.names("origin outside combine")
local COMBINERS = { add = "Sum", min = "Extreme<false>", max = "Extreme<true>" }
local WIDEST_UNIT = 16

---Which elements of a buffer a call reaches: in each place of `shape`, the one that the strides and a position give.
---@class cuda.Selection
---@field buffer cuda.Buffer
---@field shape integer[] it may have no axes
---@field strides integer[] of the buffer
---@field position_strides integer[]
---@field stride integer what a position counts

---@param count integer
---@return integer ...
local function zeros(count)
  if count > 0 then
    return 0, zeros(count - 1)
  end
end

---The positions' axes take the place of one of the buffer's.
---@param buffer cuda.Buffer
---@param axis integer
---@param positions cuda.Positions
---@return cuda.Selection
local function selection_in_place_of(buffer, axis, positions)
  return {
    buffer = buffer,
    shape = axes.replace(buffer.shape, axis, table.unpack(positions.shape)),
    strides = axes.replace(buffer.strides, axis, zeros(#positions.shape)),
    position_strides = axes.replace({ zeros(buffer.ndim) }, axis, table.unpack(positions:strides())),
    stride = buffer.strides[axis],
  }
end

---@param selection cuda.Selection
---@param other cuda.Buffer of the selection's shape
---@param widest_unit integer
---@return cuda.Walk
local function walk_of(selection, other, widest_unit)
  local strides = { selection.strides, selection.position_strides, other.strides }
  local address_bits = selection.buffer.ptr | other.ptr | selection.stride | widest_unit
  return plan_walk(selection.shape, strides, dtype.size(other.dtype), address_bits)
end

---@param work cuda.Workspace
---@param targets cuda.Buffer
---@param positions cuda.Positions as many as the targets
---@param strides integer in a step of a position
---@param adds boolean to what the targets hold
local function aim(work, targets, positions, strides, adds)
  local kernel, count = ("gather.h aim<%s>"):format(positions.ctype), targets.size
  work:launch(kernel, count, targets, positions.buffer, positions.first_bad, count, positions.rule, strides, adds)
end

---@param work cuda.Workspace
---@param selection cuda.Selection
---@param positions cuda.Positions
---@param fill any
---@return any
local function gather(work, selection, positions, fill)
  if fill ~= nil and positions.outside ~= "fill" then
    check.fail('the option fill goes with outside = "fill"')
  end
  local source, is_value = selection.buffer, #selection.shape == 0
  local out = work:result(is_value and 1 or selection.shape, source.dtype)
  if positions.outside == "fill" then
    out:fill(fill == nil and 0 or fill)
  end
  if out.size > 0 then
    local walk = walk_of(selection, out, WIDEST_UNIT)
    local kernel = ("gather.h gather<%d, %s, %s>"):format(walk.unit, positions.ctype, walk.types)
    local first_bad, rule = positions.first_bad, positions.rule
    work:launch(
      kernel,
      walk.config,
      out,
      source:unchecked(),
      positions.buffer,
      first_bad,
      walk.packed,
      rule,
      selection.stride
    )
  elseif positions.outside == "error" then
    aim(work, work:temporary(positions.buffer.size, "i64"), positions, 1, false)
  end
  positions:check()
  if is_value then
    return work:keep(out)[1]
  end
  return out
end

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

---@class cuda.Aim
---@field targets cuda.Buffer
---@field reach integer above every target
---@field combine? string
---@field are_distinct? boolean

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
  local walk = walk_of(selection, values, aimed.combine and part.bits // 8 or WIDEST_UNIT)
  local writing = ("Replacing<%d>"):format(walk.unit)
  if aimed.combine then
    writing = ("Combining<%s, %s>"):format(part.format, COMBINERS[aimed.combine])
  end
  local kernel = ("gather.h scatter<%s, %s>"):format(writing, walk.types)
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
---@param ... any axis?, opts?
---@return any
function Buffer:take(positions, ...)
  local options, given = check.optional(1, TAKE_OPTIONS, ...)
  local work <close> = Workspace.of(self)
  local axis = axes.one(self, given)
  positions = Positions.along(work, positions, self, axis, options)
  return gather(work, selection_in_place_of(self, axis, positions), positions, options.fill)
end

---@param positions any
---@param ... any axis?, opts?
---@return cuda.Buffer
function Buffer:take_along(positions, ...)
  local options, given = check.optional(1, TAKE_OPTIONS, ...)
  local work <close> = Workspace.of(self)
  local axis = axes.one(self, given, -1)
  positions = Positions.along(work, positions, self, axis, options)
  if #positions.shape ~= self.ndim then
    check.fail("take_along needs positions with as many axes as shape %s, not %d", self.shape, #positions.shape)
  end
  local shape = axes.joint({ axes.replace(self.shape, axis, 1), positions.shape })
  local strides = axes.replace(self:broadcast(axes.replace(shape, axis, self.shape[axis])).strides, axis, 0)
  local selection = {
    buffer = self,
    shape = shape,
    strides = strides,
    position_strides = positions:strides(),
    stride = self.strides[axis],
  }
  return gather(work, selection, positions, options.fill)
end

---@param positions any
---@param values any
---@param ... any axis?, opts?
---@return cuda.Buffer
function Buffer:put(positions, values, ...)
  local options, given = check.optional(1, PUT_OPTIONS, ...)
  local work <close> = Workspace.of(self)
  local axis, combine = axes.one(self, given), options.combine
  core.check_writable(self)
  if combine ~= nil and check.choice(combine, "combine", COMBINERS) ~= "add" and dtype.is_complex(self.dtype) then
    check.fail("complex numbers have no order, so they cannot be combined by %s", combine)
  end
  positions = Positions.along(work, positions, self, axis, options)
  local selection = selection_in_place_of(self, axis, positions)
  values = values_for(work, selection, values)
  local targets = work:temporary(positions.buffer.size, "i64")
  aim(work, targets, positions, 1, false)
  positions:check()
  scatter(work, selection, { targets = targets, reach = positions.extent, combine = combine }, values)
  return self
end

---@param a integer
---@param b integer
---@return integer
local function common_divisor(a, b)
  return b == 0 and math.abs(a) or common_divisor(b, a % b)
end

---The elements that positions for the first axes name. The positions broadcast, and are checked.
---@param work cuda.Workspace
---@param buffer cuda.Buffer
---@param lists any[] the positions for each axis
---@return cuda.Selection
---@return cuda.Aim
local function aim_at(work, buffer, lists)
  local shapes, stride, lowest = {}, 0, buffer
  for axis, given in ipairs(lists) do
    check.type(given, "a position", "buffer", "number")
    shapes[axis], lists[axis] = core.type(given) and given.shape or {}, work:operand(given, "a position", "i64")
    stride = common_divisor(stride, buffer.strides[axis])
    lowest = buffer.strides[axis] < 0 and lowest:flip(axis) or lowest
  end
  local shape, reach = axes.joint(shapes), 1
  local targets, positions = work:temporary(shape, "i64"), nil
  for axis, given in ipairs(lists) do
    local strides = buffer.strides[axis] // math.max(stride, 1)
    positions = Positions.along(work, given:broadcast(shape), buffer, axis, {})
    aim(work, targets, positions, strides, axis > 1)
    positions:check()
    reach = reach + math.abs(strides) * (positions.extent - 1)
  end
  local rest = { shape = { 1, table.unpack(buffer.shape, #lists + 1) } }
  rest.strides, rest.ndim = { stride, table.unpack(buffer.strides, #lists + 1) }, #rest.shape
  local selection = selection_in_place_of(rest --[[@as cuda.Buffer]], 1, positions --[[@as cuda.Positions]])
  selection.buffer = lowest
  return selection, { targets = targets, reach = reach }
end

---@param buffer cuda.Buffer
---@param lists any[]
---@param count integer
local function check_count(buffer, lists, count)
  if count ~= buffer.ndim then
    check.fail("an element of shape %s takes %d positions, not %d", buffer.shape, buffer.ndim, count)
  end
  for axis = 1, count do
    check.type(lists[axis], "a position", "buffer", "number")
  end
end

---@param buffer cuda.Buffer
---@param ... any
---@return cuda.Buffer
function core.buffer_keys.get(buffer, ...)
  local work <close> = Workspace.of(buffer)
  check_count(buffer, { ... }, select("#", ...))
  local selection, aimed = aim_at(work, buffer, { ... })
  local rule = { extent = math.max(aimed.reach, 1), origin = 0, outside = "clamp", place = "the buffer" }
  return gather(work, selection, Positions.new(work, aimed.targets, rule), nil)
end

---Writes to the elements, or the rows, that positions for the first axes name.
---@param buffer cuda.Buffer
---@param lists any[]
---@param values any
---@param are_distinct boolean
local function assign(buffer, lists, values, are_distinct)
  local work <close> = Workspace.of(buffer)
  core.check_writable(buffer)
  local selection, aimed = aim_at(work, buffer, lists)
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
  check_count(buffer, lists, count)
  assign(buffer, lists, values, false)
  return buffer
end

return { assign = assign }
