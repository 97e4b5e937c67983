-- Which elements a gather or a scatter reaches.
local Positions = require("cuda.arrays.positions")
local axes = require("cuda.memory.axes")
local check = require("cuda.support.check")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local loop_nest = require("cuda.arrays.loop_nest")
local templates = require("cuda.kernels.templates")

local KERNELS = templates.declare("gather.h", { find_targets = {} })
local selections = { KERNELS = KERNELS, WIDEST_UNIT = 16 }

templates.ready_made(KERNELS, function(add)
  add(KERNELS.find_targets, Positions.ctypes())
end)

---Which elements of a buffer a call reaches: in each place of `shape`, the one that the strides and a position give.
---@class cuda.Selection
---@field buffer cuda.Buffer
---@field shape integer[] it may have no axes
---@field strides integer[] of the buffer
---@field position_strides integer[]
---@field stride integer what a position counts

---@class cuda.Targets
---@field targets cuda.Buffer
---@field reach integer above every target
---@field combine? string
---@field are_distinct? boolean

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
function selections.in_place_of(buffer, axis, positions)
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
---@param form? "repeating"|"general" as loop_nest.plan takes it
---@return cuda.LoopNest
function selections.nest(selection, other, widest_unit, form)
  local strides = { selection.strides, selection.position_strides, other.strides }
  local address_bits = selection.buffer.texture_offset | other.texture_offset | selection.stride | widest_unit
  return loop_nest.plan(selection.shape, strides, dtype.size(other.dtype), address_bits, form)
end

---@param work cuda.Workspace
---@param targets cuda.Buffer
---@param positions cuda.Positions as many as the targets
---@param strides integer in a step of a position
---@param adds boolean to what the targets hold
function selections.find_targets(work, targets, positions, strides, adds)
  local kernel, count = KERNELS.find_targets(positions.ctype), targets.size
  work:launch(kernel, count, targets, positions.buffer, positions.first_bad, count, positions.rule, strides, adds)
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
---@return cuda.Targets
function selections.of_lists(work, buffer, lists)
  local shapes, stride, lowest = {}, 0, buffer
  for axis, given in ipairs(lists) do
    check.type(given, "a position", "buffer", "number")
    shapes[axis], lists[axis] = core.type(given) and given.shape or {}, work:operand(given, "a position", "i64")
    stride = common_divisor(stride, buffer.strides[axis])
    if buffer.strides[axis] < 0 then
      lowest = lowest:flip(axis)
    end
  end
  local shape, reach = axes.joint(shapes), 1
  local targets, positions = work:temporary(shape, "i64"), nil
  local unchecked = {}
  for axis, given in ipairs(lists) do
    local strides = buffer.strides[axis] // math.max(stride, 1)
    positions = Positions.along(work, given:broadcast(shape), buffer, axis, {})
    selections.find_targets(work, targets, positions, strides, axis > 1)
    unchecked[axis] = positions
    reach = reach + math.abs(strides) * (positions.extent - 1)
  end
  for _, each in ipairs(unchecked) do -- Only the first has to wait.
    each:check()
  end
  local rest = { shape = { 1, table.unpack(buffer.shape, #lists + 1) } }
  rest.strides, rest.ndim = { stride, table.unpack(buffer.strides, #lists + 1) }, #rest.shape
  local selection = selections.in_place_of(rest --[[@as cuda.Buffer]], 1, positions --[[@as cuda.Positions]])
  selection.buffer = lowest
  return selection, { targets = targets, reach = reach }
end

---@param buffer cuda.Buffer
---@param lists any[]
---@param count integer
function selections.check_lists(buffer, lists, count)
  if count ~= buffer.ndim then
    check.fail("an element of shape %s takes %d positions, not %d", buffer.shape, buffer.ndim, count)
  end
  for axis = 1, count do
    check.type(lists[axis], "a position", "buffer", "number")
  end
end

return selections
