-- Tables that are spread over the ranks. A frame travels as a description and plain buffers. Labels differ between
-- ranks, so text goes with the strings that its rows have.
local Labels = require("cuda.tables.labels")
local Workspace = require("cuda.arrays.workspace")
local check = require("cuda.support.check")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local counting = require("cuda.arrays.counting")
local distinct = require("cuda.arrays.distinct")
local file_types = require("cuda.files.duckdb.file_types")
local frames = require("cuda.tables.frame")
local hashing = require("cuda.tables.hashing")
local strings = require("cuda.tables.strings")
local widening = require("cuda.tables.widening")

local tables = {}

local FACTS = "<s4s4s4s4"
local TYPES = { time = columns.TIME, nullable = columns.NULLABLE }

---Ranks may have their columns in different orders, and of different types.
---@param world cuda.World
---@param work cuda.Workspace
---@param state cuda.FrameState
---@param doing string which must be the same for all
---@return string[] names in the first rank's order
---@return table<string, string[]>[] facts for each rank and column: its kind, its doubt and its file type
local function compare_columns(world, work, state, doing)
  local packed, list = { ("<s4"):pack(doing) }, {}
  for i, name in ipairs(state.names) do
    local column = state.buffers[name]
    local type = core.column_type(column)
    packed[i + 1] = FACTS:pack(name, type and type.kind or "", type and type.doubt or "", file_types.name_of(column))
  end
  list[1] = strings.upload_bytes(work, table.concat(packed))
  for number = 2, world.size do
    list[number] = list[1]
  end
  local names, facts = {}, {}
  for number, message in ipairs(world:exchange(list)) do
    local bytes, count = work:keep(message):bytes(), 0
    local theirs, at = ("<s4"):unpack(bytes)
    facts[number] = {}
    while at <= #bytes do
      local name, kind, doubt, file_type
      name, kind, doubt, file_type, at = FACTS:unpack(bytes, at)
      count, facts[number][name] = count + (state.buffers[name] and 1 or #state.names + 1), { kind, doubt, file_type }
      names[#names + 1] = number == 1 and name or nil
    end
    if theirs ~= doing then
      check.fail("the ranks disagree: rank %d calls %s, and rank %d calls %s", world.rank, doing, number - 1, theirs)
    elseif count ~= #state.names then
      check.fail("the ranks disagree: the tables of ranks %d and %d have different columns", world.rank, number - 1)
    end
  end
  return names, facts
end

---@param work cuda.Workspace
---@param part cuda.Buffer
---@return cuda.Buffer[] buffers its numbers, and the spans and the bytes of any text
local function pack(work, part)
  local labels = columns.labels_of(part)
  if not labels then
    return { columns.as(part, nil), work:temporary(0, "i64"), work:temporary(0, "u8") }
  end
  local used, numbers = distinct.number(work, work:packed(columns.as(part, nil), "i32"))
  local packed = strings.packed(work, labels:at(work, used))
  return { numbers, packed.spans, packed.bytes }
end

---@param work cuda.Workspace
---@param facts string[]
---@param numbers cuda.Buffer
---@param own cuda.Strings
---@return cuda.Buffer column
local function unpack_column(work, facts, numbers, own)
  local kind, doubt, file_type = table.unpack(facts)
  local type = TYPES[kind]
  if kind == "text" then
    local labels, positions = Labels.of_strings(work, own)
    numbers = work:keep(positions:take(numbers, { origin = 0, outside = "clamp" }))
    type = columns.text(labels, doubt ~= "" and doubt or nil)
  end
  return core.set_file_type(core.make_column(numbers, type), (file_types.named(file_type) or { number = 0 }).number)
end

---@param world cuda.World
---@param work cuda.Workspace
---@param state cuda.FrameState
---@param doing string
---@param rows? cuda.Buffer[] for each rank, those that go to it; by default all go to all
---@return cuda.Frame
local function send_rows(world, work, state, doing, rows)
  local names, facts = compare_columns(world, work, state, doing)
  return frames.new(names, function(name)
    local own <close> = work:inner()
    local column, sent, has_text = own:local_copy(state.buffers[name]), { {}, {}, {} }, false
    local whole = not rows and pack(own, column)
    for number = 1, world.size do
      local buffers = whole or pack(own, own:keep(column:take(assert(rows)[number], { outside = "clamp" })))
      sent[1][number], sent[2][number], sent[3][number] = table.unpack(buffers)
      has_text = has_text or facts[number][name][1] == "text"
    end
    local received = { {}, {}, {} }
    for k = 1, has_text and 3 or 1 do
      for number, buffer in ipairs(world:exchange(sent[k])) do
        received[k][number] = own:keep(buffer)
      end
    end
    local parts = {}
    for number, numbers in ipairs(received[1]) do
      parts[number] =
        unpack_column(own, facts[number][name], numbers, { spans = received[2][number], bytes = received[3][number] })
    end
    return widening.concat(name, parts, function(number)
      return "rank " .. number - 1
    end)
  end)
end

---@param world cuda.World
---@param state cuda.FrameState
---@return cuda.Workspace
local function open(world, state)
  core.check_not_recording("wait for results")
  return Workspace.open():use(state.names[1] and state.buffers[state.names[1]].device or world.device)
end

---@param world cuda.World
---@param frame cuda.Frame
---@return cuda.Frame
function tables.allgather(world, frame)
  local state = frames.state_of(frame)
  local work <close> = open(world, state)
  return world.size == 1 and frames.take(state) or send_rows(world, work, state, "allgather of a table")
end

---@param world cuda.World
---@param frame any
---@param given any the names of the keys
---@return cuda.Frame
function tables.shuffle(world, frame, given)
  local state = frames.state_of(check.type(frame, "what is shuffled", "frame"))
  local names, keys = frames.choose(state, given)
  local work <close> = open(world, state)
  local ranks = hashing.spread(work, keys, world.size)
  if world.size == 1 then
    return frames.take(state)
  end
  local order, rows, done = work:keep(ranks:argsort()), {}, 0
  for number, count in ipairs(work:keep(counting.count_labels(ranks, world.size)):totable()) do
    rows[number], done = order:slice(count > 0 and { done + 1, done + count } or { 1, 0 }), done + count
  end
  return send_rows(world, work, state, ("shuffle by '%s'"):format(table.concat(names, "', '")), rows)
end

return tables
