-- Writes frames to one file, through bind/files/duckdb/sink.c.
local Database = require("cuda.files.duckdb.database")
local check = require("cuda.support.check")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local messages = require("cuda.files.duckdb.messages")

---@class cuda.Sink: cuda.TableWriter
---@field private statement fun(database: cuda.Database, names: string[]): string a COPY from frame()
---@field private database? cuda.Database
---@field private lists table<cuda.TextLabels, (string|false)[]>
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
  return setmetatable({ statement = statement, lists = setmetatable({}, { __mode = "k" }) }, Sink)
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

---@param list (string|false)[]
---@return (string|false)[] same in which a string that is not UTF-8 is false
local function only_utf8(list)
  for i, label in ipairs(list) do
    list[i] = label and utf8.len(label) and label or false
  end
  return list
end

---@private
---@param part cuda.Buffer of text
---@param rows integer of the whole column
---@return string positions packed i32
---@return (string|false)[] labels
function Sink:spell(part, rows)
  local labels = assert(columns.labels_of(part))
  if labels.list or labels.count <= rows then
    if #(self.lists[labels] or {}) < labels.count then
      self.lists[labels] = only_utf8(labels:to_list())
    end
    local positions <close> = columns.as(part, nil):astype("i32")
    return positions:bytes(), self.lists[labels] or {}
  end
  local cells, positions = part:totable(), {}
  for row, cell in ipairs(cells) do
    positions[row] = ("i4"):pack(cell and row or 0)
  end
  return table.concat(positions), only_utf8(cells)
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
        values[i], labels[i] = self:spell(part, #buffer)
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
