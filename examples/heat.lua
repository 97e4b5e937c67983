-- The 3D heat equation on pitched memory. A step is plain Lua, which cuda.fuse makes one kernel. Two steps are
-- recorded once as a graph, and replayed.
local cuda = require("cuda")

local INSIDE, BEFORE, AFTER = { 2, -2 }, { 1, -3 }, { 3, -1 }

local step = cuda.fuse(function(later, now, rate)
  local centre = now:slice(INSIDE, INSIDE, INSIDE)
  local around = now:slice(INSIDE, INSIDE, BEFORE)
    + now:slice(INSIDE, INSIDE, AFTER)
    + now:slice(INSIDE, BEFORE, INSIDE)
    + now:slice(INSIDE, AFTER, INSIDE)
    + now:slice(BEFORE, INSIDE, INSIDE)
    + now:slice(AFTER, INSIDE, INSIDE)
  later:slice(INSIDE, INSIDE, INSIDE):copy(centre + rate * (around - 6 * centre))
end)

local SIDE, RATE, REPLAYS = 33, 0.1, 25
local a = cuda.zeros({ SIDE, SIDE, SIDE }, { pitched = true })
local b = cuda.zeros_like(a, { pitched = true })

-- A product of half sine waves keeps its shape, and fades at a known rate.
local wave = cuda.linspace(0, math.pi, SIDE):sin()
a:copy(wave * wave:reshape({ SIDE, 1 }) * wave:reshape({ SIDE, 1, 1 }))

local two_steps = cuda.graph(function()
  step(b, a, RATE)
  step(a, b, RATE)
end)
for _ = 1, REPLAYS do
  two_steps:launch()
end

local centre = a:get(17, 17, 17)
assert(math.abs(centre - (1 - 6 * RATE * (1 - math.cos(math.pi / (SIDE - 1)))) ^ (2 * REPLAYS)) < 1e-4)
print("the centre has cooled to", centre, "correct")

return step -- for the benchmark
