-- The options `columns` and `types`.
local check = require("cuda.support.check")
local columns = require("cuda.tables.columns")
local conversions = require("cuda.files.duckdb.conversions")
local core = require("cuda.core")

---@param given any
---@return string
local function read_type(given)
  if given == "text" or given == "time" then
    return given
  end
  local name = core.dtype(given).name
  if not conversions.SQL_TYPES[name] then
    check.fail("a column holds real numbers, bools, text or times, not %s", name)
  end
  return name
end

---@param source cuda.Input
---@param names string[] of the file's columns
---@param options table
---@return cuda.TableColumn[] all
---@return cuda.TableColumn[] wanted in the order that was asked for
return function(source, names, options)
  local all, by_name, is_repeated, wanted = {}, {}, {}, {}
  for number, name in ipairs(names) do
    all[number], is_repeated[name] = { number = number, name = name }, by_name[name] ~= nil
    by_name[name] = all[number]
  end
  local function named(name)
    return by_name[check.type(name, "a column's name", "string")] or core.raise_unknown("column", name, by_name)
  end
  for name, given in next, options.types == nil and {} or check.type(options.types, "types", "table") do
    named(name).asked = read_type(given)
  end
  for i, name in ipairs(options.columns == nil and names or columns.read_strings(options.columns, "columns")) do
    if is_repeated[name] then
      source:fail("two of its columns are named %q; give columns to leave them out, or header = false and skip", name)
    end
    wanted[i] = named(name)
    wanted[i].is_chosen = options.columns ~= nil
  end
  if #wanted == 0 then
    check.fail("columns must name at least one")
  end
  return all, wanted
end
