-- Timing a function by the host's clock, and comparing several by the device's.
local Tuning = require("cuda.kernels.tuning")
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local core = require("cuda.core")
local text = require("cuda.support.text")

local TIME_OPTIONS, COMPARE_OPTIONS = check.names("warmup repeats"), check.names("bytes flops cold_cache")
-- A sample of many calls outweighs the events round it. Slow functions get fewer samples.
local SAMPLE_MS, MOST_CALLS, FEWEST_SAMPLES, MOST_SAMPLES, PATIENCE_MS = 1, 200, 5, 31, 1000
local QUICK_MS, CPU_CACHE_BYTES = 20, 64 << 20

---@return table guard which puts the setting back when it is closed
local function without_checks()
  local were_on = core.checks_are_on()
  core.set_checks(false)
  return setmetatable({}, {
    __close = function()
      core.set_checks(were_on)
    end,
  })
end

---@param sorted number[]
---@param share number
---@return number
local function quantile(sorted, share)
  local place = 1 + share * (#sorted - 1)
  local below, above = sorted[math.floor(place)], sorted[math.ceil(place)]
  return below + (above - below) * (place % 1)
end

---@return number seconds
function api.clock()
  return core.clock() / 1000
end

---@param f function
---@param options? cuda.TimeOptions
---@return number median
---@return number minimum
---@return number maximum
function api.time(f, options)
  check.callable(f, "what is timed")
  options = check.options(options, TIME_OPTIONS)
  local warmup = check.at_least(options.warmup == nil and 1 or options.warmup, "warmup", 0)
  local repeats = check.at_least(options.repeats == nil and 10 or options.repeats, "repeats", 1)
  local device, times = core.device(), {}
  local _ <close> = Tuning.wait()
  for _ = 1, warmup do
    f()
  end
  local _ <close> = without_checks()
  device:synchronize()
  for i = 1, repeats do
    local start = core.clock()
    f()
    device:synchronize()
    times[i] = core.clock() - start
  end
  table.sort(times)
  return quantile(times, 0.5), times[1], times[repeats]
end

---@class cuda.Contender
---@field f function
---@field place integer among the sorted names
---@field calls integer in each sample
---@field is_quick? boolean
---@field times number[]
---@field median number

---@param contender cuda.Contender
---@param evictor? cuda.Buffer larger than the cache
---@return number milliseconds for each call
local function sample(contender, evictor)
  local device, f, calls = core.device(), contender.f, contender.calls
  local start <close> = core.event()
  local stop <close> = core.event()
  device:synchronize()
  -- After a wait the host is slow, and the device would be idle meanwhile. An untimed call takes that delay.
  if contender.is_quick then
    f()
    core.join_streams()
  end
  -- Reading it leaves nothing to write back.
  local _ <close> = evictor and evictor:max(2)
  start:record()
  if device.kind == "cpu" then -- It would otherwise read its clock only after the function has returned.
    start:synchronize()
  end
  core.join_streams()
  for _ = 1, calls do
    f()
  end
  core.join_streams()
  stop:record():synchronize()
  return start:elapsed(stop) / calls
end

---@param given any a number, a table of them by name, or nil
---@param what string
---@param names string[]
---@return number[]? amounts
local function amounts_of(given, what, names)
  local amounts = {}
  if type(given) == "table" then
    local is_named = {}
    for _, name in ipairs(names) do
      is_named[name] = true
    end
    for name in next, given do
      if not is_named[name] then
        core.raise_unknown("function in " .. what, name, is_named)
      end
    end
  end
  for i, name in ipairs(given ~= nil and names or {}) do
    amounts[i] = given
    if type(given) == "table" then
      amounts[i] = given[name]
    end
    if type(amounts[i]) ~= "number" or amounts[i] < 0 or amounts[i] ~= amounts[i] then
      check.expected(amounts[i], ("the %s of %s"):format(what, name), "a number from 0")
    end
  end
  return amounts[1] and amounts
end

---@param contenders cuda.Contender[]
---@param evictor? cuda.Buffer
local function measure(contenders, evictor)
  local _ <close> = without_checks()
  for _, contender in ipairs(contenders) do
    local once = sample(contender, evictor)
    contender.is_quick = once < QUICK_MS
    if contender.is_quick and not evictor then
      once = math.max(sample(contender), SAMPLE_MS / MOST_CALLS)
      contender.calls = math.max(math.floor(SAMPLE_MS / once), 1)
    end
  end
  local deadline = core.clock() + PATIENCE_MS * #contenders
  for round = 1, MOST_SAMPLES do
    -- Each round starts with another, so that a drifting clock speed and a neighbour's heat fall on all alike.
    for turn = 1, #contenders do
      local contender = contenders[(round + turn) % #contenders + 1]
      table.insert(contender.times, sample(contender, evictor))
    end
    if round >= FEWEST_SAMPLES and core.clock() > deadline then
      return
    end
  end
end

---@param contenders cuda.Contender[] the fastest first
---@param names string[]
---@param bytes? number[]
---@param flops? number[]
---@return cuda.Frame
local function tabulate(contenders, names, bytes, flops)
  local columns = {}
  local function add(title, value_of)
    local values = {}
    for i, contender in ipairs(contenders) do
      values[i] = tonumber(text.format("%.4g", value_of(contender))) or (0 / 0)
    end
    columns[#columns + 1] = { title, api.from(values, "f64") }
  end
  local places = {}
  for i, contender in ipairs(contenders) do
    places[i] = contender.place
  end
  columns[1] = { "name", api.from(places, "i32"), labels = names }
  add("median_ms", function(contender)
    return contender.median
  end)
  add("spread_ms", function(contender)
    return quantile(contender.times, 0.75) - quantile(contender.times, 0.25)
  end)
  for _, rate in ipairs({ { "gb_per_s", bytes, 1e6 }, { "tflop_per_s", flops, 1e9 } }) do
    if rate[2] then
      add(rate[1], function(contender)
        return rate[2][contender.place] / contender.median / rate[3]
      end)
    end
  end
  add("speed", function(contender)
    return contenders[1].median / contender.median
  end)
  return api.frame(columns)
end

---@param functions table<string, function>
---@param options? cuda.CompareOptions
---@return cuda.Frame
function api.compare(functions, options)
  for name, f in pairs(check.type(functions, "the functions", "table")) do
    check.callable(f, check.type(name, "the name of each function, as in { copy = f },", "string"))
  end
  local names, contenders = text.sorted_keys(functions), {}
  if #names == 0 then
    check.fail("there is no function to time; name each, as in { copy = f }")
  end
  options = check.options(options, COMPARE_OPTIONS)
  local bytes, flops = amounts_of(options.bytes, "bytes", names), amounts_of(options.flops, "flops", names)
  local is_cold = check.flag(options.cold_cache, "cold_cache")
  core.check_not_recording("wait for results")
  local _ <close> = Tuning.wait()
  for i, name in ipairs(names) do
    contenders[i] = { f = functions[name], place = i, calls = 1, times = {} }
    contenders[i].f()
  end
  local cache_bytes = core.attributes(core.device()).l2_cache_size or CPU_CACHE_BYTES
  local evictor <close> = is_cold and core.zeros({ cache_bytes // 1024, 1024 }, "i32") or nil
  measure(contenders, evictor)
  for _, contender in ipairs(contenders) do
    table.sort(contender.times)
    contender.median = quantile(contender.times, 0.5)
  end
  table.sort(contenders, function(a, b)
    return a.median < b.median
  end)
  return tabulate(contenders, names, bytes, flops)
end
