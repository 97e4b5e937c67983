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

io.stdout:setvbuf("line")
print(measure.machine() .. "\n\n" .. LINE:format("now", "baseline", "", "time (limit)", ""))
local start, count, regressions, unknown = measure.clock(), 0, 0, 0
for _, row in ipairs(rows.select(arg[1])) do
  local key = row.group .. ": " .. row.name
  local band, stored = watched[key], tonumber(baseline:get(key) or "")
  if band and (arg[2] == "record" or not stored) then
    local figure = measure_row(row)
    if arg[2] == "record" then
      local tries = { figure, measure_row(row), measure_row(row) }
      table.sort(tries)
      figure = tries[2]
      baseline:set(key, ("%.4g"):format(figure))
    end
    print(LINE:format(tables.figure(figure), stored and tables.figure(stored) or "none", row.unit, "", key))
    unknown = unknown + (arg[2] == "record" and 0 or 1)
  elseif band and stored then
    local figure, slowdown = compare(row, stored, band)
    local title = slowdown > band and key .. "  REGRESSED" or key
    print(
      LINE:format(tables.figure(figure), tables.figure(stored), row.unit, ("%.2f (%.2f)"):format(slowdown, band), title)
    )
    regressions = regressions + (slowdown > band and 1 or 0)
  end
  count, watched[key] = count + (band and 1 or 0), nil
end
if arg[1] == "" and cuda.device().kind == "gpu" then
  assert(not next(watched), ("bench/watched.lua names %s, which is no row"):format(next(watched)))
end
assert(count > 0, "make bench has no row of that name; make bench-report has them all")
print(("\n%d of %d rows regressed, in %.0f s."):format(regressions, count, (measure.clock() - start) / 1e3))
if unknown > 0 then
  print(("%d have no baseline for this card, and were not compared; make bench-baseline stores one."):format(unknown))
end
os.exit(regressions == 0, true)
