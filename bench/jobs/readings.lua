-- Sums up each sensor's readings, and finds the ten warmest runs of 100.
local cuda = require("cuda")

local from, to = ...
local WINDOW = 100

local readings = cuda.load(from .. "/readings.csv")
readings = readings[~readings.value:isnan()]
local values, sensors = readings.value, cuda.group(readings.sensor)
local summary = cuda.frame({ { "sensor", sensors.keys }, { "count", sensors.counts } })
summary.mean, summary.std = sensors:mean(values), sensors:std(values)
summary.min, summary.max = sensors:min(values), sensors:max(values)
cuda.save(to .. "/sensors.csv", summary)
cuda.save(to .. "/quantiles.npy", values:quantile({ 0.01, 0.25, 0.5, 0.75, 0.99 }))

local highest, starts = values:windows(WINDOW):mean(2):topk(10)
local top = readings[starts + WINDOW - 1]
top.rolling = highest
cuda.save(to .. "/top.csv", top)
