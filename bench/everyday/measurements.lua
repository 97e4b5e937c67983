-- What groups/first_use.lua measures, each in a process of its own whose caches are empty. Each prints lines of a
-- figure, a tab and a name.
local calls = require("bench.everyday.calls")
local cuda = require("cuda")
local measure = require("bench.measure")
local only_general = require("bench.only_general")
local operands = require("bench.everyday.operands")
local service = require("cuda.kernels.compiler.service")
local sweep = require("bench.everyday.sweep")

local measurements = {}

---@param figure number
---@param name string
local function report(figure, name)
  print(("%.6g\t%s"):format(figure, name))
end

---@param f function
---@return number milliseconds until the device is idle
local function time_once(f)
  local start = measure.clock()
  f()
  cuda.synchronize()
  return measure.clock() - start
end

---Each statement's result is printed to a string, as the prompt would show it. The first one opens the device.
function measurements.explore()
  local names = setmetatable({ cuda = cuda }, { __index = _G })
  for line in io.lines("bench/everyday/explore.txt") do
    local code = line:match("^(.-) @ ")
    local statement = load("return " .. code, "=explore", "t", names) or assert(load(code, "=explore", "t", names))
    report(
      time_once(function()
        return tostring((statement()))
      end),
      code
    )
  end
end

---The time that a first call takes beyond a repeat of it, and the count of compiles that anything waited for.
---@param seed integer
function measurements.first_calls(seed)
  local compiles, is_gpu = 0, cuda.device().kind == "gpu"
  function service.announce()
    compiles = compiles + 1
  end
  for _, draw in ipairs(sweep(seed, 1, 1000000)) do
    local is_bound, call = pcall(draw.bind)
    cuda.synchronize()
    local is_taken, first = pcall(time_once, call)
    if is_bound and is_taken then
      report(is_gpu and first or first - time_once(call), draw.name)
    end
  end
  report(compiles, "compiles")
end

-- They span the kinds of general kernel, and the ways of reaching an operand.
local LARGE_CALLS =
  [[x + y; x * 2.5; x:gt(3); x:exp(); cuda.where(mask, x, y); m + m[1]; m + w:transpose(); x:flip(1) - y;
m:slice({ 2, -2 }, { 2, -2 }) * 2; x:sum(); m:sum(1); m:max(2); x:argmax(); x:var(); x:dot(y); x:cumsum(); m:cumsum(1);
x:take(p); groups:sum(x); m:correlate(window); cuda.image.blur(m, 2); cuda.image.maximum(m, 3); cuda.image.median(m, 3);
cuda.image.warp(m, { { 0.9, 0.1 }, { -0.1, 0.9 } })]]

---The milliseconds of calls on 2^26 elements, with general kernels and then with tuned ones.
function measurements.large_calls()
  for _, dtype in ipairs({ "u8", "f16", "f32", "i64" }) do
    local names = operands.new(8192, 8192, dtype, "dense")
    for _, kind in ipairs({ "general", "tuned" }) do
      cuda.set_tuning("always")
      local _ <close> = kind == "general" and only_general() or nil
      for code in LARGE_CALLS:gmatch("%s*([^;]+)") do
        report(measure.duration(operands.bind(code, names)), ("%s %s on %s"):format(kind, code, dtype))
      end
    end
    collectgarbage()
  end
end

---The microseconds of each everyday call on 1024 floats, in a loop that ends with a wait.
function measurements.small_calls()
  for _, call in ipairs(calls) do
    local f = operands.bind(call.code, operands.new(32, 32, "f32", "dense"))
    local count = call.needs_library and 10 or 200
    local function sample()
      return time_once(function()
        for _ = 1, count do
          f()
        end
      end) * 1e3 / count
    end
    report(measure.medians(21, sample), call.code)
  end
end

---The milliseconds of a running total of 2^26 floats, with a million tables alive.
---@param mode "generational"|"incremental" of the collector
function measurements.dropped_results(mode)
  collectgarbage(mode)
  local x, tables, count = cuda.ones(1 << 26), {}, 1000
  for k = 1, 1000000 do
    tables[k] = { k }
  end
  for _, fate in ipairs({ "freed", "dropped" }) do
    local function loop()
      for _ = 1, count do
        local total = x:cumsum()
        local _ <close> = fate == "freed" and total or nil
      end
    end
    time_once(loop)
    report(time_once(loop) / count, fate)
  end
  assert(#tables == 1000000)
end

return measurements
