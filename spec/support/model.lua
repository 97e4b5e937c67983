-- Runs a random program on lua-cuda and on a plain Lua model that does everything in order, and compares them.
local cuda = require("cuda")

local random = math.random
local SLOTS, LENGTH, STREAMS = 8, 24, 2 -- streams for each of two devices
local DTYPES, MEMORIES = { "i32", "f32", "u8", "i64" }, { "device", "device", "device", "pinned", "pageable" }
local SOURCE = [[__global__ void step(int *y, const int *x, int n) {
  if (threadIdx.x < n) y[threadIdx.x] = (y[threadIdx.x] + x[threadIdx.x] + 1) % 100;
}]]

return function(kind, seed, operations, stream_options)
  math.randomseed(seed)
  local devices, kernel = { cuda.device(kind), cuda.device("cpu:1") }, cuda.device(kind):with(cuda.kernel, SOURCE)
  local slots, streams, graphs = {}, {}, {}

  local function stream_on(device)
    local key = tostring(device) .. random(STREAMS)
    if not streams[key] or streams[key].freed then
      streams[key] = cuda.stream({ device = device, ordered = (stream_options or {}).ordered })
    end
    return streams[key]
  end

  -- A slot is a buffer with the model's values. Values stay below 100, which every dtype holds.
  local function slot_at(i)
    if not slots[i] or slots[i].buffer.freed then
      local values, device = {}, devices[random(4) // 4 + 1]
      for k = 1, LENGTH do
        values[k] = random(0, 99)
      end
      local dtype, memory = DTYPES[i <= SLOTS // 2 and 1 or random(4)], MEMORIES[random(5)]
      slots[i] = { values = values, buffer = stream_on(device):with(cuda.from, values, dtype, { memory = memory }) }
    end
    return slots[i]
  end

  -- A part is a view of `count` elements, with the model's positions.
  local function part_of(slot, count, dense)
    local step = dense and 1 or ({ 1, 1, 2, -1, -2 })[random(5)]
    local low = random(LENGTH - (count - 1) * math.abs(step))
    local first = step > 0 and low or low - (count - 1) * step
    local view = slot.buffer:slice({ first, first + (count - 1) * step, step })
    return { values = slot.values, first = first, step = step, view = view }
  end

  local function read(part)
    local values = {}
    for k = 1, #part.view do
      values[k] = part.values[part.first + (k - 1) * part.step]
    end
    return values
  end

  local function is_plain(part, device)
    return part.view.device == device and part.view.memory == "device" and part.view.dtype == "i32"
  end

  -- Gives the real action, the model's, the device, and whether a graph can record it.
  local function choose_work()
    local count, choice = random(LENGTH // 2), random(6)
    local dst, src =
      part_of(slot_at(random(SLOTS)), count, choice == 1), part_of(slot_at(random(SLOTS)), count, choice == 1)
    local device, value = dst.view.device, random(0, 99)
    local both_plain = is_plain(dst, device) and is_plain(src, device)
    local real, result = function()
      dst.view:copy(src.view)
    end, function(_, x)
      return x
    end
    if choice == 1 and both_plain and dst.values ~= src.values then
      real, result =
        function()
          kernel({ grid = 1, block = 32 }, dst.view, src.view, count)
        end, function(y, x)
          return (y + x + 1) % 100
        end
    elseif choice == 2 and both_plain then
      real = function()
        local array <close> = cuda.texture_array(src.view)
        dst.view:copy(cuda.texture(array):sample(cuda.arange(0, count - 1)))
      end
    elseif choice == 3 then
      real, result = function()
        dst.view:fill(value)
      end, function()
        return value
      end
    end
    local function modelled()
      local olds, news = {}, {}
      for k = 1, count do
        olds[k], news[k] = dst.values[dst.first + (k - 1) * dst.step], src.values[src.first + (k - 1) * src.step]
      end
      for k = 1, count do
        dst.values[dst.first + (k - 1) * dst.step] = result(olds[k], news[k])
      end
    end
    local stream = stream_on(device)
    return function()
      stream:with(real)
    end, modelled, device, both_plain
  end

  local function record_graph()
    local steps, device = {}, devices[1]
    for _ = 1, 20 do
      local real, modelled, on, recordable = choose_work()
      steps[#steps + 1] = recordable and on == device and { real, modelled } or nil
    end
    graphs[random(2)] = {
      steps = steps,
      graph = device:with(cuda.graph, function()
        for _, step in ipairs(steps) do
          step[1]()
        end
      end),
    }
  end

  local function verify(part, number)
    local expected, found = read(part), part.view:totable()
    for k, value in ipairs(expected) do
      assert(
        found[k] == value,
        ("seed %d, operation %d: %s is not the model's %d"):format(seed, number, found[k], value)
      )
    end
  end

  for number = 1, operations do
    local choice, recorded = random(1000), graphs[random(2)]
    if choice <= 780 then
      local real, modelled = choose_work()
      real()
      modelled()
    elseif choice <= 860 then
      verify(part_of(slot_at(random(SLOTS)), random(LENGTH // 2)), number)
    elseif choice <= 920 and recorded and not recorded.graph.freed then
      recorded.graph:launch({ stream = stream_on(devices[1]) })
      for _, step in ipairs(recorded.steps) do
        step[2]()
      end
    elseif choice > 920 and choice <= 950 then
      slot_at(random(SLOTS)).buffer:free()
    elseif choice > 950 and choice <= 970 then
      slots[random(SLOTS)] = nil
    elseif choice > 970 and choice <= 980 then
      stream_on(devices[random(2)]):free()
    elseif choice > 980 and choice <= 994 then
      record_graph()
    elseif choice > 994 and choice < 1000 then
      collectgarbage(random(4) == 1 and "collect" or "step")
    elseif choice == 1000 then
      devices[random(2)]:reset()
    end
  end
  for i = 1, SLOTS do
    verify(part_of(slot_at(i), LENGTH, true), operations)
  end
end
