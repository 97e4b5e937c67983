-- Buffers of text, of times and of nullable integers, whose types bind/tables/column.h explains.
local check = require("cuda.support.check")
local core = require("cuda.core")
local text = require("cuda.support.text")
local times = require("cuda.tables.times")

---@class cuda.ColumnType
---@field kind "text"|"time"|"nullable"
---@field labels? cuda.TextLabels
---@field doubt? string of unsettled text: the cell that makes it so, and the option that settles it
---@field decode fun(self: cuda.ColumnType, numbers: any): any
---@field encode fun(self: cuda.ColumnType, values: any, target: cuda.Buffer): any

local columns = {
  TIME = core.new_column_type("time"),
  NULLABLE = core.new_column_type("nullable"),
  MISSING = { text = 0, time = 0 / 0, nullable = math.mininteger },
}

local LONGEST_LIST, LONGEST_SHOWN = (1 << 31) - 1, 40

---@param labels cuda.TextLabels
---@param doubt? string
---@param hides_positions? boolean
---@return cuda.ColumnType
function columns.text(labels, doubt, hides_positions)
  return core.new_column_type("text", labels, doubt, hides_positions)
end

---A view with another column type or with none, or the value itself if it has that one.
---@generic T
---@param value T
---@param type? cuda.ColumnType
---@return T
function columns.as(value, type)
  if core.column_type(value) == type then
    return value
  end
  return core.view_as_column(value, type)
end

---The numbers of a buffer that serves as positions, which for text must be those that the user may see.
---@generic T
---@param value T
---@return T
function columns.as_positions(value)
  local type = core.column_type(value)
  if type == columns.NULLABLE then
    core.check_convertible(value)
  end
  return type and value:view(value.dtype) or value
end

---@param value any
---@return cuda.TextLabels? labels if it is a column of text
function columns.labels_of(value)
  local type = core.column_type(value)
  return type and type.labels
end

---Refuses unsettled text.
---@param value any
---@param doing string
function columns.check_settled(value, doing)
  local type = core.column_type(value)
  if type and type.doubt then
    check.fail("cannot %s unsettled text: %s", doing, type.doubt)
  end
end

---A private copy of a list of strings.
---@param list any
---@param what string
---@return string[]
function columns.read_strings(list, what)
  return check.list(list, what, LONGEST_LIST, function(entry)
    return check.type(entry, "each of the " .. what, "string")
  end)
end

---An element as it is printed.
---@param value any as indexing gives it
---@param scalar string
---@param column? cuda.ColumnType
---@param digits? integer the most that a float gets
---@return string
function columns.spell(value, scalar, column, digits)
  if column == columns.TIME then
    return times.spell(value)
  elseif type(value) == "string" then
    return text.quoted(value, LONGEST_SHOWN, LONGEST_SHOWN - 3)
  elseif column and not value then
    return "nil"
  end
  return text.scalar(value, scalar, digits)
end

---@param column cuda.Buffer 1-D
---@param row integer
---@return string
function columns.spell_element(column, row)
  return columns.spell(column[row], column.dtype, core.column_type(column))
end

---@param buffer cuda.Buffer
---@return string kind "text", "time" or its dtype
function columns.type_of(buffer)
  local column = core.column_type(buffer)
  return column and column ~= columns.NULLABLE and column.kind or buffer.dtype
end

return columns
