-- Writes frames to one file, in any format of tables. The first frame fixes the columns.
local check = require("cuda.support.check")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local frames = require("cuda.tables.frame")

---A format's part. `start` and `write` get the columns in the file's order.
---@class cuda.TableWriter
---@field has_types boolean so every frame's must be the first one's
---@field start fun(self: cuda.TableWriter, file: cuda.Output, names: string[], buffers: cuda.Buffer[])
---@field write fun(self: cuda.TableWriter, file: cuda.Output, buffers: cuda.Buffer[]): integer?, integer?, string?
---gives the column and the row of a cell that the file cannot hold, and any type that it has there
---@field finish? fun(self: cuda.TableWriter)
---@field close? fun(self: cuda.TableWriter)

---@class cuda.TableSink
---@field private writer cuda.TableWriter
---@field private names? string[]
---@field private types string[] a dtype, "text" or "time"
---@field private file_types integer[] of the first frame's columns
---@field private is_started? boolean
---@field private rows integer
local TableSink = {}
TableSink.__index = TableSink

---@param format cuda.Format
---@param options table
---@return cuda.TableSink
function TableSink.new(format, options)
  return setmetatable(
    { writer = format.code.table_writer(format, options), rows = 0, types = {}, file_types = {} },
    TableSink
  )
end

function TableSink:__close()
  if self.writer.close then
    self.writer:close()
  end
end

---Whether a later chunk of a text file could have such a column, after a first one of that type. A column with no
---values is f64, and a bool with gaps is text.
---@param first string
---@param buffer cuda.Buffer
---@return boolean
local function may_widen(first, buffer)
  local later, column = columns.type_of(buffer), core.column_type(buffer)
  if later == "text" then
    return first == "f64" or first == "bool" or column.doubt ~= nil
  end
  return first == "f64" or first ~= "text" and first ~= "time" and later ~= "time"
end

---A format with types takes other numbers only if they were loaded with the first ones' type.
---@private
---@param number integer of the column
---@param buffer cuda.Buffer
---@return boolean
function TableSink:may_convert(number, buffer)
  local is_alike = core.file_type(buffer) ~= 0 and core.file_type(buffer) == self.file_types[number]
  return not self.writer.has_types or is_alike and not columns.labels_of(buffer)
end

---Refuses a frame that cannot be written, before any of it is.
---@param frame any
function TableSink:check(frame)
  local state = frames.state_of(check.type(frame, "what a table's file takes", "frame"))
  if #state.names == 0 or self.names and #state.names ~= #self.names then
    local wanted = self.names and "has " .. #self.names or "needs one"
    check.fail("the frame has %d columns, and the file %s", #state.names, wanted)
  elseif #state.names > frames.MOST_COLUMNS then
    check.fail("the frame has %d columns, and a file's limit is %d", #state.names, frames.MOST_COLUMNS)
  end
  for i, name in ipairs(self.names or state.names) do
    local buffer = state.buffers[name] or check.fail("the frame lacks the file's column '%s'", name)
    local type, first = columns.type_of(buffer), self.types[i]
    if name == "" or name:find("\0") or not utf8.len(name) then
      check.fail("a column's name in a file is UTF-8 and not empty, and %q is not", name:sub(1, 200))
    elseif dtype.lanes(buffer.dtype) > 1 or dtype.is_complex(buffer.dtype) then
      check.fail("a table holds real numbers, bools, text and times, and column '%s' is %s", name, type)
    elseif first and type ~= first and not (may_widen(first, buffer) and self:may_convert(i, buffer)) then
      check.fail(
        "the file's column '%s' is %s, and the frame's is %s; convert one, or load with types",
        name,
        first,
        type
      )
    end
  end
end

---@private
---@param file cuda.Output
---@param name string
---@param buffer cuda.Buffer
---@param row integer
---@param type? string
function TableSink:refuse_cell(file, name, buffer, row, type)
  local number, labels = columns.as(buffer, nil)[row], columns.labels_of(buffer)
  local place = ("cannot write %s: row %d of column '%s'"):format(file.path, self.rows + row, name)
  if labels and number >= 1 and number <= labels.count then
    check.fail("%s has other bytes, and text in a file must be UTF-8", place)
  elseif type and not labels and not (buffer.time and math.abs(number) > 9e12) then
    local advice = buffer.time and "round the times with cuda.date.floor" or "convert the first frame's with :astype"
    check.fail("%s is %s, which the file's %s cannot hold; %s", place, columns.spell_element(buffer, row), type, advice)
  end
  check.fail(
    "%s is %s, which is not %s",
    place,
    number,
    labels and "a position in its labels" or "a time that a file can hold"
  )
end

---Takes the columns from a frame, if it is the first.
---@param frame cuda.Frame that has passed `check`
---@return cuda.Buffer[] buffers in the file's order
function TableSink:fix_columns(frame)
  local state, buffers = frames.state_of(frame), {}
  self.names = self.names or table.move(state.names, 1, #state.names, 1, {})
  for i, name in ipairs(self.names) do
    buffers[i] = state.buffers[name]
    self.types[i] = self.types[i] or columns.type_of(buffers[i])
    self.file_types[i] = self.file_types[i] or core.file_type(buffers[i])
  end
  return buffers
end

---@param file cuda.Output
---@param frame cuda.Frame that has passed `check`
function TableSink:write(file, frame)
  local buffers, names = self:fix_columns(frame), assert(self.names)
  if not self.is_started then
    self.is_started = true
    self.writer:start(file, names, buffers)
  end
  local column, row, type = self.writer:write(file, buffers)
  if column and row then
    self:refuse_cell(file, names[column], buffers[column], row, type)
  end
  self.rows = self.rows + #frame
end

---@param file cuda.Output
function TableSink:finish(file)
  if not self.names then
    check.fail("cannot write %s: no frame gave it columns", file.path)
  elseif self.writer.finish then
    self.writer:finish()
  end
  self:__close()
end

return TableSink
