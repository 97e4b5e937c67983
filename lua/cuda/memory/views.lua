-- Views that are made of other views' extents and strides.
local api = require("cuda.support.api")
local axes = require("cuda.memory.axes")
local check = require("cuda.support.check")
local class = require("cuda.support.class")
local core = require("cuda.core")
local text = require("cuda.support.text")

local Buffer = class.methods("buffer")

local NO_OPTIONS, WINDOW_OPTIONS = {}, check.names("step")
local MOST_PARTS = 1 << 20

---@param ... any axes?
---@return any
function Buffer:squeeze(...)
  local _, given = check.optional(1, NO_OPTIONS, ...)
  local chosen, indices = axes.set(check.receiver(self), given), {}
  for axis, extent in ipairs(self.shape) do
    if given ~= nil and chosen[axis] and extent ~= 1 then
      check.fail("cannot squeeze axis %d of shape %s: its extent is not 1", axis, self.shape)
    end
    indices[axis] = chosen[axis] and extent == 1 and 1 or {}
  end
  return self[indices]
end

---@param axis integer
---@return cuda.Buffer
function Buffer:unsqueeze(axis)
  local shape = check.receiver(self).shape
  table.insert(shape, check.position(axis, #shape + 1, "the new axis"), 1)
  return self:reshape(shape)
end

---@param from integer
---@param to integer
---@return cuda.Buffer
function Buffer:move_axis(from, to)
  local order = {}
  for axis = 1, check.receiver(self).ndim do
    order[axis] = axis
  end
  from, to = check.position(from, #order, "an axis"), check.position(to, #order, "an axis")
  table.insert(order, to, table.remove(order, from))
  return self:permute(order)
end

---@param ... any offset?
---@return cuda.Buffer
function Buffer:diagonal(...)
  local _, offset = check.optional(1, NO_OPTIONS, ...)
  local shape, strides = check.receiver(self).shape, self.strides
  local last = #shape
  if last < 2 then
    check.fail("a diagonal is of the last two axes, and the shape is %s", shape)
  end
  local rows, columns = shape[last - 1], shape[last]
  offset = math.min(math.max(check.integer(offset == nil and 0 or offset, "the offset"), -rows), columns)
  local first_row, first_column = 1 + math.max(-offset, 0), 1 + math.max(offset, 0)
  local corner = axes.part(axes.part(self, last - 1, first_row, rows), last, first_column, columns)
  shape[last - 1], shape[last] = math.min(rows - first_row, columns - first_column) + 1, nil
  strides[last - 1], strides[last] = strides[last - 1] + strides[last], nil
  return core.restride(corner, shape, strides)
end

---@param size integer
---@param ... any axis?, opts?
---@return cuda.Buffer
function Buffer:windows(size, ...)
  local options, given = check.optional(1, WINDOW_OPTIONS, ...)
  local axis, shape, strides = axes.one(check.receiver(self), given, -1), self.shape, self.strides
  local step = check.at_least(options.step == nil and 1 or options.step, "the step", 1)
  size = check.at_least(size, "the size of a window", 0)
  if size > shape[axis] then
    check.fail("a window of %d does not fit axis %d of shape %s", size, axis, shape)
  end
  table.insert(shape, size)
  table.insert(strides, strides[axis])
  shape[axis], strides[axis] = (shape[axis] - size) // step + 1, strides[axis] * math.min(step, shape[axis])
  return core.restride(self, shape, strides):readonly()
end

---@param parts any
---@param extent integer
---@return integer[]
local function sizes_of_parts(parts, extent)
  if type(parts) == "table" then
    return check.list(parts, "sizes", MOST_PARTS, function(size)
      return math.min(check.at_least(size, "the size of a part", 0), extent + 1)
    end)
  end
  local count, sizes = check.at_least(parts, "the number of parts", 1), {}
  if count > MOST_PARTS then
    check.fail("%d parts are past the limit of %d", count, MOST_PARTS)
  elseif extent % count ~= 0 then
    check.fail("an extent of %d does not split into %d equal parts; give a list of sizes", extent, count)
  end
  for i = 1, count do
    sizes[i] = extent // count
  end
  return sizes
end

---@param parts integer|integer[]
---@param ... any axis?
---@return cuda.Buffer[]
function Buffer:split(parts, ...)
  local _, given = check.optional(1, NO_OPTIONS, ...)
  local axis = axes.one(check.receiver(self), given, 1)
  local extent, done, views = self.shape[axis], 0, {}
  for i, size in ipairs(sizes_of_parts(parts, extent)) do
    done = done + size
    if done > extent then
      break
    end
    views[i] = axes.part(self, axis, done - size + 1, done)
  end
  if done ~= extent then
    check.fail("the sizes do not add up to %d, the extent of axis %d", extent, axis)
  end
  return text.list(views)
end

---@param ... any
---@return cuda.Buffer[]
local function some_buffers(...)
  local buffers = { ... }
  for i = 1, math.max(select("#", ...), 1) do
    check.type(buffers[i], ("argument %d"):format(i), "buffer")
  end
  return buffers
end

---@param ... cuda.Buffer
---@return cuda.Buffer ...
function api.broadcast(...)
  local buffers, shapes = some_buffers(...), {}
  for i, buffer in ipairs(buffers) do
    shapes[i] = buffer.shape
  end
  local joint = axes.joint(shapes)
  for i, buffer in ipairs(buffers) do
    buffers[i] = buffer:broadcast(joint)
  end
  return table.unpack(buffers)
end

---@param ... cuda.Buffer
---@return cuda.Buffer ...
function api.meshgrid(...)
  local lines = some_buffers(...)
  for axis, line in ipairs(lines) do
    if line.ndim ~= 1 then
      check.fail("meshgrid takes 1-D buffers, and argument %d has shape %s", axis, line.shape)
    end
    for _ = axis + 1, #lines do
      lines[axis] = lines[axis]:unsqueeze(-1)
    end
  end
  return api.broadcast(table.unpack(lines))
end
