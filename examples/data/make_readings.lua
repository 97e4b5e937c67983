-- Writes a week of random readings as daily files, with the usual flaws, and a table of calibrations.
--   lua5.4 examples/data/make_readings.lua FOLDER [ROWS_A_DAY]
local cuda = require("cuda")

local folder, rows = assert(..., "usage: make_readings.lua FOLDER [ROWS_A_DAY]"), tonumber((select(2, ...)) or 100000)
local DAY, MARCH = 86400, 1772323200

cuda.seed(4)
for day = 1, 7 do
  local raw = (cuda.randn(rows, "f64") * 300 + 2000):round() / 100
  raw[cuda.rand(rows):lt(0.02)] = -999
  raw[cuda.rand(rows):lt(0.01)] = 0 / 0
  local readings = cuda.frame({
    { "time", (cuda.rand(rows, "f64") * DAY):floor():sort() + MARCH + (day - 1) * DAY, time = true },
    { "sensor", cuda.randint(rows, 1, 5), labels = { "roof", "ROOF", "yard", "Yard ", "cellar" } },
    { "raw", raw },
  })
  cuda.save(("%s/2026-03-%02d.csv.gz"):format(folder, day), readings)
end

local number = cuda.arange(0, 14, "i64")
cuda.save(
  folder .. "/calibration.csv",
  cuda.frame({
    { "sensor", number % 3 + 1, labels = { "cellar", "roof", "yard" } },
    { "time", (number - 2):astype("f64") * 40000 + MARCH, time = true },
    { "gain", cuda.rand(15, "f64") / 10 + 0.95 },
    { "offset", cuda.randn(15, "f64") },
  })
)
