-- Runs a random program on lua-cuda and on a plain Lua model that does everything in order, and compares them.
local WORK = require("spec.abuse.model_work")
local cuda = require("cuda")

local random = math.random
local SLOTS, SIDE, STREAMS_PER_DEVICE, GRAPHS = 8, 6, 2, 2

local function pick(list)
  return list[random(#list)]
end

-- Values are quarters below 2^11, which f32 holds exactly.
local function convert(value, dtype)
  if dtype == "f32" then
    return value + 0.0
  elseif math.type(value) == "integer" then
    return dtype == "u8" and value & 255 or value
  end
  local truncated = value < 0 and math.ceil(value) or math.floor(value)
  return dtype == "u8" and math.min(math.max(truncated, 0), 255) or truncated
end

local Program = {}
Program.__index = Program

function Program:stream_on(device)
  local key = tostring(device) .. random(STREAMS_PER_DEVICE)
  if not self.streams[key] or self.streams[key].freed then
    self.streams[key] = cuda.stream({ device = device, ordered = self.ordered })
  end
  return self.streams[key]
end

-- A slot is a square buffer or array, with the model's values in row-major order.
function Program:slot()
  local index = random(SLOTS)
  if self.slots[index] and not self.slots[index].memory.freed then
    return self.slots[index]
  end
  local dtype, values = index <= SLOTS // 2 and "i32" or pick({ "i32", "f32", "u8", "i64" }), {}
  for k = 1, SIDE * SIDE do
    values[k] = convert(random(0, 255), dtype)
  end
  local memory = self:stream_on(self.devices[random(4) // 4 + 1]):with(function()
    local place = pick({ "device", "device", "device", "pinned", "pageable" })
    local buffer = cuda.from(values, dtype, { shape = { SIDE, SIDE }, memory = place, pitched = random(3) == 1 })
    return dtype ~= "i64" and random(4) == 1 and cuda.texture_array(buffer, { surface = true }) or buffer
  end)
  self.slots[index] = { memory = memory, values = values, columns = SIDE }
  return self.slots[index]
end

local function random_range(count, plain)
  local step = plain and 1 or pick({ 1, 1, -1, 2 * count - 1 <= SIDE and pick({ 2, -2 }) or 1 })
  local low = random(SIDE - (count - 1) * math.abs(step))
  local first = step > 0 and low or low - (count - 1) * step
  return { first, first + (count - 1) * step, step }
end

-- A part is a view of a slot, with the positions of its elements among the slot's values.
local function part_of(slot, rows, columns)
  local plain = cuda.type(slot.memory) == "array"
  local turned = not plain and random(4) == 1
  local down, along, positions = random_range(rows, plain), random_range(columns, plain), {}
  for i = down[1], down[2], down[3] do
    for j = along[1], along[2], along[3] do
      positions[#positions + 1] = turned and (j - 1) * SIDE + i or (i - 1) * SIDE + j
    end
  end
  local view = (turned and slot.memory:transpose() or slot.memory):slice(down, along)
  return { slot = slot, view = view, positions = positions }
end

local function can_record(part, device)
  return part.view.device == device and (cuda.type(part.view) == "array" or part.view.memory ~= "pageable")
end

function Program:choose_work()
  local rows, columns = random(SIDE), random(SIDE)
  local dst, src = part_of(self:slot(), rows, columns), part_of(self:slot(), rows, columns)
  local real, new_value = pick(WORK)(dst, src)
  if not real then
    return self:choose_work()
  end
  local stream, dtype, work = self:stream_on(dst.view.device), dst.view.dtype, {}
  work.recordable = can_record(dst, self.devices[1]) and can_record(src, self.devices[1])
  function work.real()
    stream:with(real)
  end
  function work.modelled()
    local sources, results = {}, {}
    for k, position in ipairs(src.positions) do
      sources[k] = src.slot.values[position]
    end
    for k, position in ipairs(dst.positions) do
      results[k] = convert(new_value(dst.slot.values[position], sources[k], k, sources), dtype)
    end
    for k, position in ipairs(dst.positions) do
      dst.slot.values[position] = results[k]
    end
  end
  return work
end

function Program:work()
  local work = self:choose_work()
  work.real()
  work.modelled()
end

function Program:verify(part)
  part = part or part_of(self:slot(), random(SIDE), random(SIDE))
  local found, columns = part.view:totable(), part.view.shape[2]
  for k, position in ipairs(part.positions) do
    local value, expected = found[(k - 1) // columns + 1][(k - 1) % columns + 1], part.slot.values[position]
    if value ~= expected then
      error(("seed %d, operation %d: %s is not the model's %s"):format(self.seed, self.number, value, expected))
    end
  end
end

function Program:record_graph()
  local steps = {}
  for _ = 1, 12 do
    local work = self:choose_work()
    steps[#steps + 1] = work.recordable and work or nil
  end
  local graph = self.devices[1]:with(cuda.graph, function()
    for _, work in ipairs(steps) do
      work.real()
    end
  end)
  self.graphs[random(GRAPHS)] = { graph = graph, steps = steps }
end

function Program:launch_graph()
  local recorded = self.graphs[random(GRAPHS)]
  if recorded and not recorded.graph.freed then
    recorded.graph:launch({ stream = self:stream_on(self.devices[1]) })
    for _, work in ipairs(recorded.steps) do
      work.modelled()
    end
  end
end

function Program:free_slot()
  self:slot().memory:free()
end

function Program:drop_slot()
  self.slots[random(SLOTS)] = nil
end

function Program:free_stream()
  self:stream_on(pick(self.devices)):free()
end

function Program:wait_for_event()
  local device = pick(self.devices)
  self:stream_on(device):wait(self:stream_on(device):event())
end

function Program.collect()
  collectgarbage(random(4) == 1 and "collect" or "step")
end

function Program:reset()
  pick(self.devices):reset()
end

-- Each as many times as its share of a thousand.
local OPERATIONS = {}
for name, share in
  ([[work 770 verify 80 launch_graph 60 free_slot 30 drop_slot 20 record_graph 14 free_stream 10 wait_for_event 10
  collect 5 reset 1]]):gmatch("(%S+)%s+(%d+)")
do
  for _ = 1, tonumber(share) do
    OPERATIONS[#OPERATIONS + 1] = Program[name]
  end
end

-- Tuned kernels take over from the ready-made ones halfway. With `ordered` false, its streams do not wait for each
-- other.
return function(kind, seed, operations, ordered)
  math.randomseed(seed)
  local program = setmetatable({ seed = seed, ordered = ordered, slots = {}, streams = {}, graphs = {} }, Program)
  program.devices = { cuda.device(kind), cuda.device("cpu:1") }
  for number = 1, operations do
    program.number = number
    cuda.set_tuning(2 * number > operations and "always" or "auto")
    pick(OPERATIONS)(program)
  end
  cuda.set_tuning("auto")
  for _, slot in pairs(program.slots) do
    if not slot.memory.freed then
      program:verify(part_of(slot, SIDE, SIDE))
    end
  end
end
