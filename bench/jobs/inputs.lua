-- Writes each job's files. `shrink` divides their sizes, for the specs.
local csv_files = require("bench.csv_files")
local cuda = require("cuda")
local samples = require("bench.samples")

local inputs = {} ---@type table<string, fun(folder: string, shrink: integer)>

function inputs.photos(folder, shrink)
  local picture = samples.photograph(shrink == 1 and { 1500, 2000 } or { 450, 600 })
  local encoded = {} -- 50 different ones, because encoding them takes longer than all the jobs
  for i = 1, math.max(500 // shrink, 2) do
    encoded[i] = encoded[i - 50] or cuda.encode(picture:roll(17 * i, 2), { format = "jpeg" })
    assert(assert(io.open(("%s/%03d.jpg"):format(folder, i), "wb")):write(encoded[i])):close()
  end
end

function inputs.readings(folder, shrink)
  csv_files.readings(folder .. "/readings.csv", 1 / shrink)
end

function inputs.vectors(folder, shrink)
  local homes, count = cuda.randn({ 64, 32 }), 1000000 // shrink
  local labels = cuda.arange(0, count - 1, "i64") % #homes + 1
  cuda.save(folder .. "/points.npy", homes[labels] + 0.7 * cuda.randn({ count, 32 }))
  cuda.save(folder .. "/known.npy", cuda.randn({ 200000 // shrink, 32 }))
  cuda.save(folder .. "/queries.npy", cuda.randn({ math.max(1000 // shrink, 10), 32 }))
  local w1, w2 = cuda.randn({ 32, 256 }) / 6, cuda.randn({ 256, 64 }) / 16
  cuda.save(folder .. "/model.safetensors", { w1 = w1, b1 = cuda.randn(256) / 10, w2 = w2, b2 = cuda.randn(64) / 10 })
end

function inputs.sound(folder, shrink)
  local RATE = 48000
  local t = cuda.arange(1, 300 * RATE // shrink, "f64") / RATE
  local sound = 0.4 * (2 * math.pi * (100 + 30 * t) * t):sin() + 0.05 * cuda.randn(#t)
  local fading = cuda.linspace(0, -7, 2 * RATE // shrink):exp()
  for name, wave in pairs({ sound = sound, hall = 0.005 * fading * cuda.randn(#fading) }) do
    cuda.save(("%s/%s.wav"):format(folder, name), (wave * 32767):astype("i16"), { rate = RATE })
  end
end

function inputs.simulation(folder, shrink)
  local side = shrink == 1 and 250 or 12
  cuda.save(folder .. "/option.npy", cuda.from({ 100, 100, 0.05, 0.2, 252, (1 << 22) // shrink }, "f64"))
  cuda.save(folder .. "/heat.npy", cuda.rand({ side, side, side }))
end

return inputs
