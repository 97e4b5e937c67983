-- The statement that writes a text file. Text is always quoted and numbers never are, so "007" comes back as text.
local Database = require("cuda.files.duckdb.database")
local check = require("cuda.support.check")
local dialects = require("cuda.files.duckdb.dialect")
local dtype = require("cuda.memory.dtype")

local DAY, SAMPLED_TIMES = 86400, 1000
local FORMULA, FORMULA_IN_SQL = "^[-=+@\t\r]", [[regexp_matches(c#, '^[-=+@\t\r]')]]
local QUOTED = [['"' || replace(%s, '"', '""') || '"']]

---@param name string
---@param separator string
---@param keeps_formulas boolean
---@return string
local function header_cell(name, separator, keeps_formulas)
  if not keeps_formulas and name:find(FORMULA) then
    name = "'" .. name
  end
  return dialects.needs_quotes(name, separator) and '"' .. name:gsub('"', '""') .. '"' or name
end

---@param buffer cuda.Buffer of times
---@return boolean whether its first ones are all midnights
local function starts_with_dates(buffer)
  for _, seconds in ipairs(buffer:slice({ 1, math.min(#buffer, SAMPLED_TIMES) }):totable()) do
    if seconds % DAY > 0 then
      return false
    end
  end
  return true
end

---@param database cuda.Database
---@param buffer cuda.Buffer
---@param dialect cuda.Dialect
---@return string SQL for c# as text
local function spell_number(database, buffer, dialect)
  if buffer.time and dialect.time_format then
    local spelled = ("strftime(c#, %s)"):format(database:parameter(dialect.time_format))
    local may_split = ("contains(%s, %s) OR regexp_matches(%s, '[\"\\r\\n]')"):format(
      spelled,
      database:parameter(dialect.separator),
      spelled
    )
    return ("CASE WHEN %s THEN %s ELSE %s END"):format(may_split, QUOTED:format(spelled), spelled)
  elseif buffer.time and starts_with_dates(buffer) then
    return "CASE WHEN c# = c#::DATE THEN c#::DATE::VARCHAR ELSE c#::VARCHAR END"
  elseif dtype.is_float(buffer.dtype) and not buffer.time then
    -- A float's own shortest digits would load as another double.
    return dialect.decimal == "," and "replace(c#::DOUBLE::VARCHAR, '.', ',')" or "c#::DOUBLE::VARCHAR"
  end
  return "c#::VARCHAR"
end

---@param format cuda.Format
---@param options table
---@return cuda.CopyWriter
return function(format, options)
  local dialect, keeps_formulas = dialects.of_options(options, format), check.flag(options.formulas, "formulas")
  dialect.separator = dialect.separator or dialect.decimal == "," and ";" or ","
  local separator, missing = dialect.separator, dialect.missing[1]
  if separator:find("[-+.:]") or separator == dialect.decimal or separator == " " then
    check.fail("the separator %q would also be in numbers or times; give another", separator)
  elseif missing and (missing:find('["\r\n]') or missing:find(separator, 1, true)) then
    check.fail("missing cannot hold the separator, a quote or a line's end")
  end
  return function(sink, frame)
    local database, count = assert(sink.database), #sink.names
    local header, cells, names = {}, {}, {}
    local guarded = keeps_formulas and "c#" or ("CASE WHEN %s THEN '''' || c# ELSE c# END"):format(FORMULA_IN_SQL)
    local quoted = QUOTED:format(guarded)
    local is_row_missing, has_marker =
      ("coalesce(%s) IS NULL"):format(Database.for_each_column(count, "CASE WHEN c# IS NOT NULL THEN 1 END")), false
    for i, name in ipairs(sink.names) do
      local buffer, absent = frame[name], missing and database:parameter(missing) or "''"
      if not missing and not has_marker and dtype.is_float(buffer.dtype) then
        -- Loading would pass over an empty last row.
        absent, has_marker =
          ("CASE WHEN %s THEN '%s' ELSE '' END"):format(is_row_missing, buffer.time and "NaT" or "nan"), true
      end
      local spelled = (buffer.labels and quoted or spell_number(database, buffer, dialect)):gsub("#", i)
      header[i], cells[i], names[i] =
        header_cell(name, separator, keeps_formulas), ("coalesce(%s, %s)"):format(spelled, absent), "c" .. i
    end
    local first = dialect.header
        and ("SELECT %s UNION ALL "):format(database:parameter(table.concat(header, separator)))
      or ""
    local statement = "COPY (%sSELECT concat_ws(%s, %s) FROM frame()) TO (%s) "
      .. "(FORMAT csv, HEADER false, QUOTE '', ESCAPE '', COMPRESSION 'none', USE_TMP_FILE false)"
    return statement:format(first, database:parameter(separator), table.concat(cells, ", "), database:file()), names
  end
end
