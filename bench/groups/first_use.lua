-- First use, with empty caches: an exploring script, a sweep of first calls, general kernels beside tuned ones, small
-- calls, and results that are left to the collector. bench/everyday has the calls and the methods.
local calls = require("bench.everyday.calls")
local measure = require("bench.measure")

local SEED = tonumber(os.getenv("SEED")) or 2
local SWEEPS = 3

local rows, measured = {}, {}

---@param call string of a function of everyday/measurements.lua
---@param device? string
---@return table<string, number> figures by name
local function run_afresh(call, device)
  local cache = os.getenv("BUILD") .. "/bench/empty-cache"
  assert(os.execute("rm -rf " .. measure.quote(cache)))
  local settings = ("LUA_CUDA_CACHE_DIR=%s CUDA_CACHE_DISABLE=1"):format(measure.quote(cache))
  local code = 'require("bench.everyday.measurements").' .. call
  local printed = measure.in_new_process(code, settings .. (device and " LUA_CUDA_DEVICE=" .. device or ""))
  local figures = {}
  for figure, name in printed:gmatch("(%S+)\t([^\n]*)") do
    figures[name] = tonumber(figure)
  end
  return figures
end

---As `run_afresh`, but rows share one run.
---@param call string
---@param device? string
---@return table<string, number> figures by name
local function figures_of(call, device)
  local key = call .. (device or "")
  measured[key] = measured[key] or run_afresh(call, device)
  return measured[key]
end

---@param row table
---@param run fun(): bench.Result
local function add(row, run)
  row.group, row.run = row.group or "first use", run
  rows[#rows + 1] = row
end

add({ name = "an exploring script of 64 statements", unit = "s", of_peer = 2, against = { "torch" } }, function()
  -- A first run may read NVIDIA's libraries from the disk, which takes as long as all the rest, so it is not counted.
  local seconds = measure.medians(3, function()
    local total = 0
    for _, milliseconds in pairs(run_afresh("explore()")) do
      total = total + milliseconds
    end
    return total / 1e3
  end)
  return { ours = seconds, peers = { job = "explore" } }
end)

for _, device in ipairs({ "gpu", "cpu" }) do
  local function sweep()
    local slowest, compiles = 0, 0
    for seed = SEED * SWEEPS, SEED * SWEEPS + SWEEPS - 1 do
      for name, figure in pairs(figures_of(("first_calls(%d)"):format(seed), device)) do
        if name == "compiles" then
          compiles = compiles + figure
        else
          slowest = math.max(slowest, figure)
        end
      end
    end
    return slowest, compiles
  end
  local name = device == "gpu" and "the slowest first call" or "the most that a first call adds on the CPU device"
  add({ name = name, unit = "ms", at_most = device == "gpu" and 25 or 50, anywhere = device == "cpu" }, function()
    return { ours = (sweep()) }
  end)
  add(
    { name = "compiles in that sweep, on the " .. device:upper(), unit = "", at_most = 0, anywhere = device == "cpu" },
    function()
      return { ours = select(2, sweep()) }
    end
  )
end

---@return number mean of the general kernels' speeds, as shares of the tuned ones'
---@return number least
local function general_speeds()
  local figures, sum, count, least = figures_of("large_calls()"), 0, 0, math.huge
  for name, general in pairs(figures) do
    if name:find("^general") then
      local ratio = figures[name:gsub("^general", "tuned")] / general
      sum, count, least = sum + math.log(ratio), count + 1, math.min(least, ratio)
    end
  end
  return math.exp(sum / count), least
end

for place, target in ipairs({ { "mean", 0.7 }, { "worst", 0.3 } }) do
  add(
    { name = "general kernels' time over tuned ones', " .. target[1], unit = "×", at_most = 1 / target[2] },
    function()
      return { ours = 1 / select(place, general_speeds()) }
    end
  )
end

for _, case in ipairs({ { "generational", 1.3 }, { "incremental", 5 } }) do
  add({ name = ("dropped results, %s, beside freed ones"):format(case[1]), unit = "ms", of_c = 1 / case[2] }, function()
    local figures = figures_of(("dropped_results(%q)"):format(case[1]))
    return { ours = figures.dropped, c = figures.freed }
  end)
end

for _, call in ipairs(calls) do
  if call.checks_positions then
    add({ name = call.code .. ", beside x:sum()", unit = "µs", of_c = 1 / 1.5 }, function()
      return { ours = figures_of("small_calls()")[call.code], c = figures_of("small_calls()")["x:sum()"] }
    end)
  end
end

for _, call in ipairs(calls) do
  if call.torch then
    local row = {
      group = "small calls",
      name = call.code,
      unit = "µs",
      of_peer = 0.7,
      mean_of_peer = 1.7,
      against = { "torch" },
    }
    add(row, function()
      local job = { job = "small_call", code = call.torch, count = call.needs_library and 10 or 200 }
      return { ours = figures_of("small_calls()")[call.code], peers = job }
    end)
  end
end

return rows
