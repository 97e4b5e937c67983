-- Parquet tables, through DuckDB.
local Database = require("cuda.files.duckdb.database")
local Reader = require("cuda.files.duckdb.reader")
local Sink = require("cuda.files.duckdb.sink")
local check = require("cuda.support.check")
local conversions = require("cuda.files.duckdb.conversions")
local frames = require("cuda.tables.frame")
local messages = require("cuda.files.duckdb.messages")
local table_columns = require("cuda.files.table_columns")
local text = require("cuda.support.text")

local parquet = {}

---@param sql_type string
---@return string? family nil for lists, records, bytes and the like
local function family_of(sql_type)
  if sql_type:find("%]$") then
    return nil
  elseif sql_type:find("^U?%u*INT$") or sql_type:find("^U?INTEGER$") then
    return "whole"
  elseif sql_type:find("^DECIMAL") then
    return sql_type:find(",0%)") and "whole" or "decimal"
  elseif sql_type == "DATE" or sql_type:find("^TIMESTAMP") then
    return "time"
  end
  return (
    { BOOLEAN = "bool", FLOAT = "float", DOUBLE = "float", VARCHAR = "text", UUID = "text", ['"NULL"'] = "float" }
  )[sql_type]
end

-- By family: the type when no value is missing, and when some are.
local TYPES = {
  whole = { "i64", "f64" },
  bool = { "bool", "f64" },
  float = { "f64", "f64" },
  decimal = { "f64", "f64" },
  time = { "time", "time" },
  text = { "text", "text" },
}
local AS_FLOAT = "coalesce($v, 'nan')"
local IS_ROUNDED = "bool_or(TRY_CAST(c#::DOUBLE AS HUGEINT) IS DISTINCT FROM TRY_CAST(c# AS HUGEINT))"

---@param column cuda.QueriedColumn
---@param sql_type string
---@return cuda.Conversion
local function conversion_of(column, sql_type)
  local family, wanted = family_of(sql_type), conversions.SQL_TYPES[column.type]
  local cast = ("TRY_CAST($c AS %s)"):format(wanted)
  if family == "time" and column.type == "time" then
    local is_rounded = sql_type == "TIMESTAMP_NS" and "epoch_ns($c) % 1000 != 0" or "false"
    return conversions.to_seconds("epoch_us($c)", "$c IS NULL", not column.asked and is_rounded or nil)
  elseif column.is_nullable then
    local least = "(-9223372036854775807 - 1)"
    return { parsed = cast, value = ("coalesce($v, %s)"):format(least), fits = "$c IS NULL OR $v > " .. least }
  elseif column.type == "f64" and family == "whole" and not column.asked then
    return { parsed = cast, value = AS_FLOAT }
  elseif (family == "float" or family == "bool") and (column.type == "f64" or wanted == "FLOAT") then
    return { parsed = cast, value = AS_FLOAT, fits = wanted == "FLOAT" and "$c IS NULL OR $v IS NOT NULL" or nil }
  elseif family == "whole" and wanted and wanted:find("INT") or family == "bool" and wanted then
    return { parsed = cast, value = wanted == "DOUBLE" and AS_FLOAT or "$v", fits = "$v IS NOT NULL" }
  end
  -- The rest is rare, and goes by way of text.
  local spelled = {}
  for part, template in pairs(conversions.of_text(column)) do
    spelled[part] = template:gsub("%$c", "($c::VARCHAR)")
  end
  return spelled
end

---DuckDB renames columns that differ only in case, so the names come from the schema, which lists a tree.
---@param database cuda.Database
---@return string[]
local function read_names(database)
  local names, inside = {}, 0
  for _, row in
    ipairs(database:ask(("SELECT name, num_children FROM parquet_schema(%s) OFFSET 1"):format(database:file())))
  do
    if inside == 0 then
      names[#names + 1] = row[1]
    end
    inside = math.max(inside - 1, 0) + tonumber(row[2] or "0")
  end
  return names
end

---@param source cuda.Input
---@param options table
function parquet.inspect(source, options)
  local database = Database.for_reading(source.file, function(fault)
    source:fail("it is damaged or cut short: %s", messages.of_library(fault))
  end)
  source.library = database
  local names = read_names(database)
  if #names > frames.MOST_COLUMNS then
    source:fail("it has %d columns, and the limit is %d", #names, frames.MOST_COLUMNS)
  end
  local wanted = table_columns.choose(source, names, options) --[[@as cuda.QueriedColumn[] ]]
  local function rows()
    local form = "read_parquet(%s, hive_partitioning = false) AS file(%s)"
    return form:format(database:file(), Database.for_each_column(#names, "c#"))
  end
  local described, counted, sql_types =
    database:ask("SELECT column_type FROM (DESCRIBE FROM " .. rows() .. ")"), { "count(*)" }, {}
  for i, column in ipairs(wanted) do
    sql_types[column] = described[column.number][1]
    local types = TYPES[family_of(sql_types[column])]
    if not types and not column.asked then
      local form = 'column %s holds %s; leave it out with columns, or give its types as "text"'
      source:fail(form, table_columns.quote(column.name), sql_types[column]:sub(1, 80))
    end
    local is_counted = types and types[1] ~= types[2] and (column.asked or "i64") == "i64"
    local may_round = is_counted and types == TYPES.whole
    counted[2 * i] = is_counted and ("count(c%d)"):format(column.number) or "NULL"
    counted[2 * i + 1] = may_round and IS_ROUNDED:gsub("#", column.number) or "NULL"
  end
  local counts = database:ask(("SELECT %s FROM %s"):format(table.concat(counted, ", "), rows()))[1]
  for i, column in ipairs(wanted) do
    local has_gaps = counts[2 * i] ~= nil and counts[2 * i] ~= counts[1]
    column.is_nullable = has_gaps and (column.asked == "i64" or counts[2 * i + 1] == "true")
    column.type = column.asked or TYPES[family_of(sql_types[column])][has_gaps and not column.is_nullable and 2 or 1]
  end
  local queried = { database = database, columns = wanted, count = math.floor(tonumber(counts[1]) or 0), rows = rows }
  function queried.convert(column)
    return conversion_of(column, sql_types[column])
  end
  source.table = Reader.new(source, queried, options)
end

---@return cuda.TableWriter
function parquet.table_writer()
  return Sink.new(function(database, names)
    local known = {}
    for _, name in ipairs(names) do
      local folded = text.lower(name)
      if known[folded] then
        check.fail("DuckDB cannot write both '%s' and '%s', which differ only in case; rename one", known[folded], name)
      end
      known[folded] = name
    end
    return ("COPY (FROM frame()) TO (%s) (FORMAT parquet, USE_TMP_FILE false)"):format(database:file())
  end)
end

return parquet
