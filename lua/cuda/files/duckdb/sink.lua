-- Writes frames to one file, through bind/files/duckdb/sink.c. The first frame fixes the columns.
local Database = require("cuda.files.duckdb.database")
local check = require("cuda.support.check")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local frames = require("cuda.tables.frame")
local messages = require("cuda.files.duckdb.messages")

---@class cuda.Sink
---@field database? cuda.Database
---@field names string[]
---@field types string[] a dtype, "text" or "time"
---@field rows integer
---@field private copy cuda.CopyWriter
---@field private checked table<string[], integer> how many of each list of labels are known to be UTF-8
local Sink = {}
Sink.__index = Sink

---Gives the COPY statement of a format, and the names that it selects from frame().
---@alias cuda.CopyWriter fun(sink: cuda.Sink, first: cuda.Frame): string, string[]

local PIECE_BYTES = 32 << 20
-- stylua: ignore
local DUCKDB_TYPES = {
  bool = 1, i8 = 2, i16 = 3, i32 = 4, i64 = 5, u8 = 6, u16 = 7, u32 = 8, u64 = 9, f16 = 10, bf16 = 10, f32 = 10,
  f64 = 11, time = 12, text = 17,
}
local WRITTEN_AS = { f16 = "f32", bf16 = "f32", text = "i32", time = "f64" }

---@param format cuda.Format
---@param options table
---@return cuda.Sink
function Sink.new(format, options)
  local copy = format.code.copier(format, options)
  return setmetatable({ copy = copy, rows = 0, checked = setmetatable({}, { __mode = "k" }) }, Sink)
end

function Sink:__close()
  local _ <close> = self.database
end

---@private
---@param labels string[]
---@param name string
function Sink:check_labels(labels, name)
  for position = (self.checked[labels] or 0) + 1, #labels do
    if not utf8.len(check.type(labels[position], "a label", "string")) then
      check.fail("text in a file must be UTF-8, and label %d of column '%s' is not", position, name)
    end
  end
  self.checked[labels] = #labels
end

---Refuses a frame that cannot be written, before any of it is.
---@param frame any
function Sink:check(frame)
  local state = frames.state_of(check.type(frame, "what a table's file takes", "frame"))
  if #state.names == 0 or self.names and #state.names ~= #self.names then
    check.fail(
      "the frame has %d columns, and the file %s",
      #state.names,
      self.names and "has " .. #self.names or "needs one"
    )
  end
  for i, name in ipairs(self.names or state.names) do
    local buffer = state.buffers[name] or check.fail("the frame lacks the file's column '%s'", name)
    local type = columns.type_of(buffer)
    if name == "" or name:find("\0") or not utf8.len(name) then
      check.fail("a column's name in a file is UTF-8 and not empty, and %q is not", name:sub(1, 200))
    elseif not DUCKDB_TYPES[type] then
      check.fail("a table holds real numbers, bools, text and times, and column '%s' is %s", name, type)
    elseif self.types and type ~= self.types[i] then
      check.fail(
        "the file's column '%s' is %s, and the frame's is %s; convert it with :astype",
        name,
        self.types[i],
        type
      )
    elseif buffer.labels then
      self:check_labels(buffer.labels, name)
    end
  end
end

---@private
---@param file cuda.Output
---@param frame cuda.Frame
function Sink:start(file, frame)
  local names, types, declared = {}, {}, {}
  for name, buffer in pairs(frame) do
    names[#names + 1], types[#types + 1] = name, columns.type_of(buffer)
  end
  self.names, self.types = names, types
  self.database = Database.for_writing(file.file, function(fault)
    check.fail("cannot write %s: %s", file.path, messages.of_library(fault))
  end)
  local statement, selected = self.copy(self, frame)
  for i, name in ipairs(selected) do
    declared[2 * i - 1], declared[2 * i] = name, DUCKDB_TYPES[types[i]]
  end
  self.database:run(core.start_sink, statement, declared)
end

---@private
---@param file cuda.Output
---@param frame cuda.Frame
function Sink:write_piece(file, frame)
  local values, labels, database = {}, {}, assert(self.database)
  for i, name in ipairs(self.names) do
    local buffer, written = frame[name], WRITTEN_AS[self.types[i]] or self.types[i]
    local converted <close> = buffer.dtype ~= written and buffer:astype(written) or nil
    values[i], labels[i] = (converted or buffer):bytes(), buffer.labels or false
  end
  local column, row = database:check(core.feed_sink(database.native, #frame, values, labels))
  if column then
    local name, wanted =
      self.names[column], labels[column] and "a position in its labels" or "a time that a file can hold"
    local form = "cannot write %s: row %d of column '%s' is %s, which is not %s"
    check.fail(form, file.path, self.rows + row, name, frame[name][row], wanted)
  end
  self.rows = self.rows + #frame
end

---@param file cuda.Output
---@param frame cuda.Frame that has passed `check`
function Sink:write(file, frame)
  if not self.names then
    self:start(file, frame)
  end
  local rows = PIECE_BYTES // (dtype.size("f64") * #self.names)
  for first = 1, #frame, rows do
    self:write_piece(file, frame[{ { first, math.min(first + rows - 1, #frame) } }])
  end
end

---@param file cuda.Output
function Sink:finish(file)
  local database = self.database or check.fail("cannot write %s: no frame gave it columns", file.path)
  database:check(core.finish_sink(database.native))
  self:__close()
end

return Sink
