-- Lua's values for the numbers of a column, and back. bind/tables/column.c calls these methods of column types.
local StringSet = require("cuda.tables.string_set")
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local class = require("cuda.support.class")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local nested = require("cuda.tables.nested")
local recoding = require("cuda.tables.recoding")
local text = require("cuda.support.text")
local times = require("cuda.tables.times")

local Type = class.methods("column type")
local values = {}

---@return string[]
function Type:list_labels()
  return text.list(self.labels:to_list())
end

---@param numbers any one, or lists of them
---@return any
function Type:decode(numbers)
  if self == columns.TIME then
    return numbers
  end
  local flat = nested.flatten(numbers)
  if self.labels then
    self.labels:spell(flat)
  else
    for i, number in ipairs(flat) do
      flat[i] = number ~= columns.MISSING.nullable and number
    end
  end
  return nested.reshape(numbers, flat)
end

---Turns times, as buffers, strings or lists, into plain seconds.
---@param value any
---@return any
function values.seconds(value)
  if columns.labels_of(value) then
    recoding.refuse(columns.as(value, columns.TIME))
  elseif core.column_type(value) then
    core.check_convertible(value)
    return columns.as(value, nil)
  elseif value == nil then
    return nil
  end
  return nested.map(value, function(leaf)
    if leaf == false then
      return columns.MISSING.time
    end
    return type(leaf) == "string" and times.parse(leaf) or leaf
  end)
end

---Turns a nullable column's other operand into plain numbers.
---@param value any
---@return any
function values.integers(value)
  if columns.labels_of(value) then
    recoding.refuse(nil)
  elseif core.type(value) or value == nil then
    return columns.as(value, nil)
  end
  return nested.map(value, function(leaf)
    return leaf == false and columns.MISSING.nullable or leaf
  end)
end

---@param value any
---@return any
local function only_integers(value)
  if core.type(value) ~= "buffer" then
    return nested.map(value, function(leaf)
      return check.integer(leaf, "a value of an i64 column")
    end)
  elseif not dtype.holds("i64", value.dtype) then
    check.fail("an i64 column with missing values cannot take %s; convert that with :astype", value.dtype)
  end
  return value
end

---A new label is added.
---@param value any that is to be written
---@param target cuda.Buffer
---@return any numbers
function Type:encode(value, target)
  if self == columns.TIME then
    return values.seconds(value)
  elseif self == columns.NULLABLE then
    return only_integers(values.integers(value))
  end
  local most = math.min(StringSet.MOST_LABELS, target.dtype == "u64" and math.maxinteger or api.dtype(target.dtype).max)
  return recoding.recode(value, self.labels, most)
    or check.fail("positions of %s have room for only %d labels", target.dtype, most)
end

return values
