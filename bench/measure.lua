-- The benchmark's timing methods and checks. bench/peers.py times the peers in the same way.
local clock = require("cuda.core").clock
local cuda = require("cuda")
local reference = require("bench.reference")

local measure = { CALLS = 500, clock = clock }
local SAMPLES, BATCH = 7, 4
local DURATION_CALLS, SAMPLE_MS = 20, 50

---The median of each sampler. They take turns, so that the machine's drift falls on all alike.
---@param samples integer
---@param ... fun(): number
---@return number ...
function measure.medians(samples, ...)
  local samplers, values, medians = { ... }, {}, {}
  for i, sample in ipairs(samplers) do
    sample()
    values[i] = {}
  end
  for turn = 1, samples do
    for i, sample in ipairs(samplers) do
      values[i][turn] = sample()
    end
  end
  for i, list in ipairs(values) do
    table.sort(list)
    medians[i] = list[(samples + 1) // 2]
  end
  return table.unpack(medians)
end

---Gigabytes a second, from the first call until the device is idle.
---@param bytes number for each call
---@param ours function
---@param c? function
---@return number ours
---@return number? c
function measure.rate(bytes, ours, c)
  local function sampler(f)
    local function batch()
      for _ = 1, BATCH do
        f()
      end
    end
    return function()
      return BATCH * bytes / cuda.time(batch, { warmup = 0, repeats = 1 }) / 1e6
    end
  end
  return measure.medians(SAMPLES, sampler(ours), c and sampler(c))
end

---Milliseconds for each call, which makes its result: the median of 5 samples of 20 calls and one wait. A
---slow call is made only as often as fits in 50 ms. The results are left to the collector, as users leave them.
---@param f fun(): any
---@return number milliseconds
---@return any result of a call
function measure.duration(f)
  local calls = 1
  local function sample()
    cuda.synchronize()
    local start = clock()
    for _ = 1, calls do
      f()
    end
    cuda.synchronize()
    return (clock() - start) / calls
  end
  sample()
  calls = math.max(1, math.min(DURATION_CALLS, SAMPLE_MS // sample()))
  return measure.medians(5, sample), f()
end

---Milliseconds for one long call, until the device is idle: the median of 5, each after a collection.
---@param f function
---@return number
function measure.long_call(f)
  return measure.medians(5, function()
    collectgarbage()
    cuda.synchronize()
    local start = clock()
    f()
    cuda.synchronize()
    return clock() - start
  end)
end

---The memory that a call takes at its peak, with its result: the least limit that it runs under, to the nearest MiB.
---@param f fun(): cuda.Buffer
---@return integer
function measure.peak(f)
  local device, low, high = cuda.device(), 0, 1 << 13
  while low < high do
    collectgarbage()
    local middle = (low + high) // 2
    device:set_memory_limit(device:memory_info().used + (middle << 20) + (1 << 19))
    local fits, result = pcall(f)
    device:set_memory_limit(nil)
    if fits then
      high = middle
    else
      low = assert(result:find("memory limit"), result) and middle + 1
    end
  end
  return low
end

---Microseconds of the host's time for each call, finalizers included.
---@param ours fun(calls: integer) makes that many calls
---@param c? fun(calls: integer)
---@return number ours
---@return number? c
function measure.cost(ours, c)
  local function sampler(loop)
    return function()
      cuda.synchronize()
      local start = clock()
      loop(measure.CALLS)
      collectgarbage("step")
      return (clock() - start) * 1e3 / measure.CALLS
    end
  end
  collectgarbage()
  return measure.medians(4 * SAMPLES + 1, sampler(ours), c and sampler(c))
end

---Calls the driver from C.
---@param operation string
---@param dst cuda.Buffer
---@param src cuda.Buffer
---@return fun(calls?: integer)
function measure.driver(operation, dst, src)
  local run, stream = require("bench.driver"), cuda.current_stream().handle
  local to, from, bytes = dst.ptr, src.ptr, dst.nbytes
  return function(calls)
    run(operation, stream, to, from, bytes, calls or 1)
  end
end

local limits = {}

---The driver's rate for a GiB.
---@param operation "memset"|"memcpy"
---@return number
function measure.limit(operation)
  if not limits[operation] then
    local dst <close>, src = cuda.empty(1 << 28), measure.random(1 << 28, "f32")
    limits[operation] = measure.rate((operation == "memset" and 1 or 2) << 30, measure.driver(operation, dst, src))
    src:free()
  end
  return limits[operation]
end

---@param buffer cuda.Buffer
---@return boolean
local function on_gpu(buffer)
  return buffer.device.kind == "gpu" and buffer.memory == "device"
end

---@param shape integer|integer[]
---@param dtype string
---@param options? table
---@return cuda.Buffer
function measure.random(shape, dtype, options)
  local buffer = cuda.empty(shape, dtype, options)
  buffer.device:synchronize()
  reference.randomize(buffer, on_gpu(buffer))
  return buffer
end

---@param dst cuda.Buffer
---@param src cuda.Buffer broadcast to dst
function measure.check_equal(dst, src)
  dst.device:synchronize()
  local wrong = reference.differences(dst, src:broadcast(dst.shape), on_gpu(dst))
  assert(wrong == 0, wrong .. " elements are wrong")
end

---Compares evenly spread elements with Lua's arithmetic.
---@param count integer
---@param tolerance number relative
---@param pair fun(i: integer): number, number gives what was found, and what is right
function measure.check_spread(count, tolerance, pair)
  for k = 0, 500 do
    local found, expected = pair(1 + (count - 1) * k // 500)
    assert(math.abs(found - expected) <= tolerance * math.max(math.abs(expected), 1), "the result is wrong")
  end
end

local machine ---@type string?

---What a figure depends on, besides the code.
---@return string
function measure.machine()
  if not machine then
    local file <close> = assert(io.open("/proc/cpuinfo"))
    local processor = file:read("a"):match("model name%s*: ([^\n]*)") or "an unknown processor"
    machine = ("%s; %s; %s"):format(cuda.device().description, processor, cuda.versions())
  end
  return machine
end

---A shell word.
---@param text string
---@return string
function measure.quote(text)
  return "'" .. text:gsub("'", [['\'']]) .. "'"
end

---What a new interpreter prints for this code.
---@param code string
---@param settings? string of variables, for the shell
---@return string
function measure.in_new_process(code, settings)
  local pipe =
    assert(io.popen((settings or "") .. " " .. measure.quote(arg[-1]) .. " -l cuda -e " .. measure.quote(code)))
  local printed = pipe:read("a")
  assert(pipe:close())
  return printed
end

return measure
