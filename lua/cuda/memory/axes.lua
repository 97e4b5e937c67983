-- Axes as arguments, and the arithmetic of shapes.
local check = require("cuda.support.check")
local core = require("cuda.core")
local text = require("cuda.support.text")

local axes = { LIMIT = 8, LONGEST = 1 << 56 }

---A number of elements or of copies, which is small enough for sums of a few not to wrap.
---@param value any
---@param what string
---@return integer
function axes.check_count(value, what)
  local count = check.at_least(value, what, 0)
  if count > axes.LONGEST then
    check.fail("%s is %d, and the size limit is 2^56 bytes", what, count)
  end
  return count
end

---An axis of a buffer. Without a default, it may be left out only where there is no choice.
---@param buffer cuda.Buffer
---@param given any
---@param default? integer
---@return integer
function axes.one(buffer, given, default)
  if given == nil then
    given = default or buffer.ndim == 1 and 1 or check.fail("name an axis, since the shape is %s", buffer.shape)
  end
  return check.position(given, buffer.ndim, "an axis")
end

---@param buffer cuda.Buffer
---@param given any an axis or a list; nil is all
---@return table<integer, true>
function axes.set(buffer, given)
  local chosen = {}
  for _, axis in ipairs(core.list_axes(buffer, given)) do
    chosen[axis] = true
  end
  return chosen
end

---@param shape integer[]
---@param first? integer
---@param last? integer
---@return integer count of the elements that these axes span
function axes.size(shape, first, last)
  local size = 1
  for axis = first or 1, last or #shape do
    size = size * shape[axis]
  end
  return size
end

---@param shape integer[]
---@param axis integer
---@return integer outer
---@return integer length
---@return integer inner
function axes.around(shape, axis)
  return axes.size(shape, 1, axis - 1), shape[axis], axes.size(shape, axis + 1)
end

---A copy of a list, in which any number of entries take the place of one.
---@param list integer[]
---@param axis integer
---@param ... integer
---@return integer[]
function axes.replace(list, axis, ...)
  local copy = table.move({ ... }, 1, select("#", ...), axis, table.move(list, 1, axis - 1, 1, {}))
  return text.list(table.move(list, axis + 1, #list, #copy + 1, copy))
end

---The shape that several broadcast to.
---@param shapes integer[][]
---@return integer[]
function axes.joint(shapes)
  local joint = {}
  for _, shape in ipairs(shapes) do
    while #joint < #shape do
      table.insert(joint, 1, 1)
    end
    for axis, extent in ipairs(shape) do
      local at = axis + #joint - #shape
      if extent ~= 1 and joint[at] ~= 1 and joint[at] ~= extent then
        check.fail("cannot broadcast shapes %s and %s together", text.list(joint), text.list(shape))
      elseif extent ~= 1 then
        joint[at] = extent
      end
    end
  end
  return text.list(joint)
end

---The part of a buffer from `first` to `last` along one axis.
---@param buffer cuda.Buffer
---@param axis integer
---@param first integer
---@param last integer
---@param step? integer
---@return cuda.Buffer
function axes.part(buffer, axis, first, last, step)
  local ranges = {}
  for before = 1, axis - 1 do
    ranges[before] = {}
  end
  ranges[axis] = last < first and not step and { 1, 0 } or { first, last, step }
  return buffer[ranges]
end

---A view with one axis in place of all those before the last `count`.
---@param buffer cuda.Buffer packed
---@param count integer
---@return cuda.Buffer
function axes.stacked(buffer, count)
  local shape = buffer.shape
  return buffer:reshape({ axes.size(shape, 1, #shape - count), table.unpack(shape, #shape - count + 1) })
end

return axes
