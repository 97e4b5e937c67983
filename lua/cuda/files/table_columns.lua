-- The options `columns` and `types`, and the advice that names them.
local check = require("cuda.support.check")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local text = require("cuda.support.text")

---@class cuda.TableColumn
---@field number integer in the file
---@field name string
---@field asked? string the type that the user gave: a dtype, "text" or "time"
---@field is_chosen? boolean by the option `columns`

local table_columns = {}

local LONGEST_CELL = 60
local KEYWORDS = check.names([[
  and break do else elseif end false for function global goto if in local nil not or repeat return then true until while
]])

---@param cell string
---@return string shown in a message, and perhaps cut
function table_columns.quote(cell)
  return text.quoted(utf8.len(cell) and cell or cell:sub(1, 4 * LONGEST_CELL), LONGEST_CELL, LONGEST_CELL - 1)
end

---An option that is a table by column, as Lua.
---@param option string
---@param name string of the column
---@param value string
---@return string
function table_columns.advice(option, name, value)
  local is_plain = name:find("^[A-Za-z_][A-Za-z0-9_]*$") and not KEYWORDS[name]
  local key = is_plain and name or ("[%s]"):format(text.quoted(name, math.maxinteger, 0))
  return ("%s = { %s = %s }"):format(option, key, text.quoted(value, math.maxinteger, 0))
end

---@param given any
---@return string
local function read_type(given)
  if given == "text" or given == "time" then
    return given
  end
  local name = core.dtype(given).name
  if dtype.lanes(name) > 1 or dtype.is_complex(name) then
    check.fail("a column holds real numbers, bools, text or times, not %s", name)
  elseif dtype.is_float8(name) then
    check.fail('a column does not load as %s; give "f32", and convert it with :astype', name)
  end
  return name
end

---@param source cuda.Input
---@param names string[] of the file's columns
---@param options table
---@return cuda.TableColumn[] wanted in the order that was asked for
---@return fun(name: any): cuda.TableColumn named finds any column of the file
function table_columns.choose(source, names, options)
  local by_name, is_repeated, wanted = {}, {}, {}
  for number, name in ipairs(names) do
    by_name[name], is_repeated[name] = { number = number, name = name }, by_name[name] ~= nil
  end
  local function named(name)
    return by_name[check.type(name, "a column's name", "string")] or core.raise_unknown("column", name, by_name)
  end
  for name, given in next, options.types == nil and {} or check.type(options.types, "types", "table") do
    named(name).asked = read_type(given)
  end
  for i, name in ipairs(options.columns == nil and names or columns.read_strings(options.columns, "columns")) do
    if is_repeated[name] then
      source:fail("two of its columns are named %q; give columns to leave them out", name)
    elseif named(name).is_chosen then
      check.fail("the column '%s' is named twice", name)
    end
    wanted[i] = named(name)
    wanted[i].is_chosen = options.columns ~= nil
  end
  if #wanted == 0 then
    check.fail("columns must name at least one")
  end
  return wanted, named
end

return table_columns
