-- Reading at positions, with kernels/runtime/gather.h.
local Positions = require("cuda.arrays.positions")
local Workspace = require("cuda.arrays.workspace")
local axes = require("cuda.memory.axes")
local check = require("cuda.support.check")
local class = require("cuda.support.class")
local core = require("cuda.core")
local selections = require("cuda.arrays.selections")

local Buffer = class.methods("buffer")

local OPTIONS = check.names("origin outside fill")
local BYTES_CHECKED_AHEAD = 32 << 20 -- reading these twice takes less time than a device idles after a wait

---A gather checks the positions that it reads. The last ones are checked ahead of their part of it, so that the device
---still has that part to do while the host waits for the verdict.
---@param work cuda.Workspace
---@param selection cuda.Selection
---@param positions cuda.Positions
---@param out cuda.Buffer not empty
local function launch(work, selection, positions, out)
  local walk = selections.walk(selection, out, selections.WIDEST_UNIT)
  local kernel = ("gather.h gather<%d, %s, %s>"):format(walk.unit, positions.ctype, walk.ctype)
  local function launch_blocks(first, count)
    local config, source = { grid = count, block = walk.config.block }, selection.buffer:unchecked()
    local first_bad, rule = positions.first_bad, positions.rule
    work:launch(kernel, config, out, source, positions.buffer, first_bad, walk.packed, rule, selection.stride, first)
  end
  local blocks, bytes = walk.config.grid, positions.buffer.nbytes
  if positions.outside ~= "error" or work.in_loops then
    launch_blocks(0, blocks)
    return
  end
  local early = blocks * math.max(bytes - BYTES_CHECKED_AHEAD, 0) // bytes
  if early > 0 then
    launch_blocks(0, early)
  end
  positions:start_check(work, positions.buffer.size * early // blocks)
  launch_blocks(early, blocks - early)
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
  local is_value = #selection.shape == 0
  local out = work:result(is_value and 1 or selection.shape, selection.buffer.dtype)
  if positions.outside == "fill" then
    out:fill(fill == nil and 0 or fill)
  end
  if out.size > 0 then
    launch(work, selection, positions, out)
  else
    positions:start_check(work, 0)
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
