-- How a text file spells its table: the options of CSV files, and what DuckDB finds where they are left out.
local check = require("cuda.support.check")
local columns = require("cuda.tables.columns")
local frames = require("cuda.tables.frame")

---@class cuda.Dialect
---@field separator string
---@field decimal string
---@field header boolean
---@field skip integer
---@field missing string[]
---@field time_format? string
---@field count integer of the columns
---@field has_quotes boolean near its start
---@field quotes_all boolean even names that need none, so quotes say nothing of a cell
---@field is_padded boolean it has spaces round its cells
---@field may_group_thousands boolean with points

local dialects = {}

local DECIMALS, SEPARATORS = check.names(". ,"), { ",", ";", "\t", "|" }
local START_BYTES, MOST_SKIPPED = 1 << 20, 1 << 31
-- Not `parallel = false`: DuckDB would then drop the rows after an unclosed quote, without a word.
local FIXED = [[quote = '"', escape = '"', comment = '', compression = 'none', hive_partitioning = false]]
-- A thread reads this much at a time. DuckDB's own 32 MB would be read whole for a look at the first rows.
local BUFFER = "buffer_size = 2100000"

---@param options table
---@param format cuda.Format
---@return cuda.Dialect dialect whose separator may be nil
function dialects.of_options(options, format)
  local dialect = { decimal = ".", header = options.header == nil or check.flag(options.header, "header") }
  if
    options.separator ~= nil and not check.type(options.separator, "separator", "string"):find("^[\t !#-/:-@[-`{-~]$")
  then
    check.expected(options.separator, "separator", "one mark of ASCII, a tab or a space, and no quote")
  end
  dialect.separator = options.separator or format.name == "tsv" and "\t" or nil
  if options.decimal ~= nil then
    dialect.decimal = check.choice(options.decimal, "decimal", DECIMALS)
  end
  dialect.skip = options.skip == nil and 0 or math.min(check.at_least(options.skip, "skip", 0), MOST_SKIPPED)
  dialect.missing = {}
  if options.missing ~= nil then
    check.type(options.missing, "missing", "string", "table")
    dialect.missing = type(options.missing) == "string" and { options.missing }
      or columns.read_strings(options.missing, "missing")
  end
  dialect.time_format = options.time_format ~= nil and check.type(options.time_format, "time_format", "string") or nil
  return dialect
end

---SQL for the file's rows, as they are written.
---@param database cuda.Database
---@param dialect cuda.Dialect
---@param header boolean whether to pass over the first row
---@param nulls? string[] more cells that are NULL, unless they are quoted
---@param is_double? table<integer, boolean> by column; the others are text
---@return string
function dialects.rows(database, dialect, header, nulls, is_double)
  local form = "read_csv(%s, auto_detect = false, header = %s, skip = %d, delim = %s, columns = {%s}, "
    .. "nullstr = [''%s], allow_quoted_nulls = %s, %s, %s)"
  local separator, types = database:parameter(dialect.separator), {}
  for number = 1, dialect.count do
    types[number] = ("c%d: '%s'"):format(number, is_double and is_double[number] and "DOUBLE" or "VARCHAR")
  end
  local more = nulls and ", " .. database:parameters_for(nulls) or ""
  return form:format(
    database:file(),
    header,
    dialect.skip,
    separator,
    table.concat(types, ", "),
    more,
    dialect.quotes_all,
    FIXED,
    BUFFER
  )
end

---Also skips the blank lines above it.
---@param start string of the file
---@param dialect cuda.Dialect
---@return string line the table's first
local function first_line(start, dialect)
  local number = 0
  for line in (start:gsub("^\xef\xbb\xbf", ""):gsub("\r\n", "\n") .. "\n"):gmatch("([^\r\n]*)[\r\n]") do
    number = number + 1
    if number > dialect.skip and line ~= "" then
      dialect.skip = number - 1
      return line
    end
  end
  return ""
end

---@param database cuda.Database
---@param dialect cuda.Dialect
local function sniff(database, dialect)
  local query = "SELECT Delimiter, len(Columns) FROM sniff_csv(%s, all_varchar = true, header = false, skip = %d, "
    .. "ignore_errors = true, sample_size = 1, %s, %s%s)"
  local given = dialect.separator and ", delim = " .. database:parameter(dialect.separator) or ""
  local found = database:ask(query:format(database:file(), dialect.skip, FIXED, BUFFER, given))[1]
  dialect.separator, dialect.count = dialect.separator or tostring(found[1]), math.floor(tonumber(found[2]) or 1)
end

---A damaged row can make DuckDB take each line for one cell. Reading with the header's separator shows that row.
---@param dialect cuda.Dialect
---@param bare string the first line, without what is quoted
local function prefer_columns(dialect, bare)
  for _, separator in ipairs(SEPARATORS) do
    if dialect.count == 1 and separator ~= dialect.decimal and bare:find(separator, 1, true) then
      dialect.separator, dialect.count = separator, 1 + select(2, bare:gsub(separator, ""))
    end
  end
end

---@param name string
---@param separator string
---@return boolean
function dialects.needs_quotes(name, separator)
  return (name:find('[",;|\t\r\n]') or name:find(separator, 1, true) or name:find("^ ") or name:find(" $")) ~= nil
end

---@param source cuda.Input
---@param database cuda.Database
---@param dialect cuda.Dialect of the options, which is filled in
---@param options table
---@return string[] cells of the first row
function dialects.find(source, database, dialect, options)
  local start = source:take(math.min(source.size, START_BYTES))
  local line = first_line(start, dialect)
  if start:find("^\xff\xfe") or start:find("^\xfe\xff") then
    source:fail("it is UTF-16; save it as UTF-8")
  elseif line == "" and source.size <= START_BYTES then
    source:fail(options.skip and "it has no line after those that skip leaves out" or "it is empty")
  end
  if dialect.decimal == "," and not dialect.separator and not line:find('[;\t|"]') and not line:find(",%D") then
    dialect.separator = ";" -- or one column's numbers would be cut in two
  end
  local bare = line:gsub('"[^"]*"', "")
  sniff(database, dialect)
  if options.separator == nil then
    prefer_columns(dialect, bare)
  end
  if dialect.count > frames.MOST_COLUMNS then
    source:fail("it has %d columns, and the limit is %d", dialect.count, frames.MOST_COLUMNS)
  end
  dialect.has_quotes, dialect.quotes_all = start:find('"', 1, true) ~= nil, false
  dialect.may_group_thousands = dialect.separator == ";" and options.decimal == nil
  local cells = database:ask(("FROM %s LIMIT 1"):format(dialects.rows(database, dialect, false)))[1] or {}
  for number = 1, dialect.count do
    cells[number] = cells[number] or ""
    dialect.quotes_all = dialect.quotes_all or not dialects.needs_quotes(cells[number], dialect.separator)
    dialect.is_padded = dialect.is_padded or cells[number]:find("^ ") ~= nil or cells[number]:find(" $") ~= nil
  end
  dialect.quotes_all = dialect.quotes_all and line:find('^"') ~= nil and #bare < dialect.count
  dialect.is_padded = dialect.is_padded and dialect.header and not line:find('"', 1, true)
  if dialect.is_padded then
    for number, cell in ipairs(cells) do
      cells[number] = cell:match("^ *(.*[^ ])") or ""
    end
  end
  return cells --[[@as string[] ]]
end

return dialects
