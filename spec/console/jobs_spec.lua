-- The benchmark's whole jobs, on small files. `make bench-report` holds their results against CuPy's and PyTorch's.
local cuda = require("cuda")
local inputs = require("bench.jobs.inputs")
local support = require("spec.support")
local with_formats = require("spec.support.formats")
local with_libraries = require("spec.support.libraries")

local SHRINK = 250

local function mean_of(list, first, last)
  local sum = 0
  for i = first, last do
    sum = sum + list[i]
  end
  return sum / (last - first + 1)
end

local CHECKS = {}

function CHECKS.photos(_, result)
  local counts = result("counts.npy"):totable()
  assert.same({ 2, { 300, 400 } }, { #counts, result("002.jpg").shape })
  assert.near(counts[1], counts[2], 0.1 * counts[1]) -- the second picture is the first, rolled
  assert.is_true(counts[1] > 1000 and counts[1] < 60000)
end

function CHECKS.readings(input, result)
  local values, best = {}, 0
  for _, value in ipairs(input("readings.csv").value:totable()) do
    values[#values + 1] = value == value and value or nil
  end
  for last = 100, #values do
    best = math.max(best, mean_of(values, last - 99, last))
  end
  assert.near(best, result("top.csv").rolling[1], 1e-9)
  assert.equal(#values, result("sensors.csv").count:sum())
end

function CHECKS.vectors(input, result)
  local homes = input("points.npy"):slice({ 1, 3968 }):reshape({ -1, 64, 32 }):mean(1) -- the clusters take turns
  assert.is_true((result("centres.npy") - homes):abs():mean() < 0.03)
  assert.same({ 10, 5 }, result("nearest.npy").shape)
end

function CHECKS.sound(input, result)
  local sound, hall, expected = input("sound.wav"):totable(), input("hall.wav"):totable(), 0
  for i, weight in ipairs(hall) do
    expected = expected + weight * sound[5001 - i]
  end
  assert.near(expected, result("echo.wav")[5000], 1e-5)
  assert.near(100 / 48000 * 2048 + 1, result("spectrogram.npy")[1]:argmax(), 1)
end

function CHECKS.simulation(input, result)
  assert.near(5.78, result("price.npy")[1], 0.3) -- five times the spread of so few paths
  assert.equal(input("heat.npy")[1]:bytes(), result("heat.npy")[1]:bytes())
  assert.is_true(result("heat.npy"):slice({ 4, -4 }, { 4, -4 }, { 4, -4 }):std() < 0.03)
end

support.each_device("the whole job", function(kind)
  local it = with_formats("jpg csv wav safetensors", with_libraries(kind, it))
  for job, check in pairs(CHECKS) do
    it(job .. " runs from files to files", function()
      local from <close> = support.folder()
      local to <close> = support.folder()
      cuda.seed(1)
      inputs[job](from.path, SHRINK)
      assert(loadfile(("bench/jobs/%s.lua"):format(job)))(from.path, to.path)
      check(function(name)
        return cuda.load(from / name)
      end, function(name)
        return cuda.load(to / name)
      end)
    end)
  end
end)
