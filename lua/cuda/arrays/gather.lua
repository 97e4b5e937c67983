-- Reading at positions, with kernels/runtime/gather.h.
local Points = require("cuda.arrays.points")
local Positions = require("cuda.arrays.positions")
local axes = require("cuda.memory.axes")
local check = require("cuda.support.check")
local column_rules = require("cuda.tables.rules")
local dtype = require("cuda.memory.dtype")
local loop_nest = require("cuda.arrays.loop_nest")
local registry = require("cuda.arrays.registry")
local selections = require("cuda.arrays.selections")
local templates = require("cuda.kernels.templates")

local KERNELS = templates.declare("gather.h", { gather = {} })
local BYTES_CHECKED_AHEAD = 64 << 20 -- reading these twice takes less time than a device idles after a wait
local LARGE_RESULT_BYTES = 32 << 20 -- gathering these takes as long as the host's part of a call that checks ahead

templates.ready_made(KERNELS, function(add)
  add(KERNELS.gather, loop_nest.UNITS, Positions.ctypes(), loop_nest.GENERAL)
end)

---A gather checks the positions that it reads. The last ones are also checked ahead, so that the device still has their
---part to gather while the host waits for the outcome.
---@param work cuda.Workspace
---@param selection cuda.Selection
---@param positions cuda.Positions
---@return integer unchecked how many of the first positions are left to the gather
local function check_ahead(work, selection, positions)
  local count, bytes = positions.buffer.size, axes.size(selection.shape) * dtype.size(selection.buffer.dtype)
  local is_empty, is_brief = bytes == 0, count <= Positions.FEW and bytes < LARGE_RESULT_BYTES
  if positions.outside ~= "error" or (work.in_loops or is_brief) and not is_empty then
    return count
  end
  local unchecked = is_empty and 0 or math.max(count - BYTES_CHECKED_AHEAD // dtype.size(positions.buffer.dtype), 0)
  positions:find_bad(work, unchecked)
  return unchecked
end

---@param work cuda.Workspace
---@param selection cuda.Selection
---@param positions cuda.Positions
---@param out cuda.Buffer not empty
---@param unchecked integer
local function launch(work, selection, positions, out, unchecked)
  local nest = selections.nest(selection, out, selections.WIDEST_UNIT, not work.in_loops and "repeating" or nil)
  if not work:has(2 * out.nbytes, KERNELS.gather(nest.unit, positions.ctype, nest.ctype)) then
    nest = selections.nest(selection, out, selections.WIDEST_UNIT, "general")
  end
  local kernel = KERNELS.gather(nest.unit, positions.ctype, nest.ctype)
  local function launch_blocks(first, count)
    local config, source = { grid = count, block = nest.config.block }, selection.buffer:unchecked()
    local first_bad, rule = positions.first_bad, positions.rule
    work:launch(kernel, config, out, source, positions.buffer, first_bad, nest.packed, rule, selection.stride, first)
  end
  local blocks = nest.config.grid
  local early = (blocks * unchecked - 1) // positions.buffer.size + 1
  if early > 0 then
    launch_blocks(0, early)
  end
  if early < blocks then
    positions:download_first_bad(work)
    launch_blocks(early, blocks - early)
  end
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
  local unchecked, is_value = check_ahead(work, selection, positions), #selection.shape == 0
  local out = work:result(is_value and 1 or selection.shape, selection.buffer.dtype)
  if positions.outside == "fill" then
    out:fill(fill == nil and 0 or fill)
  end
  if out.size > 0 then
    launch(work, selection, positions, out, unchecked)
  end
  positions:check()
  if is_value then
    return work:deliver(out, {})
  end
  return out
end

local keep_with_fill = column_rules.keep_with_gaps("fill", function(options)
  return options.outside == "fill"
end)

registry.define("buffer.take", {
  required = 1,
  optional = 1,
  options = "origin outside fill",
  columns = keep_with_fill,
  selects = true,
  kernels = { KERNELS, Positions.KERNELS },
  run = function(work, x, positions, given, options)
    local axis = axes.one(x, given)
    positions = Positions.along(work, positions, x, axis, options)
    return gather(work, selections.in_place_of(x, axis, positions), positions, options.fill)
  end,
})

registry.define("buffer.take_along", {
  required = 1,
  optional = 1,
  options = "origin outside fill",
  columns = keep_with_fill,
  kernels = { KERNELS, Positions.KERNELS },
  run = function(work, x, positions, given, options)
    local axis = axes.one(x, given, -1)
    positions = Positions.along(work, positions, x, axis, options)
    if #positions.shape ~= x.ndim then
      check.fail("take_along needs positions with as many axes as shape %s, not %d", x.shape, #positions.shape)
    end
    local shape = axes.joint({ axes.replace(x.shape, axis, 1), positions.shape })
    local strides = axes.replace(x:broadcast(axes.replace(shape, axis, x.shape[axis])).strides, axis, 0)
    local selection = {
      buffer = x,
      shape = shape,
      strides = strides,
      position_strides = positions:strides(),
      stride = x.strides[axis],
    }
    return gather(work, selection, positions, options.fill)
  end,
})

registry.define("buffer.get", {
  is_for_buffer_keys = true,
  required = -1,
  columns = column_rules.keep,
  kernels = { KERNELS, selections.KERNELS, Points.KERNELS },
  run = function(work, buffer, ...)
    selections.check_lists(buffer, { ... }, select("#", ...))
    local points = Points.find(work, buffer, ...)
    if points then
      return points:get(work)
    end
    local selection, found = selections.of_lists(work, buffer, { ... })
    local rule = { extent = math.max(found.reach, 1), origin = 0, outside = "clamp", place = "the buffer" }
    return gather(work, selection, Positions.new(work, found.targets, rule), nil)
  end,
})
