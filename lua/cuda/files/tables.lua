-- Files that hold a frame.
local TableSink = require("cuda.files.table_sink")
local check = require("cuda.support.check")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local frames = require("cuda.tables.frame")
local recoding = require("cuda.tables.recoding")
local text = require("cuda.support.text")

---Some rows of a table. Each column of text has labels of its own.
---@class cuda.ColumnBatch
---@field names string[]
---@field buffers cuda.Buffer[] one for each name, and then any that those are views of
---@field rows integer

---What a format makes of its file.
---@class cuda.TableReader
---@field width integer the columns that are wanted
---@field gives_buffer? boolean its one column is given as it is, and not as a frame
---@field close? fun(self: cuda.TableReader)
---@field read_none? fun(self: cuda.TableReader): cuda.ColumnBatch for files that ranks can share
---@field count_rows fun(self: cuda.TableReader): integer
---@field describe fun(self: cuda.TableReader, rows: integer): integer, string[], string[] the rows, names and types
---@field read fun(self: cuda.TableReader, rows: integer, is_chunk: boolean): cuda.ColumnBatch at most so many more

local tables = {}

local CELL_BYTES, MOST_SHARED_LABELS, MOST_NAMED = 8, 1 << 20, 8

---@param options table
---@return integer
local function rows_wanted(options)
  return options.rows == nil and math.maxinteger or check.at_least(options.rows, "rows", 0)
end

---@param source cuda.Input
---@param options table
---@return cuda.TableReader
local function reader_of(source, options)
  for _, name in ipairs({ "dtype", "shape", "pitched", "into" }) do
    if options[name] ~= nil and not (name == "dtype" and source.table.gives_buffer) then
      check.fail("the option %s is not for a table, such as %s; types gives its columns' dtypes", name, source.path)
    end
  end
  return assert(source.table)
end

---@param source cuda.Input
---@param options table
---@return table
function tables.describe(source, options)
  local rows, names, types = reader_of(source, options):describe(rows_wanted(options))
  if source.table.gives_buffer then
    return { shape = text.list({ rows, source.table.width }), dtype = types[1] }
  end
  local by_name = {}
  for i, name in ipairs(names) do
    by_name[name] = types[i]
  end
  return { rows = rows, columns = text.list(names), types = text.record(by_name) }
end

---Names the unsettled columns on stderr, in one line.
---@param source cuda.Input
---@param batch cuda.ColumnBatch
---@param is_told table<string, true> the columns that have been named
local function tell_unsettled(source, batch, is_told)
  local names, doubt = {}, nil
  for i, name in ipairs(batch.names) do
    local column = core.column_type(batch.buffers[i])
    if column and column.doubt and not is_told[name] then
      names[#names + 1], is_told[name], doubt = text.quoted(name, 40, 37), true, doubt or column.doubt
    end
  end
  if doubt then
    local listed = table.concat(names, ", ", 1, math.min(#names, MOST_NAMED))
    listed = #names > MOST_NAMED and ("%s and %d more"):format(listed, #names - MOST_NAMED) or listed
    io.stderr:write(("lua-cuda: %s has unsettled text in %s: %s\n"):format(source.path:gsub("%c", "?"), listed, doubt))
  end
end

---@param source cuda.Input
---@param batch cuda.ColumnBatch
---@return any
local function frame_of(source, batch)
  if source.table.gives_buffer then
    return batch.buffers[1]
  end
  return frames.new(batch.names, function(_, number)
    return batch.buffers[number]
  end)
end

---@param source cuda.Input
---@param options table
---@return cuda.Frame
function tables.load(source, options)
  local batch = reader_of(source, options):read(rows_wanted(options), false)
  tell_unsettled(source, batch, {})
  return frame_of(source, batch)
end

---Recodes a chunk's text for the labels of the chunks before it, so that a position means the same in all. Once those
---would be too many, they are dropped, and each chunk keeps its own.
---@param column cuda.Buffer
---@param shared cuda.TextLabels|false|nil nil before the first chunk of text, and false once they have been dropped
---@return cuda.Buffer column the same, with another type
---@return cuda.TextLabels|false shared
local function share_labels(column, shared)
  local own = core.column_type(column)
  if shared == nil and own.labels.count <= MOST_SHARED_LABELS then
    return column, own.labels
  end
  local positions <close> = shared and recoding.recode(column, shared, MOST_SHARED_LABELS)
  if shared and positions then
    columns.as(column, nil):copy(positions)
    return core.make_column(column, columns.text(shared, own.doubt)), shared
  end
  return core.make_column(column, columns.text(own.labels, own.doubt, true)), false
end

---@param source cuda.Input
---@param options table
---@return cuda.Chunker
function tables.chunker(source, options)
  local reader, total, problem, shared, is_told = reader_of(source, options), nil, nil, {}, {}
  local chunker = { row_bytes = CELL_BYTES * reader.width, defers_errors = true }
  function chunker.count()
    total = total or reader:count_rows()
    return total
  end
  local function read(rows)
    local batch = reader:read(rows, true)
    for i, name in ipairs(batch.names) do
      if batch.rows == 0 then
        batch.buffers[i]:free()
      elseif columns.labels_of(batch.buffers[i]) then
        batch.buffers[i], shared[name] = share_labels(batch.buffers[i], shared[name])
      end
    end
    return batch
  end
  function chunker.read_none()
    local batch = reader:read_none()
    return frame_of(source, batch), batch.buffers
  end
  function chunker.read(_, rows)
    if problem then
      error(problem, 0)
    end
    -- The rows that a failed read took are gone, so it must keep failing.
    local succeeded, batch = pcall(read, rows)
    if not succeeded then
      problem = batch
      error(problem, 0)
    elseif batch.rows > 0 then
      tell_unsettled(source, batch, is_told)
      return frame_of(source, batch), batch.buffers
    end
  end
  return chunker
end

---@param file cuda.Output
---@param format cuda.Format
---@param data any
---@param options table
function tables.write(file, format, data, options)
  local sink <close> = TableSink.new(format, options)
  sink:check(data)
  sink:write(file, data)
  sink:finish(file)
end

return tables
