-- Streams the rows of a query into columns. The query converts each cell, and flags any that does not fit.
local Labels = require("cuda.tables.labels")
local columns = require("cuda.tables.columns")
local conversions = require("cuda.files.duckdb.conversions")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local messages = require("cuda.files.duckdb.messages")

---@class cuda.QueriedColumn: cuda.TableColumn
---@field type string a dtype, "text" or "time"
---@field is_nullable? boolean an i64 that has missing values

---@class cuda.QueriedTable
---@field database cuda.Database
---@field columns cuda.QueriedColumn[] that are wanted
---@field count integer of the rows
---@field rows fun(): string SQL for them all
---@field convert fun(column: cuda.QueriedColumn): cuda.Conversion

---@class cuda.QueryReader: cuda.TableReader
---@field private source cuda.Input
---@field private table cuda.QueriedTable
---@field private place table
---@field private has_started? boolean
---@field private done integer rows
---@field private pieces cuda.Buffer[][] of each column of the batch that is being read
---@field private dictionaries (table|false)[] the text that it has met; see bind/files/duckdb/labels.h
local Reader = {}
Reader.__index = Reader

local PIECE_BYTES, LEAST_PIECE_ROWS, WIDEST_CELL = 16 << 20, 2048, 8
-- How far DuckDB may read ahead. With 64 MB its threads mostly wait.
local AHEAD_OF_LOAD, AHEAD_OF_CHUNKS = "1GB", "256MB"
local HELD_AS = { text = "i32", time = "f64" }
local READ_AS = { text = "i32", time = "f64", f16 = "f64", bf16 = "f64" }

---@param source cuda.Input
---@param queried cuda.QueriedTable
---@param options table
---@return cuda.QueryReader
function Reader.new(source, queried, options)
  local self = { source = source, table = queried, width = #queried.columns, done = 0, pieces = {} }
  self.place = { device = core.device(options.device), memory = options.memory }
  return setmetatable(self, Reader)
end

---@return integer
function Reader:count_rows()
  return self.table.count
end

---@param wanted integer
---@return integer rows
---@return string[] names
---@return string[] types
function Reader:describe(wanted)
  local names, types = {}, {}
  for i, column in ipairs(self.table.columns) do
    names[i], types[i] = column.name, column.type
  end
  return math.min(self.table.count, wanted), names, types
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
---@param is_chunk boolean
function Reader:start(is_chunk)
  local database, parsed, values, mismatches = self.table.database, {}, {}, {}
  local ahead = is_chunk and AHEAD_OF_CHUNKS or AHEAD_OF_LOAD
  database:run(core.start_rows, ("SET streaming_buffer_size = '%s'"):format(ahead))
  self.has_started = true
  for i, column in ipairs(self.table.columns) do
    local conversion, cell, value = self.table.convert(column), "c" .. column.number, "v" .. i
    parsed[i] = ("%s AS %s"):format(conversions.fill(conversion.parsed, cell), value)
    values[i] = conversions.fill(conversion.value, cell, value)
    if conversion.fits then
      table.insert(
        mismatches,
        ("WHEN (%s) IS NOT TRUE THEN %d"):format(conversions.fill(conversion.fits, cell, value), i)
      )
    end
  end
  values[#values + 1] = ("CASE %s WHEN false THEN 0 END::USMALLINT"):format(table.concat(mismatches, " "))
  local query = "SELECT %s FROM (SELECT *, %s FROM %s)"
  database:run(core.start_rows, query:format(table.concat(values, ", "), table.concat(parsed, ", "), self.table.rows()))
end

---@private
---@param rows integer
---@return integer count
---@return integer? mismatch the number of a column that the next row does not fit
function Reader:read_piece(rows)
  local slot, staged = self.source.pieces:next_slot(rows * WIDEST_CELL * self.width, self.place.device), {}
  for i, column in ipairs(self.table.columns) do
    local name, before = READ_AS[column.type] or column.type, (i - 1) * rows * WIDEST_CELL
    staged[i] = slot:slice({ before + 1, before + rows * dtype.size(name) }):view(name)
  end
  local database = self.table.database
  local count, mismatch = database:check(core.read_rows(database.native, staged, self.dictionaries))
  for i, column in ipairs(self.table.columns) do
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
  for i, column in ipairs(self.table.columns) do
    self.pieces[i], self.dictionaries[i] = {}, column.type == "text" and {}
  end
  local count, most =
    0, math.min(math.max(PIECE_BYTES // (WIDEST_CELL * self.width), LEAST_PIECE_ROWS), self.table.count + 1)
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

---@private
---@param number integer of a column
---@return cuda.Buffer
function Reader:join_pieces(number)
  local column, pieces = self.table.columns[number], self.pieces[number]
  local joined = #pieces == 1 and table.remove(pieces) or core.concat(pieces)
  for _, piece in ipairs(pieces) do
    piece:free()
  end
  if column.type ~= "text" then
    return core.make_column(
      joined,
      column.type == "time" and columns.TIME or column.is_nullable and columns.NULLABLE or nil
    )
  end
  local positions <close> = joined
  local sorted, places = core.sorted_strings(self.dictionaries[number])
  core.replace_positions(positions, places)
  local type = columns.text(Labels.of_list(sorted, false):move_if_many(self.place.device))
  return core.make_column(self.source:allocate(#positions, "i32", self.place):copy(positions), type)
end

---@param rows integer at most
---@param is_chunk boolean
---@return cuda.ColumnBatch
function Reader:read(rows, is_chunk)
  local _ <close> = self
  if not self.has_started then
    self.source:check_room(is_chunk and 0 or math.min(rows, self.table.count) * 1.0 * self.width, self.place)
    self:start(is_chunk)
  end
  local count, mismatch = self:read_pieces(rows)
  if mismatch then
    local column, before = self.table.columns[mismatch], self.done + count
    local query = ("SELECT c%d FROM %s LIMIT 1 OFFSET %d"):format(column.number, self.table.rows(), before)
    local cell = (self.table.database:ask(query)[1] or {})[1] or ""
    self.source:fail("%s", messages.of_mismatch(column, cell, before + 1))
  end
  local batch = { names = {}, buffers = {}, rows = count }
  for i, column in ipairs(self.table.columns) do
    batch.names[i], batch.buffers[i] = column.name, self:join_pieces(i)
  end
  self.done = self.done + count
  return batch
end

return Reader
