-- Frames as plain lists, for comparing.
local assert = require("luassert")

local frames = {}

local function comparable(value)
  return value ~= value and "nan" or value
end

-- Each column as { name, type, values }. Text is its labels, with false where it is missing.
function frames.listed(frame)
  local columns = {}
  for name, column in pairs(frame) do
    local values = column:totable()
    for row, value in ipairs(values) do
      values[row] = column.labels and (column.labels[value] or false) or not column.labels and comparable(value)
    end
    columns[#columns + 1] = { name, column.labels and "text" or column.time and "time" or column.dtype, values }
  end
  return columns
end

function frames.holds(expected, frame)
  for _, column in ipairs(expected) do
    for row, value in ipairs(column[3]) do
      column[3][row] = comparable(value)
    end
  end
  assert.same(expected, frames.listed(frame))
end

return frames
