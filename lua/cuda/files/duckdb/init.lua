-- Files that hold a frame.
local Reader = require("cuda.files.duckdb.reader")
local Sink = require("cuda.files.duckdb.sink")
local check = require("cuda.support.check")
local text = require("cuda.support.text")

---@class cuda.TableColumn
---@field number integer in the file
---@field name string
---@field asked? string the type that the user gave
---@field is_chosen? boolean by the option `columns`
---@field type string a dtype, "text" or "time"; or "nothing", for one that is left out while it is empty
---@field time_formats? string[] of text that is not in ISO 8601
---@field has_leading_zeros? boolean
---@field is_plain? boolean its numbers are such that DuckDB can read them as it scans, which is quicker

---What a format makes of its file.
---@class cuda.TableSource
---@field database cuda.Database
---@field columns cuda.TableColumn[] that are wanted
---@field is_text boolean
---@field most_rows integer exact, unless it is text
---The parallel reader can misreport a cell, so read again on one thread before raising.
---@field rows fun(is_parallel?: boolean): string SQL for them all
---@field convert fun(column: cuda.TableColumn, is_parallel: boolean): cuda.Conversion
---Sets the types from the first rows, and gives whether more rows could not change them. It gives nil if a type is
---ambiguous, unless these rows are the last, in which case it raises.
---@field infer_types fun(rows: integer, is_last: boolean): boolean?

local tables = {}

local CELL_BYTES = 8

---@param source cuda.Input
---@return integer
local function count_rows(source)
  local table = assert(source.table)
  return table.is_text and table.database:count("SELECT count(*) FROM " .. table.rows()) or table.most_rows
end

---@param source cuda.Input
---@return table
function tables.describe(source)
  local names, types = {}, {}
  source.table.infer_types(math.maxinteger, true)
  for _, column in ipairs(source.table.columns) do
    if column.type ~= "nothing" then
      names[#names + 1], types[column.name] = column.name, column.type
    end
  end
  return { rows = count_rows(source), columns = text.list(names), types = text.record(types) }
end

---@param source cuda.Input
---@param options table
---@return cuda.TableReader
local function reader_of(source, options)
  for _, name in ipairs({ "dtype", "shape", "pitched", "into" }) do
    if options[name] ~= nil then
      check.fail("the option %s is not for a table, such as %s; types gives its columns' dtypes", name, source.path)
    end
  end
  return Reader.new(source, options)
end

---@param source cuda.Input
---@param options table
---@return cuda.Frame
function tables.load(source, options)
  local reader = reader_of(source, options)
  source:check_room(source.table.is_text and 0 or source.table.most_rows * 1.0 * #source.table.columns, options)
  return (reader:read(math.maxinteger))
end

---@param source cuda.Input
---@param options table
---@return cuda.Chunker
function tables.chunker(source, options)
  local reader, total, problem = reader_of(source, options), nil, nil
  local chunker = { row_bytes = CELL_BYTES * #source.table.columns, defers_errors = true }
  function chunker.count()
    total = total or count_rows(source)
    return total
  end
  function chunker.read(_, rows)
    if problem then
      error(problem, 0)
    end
    -- The rows that a failed read took are gone, so it must keep failing.
    local succeeded, frame, buffers = pcall(reader.read, reader, rows)
    if not succeeded then
      problem = frame
      error(problem, 0)
    elseif #frame > 0 then
      return frame, buffers
    end
  end
  return chunker
end

---@param file cuda.Output
---@param format cuda.Format
---@param data any
---@param options table
function tables.write(file, format, data, options)
  local sink <close> = Sink.new(format, options)
  sink:check(data)
  sink:write(file, data)
  sink:finish(file)
end

return tables
