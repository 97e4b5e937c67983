-- Cleans a folder of daily readings, calibrates each as of its time, adds the mean of its last hour, and saves by day.
--   lua5.4 examples/data/make_readings.lua FOLDER && lua5.4 examples/daily_readings.lua FOLDER
local cuda = require("cuda")

local folder = assert(..., "usage: daily_readings.lua FOLDER")
local t = cuda.load(cuda.find_files(folder, "*.csv.gz"))
t.sensor = cuda.text.lower(cuda.text.trim(t.sensor))
t = t[t.raw:ne(-999)]:drop_missing():distinct({ "sensor", "time" })
t = t:join_asof(cuda.load(folder .. "/calibration.csv"), "time", { by = "sensor" })
t.value = t.raw * t.gain + t.offset
t.last_hour = cuda.group(t.sensor):rolling(t.value, 3600, "mean", { by = t.time })
t.day = cuda.date.floor(t.time, "day")
cuda.save(folder .. "/calibrated.parquet", t:drop({ "gain", "offset" }), { partition_by = "day" })
