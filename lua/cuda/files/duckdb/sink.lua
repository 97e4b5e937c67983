-- Writes frames to one file, through bind/files/duckdb/sink.c.
local Database = require("cuda.files.duckdb.database")
local check = require("cuda.support.check")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local messages = require("cuda.files.duckdb.messages")

---@class cuda.Sink: cuda.TableWriter
---@field private statement fun(database: cuda.Database, names: string[]): string a COPY from frame()
---@field private database? cuda.Database
---@field private checked table<cuda.TextLabels, integer> how many of each are known to be UTF-8
local Sink = { has_types = true }
Sink.__index = Sink

local PIECE_BYTES, WIDEST_CELL = 32 << 20, 8
-- stylua: ignore
local DUCKDB_TYPES = {
  bool = 1, i8 = 2, i16 = 3, i32 = 4, i64 = 5, u8 = 6, u16 = 7, u32 = 8, u64 = 9, f16 = 10, bf16 = 10, f32 = 10,
  f64 = 11, time = 12, text = 17,
}
local WRITTEN_AS = { f16 = "f32", bf16 = "f32" }

---@param statement fun(database: cuda.Database, names: string[]): string
---@return cuda.Sink
function Sink.new(statement)
  return setmetatable({ statement = statement, checked = setmetatable({}, { __mode = "k" }) }, Sink)
end

function Sink:close()
  local _ <close> = self.database
end

---@param file cuda.Output
---@param names string[]
---@param buffers cuda.Buffer[]
function Sink:start(file, names, buffers)
  self.database = Database.for_writing(file.file, function(fault)
    check.fail("cannot write %s: %s", file.path, messages.of_library(fault))
  end)
  local declared = {}
  for i, name in ipairs(names) do
    declared[2 * i - 1], declared[2 * i] = name, DUCKDB_TYPES[columns.type_of(buffers[i])]
  end
  self.database:run(core.start_sink, self.statement(self.database, names), declared)
end

---@private
---@param labels cuda.TextLabels
---@return string[]? list if they have one, and it is all UTF-8
function Sink:valid_list(labels)
  local list = labels.list
  for position = (self.checked[labels] or 0) + 1, list and labels.count or 0 do
    if not utf8.len(assert(list)[position]) then
      return nil
    end
    self.checked[labels] = position
  end
  return list
end

---@private
---@param part cuda.Buffer of text
---@return string positions packed i32
---@return (string|false)[] labels in which one that is not UTF-8 is false
function Sink:spell(part)
  local list = self:valid_list(assert(columns.labels_of(part)))
  if list then
    local positions <close> = columns.as(part, nil):astype("i32")
    return positions:bytes(), list
  end
  local cells, positions = part:totable(), {}
  for row, cell in ipairs(cells) do
    positions[row], cells[row] = ("i4"):pack(cell and row or 0), cell and utf8.len(cell) and cell or false
  end
  return table.concat(positions), cells
end

---@param _ cuda.Output
---@param buffers cuda.Buffer[]
---@return integer? column of a cell that a file cannot hold
---@return integer? row
function Sink:write(_, buffers)
  local database, step = assert(self.database), PIECE_BYTES // (WIDEST_CELL * #buffers)
  for first = 1, #buffers[1], step do
    local values, labels, last = {}, {}, math.min(first + step - 1, #buffers[1])
    for i, buffer in ipairs(buffers) do
      local part, written = buffer:slice({ first, last }), WRITTEN_AS[buffer.dtype]
      if columns.labels_of(part) then
        values[i], labels[i] = self:spell(part)
      else
        local converted <close> = written and part:astype(written)
        values[i], labels[i] = (converted or part):bytes(), core.column_type(part) == columns.NULLABLE
      end
    end
    local column, row = database:check(core.feed_sink(database.native, last - first + 1, values, labels))
    if column then
      return column, first - 1 + row
    end
  end
end

function Sink:finish()
  local database = assert(self.database)
  database:check(core.finish_sink(database.native))
end

return Sink
