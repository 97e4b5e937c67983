-- CSV and TSV tables, through DuckDB. It reads every cell as text, because by itself it would retype a column, or pass
-- over lines, without a word.
local Database = require("cuda.files.duckdb.database")
local inference = require("cuda.files.duckdb.inference")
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
---@param is_parallel? boolean
---@return string SQL
function File:rows(limit, is_parallel)
  local is_double = {}
  if is_parallel then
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
---@param all_seen cuda.CellCounts[]
---@param limit integer
---@return boolean[] is_quoted for each column that has cells
function File:find_quoted(all_seen, limit)
  local dialect, examples, is_quoted = self.dialect, {}, {}
  for number, seen in ipairs(all_seen) do
    for look, cells in pairs(seen.examples) do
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

---@param all_seen cuda.CellCounts[]
---@param limit integer
---@param ambiguities table<cuda.TableColumn, string>
function File:keep_quoted_text(all_seen, limit, ambiguities)
  local is_quoted, has_bare = self:find_quoted(all_seen, limit), false
  for _, column in ipairs(self.all) do
    has_bare = has_bare or is_quoted[column.number] == false
  end
  for _, column in ipairs(self.all) do
    if is_quoted[column.number] and not column.asked and column.type ~= "text" then
      local form = 'is quoted like text, and looks like %s; give its types as "%s" or "text"'
      ambiguities[column] = not has_bare and form:format(column.type, column.type) or nil
      column.type, column.is_plain = "text", false
    end
  end
end

---@param all_seen cuda.CellCounts[]
function File:check_header(all_seen)
  local header, like_value, like_name = assert(self.header), nil, false
  for number, column in ipairs(self.all) do
    local cell, counts = header[number], all_seen[number].counts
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
function File:infer_types(rows, is_last)
  self.is_all_text = false
  local all_seen, ambiguities = inference.count_cells(self.database, self:rows(rows), #self.all, self.dialect), {}
  for number, column in ipairs(self.all) do
    ambiguities[column] = inference.choose_type(column, all_seen[number], self.dialect)
  end
  if self.dialect.has_quotes and self.dialect.header and not self.dialect.quotes_all then
    self:keep_quoted_text(all_seen, rows, ambiguities)
  end
  if self.header then
    self:check_header(all_seen)
  end
  self.is_all_text = true
  for _, column in ipairs(self.all) do
    self.is_all_text = self.is_all_text and column.type == "text"
  end
  is_last = is_last or all_seen[1].counts.all < rows
  for _, column in ipairs(self.wanted) do
    if ambiguities[column] then
      if is_last then
        self.source:fail("column %s %s", messages.quote(column.name), ambiguities[column])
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
    rows = function(is_parallel)
      return file:rows(nil, is_parallel)
    end,
    convert = function(column, is_parallel)
      return is_parallel and column.is_plain and conversions.SCANNED
        or conversions.of_text(column, database, dialect.decimal)
    end,
    infer_types = function(rows, is_last)
      return file:infer_types(rows, is_last)
    end,
  }
end

return csv
