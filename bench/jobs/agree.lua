-- Holds one run of a job against another. Each check raises if their files differ by more than rounding explains.
local cuda = require("cuda")

---@param difference number
---@param most number
---@param name string
local function at_most(difference, most, name)
  assert(
    difference <= most,
    ("the results disagree: %s is off by %g, and the bound is %g"):format(name, difference, most)
  )
end

---@param a cuda.Buffer
---@param b cuda.Buffer
---@param most number
---@param name string
local function near(a, b, most, name)
  assert(a.shape == b.shape, name .. " has another shape")
  at_most((a:astype("f64") - b):abs():max(), most, name)
end

local checks = {} ---@type table<string, fun(load: fun(name: string): any, any)>

-- Decoders, encoders and the edges of filters differ a little.
function checks.photos(load)
  local counts, theirs = load("counts.npy")
  at_most((counts / theirs - 1):abs():max(), 0.03, "a count of edges")
  for _, number in ipairs({ 1, #counts }) do
    local a, b = load(("%03d.jpg"):format(number))
    at_most((a:split_lanes():astype("f32") - b:split_lanes()):abs():mean(), 2.5, "a thumbnail")
  end
end

function checks.readings(load)
  for _, file in ipairs({ "sensors.csv", "top.csv" }) do
    local ours, theirs = load(file)
    for name, column in pairs(ours) do
      if column.labels then
        at_most(column:ne(theirs[name]):sum(), 0, name)
      else
        near(column, theirs[name], 1e-5, name) -- CuPy's maximum.at gives doubles the precision of floats
      end
    end
  end
  local a, b = load("quantiles.npy")
  near(a, b, 1e-9, "a quantile")
end

function checks.vectors(load)
  local a, b = load("centres.npy")
  near(a, b, 1e-3, "a centre")
  a, b = load("nearest.npy")
  at_most(a:ne(b):mean(), 0.002, "the share of the neighbours") -- near ties may swap
end

function checks.sound(load)
  local a, b = load("spectrogram.npy")
  near(a, b, 0.05, "the spectrogram")
  a, b = load("echo.wav")
  near(a, b, 1e-4, "the echo")
end

function checks.simulation(load)
  local a, b = load("price.npy")
  near(a, b, 0.03, "the price") -- five times the spread of such a difference
  a, b = load("heat.npy")
  near(a, b, 1e-5, "the heat")
end

---@param job string
---@param ours string the folder of its results
---@param theirs string
return function(job, ours, theirs)
  checks[job](function(name)
    return cuda.load(ours .. "/" .. name), cuda.load(theirs .. "/" .. name)
  end)
end
