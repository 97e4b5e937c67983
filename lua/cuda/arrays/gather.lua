-- Reading at positions, with kernels/runtime/gather.h.
local Positions = require("cuda.arrays.positions")
local Workspace = require("cuda.arrays.workspace")
local axes = require("cuda.memory.axes")
local check = require("cuda.support.check")
local class = require("cuda.support.class")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local selections = require("cuda.arrays.selections")
local templates = require("cuda.kernels.templates")

local Buffer = class.methods("buffer")

local KERNELS = templates.declare("gather.h", { gather = {} })
local OPTIONS = check.names("origin outside fill")
local BYTES_CHECKED_AHEAD = 64 << 20 -- reading these twice takes less time than a device idles after a wait

---A gather checks the positions that it reads. The last ones are also checked ahead, so that the device still has their
---part to gather while the host waits for the verdict.
---@param work cuda.Workspace
---@param selection cuda.Selection
---@param positions cuda.Positions
---@return integer unchecked how many of the first positions are left to the gather
local function check_ahead(work, selection, positions)
  local count, is_empty = positions.buffer.size, axes.size(selection.shape) == 0
  if positions.outside ~= "error" or work.in_loops and not is_empty then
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
  local walk = selections.walk(selection, out, selections.WIDEST_UNIT, not work.in_loops)
  local kernel = KERNELS.gather(walk.unit, positions.ctype, walk.ctype)
  local function launch_blocks(first, count)
    local config, source = { grid = count, block = walk.config.block }, selection.buffer:unchecked()
    local first_bad, rule = positions.first_bad, positions.rule
    work:launch(kernel, config, out, source, positions.buffer, first_bad, walk.packed, rule, selection.stride, first)
  end
  local blocks = walk.config.grid
  local early = (blocks * unchecked - 1) // positions.buffer.size + 1
  if early > 0 then
    launch_blocks(0, early)
  end
  if early < blocks then
    positions:send_verdict(work)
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
    return work:keep(out)[1]
  end
  return out
end

---@param positions any
---@param ... any axis?, opts?
---@return any
function Buffer:take(positions, ...)
  local options, given = check.optional(1, OPTIONS, ...)
  local work <close> = Workspace.of(self)
  local axis = axes.one(self, given)
  positions = Positions.along(work, positions, self, axis, options)
  return gather(work, selections.in_place_of(self, axis, positions), positions, options.fill)
end

---@param positions any
---@param ... any axis?, opts?
---@return cuda.Buffer
function Buffer:take_along(positions, ...)
  local options, given = check.optional(1, OPTIONS, ...)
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

---@param buffer cuda.Buffer
---@param ... any
---@return cuda.Buffer
function core.buffer_keys.get(buffer, ...)
  local work <close> = Workspace.of(buffer)
  selections.check_lists(buffer, { ... }, select("#", ...))
  local selection, aimed = selections.of_lists(work, buffer, { ... })
  local rule = { extent = math.max(aimed.reach, 1), origin = 0, outside = "clamp", place = "the buffer" }
  return gather(work, selection, Positions.new(work, aimed.targets, rule), nil)
end
