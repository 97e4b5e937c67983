-- The 3D heat equation on pitched memory. A step is plain Lua, which cuda.fuse makes one kernel. Two steps are
-- recorded once as a graph, and replayed.
--   lua-cuda examples/heat.lua [--live] [--film heat.mp4]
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

-- Two hot bars and a cold block in a larger volume, of which the middle slice is shown or filmed.
local function watch(is_live, path)
  local SHAPE, FRAMES, FRAME_RATE, SCALE = { 32, 96, 144 }, 150, 30, { min = -1, max = 1, colors = "coolwarm" }
  local now, later = cuda.zeros(SHAPE, { pitched = true }), cuda.zeros(SHAPE, { pitched = true })
  now:slice(INSIDE, { 20, 76 }, { 25, 40 }):fill(2)
  now:slice(INSIDE, { 20, 32 }, { 60, 120 }):fill(2)
  now:slice(INSIDE, { 50, 76 }, { 75, 105 }):fill(-2)
  local film <close> = path and cuda.writer(path, { rate = FRAME_RATE })
  for _ = 1, FRAMES do
    local middle = now[#now // 2]
    if film then
      film:write(cuda.image.colorize(cuda.image.resize(middle, { 384, 576 }), SCALE))
    end
    if is_live then
      cuda.show(middle, { live = true, min = SCALE.min, max = SCALE.max, colors = SCALE.colors })
      local shown = cuda.clock()
      repeat -- A GPU would be done before the second frame.
      until cuda.clock() - shown > 1 / FRAME_RATE
    end
    for _ = 1, 2 do
      step(later, now, RATE)
      step(now, later, RATE)
    end
  end
  if film then
    film:close()
  end
end

local words, is_live, path = { ... }, false, nil
for i, word in ipairs(words) do
  is_live = is_live or word == "--live"
  path = word == "--film" and assert(words[i + 1], "--film needs a path") or path
end
if is_live or path then
  watch(is_live, path)
end

return step -- for the benchmark
