-- Frames: named 1-D buffers of one length.
local Labels = require("cuda.tables.labels")
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local class = require("cuda.support.class")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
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
local function column_named(state, name)
  return state.buffers[check.type(name, "a column's name", "string")]
    or core.raise_unknown("column", name, state.buffers)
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
  return frames.new(state.names, function(name)
    return state.buffers[name]:take(chosen or key, { outside = chosen and "clamp" or "error" })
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
    return column_named(state, name)
  end)
end

local READERS = { string = column_named, number = row_at, buffer = rows_at, table = part_at }

class.extend("frame", {
  __index = function(frame, key)
    check.type(key, "a frame's key", "string", "number", "buffer", "table")
    local state = core.state_of_object(frame, "frame")
    return READERS[core.type(key) or type(key)](type(key) == "string" and state or without_dropped(state), key)
  end,
  __newindex = function(frame, name, buffer)
    local state = core.state_of_object(frame, "frame")
    check.type(name, "a column's name", "string")
    if buffer ~= nil then
      return set_column(state, name, buffer)
    end
    column_named(state, name)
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

return frames
