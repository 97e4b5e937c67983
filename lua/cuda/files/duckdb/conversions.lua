-- SQL that turns a column's cells into its type, and says whether each fits. DuckDB's own casts are too lenient: they
-- round 1.5 to an integer, take 1_0 as a number, and drop a time's zone.
local dtype = require("cuda.memory.dtype")

---In each, $c is the cell, and $v what `parsed` gave.
---@class cuda.Conversion
---@field parsed string
---@field value string which is not NULL if the cell fits, except in text
---@field fits? string without it, every cell fits

local conversions = {}

-- stylua: ignore
local SQL_TYPES = {
  bool = "BOOLEAN", i8 = "TINYINT", i16 = "SMALLINT", i32 = "INTEGER", i64 = "BIGINT", u8 = "UTINYINT",
  u16 = "USMALLINT", u32 = "UINTEGER", u64 = "UBIGINT", f16 = "DOUBLE", bf16 = "DOUBLE", f32 = "FLOAT", f64 = "DOUBLE",
}
conversions.SQL_TYPES = SQL_TYPES

conversions.IS_BLANK = "($c IS NULL OR trim($c) = '')"
conversions.IS_WHOLE = [[regexp_full_match($c, '\s*[+-]?(0|[1-9]\d*)\s*')]]
conversions.HAS_LEADING_ZERO = [[regexp_full_match($c, '\s*[+-]?0\d+\s*')]]
local EXACT_IN_DOUBLES, LATEST_EXACT_MICROS = 1 << 53, (1 << 33) * 1000000
local HALF_OVERFLOWS = { f16 = "65520", bf16 = "3.3961e38" }

local TEXT = { parsed = "$c", value = "$v" }
-- A huge one needs a look at its digits.
conversions.SCANNED =
  { parsed = "$c", value = "coalesce($v, 'nan')", fits = "$v IS NULL OR abs($v) < 9e15 OR isnan($v)" }

---@param decimal string
---@return string cell with a decimal point. A point of its own would group thousands, and spoils it
function conversions.with_point(decimal)
  return decimal == "," and "replace(replace($c, '.', 'x'), ',', '.')" or "$c"
end

---@param column cuda.TableColumn
---@return cuda.Conversion
local function to_integer(column)
  local is_whole = column.asked and [[regexp_full_match($c, '\s*[+-]?\d+(\.0*)?\s*')]] or conversions.IS_WHOLE
  return {
    parsed = ("TRY_CAST($c AS %s)"):format(SQL_TYPES[column.type]),
    value = "$v",
    fits = ("CASE WHEN $v IS NULL THEN false WHEN $v::VARCHAR = $c THEN true ELSE %s END"):format(is_whole),
  }
end

---@param column cuda.TableColumn
---@param decimal string
---@return cuda.Conversion
local function to_float(column, decimal)
  local sql_type, overflow = SQL_TYPES[column.type], HALF_OVERFLOWS[column.type]
  local is_exact = ("NOT %s OR TRY_CAST($c AS HUGEINT) = TRY_CAST($v AS HUGEINT)"):format(conversions.IS_WHOLE)
  if column.asked then
    is_exact = overflow and "false" or "true"
  end
  local cases = {
    "WHEN $v IS NULL THEN " .. conversions.IS_BLANK,
    ("WHEN contains($c, '_')%s THEN false"):format(
      column.has_leading_zeros and " OR " .. conversions.HAS_LEADING_ZERO or ""
    ),
    ("WHEN abs($v) < %s THEN true"):format(overflow or EXACT_IN_DOUBLES),
    [[WHEN NOT isfinite($v) THEN NOT regexp_matches($c, '\d')]],
  }
  return {
    parsed = ("TRY_CAST(%s AS %s)"):format(conversions.with_point(decimal), sql_type),
    value = ("coalesce($v, 'nan'::%s)"):format(sql_type),
    fits = ("CASE %s ELSE %s END"):format(table.concat(cases, " "), is_exact),
  }
end

-- Usual cells meet no regular expression: one costs more than the rest of a row, and its threads share a lock.
conversions.ISO_MICROS = [[CASE
  WHEN strlen($c) <= 19 AND $c >= '1' AND instr($c, '-') = 5 THEN epoch_us(TRY_CAST($c AS TIMESTAMP))
  WHEN NOT regexp_matches($c, '^\s*\d{4}[-/]') THEN NULL
  WHEN strlen($c) > 19 AND regexp_matches($c, ':\d\d(\.\d*)?[+-]\d') THEN epoch_us(TRY_CAST($c AS TIMESTAMPTZ))
  ELSE epoch_us(TRY_CAST($c AS TIMESTAMP)) END]]

---@param formats string SQL for a list of strptime's
---@return string
function conversions.micros_by(formats)
  return ("epoch_us(try_strptime(trim($c), [%s]))"):format(formats)
end

---@param micros string SQL for microseconds since 1970
---@param is_missing string
---@param is_rounded? string whether the cell is finer than a microsecond. Without it, rounding has been asked for
---@return cuda.Conversion
function conversions.to_seconds(micros, is_missing, is_rounded)
  local seconds = "CASE WHEN abs($v) < %d THEN $v / 1e6 ELSE $v // 1000000 + $v %% 1000000 / 1e6 END"
  local is_exact = ("(abs($v) < %d OR $v %% 1000000 = 0) AND NOT (%s)"):format(LATEST_EXACT_MICROS, is_rounded)
  return {
    parsed = micros,
    value = ("coalesce(%s, 'nan'::DOUBLE)"):format(seconds:format(EXACT_IN_DOUBLES)),
    fits = ("CASE WHEN $v IS NULL THEN %s ELSE %s END"):format(is_missing, is_rounded and is_exact or "true"),
  }
end

-- An AND would run both its sides.
local IS_FINER_THAN_MICROS = [[CASE WHEN strlen($c) > 20 THEN regexp_matches($c, ':\d\d\.\d{6}0*[1-9]') ELSE false END]]

---@param column cuda.TableColumn
---@param database cuda.Database
---@return cuda.Conversion
local function to_time(column, database)
  local micros = column.time_formats and conversions.micros_by(database:parameters_for(column.time_formats))
  local is_rounded = not column.asked and IS_FINER_THAN_MICROS or nil
  return conversions.to_seconds(micros or conversions.ISO_MICROS, conversions.IS_BLANK .. " OR $c = 'NaT'", is_rounded)
end

---For a column whose cells are text.
---@param column cuda.TableColumn
---@param database cuda.Database
---@param decimal string
---@return cuda.Conversion
function conversions.of_text(column, database, decimal)
  if column.type == "text" then
    return TEXT
  elseif column.type == "nothing" then
    return { parsed = "NULL", value = "NULL", fits = conversions.IS_BLANK }
  elseif column.type == "time" then
    return to_time(column, database)
  elseif column.type == "bool" then
    local words = column.asked and "'true', 'false', '1', '0'" or "'true', 'false'"
    return { parsed = "lower(trim($c))", value = "$v IN ('true', '1')", fits = ("$v IN (%s)"):format(words) }
  elseif dtype.is_float(column.type) then
    return to_float(column, decimal)
  end
  return to_integer(column)
end

---@param template string
---@param cell string
---@param parsed? string
---@return string
function conversions.fill(template, cell, parsed)
  return (template:gsub("%$([cv])", { c = cell, v = parsed }))
end

return conversions
