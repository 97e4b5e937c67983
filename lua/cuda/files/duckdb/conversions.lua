-- How a Parquet column becomes one of ours. DuckDB's own casts would round unseen, so it only widens each value to 64
-- bits or spells it, and the device converts and checks those.
--
-- A column has a list of types, and gets the first that holds all its values. For example, an INTEGER is tried as i64,
-- which a null does not fit, and then as f64. If none holds them, it is read again as unsettled text.
local api = require("cuda.support.api")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local dates = require("cuda.tables.dates")
local dtype = require("cuda.memory.dtype")
local file_types = require("cuda.files.duckdb.file_types")
local gaps = require("cuda.tables.gaps")
local table_columns = require("cuda.files.table_columns")
local text = require("cuda.support.text")

---@class cuda.Conversion
---@field sql string in which $c is the cell
---@field carrier "i64"|"u64"|"f64"|"text" what that gives
---@field types string[] each a dtype, "nullable", "time" or "text"
---@field file_type? cuda.FileType
---@field scale? integer of a time's ticks; without one, a time counts days
---@field is_time? boolean
---@field marks_misfits? boolean the SQL gives NaN or the least i64 for a value that it cannot
---@field may_be_other_bytes? boolean than UTF-8
---@field is_certain? boolean the first type holds any values
---@field doubt? string

local conversions = {}

local NAN, LEAST = 0 / 0, "(-9223372036854775807 - 1)"
local WHOLES = { "i64", "f64", "nullable" }
local OR_MARK = "coalesce(%s, CASE WHEN $c IS NOT NULL THEN " .. LEAST .. " END)"
-- Any 15 digits come back from a double, and more do if they spell it in the fewest.
local EXACT_DOUBLE = "CASE WHEN abs($c) < $bound THEN $c::DOUBLE WHEN $c IS NULL THEN NULL "
  .. "WHEN TRY_CAST($c::VARCHAR::DOUBLE::VARCHAR AS $type) = $c THEN $c::VARCHAR::DOUBLE ELSE 'nan'::DOUBLE END"

---@param column cuda.TableColumn
---@param file_type? cuda.FileType
---@param reason? string why it is unsettled
---@return cuda.Conversion
function conversions.spelled(column, file_type, reason)
  local family = file_type and file_type.family
  local other = (family == "stamp" or family == "date") and "time"
    or (family == "decimal" or family == "number") and "f64"
  local advice = table_columns.advice("types", column.name, "text")
  advice = other and ("%s to round it, or %s"):format(table_columns.advice("types", column.name, other), advice)
    or advice
  local doubt = reason and ("%s %s; give %s"):format(table_columns.quote(column.name), reason, advice)
  return {
    sql = "$c::VARCHAR",
    carrier = "text",
    types = { "text" },
    is_certain = true,
    file_type = file_type,
    doubt = doubt,
  }
end

---@param type cuda.FileType
---@param asked? string
---@return table
local function of_decimal(type, asked)
  if asked and dtype.SCALARS[asked] and dtype.is_float(asked) or type.scale > 0 and type.precision <= 15 then
    local sql = type.precision <= 15 and "$c::DOUBLE" or "$c::VARCHAR::DOUBLE"
    return { sql = sql, carrier = "f64", types = { "f64" }, is_certain = true }
  elseif type.scale == 0 then
    return { sql = OR_MARK:format("TRY_CAST($c AS BIGINT)"), carrier = "i64", types = WHOLES, marks_misfits = true }
  end
  local bound = type.scale <= 15 and "1" .. ("0"):rep(15 - type.scale) or "0"
  local sql = text.fill(EXACT_DOUBLE, { c = "$c", bound = bound, type = type.sql })
  return { sql = sql, carrier = "f64", types = { "f64" }, marks_misfits = true }
end

---@param type cuda.FileType
---@param asked? string
---@return table
local function natural(type, asked)
  if type.family == "text" then
    return { sql = "$c", carrier = "text", types = { "text" }, may_be_other_bytes = type.sql == "BLOB" }
  elseif type.family == "decimal" then
    return of_decimal(type, asked)
  elseif type.family == "date" then
    local sql = OR_MARK:format("CASE WHEN isfinite($c) THEN $c - DATE '1970-01-01' END::BIGINT")
    return { sql = sql, carrier = "i64", types = { "time" }, is_time = true, marks_misfits = true }
  elseif type.family == "stamp" then -- DuckDB holds these as their ticks.
    return { sql = "$c", carrier = "i64", types = { "time" }, is_time = true, scale = type.scale }
  elseif dtype.is_float(type.dtype) then
    return { sql = type.dtype == "f64" and "$c" or "$c::DOUBLE", carrier = "f64", types = { "f64" }, is_certain = true }
  elseif type.dtype == "u64" then
    return { sql = "$c", carrier = "u64", types = { "i64", "f64", "nullable", "u64" } }
  end
  local types = type.dtype == "bool" and { "bool", "f64" } or WHOLES
  return { sql = type.dtype == "i64" and "$c" or "$c::BIGINT", carrier = "i64", types = types }
end

---@param column cuda.TableColumn
---@param sql_type string
---@param is_from_json? boolean its types are DuckDB's guesses, and its times are strings
---@return cuda.Conversion
function conversions.choose(column, sql_type, is_from_json)
  local type, asked = file_types.named(sql_type == '"NULL"' and "DOUBLE" or sql_type), column.asked
  local conversion = type and (asked ~= "text" or type.family == "text") and natural(type, asked)
  if sql_type == '"NULL"' and conversion then
    conversion.sql = "$c::DOUBLE"
  elseif not conversion then
    local is_nested = not asked
      and (sql_type:find("[])]$") or sql_type == "JSON" and is_from_json or sql_type == "VARIANT")
    conversion = conversions.spelled(column, nil, is_nested and "has nested or mixed values" or nil)
  end
  if asked then
    conversion.types = asked == "i64" and { "i64", "nullable" } or { asked }
  elseif is_from_json and sql_type == "VARCHAR" then
    conversion.types = { "time", "text" }
  end
  conversion.file_type = not asked and not is_from_json and type or nil
  return conversion
end

---@param work cuda.Workspace
---@param numbers cuda.Buffer
---@param is_missing? cuda.Buffer
---@param name string a dtype or "nullable"
---@param may_round boolean
---@return cuda.Buffer values
---@return cuda.Buffer? fits
local function to_number(work, numbers, is_missing, name, may_round)
  local values, fits = gaps.convert(work, numbers, name == "nullable" and "i64" or name)
  local is_float = dtype.is_float(values.dtype)
  if is_float and may_round and fits then
    fits = work:keep(work:keep(values:isinf()):eq(work:keep(numbers:isinf())))
  elseif name == "nullable" then
    fits = work:both(fits, work:keep(values:ne(columns.MISSING.nullable)))
  end
  if is_missing and not is_float and name ~= "nullable" then
    return values, work:both(fits, work:keep(~is_missing))
  elseif is_missing then
    values = work:keep(api.where(is_missing, is_float and NAN or columns.MISSING.nullable, values))
    fits = fits and work:keep(fits | is_missing)
  end
  return values, fits
end

---@param work cuda.Workspace
---@param column cuda.Buffer of text
---@param name string
---@param is_asked boolean
---@return cuda.Buffer values
---@return cuda.Buffer? fits
local function from_text(work, column, name, is_asked)
  if name == "text" then
    return column
  elseif name == "time" and not is_asked then
    return dates.read_iso(work, column)
  end
  local trimmed = work:keep(api.text.trim(column))
  local is_blank = work:keep(work:keep(trimmed:ismissing()) | work:keep(trimmed:eq("")))
  if name == "bool" then
    local is_true = work:keep(trimmed:isin({ "true", "True", "TRUE", "1" }))
    return is_true, work:keep(is_true | work:keep(trimmed:isin({ "false", "False", "FALSE", "0" })))
  end
  local values = work:keep(api.text[name == "time" and "time" or "number"](column, { invalid = "missing" }))
  local is_missing = work:keep(values:ismissing())
  local was_read = work:keep(work:keep(is_missing:eq(is_blank)) | work:keep(trimmed:isin({ "nan", "NaN" })))
  if name == "time" then
    return core.make_column(values, nil), was_read
  end
  local converted, fits = to_number(work, columns.as(values, nil), is_missing, name, true)
  return converted, work:both(fits, was_read)
end

---@param work cuda.Workspace
---@param conversion cuda.Conversion
---@param raw cuda.Buffer as the SQL gave it
---@param is_missing? cuda.Buffer of numbers
---@param name string one of its types
---@param is_asked boolean
---@return cuda.Buffer values plain unless they are text: `raw`, or a temporary
---@return integer? misfit the first row that the type does not hold
function conversions.convert(work, conversion, raw, is_missing, name, is_asked)
  local values, fits
  if conversion.carrier == "text" then
    values, fits = from_text(work, raw, name, is_asked)
  elseif (name == "time") ~= (conversion.is_time == true) then
    values, fits = to_number(work, raw, is_missing, "f64", true), is_missing or work:zeros(#raw, "bool")
  elseif name == "time" then
    if conversion.scale then
      values, fits = file_types.from_ticks(work, raw, conversion.scale)
    else
      values = work:keep(work:packed(raw, "f64") * file_types.DAY)
    end
    if is_asked and conversion.scale then -- It may be rounded, but the extreme ticks stand for infinities.
      fits = work:keep(work:keep(raw:abs()):ne(math.maxinteger))
    end
    fits = fits and is_missing and work:keep(fits | is_missing) or fits
    values = to_number(work, values, is_missing, "f64", true)
  else
    values, fits = to_number(work, raw, is_missing, name, conversion.carrier == "f64" or is_asked and name == "f64")
  end
  if conversion.marks_misfits then
    local is_given = work:keep(raw.dtype == "f64" and raw:eq(raw) or raw:ne(math.mininteger))
    fits = work:both(fits, is_missing and work:keep(is_given | is_missing) or is_given)
  end
  return values, file_types.first_misfit(work, fits)
end

---@param conversion cuda.Conversion
---@param values cuda.Buffer new, as `convert` gave them
---@param name string their type
---@param has_nulls boolean
---@return cuda.Buffer column
function conversions.finish(conversion, values, name, has_nulls)
  local file_type, labels = conversion.file_type, columns.labels_of(values)
  if file_type and file_type.dtype and dtype.is_float(file_type.dtype) and not has_nulls then
    local is_nan <close> = values:isnan()
    file_type = is_nan:any() and file_types.named(file_type.sql .. " with NaN") or file_type
  end
  local type = labels and columns.text(labels, conversion.doubt)
    or name == "time" and columns.TIME
    or name == "nullable" and columns.NULLABLE
  return core.set_file_type(core.make_column(values, type or nil), file_type and file_type.number or 0)
end

return conversions
