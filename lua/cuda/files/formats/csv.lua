-- CSV and TSV tables, through DuckDB. It reads every cell as text, because by itself it would retype a column, or pass
-- over lines, without a word.
local Database = require("cuda.files.duckdb.database")
local census = require("cuda.files.duckdb.census")
local choose_columns = require("cuda.files.duckdb.choice")
local conversions = require("cuda.files.duckdb.conversions")
local dialects = require("cuda.files.duckdb.dialect")
local messages = require("cuda.files.duckdb.messages")

local csv = { copier = require("cuda.files.duckdb.csv_copier") }

---@class cuda.CsvFile
---@field source cuda.Input
---@field database cuda.Database
---@field dialect cuda.Dialect
---@field header? string[] its cells, if they may be no header
---@field all cuda.TableColumn[]
---@field wanted cuda.TableColumn[]
---@field filled_rows? integer those before the empty ones at its end, if it has any
---@field is_all_text? boolean
local File = {}
File.__index = File

local END_BYTES = 4096

---@param rows integer
---@return string SQL
local function at_most(rows)
  return rows < math.maxinteger and " LIMIT " .. rows or ""
end

---@param limit? integer
---@param is_hasty? boolean
---@return string SQL
function File:rows(limit, is_hasty)
  local is_double = {}
  if is_hasty then
    for _, column in ipairs(self.wanted) do
      is_double[column.number] = column.is_plain
    end
  end
  local dialect, cell = self.dialect, self.dialect.is_padded and "nullif(trim(c#), '')" or "c#"
  if #dialect.missing > 0 then
    cell = ("CASE WHEN trim(c#) NOT IN (%s) THEN %s END"):format(self.database:parameters_for(dialect.missing), cell)
  end
  -- In a table of text alone, an empty row is the only way to write one whose values are all missing.
  limit = math.min(limit or math.maxinteger, not self.is_all_text and self.filled_rows or math.maxinteger)
  local cells, rows =
    Database.for_each_column(dialect.count, cell .. " AS c#"),
    dialects.rows(self.database, dialect, dialect.header, nil, is_double)
  return ("(SELECT %s FROM %s%s)"):format(cells, rows, at_most(limit))
end

---Spreadsheets write rows of bare separators below a table.
function File:find_empty_rows_at_end()
  local source, dialect = self.source, self.dialect
  source.file:seek("set", math.max(source.size - END_BYTES, 0))
  local ending = source:take(END_BYTES):gsub("\r\n", "\n"):gsub("\r", "\n")
  local separator = dialect.separator:gsub("%p", "%%%0")
  local last_line = dialect.count == 1 and "\n *\n$" or ('\n[%s "]+\n*$'):format(separator)
  if ending:find(last_line) then
    local filled = Database.for_each_column(
      dialect.count,
      dialect.quotes_all and "trim(c#)" or "CASE WHEN c# = '' THEN 'x' ELSE trim(c#) END"
    )
    local query = "SELECT max(n) FROM (SELECT row_number() OVER () AS n, * FROM %s) WHERE concat(%s) != ''"
    self.filled_rows = self.database:count(query:format(dialects.rows(self.database, dialect, dialect.header), filled))
  end
end

---Programs that quote only text, as lua-cuda does, keep "007" apart from 7. DuckDB does not say which cells were
---quoted, but it can be told that some are NULL unless they were.
---@param tallies cuda.Tally[]
---@param limit integer
---@return boolean[] is_quoted for each column that has cells
function File:find_quoted(tallies, limit)
  local dialect, examples, is_quoted = self.dialect, {}, {}
  for number, tally in ipairs(tallies) do
    for look, cells in pairs(tally.examples) do
      if look ~= "blank" then
        for _, cell in ipairs(cells) do
          if not cell:find('["\r\n]') and not cell:find(dialect.separator, 1, true) then
            examples[#examples + 1], is_quoted[number] = cell, true
          end
        end
      end
    end
  end
  local function count_cells(nulls)
    local counts, rows =
      Database.for_each_column(dialect.count, "count(c#)"), dialects.rows(self.database, dialect, dialect.header, nulls)
    return self.database:ask(("SELECT %s FROM (FROM %s%s)"):format(counts, rows, at_most(limit)))[1]
  end
  if #examples > 0 then
    local all, left = count_cells(nil), count_cells(examples)
    for number in pairs(is_quoted) do
      is_quoted[number] = all[number] == left[number]
    end
  end
  return is_quoted
end

---@param tallies cuda.Tally[]
---@param limit integer
---@param doubts table<cuda.TableColumn, string>
function File:keep_quoted_text(tallies, limit, doubts)
  local is_quoted, has_bare = self:find_quoted(tallies, limit), false
  for _, column in ipairs(self.all) do
    has_bare = has_bare or is_quoted[column.number] == false
  end
  for _, column in ipairs(self.all) do
    if is_quoted[column.number] and not column.asked and column.type ~= "text" then
      local form = 'is quoted like text, and looks like %s; give its types as "%s" or "text"'
      doubts[column] = not has_bare and form:format(column.type, column.type) or nil
      column.type, column.is_plain = "text", false
    end
  end
end

---@param tallies cuda.Tally[]
function File:check_header(tallies)
  local header, like_value, like_name = assert(self.header), nil, false
  for number, column in ipairs(self.all) do
    local cell, counts = header[number], tallies[number].counts
    if cell == "" and number > 1 and counts.blank == counts.all then
      if not column.asked and not column.is_chosen then
        column.type = "nothing" -- separators end each line
      end
    elseif cell == "" and number > 1 then
      local form =
        "its header has no name for column %d; give skip for lines above the table, or header = true or false"
      self.source:fail(form, number)
    elseif cell ~= "" and column.type ~= "text" then
      local is_value = cell:find("^%s*[+-]?[.,]?%d[%d.,eE+-]*%s*$") or cell:find("^%s*%d+[-/.]%d+[-/.]%d+")
      like_value, like_name = like_value or is_value and cell, like_name or not is_value
    end
  end
  if like_value and not like_name then
    self.source:fail(
      "its header has %s, which looks like a value; give header = false, or header = true",
      messages.quote(like_value)
    )
  end
end

---@param rows integer
---@param is_last boolean
---@return boolean?
function File:survey(rows, is_last)
  self.is_all_text = false
  local tallies, doubts = census.take(self.database, self:rows(rows), #self.all, self.dialect), {}
  for number, column in ipairs(self.all) do
    doubts[column] = census.judge(column, tallies[number], self.dialect)
  end
  if self.dialect.has_quotes and self.dialect.header and not self.dialect.quotes_all then
    self:keep_quoted_text(tallies, rows, doubts)
  end
  if self.header then
    self:check_header(tallies)
  end
  self.is_all_text = true
  for _, column in ipairs(self.all) do
    self.is_all_text = self.is_all_text and column.type == "text"
  end
  is_last = is_last or tallies[1].counts.all < rows
  for _, column in ipairs(self.wanted) do
    if doubts[column] then
      if is_last then
        self.source:fail("column %s %s", messages.quote(column.name), doubts[column])
      end
      return nil
    end
  end
  return is_last
end

---@param source cuda.Input
---@param options table
function csv.inspect(source, options)
  local dialect = dialects.of_options(options, source.format)
  local database = Database.for_reading(source.file, function(fault)
    source:fail("%s", messages.of_text_file(fault))
  end)
  source.library = database
  local cells, names = dialects.find(source, database, dialect, options), {}
  for number, cell in ipairs(cells) do
    names[number] = dialect.header and cell ~= "" and cell or "column" .. number
  end
  local file = setmetatable({ source = source, database = database, dialect = dialect }, File)
  file.header = options.header == nil and cells or nil
  file.all, file.wanted = choose_columns(source, names, options)
  file:find_empty_rows_at_end()
  source.table = {
    database = database,
    columns = file.wanted,
    is_text = true,
    most_rows = source.size,
    rows = function(is_hasty)
      return file:rows(nil, is_hasty)
    end,
    convert = function(column, is_hasty)
      return is_hasty and column.is_plain and conversions.SCANNED
        or conversions.of_text(column, database, dialect.decimal)
    end,
    survey = function(rows, is_last)
      return file:survey(rows, is_last)
    end,
  }
end

return csv
