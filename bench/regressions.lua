-- `make bench`: holds some rows of each kind against this card's baseline, and fails if one is slower or wrong.
-- With the second argument "record" it stores their figures as that baseline.
local Store = require("bench.store")
local cuda = require("cuda")
local measure = require("bench.measure")
local rows = require("bench.rows")
local tables = require("bench.table")
local watched = require("bench.watched")

local TRIES = 3
local LINE = "%9s %9s %-5s %12s  %s"

local folder, card = os.getenv("BASELINES") or "bench/baselines", cuda.device().name:lower():gsub("%W+", "-")
local baseline = Store.open(("%s/%s.tsv"):format(folder, card))

---@param row bench.Row
---@return number
local function measure_row(row)
  local result = rows.run(row)
  rows.remove_files(result)
  return result.ours
end

---Noise seldom slows several tries, so only a row that stays outside its band has regressed.
---@param row bench.Row
---@param stored number
---@param band number
---@return number best figure
---@return number slowdown
local function compare(row, stored, band)
  local best, least = stored, math.huge
  for _ = 1, TRIES do
    local figure = measure_row(row)
    local slowdown = 1 / tables.speed_ratio(row.unit, figure, stored)
    if slowdown < least then
      best, least = figure, slowdown
    end
    if least <= band then
      break
    end
  end
  return best, least
end

---@param row bench.Row
---@return number
local function median_of_tries(row)
  local figures = {}
  for i = 1, TRIES do
    figures[i] = measure_row(row)
  end
  table.sort(figures)
  return figures[(TRIES + 1) // 2]
end

---Measures a row, and prints its line.
---@param row bench.Row
---@param key string
---@param band number
---@return "recorded"|"unknown"|"passed"|"regressed"
local function run_row(row, key, band)
  local stored = tonumber(baseline:get(key) or "")
  local function show(figure, judged, title)
    print(LINE:format(tables.figure(figure), tables.figure(stored or "none"), row.unit, judged, title))
  end
  if arg[2] == "record" then
    local figure = median_of_tries(row)
    baseline:set(key, ("%.4g"):format(figure))
    show(figure, "", key)
    return "recorded"
  elseif not stored then
    show(measure_row(row), "", key)
    return "unknown"
  end
  local figure, slowdown = compare(row, stored, band)
  local judged = ("%.2f (%.2f)"):format(slowdown, band)
  if slowdown > band then
    show(figure, judged, key .. "  REGRESSED")
    return "regressed"
  end
  show(figure, judged, key)
  return "passed"
end

io.stdout:setvbuf("line")
print(measure.machine() .. "\n\n" .. LINE:format("now", "baseline", "", "time (limit)", ""))
local start, count, outcomes = measure.clock(), 0, { recorded = 0, unknown = 0, passed = 0, regressed = 0 }
for _, row in ipairs(rows.select(arg[1])) do
  local key = row.group .. ": " .. row.name
  if watched[key] then
    local outcome = run_row(row, key, watched[key])
    count, outcomes[outcome] = count + 1, outcomes[outcome] + 1
    watched[key] = nil -- so that a name which matches no row is left over
  end
end
local regressions, unknown = outcomes.regressed, outcomes.unknown
if arg[1] == "" and cuda.device().kind == "gpu" then
  assert(not next(watched), ("bench/watched.lua names %s, which is no row"):format(next(watched)))
end
assert(count > 0, "make bench has no row of that name; make bench-report has them all")
print(("\n%d of %d rows regressed, in %.0f s."):format(regressions, count, (measure.clock() - start) / 1e3))
if unknown > 0 then
  print(("%d have no baseline for this card, and were not compared; make bench-baseline stores one."):format(unknown))
end
os.exit(regressions == 0, true)
