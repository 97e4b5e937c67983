-- Frames: named 1-D buffers of one length.
local Labels = require("cuda.tables.labels")
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local class = require("cuda.support.class")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local recoding = require("cuda.tables.recoding")
local registry = require("cuda.arrays.registry")
local text = require("cuda.support.text")

---@class cuda.FrameState
---@field names string[] in order
---@field buffers table<string, cuda.Buffer>
---@field rows integer
---@field count integer of the columns
---@field dropped? table<string, true> names that are still in the list, so that dropping many is not quadratic

local frames = { MOST_COLUMNS = 65535 }

local ENTRY_FIELDS = { true, true, labels = true, time = true }

---@param state cuda.FrameState
---@return cuda.FrameState same
local function without_dropped(state)
  if state.dropped then
    local names = {}
    for _, name in ipairs(state.names) do
      names[#names + 1] = not state.dropped[name] and name or nil
    end
    state.names, state.dropped = names, nil
  end
  return state
end

---@param frame cuda.Frame
---@return cuda.FrameState
function frames.state_of(frame)
  return without_dropped(core.state_of_object(frame, "frame"))
end

---@param state cuda.FrameState
---@param name string
---@param buffer any
local function set_column(state, name, buffer)
  local others = state.count - (state.buffers[name] and 1 or 0)
  if check.type(buffer, "a column", "buffer").ndim ~= 1 then
    check.fail("a column is 1-D, and '%s' has shape %s", name, buffer.shape)
  elseif others > 0 and #buffer ~= state.rows then
    check.fail("the frame has %d rows, and column '%s' has %d", state.rows, name, #buffer)
  end
  state.rows = #buffer
  buffer:keep() -- cuda.fuse cannot see into a frame
  if not state.buffers[name] then
    table.insert((state.dropped and state.dropped[name] and without_dropped(state) or state).names, name)
    state.count = state.count + 1
  end
  state.buffers[name] = buffer
end

---@param names string[]
---@param make fun(name: string, number: integer): cuda.Buffer
---@return cuda.Frame
function frames.new(names, make)
  local state = { names = {}, buffers = {}, rows = 0, count = 0 }
  for number, name in ipairs(names) do
    if state.buffers[name] then
      check.fail("the column '%s' is named twice", name)
    end
    set_column(state, name, make(name, number))
  end
  return core.new_object("frame", state)
end

---@param given any
---@param device cuda.Device
---@return cuda.ColumnType
local function read_labels(given, device)
  local labels, is_known = columns.read_strings(given, "labels"), {}
  for _, label in ipairs(labels) do
    if is_known[label] then
      check.fail("the label %q is given twice", label)
    end
    is_known[label] = true
  end
  return columns.text(Labels.of_list(labels, true):move_if_many(device))
end

---@param entry any
---@return cuda.NamedBuffer
local function read_entry(entry)
  if type(entry) ~= "table" then
    check.expected(entry, "each column", 'a table such as {"name", buffer}')
  end
  entry = check.options(entry, ENTRY_FIELDS)
  local name, buffer = check.type(entry[1], "a column's name", "string"), check.type(entry[2], "a column", "buffer")
  local is_time = check.flag(entry.time, "time")
  if entry.labels ~= nil and is_time then
    check.fail("column '%s' cannot have both labels and time", name)
  elseif entry.labels ~= nil then
    if not dtype.is_integer(buffer.dtype) or dtype.lanes(buffer.dtype) > 1 then
      check.fail("text is positions in its labels, and column '%s' is %s; convert it with :astype", name, buffer.dtype)
    end
    buffer = columns.as(buffer, read_labels(entry.labels, buffer.device))
  elseif is_time and buffer.dtype ~= "f64" then
    check.fail("times are f64 seconds, and column '%s' is %s; convert it with :astype(\"f64\")", name, buffer.dtype)
  elseif is_time or entry.time == false and buffer.time then
    buffer = columns.as(buffer, is_time and columns.TIME or nil)
  end
  return { name = name, buffer = buffer }
end

---@param list table[]
---@return cuda.Frame
function api.frame(list)
  for key in next, check.type(list, "the columns", "table") do
    if math.type(key) ~= "integer" then
      check.fail('the columns are a list, which keeps their order: cuda.frame({ {"a", a}, {"b", b} })')
    end
  end
  local entries, names = check.list(list, "columns", frames.MOST_COLUMNS, read_entry), {}
  for i, entry in ipairs(entries) do
    names[i] = entry.name
  end
  return frames.new(names, function(_, number)
    return entries[number].buffer
  end)
end

---@param state cuda.FrameState
---@param name any
---@return cuda.Buffer
function frames.column(state, name)
  return state.buffers[check.type(name, "a column's name", "string")]
    or core.raise_unknown("column", name, state.buffers)
end

---@param names string[]
---@return table<string, true>
function frames.set_of(names)
  local set = {}
  for _, name in ipairs(names) do
    if set[name] then
      check.fail("the column '%s' is named twice", name)
    end
    set[name] = true
  end
  return set
end

---@param state cuda.FrameState
---@param given any a name, or a list of them
---@param may_be_none? boolean
---@return string[] names new
---@return cuda.Buffer[]
function frames.choose(state, given, may_be_none)
  local is_one, buffers = type(check.type(given, "the names of columns", "string", "table")) == "string", {}
  local names = check.list(is_one and { given } or given, "names", frames.MOST_COLUMNS, function(name, number)
    buffers[number] = frames.column(state, name)
    return name
  end)
  if not next(frames.set_of(names)) and not may_be_none then
    check.fail("this needs at least one column")
  end
  return names, buffers
end

---@param state cuda.FrameState
---@param names string[]
---@return string[] others in the frame's order
function frames.others(state, names)
  local is_named, others = frames.set_of(names), {}
  for _, name in ipairs(state.names) do
    others[#others + 1] = not is_named[name] and name or nil
  end
  return others
end

---@param state cuda.FrameState
---@param rows? cuda.Buffer that are known to exist; nil for all
---@return cuda.Frame frame of new buffers
function frames.take(state, rows)
  return frames.new(state.names, function(name)
    return rows and state.buffers[name]:take(rows, { outside = "clamp" }) or state.buffers[name]:clone()
  end)
end

---Unlike cuda.from, this gives text for an empty list too.
---@param list (string|false)[]
---@param device? cuda.Device
---@return cuda.Buffer
function frames.text_of(list, device)
  local parts = { list }
  local type = recoding.of_strings(parts)
  return core.make_column(api.from(parts[1], "i32", { device = device }), type)
end

local METHODS = {}

---Defines a function of cuda.table, which is also a method. Its launcher gets the frame's state.
---@param name string
---@param row cuda.LauncherRow whose `required` leaves out the frame
function frames.define(name, row)
  local run = row.run
  row.required = (row.required or 0) + 1
  local what = ("the table (call methods with a colon, as in t:%s())"):format(name)
  function row.run(work, frame, ...)
    return run(work, frames.state_of(check.type(frame, what, "frame")), ...)
  end
  registry.define("cuda.table." .. name, row)
  METHODS[name] = row.call
end

---@param state cuda.FrameState
---@param value any a buffer, or one value for all the rows
---@return any
local function column_from(state, value)
  if core.type(value) or type(value) == "table" or type(value) == "function" then
    return value
  end
  local other = select(2, next(state.buffers))
    or check.fail("a frame with no columns has no rows to fill; assign a buffer first")
  if type(check.type(value, "a column", "buffer", "number", "string", "boolean")) == "string" then
    local label <close> = frames.text_of({ value }, other.device)
    return label:broadcast(state.rows):clone()
  end
  local name = math.type(value) == "integer" and "i64" or math.type(value) and "f64" or "bool"
  return api.full(state.rows, value, name, { device = other.device })
end

---@param state cuda.FrameState
---@param position number
---@return table?
local function row_at(state, position)
  if check.integer(position, "a row's position") > state.rows then
    return nil
  end
  local row, place = {}, check.position(position, state.rows, "a row's position")
  for name, buffer in pairs(state.buffers) do
    row[name] = buffer[place]
    if row[name] == false and core.column_type(buffer) then
      row[name] = nil
    end
  end
  return text.record(row)
end

---@param state cuda.FrameState
---@param key cuda.Buffer
---@return cuda.Frame
local function rows_at(state, key)
  local is_mask = key.dtype == "bool"
  if key.ndim ~= 1 or is_mask and #key ~= state.rows then
    check.fail("rows are chosen by a mask of %d, or by 1-D positions; this has shape %s", state.rows, key.shape)
  end
  local chosen <close> = is_mask and key:nonzero() or nil
  return chosen and frames.take(state, chosen)
    or frames.new(state.names, function(name)
      return state.buffers[name]:take(key)
    end)
end

---@param state cuda.FrameState
---@param key table
---@return cuda.Frame
local function part_at(state, key)
  local list = check.list(key, "columns", frames.MOST_COLUMNS, function(entry)
    return entry
  end)
  if #list == 1 and type(list[1]) == "table" then
    return frames.new(state.names, function(name)
      return state.buffers[name]:slice(list[1])
    end)
  elseif type(list[1]) ~= "string" then
    check.fail('a frame\'s key is a list of names, t[{"a", "b"}], or of one range, t[{ {1, 10} }]')
  end
  return frames.new(columns.read_strings(key, "names"), function(name)
    return frames.column(state, name)
  end)
end

local READERS = { string = frames.column, number = row_at, buffer = rows_at, table = part_at }

class.extend("frame", {
  __index = function(frame, key)
    if type(key) == "boolean" then
      core.raise_boolean_key()
    end
    check.type(key, "a frame's key", "string", "number", "buffer", "table")
    local state = core.state_of_object(frame, "frame")
    if METHODS[key] and not state.buffers[key] then
      return METHODS[key]
    end
    return READERS[core.type(key) or type(key)](type(key) == "string" and state or without_dropped(state), key)
  end,
  __newindex = function(frame, name, buffer)
    local state = core.state_of_object(frame, "frame")
    check.type(name, "a column's name", "string")
    if buffer ~= nil then
      return set_column(state, name, column_from(state, buffer))
    end
    frames.column(state, name)
    state.dropped, state.count = state.dropped or {}, state.count - 1
    state.dropped[name], state.buffers[name], state.rows = true, nil, state.count > 0 and state.rows or 0
  end,
  __len = function(frame)
    return core.state_of_object(frame, "frame").rows
  end,
  __pairs = function(frame)
    local state, number = frames.state_of(frame), 0
    local names = table.move(state.names, 1, #state.names, 1, {}) -- so that the loop may remove columns
    return function()
      repeat
        number = number + 1
      until not names[number] or state.buffers[names[number]]
      return names[number], state.buffers[names[number]]
    end
  end,
})

class.extend("buffer", {
  __call = function(buffer, frame)
    for name, column in pairs(core.type(frame) == "frame" and frames.state_of(frame).buffers or {}) do
      if METHODS[name] and rawequal(column, buffer) then
        check.fail("the frame's column '%s' hides the method; call cuda.table.%s(t, ...)", name, name)
      end
    end
    check.fail("a buffer cannot be called; index it with [ ], as in x[1]")
  end,
})

return frames
