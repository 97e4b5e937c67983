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

local IS_BLANK = "($c IS NULL OR trim($c) = '')"
local IS_WHOLE = [[regexp_full_match($c, '\s*[+-]?\d+(\.0*)?\s*')]]
local IS_PLAIN_WHOLE = [[regexp_full_match($c, '\s*[+-]?\d+\s*')]]
local EXACT_IN_DOUBLES, LATEST_EXACT_MICROS = 1 << 53, (1 << 33) * 1000000
local HALF_OVERFLOWS = { f16 = "65520", bf16 = "3.3961e38" }

local TEXT = { parsed = "$c", value = "$v" }

---@param column cuda.QueriedColumn
---@return cuda.Conversion
local function to_integer(column)
  return {
    parsed = ("TRY_CAST($c AS %s)"):format(SQL_TYPES[column.type]),
    value = "$v",
    fits = ("CASE WHEN $v IS NULL THEN false WHEN $v::VARCHAR = $c THEN true ELSE %s END"):format(IS_WHOLE),
  }
end

---@param column cuda.QueriedColumn
---@return cuda.Conversion
local function to_float(column)
  local sql_type, overflow = SQL_TYPES[column.type], HALF_OVERFLOWS[column.type]
  local is_exact = ("NOT %s OR TRY_CAST($c AS HUGEINT) = TRY_CAST($v AS HUGEINT)"):format(IS_PLAIN_WHOLE)
  if column.asked then
    is_exact = overflow and "false" or "true"
  end
  local cases = {
    "WHEN $v IS NULL THEN " .. IS_BLANK,
    "WHEN contains($c, '_') THEN false",
    ("WHEN abs($v) < %s THEN true"):format(overflow or EXACT_IN_DOUBLES),
    [[WHEN NOT isfinite($v) THEN NOT regexp_matches($c, '\d')]],
  }
  return {
    parsed = ("TRY_CAST($c AS %s)"):format(sql_type),
    value = ("coalesce($v, 'nan'::%s)"):format(sql_type),
    fits = ("CASE %s ELSE %s END"):format(table.concat(cases, " "), is_exact),
  }
end

-- Usual cells meet no regular expression: one costs more than the rest of a row, and its threads share a lock.
local ISO_MICROS = [[CASE
  WHEN strlen($c) <= 19 AND $c >= '1' AND instr($c, '-') = 5 THEN epoch_us(TRY_CAST($c AS TIMESTAMP))
  WHEN NOT regexp_matches($c, '^\s*\d{4}[-/]') THEN NULL
  WHEN strlen($c) > 19 AND regexp_matches($c, ':\d\d(\.\d*)?[+-]\d') THEN epoch_us(TRY_CAST($c AS TIMESTAMPTZ))
  ELSE epoch_us(TRY_CAST($c AS TIMESTAMP)) END]]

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

---For a column whose cells are text.
---@param column cuda.QueriedColumn
---@return cuda.Conversion
function conversions.of_text(column)
  if column.type == "text" then
    return TEXT
  elseif column.type == "time" then
    return conversions.to_seconds(ISO_MICROS, IS_BLANK)
  elseif column.type == "bool" then
    return { parsed = "lower(trim($c))", value = "$v IN ('true', '1')", fits = "$v IN ('true', 'false', '1', '0')" }
  elseif dtype.is_float(column.type) then
    return to_float(column)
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
