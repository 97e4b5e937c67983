-- The quick way of `get` and `set` for a matrix and two buffers of positions: the launcher of kernels/runtime/points.h.
-- Other calls first turn their positions into one buffer of targets, in selections.lua.
local Positions = require("cuda.arrays.positions")
local axes = require("cuda.memory.axes")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local templates = require("cuda.kernels.templates")

local KERNELS = templates.declare("points.h", { move_points = {} })
local POSITIONS = { i32 = true, i64 = true }
local THREADS, POINTS_OF_THREAD = 256, 4

templates.ready_made(KERNELS, function(add)
  local ctypes = { core.dtype("i32").ctype, core.dtype("i64").ctype }
  add(KERNELS.move_points, templates.SIZES, ctypes, templates.EITHER, POINTS_OF_THREAD)
end)

---@class cuda.Points
---@field matrix cuda.Buffer
---@field shape integer[] that the positions broadcast to
---@field lists cuda.Positions[]
local Points = { KERNELS = KERNELS }
Points.__index = Points

---@param work cuda.Workspace
---@param matrix cuda.Buffer
---@param rows any
---@param columns any
---@return cuda.Points? points nil if the kernel does not serve this call
function Points.find(work, matrix, rows, columns)
  local are_buffers = core.type(rows) == "buffer" and core.type(columns) == "buffer"
  if matrix.ndim ~= 2 or not are_buffers or not POSITIONS[rows.dtype] or columns.dtype ~= rows.dtype then
    return nil
  end
  local shape = axes.joint({ rows.shape, columns.shape })
  if
    dtype.lanes(matrix.dtype) > 1
    or dtype.size(matrix.dtype) > 8
    or #shape > 2
    or axes.size(shape) * matrix.size == 0
  then
    return nil
  end
  local lists = { Positions.along(work, rows, matrix, 1, {}), Positions.along(work, columns, matrix, 2, {}) }
  return setmetatable({ matrix = matrix, shape = shape, lists = lists }, Points)
end

---@private
---@param work cuda.Workspace
---@param other cuda.Buffer of the points' shape
---@param writes boolean to the matrix
function Points:move(work, other, writes)
  local shape, matrix, lists = { self.shape[#self.shape - 1] or 1, self.shape[#self.shape] }, self.matrix, self.lists
  local packed = { ("jjjj"):pack(shape[1], shape[2], table.unpack(other:broadcast(shape).strides)) }
  for axis, list in ipairs(lists) do
    local strides, size = list.buffer:broadcast(shape).strides, dtype.size(list.buffer.dtype)
    packed[axis + 1] = list.rule .. ("jjj"):pack(strides[1] // size, strides[2] // size, matrix.strides[axis])
  end
  local across = 1
  while across < THREADS and across * POINTS_OF_THREAD < shape[2] do
    across = 2 * across
  end
  local down = THREADS // across
  local blocks = ((shape[1] - 1) // down + 1) * ((shape[2] - 1) // (across * POINTS_OF_THREAD) + 1)
  work:launch(
    KERNELS.move_points(dtype.size(matrix.dtype), lists[1].ctype, writes, POINTS_OF_THREAD),
    { grid = blocks, block = { across, down } },
    (writes and matrix or other):unchecked(),
    (writes and other or matrix):unchecked(),
    lists[1].buffer,
    lists[2].buffer,
    lists[1].first_bad,
    lists[2].first_bad,
    table.concat(packed)
  )
end

---@private
function Points:check()
  for _, list in ipairs(self.lists) do -- Only the first has to wait.
    list:check()
  end
end

---@param work cuda.Workspace
---@return cuda.Buffer
function Points:get(work)
  local out = work:result(self.shape, self.matrix.dtype)
  self:move(work, out, false)
  self:check()
  return out
end

---Threads write in no order, so the values must be one, and nothing is written unless all the positions are good.
---@param work cuda.Workspace
---@param value cuda.Buffer of one element, apart from the matrix
function Points:fill(work, value)
  for _, list in ipairs(self.lists) do
    list:find_bad(work, 0)
  end
  self:check()
  self:move(work, value, true)
end

return Points
