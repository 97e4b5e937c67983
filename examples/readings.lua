-- Keeps the good readings of a CSV file since a date, and writes each sensor's summary, the warmest first.
-- The file has the columns time, sensor, value and status. OUT may also be .tsv or .parquet.
--   lua5.4 examples/readings.lua examples/data/readings.csv OUT.csv [2026-03-02]
local cuda = require("cuda")

local from, to, since = ...
if not to then
  io.stderr:write("usage: readings.lua IN.csv OUT.csv [SINCE]\n")
  os.exit(2)
end

local readings = cuda.load(from, { columns = { "time", "sensor", "value", "status" } })
local is_good = readings.status:eq("ok") & ~readings.value:isnan()
readings = readings[since and is_good & readings.time:ge(since) or is_good]

local sensors <close> = cuda.group(readings.sensor)
local summary = cuda.frame({
  { "sensor", sensors.keys },
  { "count", sensors.counts },
  { "mean", sensors:mean(readings.value) },
  { "highest", sensors:max(readings.value) },
  { "latest", sensors:max(readings.time) },
})
summary = summary[summary.mean:argsort({ descending = true })]
print(summary)
cuda.save(to, summary)
