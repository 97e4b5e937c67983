-- The types of Parquet's columns, and how a column of ours is written as one: the launcher of
-- kernels/runtime/text/ticks.h. A loaded column has the number of its own, and is saved with it if its values fit.
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local gaps = require("cuda.tables.gaps")
local registry = require("cuda.arrays.registry")
local strings = require("cuda.tables.strings")
local templates = require("cuda.kernels.templates")

local KERNELS = templates.declare("text/ticks.h", { to_ticks = {}, from_ticks = {} })
templates.ready_made(KERNELS, function(add)
  add(KERNELS.to_ticks, { "int64_t", "double" })
  add(KERNELS.from_ticks)
end)
registry.add_kernels(KERNELS)

---@class cuda.FileType
---@field sql string DuckDB's name
---@field number integer
---@field format string Arrow's
---@field family "number"|"decimal"|"date"|"stamp"|"text"
---@field dtype? string of a number
---@field scale? integer the decimals of its ticks
---@field precision? integer their digits
---@field keeps_nan? boolean its file had NaN as a value, and no null

local file_types = { DAY = 86400 }

local by_number, by_sql = {}, {} ---@type cuda.FileType[], table<string, cuda.FileType>

---@param sql string
---@param type table
---@return cuda.FileType
local function add(sql, type)
  type.sql, type.number = sql, #by_number + 1
  by_number[type.number], by_sql[sql] = type, type
  return type
end

-- stylua: ignore
local NUMBERS = {
  bool = { "BOOLEAN", "b" }, i8 = { "TINYINT", "c" }, i16 = { "SMALLINT", "s" }, i32 = { "INTEGER", "i" },
  i64 = { "BIGINT", "l" }, u8 = { "UTINYINT", "C" }, u16 = { "USMALLINT", "S" }, u32 = { "UINTEGER", "I" },
  u64 = { "UBIGINT", "L" }, f32 = { "FLOAT", "f" }, f64 = { "DOUBLE", "g" },
}
for name, names in pairs(NUMBERS) do
  add(names[1], { family = "number", dtype = name, format = names[2] })
  if dtype.is_float(name) then
    add(names[1] .. " with NaN", { family = "number", dtype = name, format = names[2], keeps_nan = true })
  end
end
add("VARCHAR", { family = "text", format = "U" })
add("BLOB", { family = "text", format = "Z" })
add("DATE", { family = "date", format = "tdD" })
add("TIMESTAMP_MS", { family = "stamp", format = "tsm:", scale = 3 })
add("TIMESTAMP", { family = "stamp", format = "tsu:", scale = 6 })
add("TIMESTAMP_NS", { family = "stamp", format = "tsn:", scale = 9 })
add("TIMESTAMP WITH TIME ZONE", { family = "stamp", format = "tsu:UTC", scale = 6 })
add("TIMESTAMPTZ_NS", { family = "stamp", format = "tsn:UTC", scale = 9 })

---@param sql string
---@return cuda.FileType? type nil for lists and the like
function file_types.named(sql)
  local precision, scale = sql:match("^DECIMAL%((%d+),(%d+)%)$")
  if precision and not by_sql[sql] then
    local format = ("d:%s,%s"):format(precision, scale)
    add(
      sql,
      { family = "decimal", format = format, precision = math.tointeger(precision), scale = math.tointeger(scale) }
    )
  end
  return by_sql[sql]
end

---@param column cuda.Buffer
---@return string sql of the type that it was loaded with, or empty
function file_types.name_of(column)
  return (by_number[core.file_type(column)] or { sql = "" }).sql
end

---@param work cuda.Workspace
---@param ticks cuda.Buffer packed i64
---@param scale integer
---@return cuda.Buffer values a temporary
---@return cuda.Buffer fits likewise: whether each is exact
function file_types.from_ticks(work, ticks, scale)
  local values, fits = work:temporary(#ticks, "f64"), work:temporary(#ticks, "bool")
  work:launch(KERNELS.from_ticks(), #ticks, values, fits, ticks, #ticks, scale)
  return values, fits
end

---@param work cuda.Workspace
---@param numbers cuda.Buffer plain
---@param type cuda.FileType that is not text
---@return cuda.Buffer values as Arrow has them
---@return cuda.Buffer? fits whether each is exact; nil if all are
function file_types.encode(work, numbers, type)
  if type.family == "number" then
    return gaps.convert(work, numbers, type.dtype)
  elseif type.family == "date" then
    local days = work:packed(work:keep(numbers / file_types.DAY), "i32")
    return days, work:keep(work:keep(work:packed(days, "f64") * file_types.DAY):eq(numbers))
  end
  local words, name = type.family == "decimal" and 2 or 1, dtype.is_float(numbers.dtype) and "f64" or "i64"
  local ticks, fits = work:temporary({ #numbers, words }, "u64"), work:temporary(#numbers, "bool")
  local kernel = KERNELS.to_ticks(name == "f64" and "double" or "int64_t")
  work:launch(
    kernel,
    #numbers,
    ticks,
    fits,
    work:packed(numbers, name),
    #numbers,
    type.scale,
    type.precision or 19,
    words
  )
  return ticks, fits
end

---@param work cuda.Workspace
---@param fits? cuda.Buffer
---@param is_missing? cuda.Buffer
---@return integer? row the first that has a value and does not fit
function file_types.first_misfit(work, fits, is_missing)
  local is_fine = fits and is_missing and work:keep(fits | is_missing) or fits
  return is_fine and not is_fine:all() and is_fine:argmin() or nil
end

---@param work cuda.Workspace
---@param column cuda.Buffer
---@param type cuda.FileType
---@return boolean
local function holds_all(work, column, type)
  local step = 1 << 24
  for first = 1, #column, step do
    local own <close> = work:inner()
    local part = own:local_copy(column:slice({ first, math.min(first + step - 1, #column) }))
    local _, fits = file_types.encode(own, columns.as(part, nil), type)
    if file_types.first_misfit(own, fits, gaps.mask(own, part)) then
      return false
    end
  end
  return true
end

---@param work cuda.Workspace
---@param column cuda.Buffer
---@param ignores_own? boolean
---@return cuda.FileType type that it is written as
---@return cuda.FileType? cast of unsettled text: the type that it was loaded from, which DuckDB reads it as again
function file_types.choose(work, column, ignores_own)
  local own, kind = not ignores_own and by_number[core.file_type(column)] or nil, columns.type_of(column)
  if kind == "text" then
    local is_spelled = own and own.sql ~= "VARCHAR" and core.column_type(column).doubt
    return not is_spelled and own and own.family == "text" and own or by_sql.VARCHAR, is_spelled and own or nil
  end
  local is_for_times = own and (own.family == "date" or own.family == "stamp")
  if own and own.family ~= "text" and is_for_times == (kind == "time") and holds_all(work, column, own) then
    return own
  elseif kind ~= "time" then
    return by_sql[(NUMBERS[kind] or NUMBERS.f32)[1]]
  end
  local needs_nanos = not holds_all(work, column, by_sql.TIMESTAMP)
  return needs_nanos and holds_all(work, column, by_sql.TIMESTAMP_NS) and by_sql.TIMESTAMP_NS or by_sql.TIMESTAMP
end

---@param work cuda.Workspace
---@param given cuda.Strings
---@return cuda.Buffer is_utf8 a temporary
function file_types.are_utf8(work, given)
  local results = work:temporary(#given.spans, "bool")
  work:launch(strings.KERNELS.check_utf8(), #results, results, given.bytes, given.spans, #results)
  return results
end

return file_types
