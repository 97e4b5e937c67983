-- Reads a table's rows as frames. The types are inferred from a sample. If a row of the first frame does not fit them,
-- they are inferred from all its rows, and it is read again.
--
-- For example, a column may hold whole numbers in the sample and 1.5 further down. The query flags that row, the column
-- becomes f64, and the second reading fits.
local columns = require("cuda.tables.columns")
local conversions = require("cuda.files.duckdb.conversions")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local frames = require("cuda.tables.frame")
local messages = require("cuda.files.duckdb.messages")

---@alias cuda.KnownLabels {list: string[], type: cuda.ColumnType, positions?: table<string, integer>}

---@class cuda.TableReader
---@field private source cuda.Input
---@field private table cuda.TableSource
---@field private place table
---@field private given cuda.TableColumn[] those that the frames have
---@field private labels table<cuda.TableColumn, cuda.KnownLabels>
---@field private done integer rows
---@field private pieces cuda.Buffer[][] of each column of the frame that is being read
---@field private dictionaries (table|false)[] the text that it has met; see bind/files/duckdb/labels.h
local Reader = {}
Reader.__index = Reader

local SAMPLE_ROWS, SAMPLE_CELLS, LEAST_SAMPLE_ROWS = 1024, 1 << 14, 32
local PIECE_BYTES, LEAST_PIECE_ROWS, WIDEST_CELL = 16 << 20, 2048, 8
-- How far DuckDB may read ahead. With 64 MB its threads mostly wait, and a CSV file takes four times as long.
local AHEAD_OF_LOAD, AHEAD_OF_CHUNKS = "1GB", "256MB"
local HELD_AS = { text = "i32", time = "f64" }
local READ_AS = { text = "i32", time = "f64", f16 = "f64", bf16 = "f64" }

---@param source cuda.Input
---@param options table
---@return cuda.TableReader
function Reader.new(source, options)
  local place = { device = core.device(options.device), memory = options.memory }
  return setmetatable({ source = source, table = source.table, place = place, done = 0, pieces = {} }, Reader)
end

function Reader:__close()
  for _, pieces in ipairs(self.pieces) do
    for _, piece in ipairs(pieces) do
      piece:free()
    end
  end
  self.pieces = {}
end

---@private
---@param rows integer in a frame
---@param is_parallel boolean
function Reader:start(rows, is_parallel)
  local database, parsed, values, mismatches = self.table.database, {}, {}, {}
  local ahead = rows == math.maxinteger and AHEAD_OF_LOAD or AHEAD_OF_CHUNKS
  database:run(core.start_rows, ("SET streaming_buffer_size = '%s'"):format(ahead))
  self.given, self.labels = {}, {}
  for i, column in ipairs(self.table.columns) do
    local conversion, cell, value = self.table.convert(column, is_parallel), "c" .. column.number, "v" .. i
    parsed[i] = ("%s AS %s"):format(conversions.fill(conversion.parsed, cell), value)
    if column.type ~= "nothing" then
      table.insert(self.given, column)
      table.insert(values, conversions.fill(conversion.value, cell, value))
    end
    if conversion.fits then
      table.insert(
        mismatches,
        ("WHEN (%s) IS NOT TRUE THEN %d"):format(conversions.fill(conversion.fits, cell, value), i)
      )
    end
  end
  values[#values + 1] = ("CASE %s WHEN false THEN 0 END::USMALLINT"):format(table.concat(mismatches, " "))
  local query = "SELECT %s FROM (SELECT *, %s FROM %s)"
  database:run(
    core.start_rows,
    query:format(table.concat(values, ", "), table.concat(parsed, ", "), self.table.rows(is_parallel))
  )
end

---@private
---@param rows integer
---@return integer count
---@return integer? mismatch the number of a column that the next row does not fit
function Reader:read_piece(rows)
  local slot, staged = self.source.pieces:next_slot(rows * WIDEST_CELL * #self.given, self.place.device), {}
  for i, column in ipairs(self.given) do
    local name, before = READ_AS[column.type] or column.type, (i - 1) * rows * WIDEST_CELL
    staged[i] = slot:slice({ before + 1, before + rows * dtype.size(name) }):view(name)
  end
  local database = self.table.database
  local count, mismatch = database:check(core.read_rows(database.native, staged, self.dictionaries))
  for i, column in ipairs(self.given) do
    -- Text stays on the host until its labels are in order.
    local place = column.type == "text" and { device = self.place.device, memory = "pageable" } or self.place
    local piece = self.source:allocate(count, HELD_AS[column.type] or column.type, place)
    table.insert(self.pieces[i], piece)
    piece:copy(staged[i]:slice({ 1, count }))
  end
  return count, mismatch
end

---@private
---@param rows integer
---@return integer count
---@return integer? mismatch the number of a column that the next row does not fit
function Reader:read_pieces(rows)
  self:__close()
  self.dictionaries = {}
  for i, column in ipairs(self.given) do
    self.pieces[i], self.dictionaries[i] = {}, column.type == "text" and {}
  end
  local count, most =
    0, math.min(math.max(PIECE_BYTES // (WIDEST_CELL * #self.given), LEAST_PIECE_ROWS), self.table.most_rows + 1)
  repeat
    local wanted = math.min(rows - count, most)
    local found, mismatch = self:read_piece(wanted)
    count = count + found
    if mismatch then
      return count, mismatch
    end
  until found < wanted or count == rows
  return count
end

---Whether text that was judged by a sample has labels that may be numbers or dates.
---@private
---@return boolean
function Reader:may_not_be_text()
  for i, column in ipairs(self.given) do
    local labels = not column.asked and self.dictionaries[i] or {}
    for position = #labels, 1, -(#labels // SAMPLE_CELLS + 1) do
      if labels[position]:find("^[%s%p]*%d[%d%s%peET]*%a?%a?$") then
        return true
      end
    end
  end
  return false
end

---@private
---@return string
function Reader:types()
  local types = {}
  for i, column in ipairs(self.table.columns) do
    types[i] = column.type
  end
  return table.concat(types, " ")
end

---@private
---@param rows integer
---@return integer? count nil if the file has something that they do not fit
function Reader:try_sampled_types(rows)
  local count, mismatch = self.source:attempt(function()
    self:start(rows, rows == math.maxinteger) -- a later chunk could not be read again
    return self:read_pieces(rows)
  end)
  return not mismatch and count or nil
end

---@private
---@param rows integer
---@return integer count
---@return integer? mismatch the number of a column that the next row does not fit
function Reader:read_first_pieces(rows)
  local sample = math.max(math.min(SAMPLE_ROWS, SAMPLE_CELLS // #self.table.columns), LEAST_SAMPLE_ROWS)
  local has_seen_all = self.table.infer_types(math.min(rows, sample), rows <= sample)
  if not has_seen_all then
    local count, sampled_types = has_seen_all == false and self:try_sampled_types(rows), self:types()
    if count and not self:may_not_be_text() then
      return count
    end
    self.table.infer_types(rows, true)
    if count and self:types() == sampled_types then
      return count
    end
  end
  self:start(rows, false)
  return self:read_pieces(rows)
end

---Appends the new labels in byte order, and makes the positions those among all.
---@private
---@param column cuda.TableColumn
---@param met string[]
---@param positions cuda.Buffer on the host
---@return cuda.ColumnType
function Reader:merge_labels(column, met, positions)
  local known, new, replacements = self.labels[column], {}, { ("i4"):pack(0) }
  if not known then
    local sorted, places = core.sorted_strings(met)
    self.labels[column] = { list = sorted, type = columns.text(sorted) }
    core.replace_positions(positions, places)
    return self.labels[column].type
  end
  known.positions = known.positions or columns.positions_of(known.list)
  for _, label in ipairs(met) do
    if not known.positions[label] then
      new[#new + 1] = label
    end
  end
  for _, label in ipairs((core.sorted_strings(new))) do
    table.insert(known.list, label)
    known.positions[label] = #known.list
  end
  for position, label in ipairs(met) do
    replacements[position + 1] = ("i4"):pack(known.positions[label])
  end
  core.replace_positions(positions, table.concat(replacements))
  return known.type
end

---@private
---@param number integer of a column that is given
---@return cuda.Buffer
function Reader:join_pieces(number)
  local column, pieces = self.given[number], self.pieces[number]
  local joined = #pieces == 1 and table.remove(pieces) or core.concat(pieces)
  for _, piece in ipairs(pieces) do
    piece:free()
  end
  if column.type ~= "text" then
    return core.make_column(joined, column.type == "time" and columns.TIME or nil)
  end
  local positions <close> = joined
  local type = self:merge_labels(column, self.dictionaries[number], positions)
  return core.make_column(self.source:allocate(#positions, "i32", self.place):copy(positions), type)
end

---@param rows integer at most
---@return cuda.Frame frame which is empty at the end
---@return cuda.Buffer[] buffers its columns
function Reader:read(rows)
  local _ <close> = self
  local count, mismatch = (self.given and self.read_pieces or self.read_first_pieces)(self, rows)
  if mismatch then
    local column, before = self.table.columns[mismatch], self.done + count
    local query = ("SELECT c%d FROM %s LIMIT 1 OFFSET %d"):format(column.number, self.table.rows(), before)
    local cell = (self.table.database:ask(query)[1] or {})[1] or ""
    self.source:fail("%s", messages.of_mismatch(column, cell, before + 1, self.table.is_text))
  end
  local names, buffers = {}, {}
  for i, column in ipairs(self.given) do
    names[i], buffers[i] = column.name, self:join_pieces(i)
  end
  self.done = self.done + count
  return frames.new(names, function(_, number)
    return buffers[number]
  end), buffers
end

return Reader
