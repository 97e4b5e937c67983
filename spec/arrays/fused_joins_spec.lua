-- Thousands of small random programs, fused and plain. They use ready-made kernels alone, so that nothing compiles.
local cuda = require("cuda")
local only_general = require("bench.only_general")
local ready_made = require("cuda.kernels.ready_made")
local support = require("spec.support")

local random = math.random
local EDGES = { "constant", "nearest", "wrap", "mirror", "symmetric" }

-- A part of the padded cube, as large as the cube.
local function padded(cube)
  local widths, ranges, side, edge = {}, {}, #cube, EDGES[random(#EDGES)]
  for axis = 1, 3 do
    widths[axis] = { random(0, 2), random(0, 2) }
    local first = random(1 + widths[axis][1] + widths[axis][2])
    ranges[axis] = random(3) == 1 and { first + side - 1, first, -1 } or { first, first + side - 1 }
  end
  return cube:pad(widths, { edge = edge, value = edge == "constant" and random(9) or nil })[ranges]
end

local function next_cube(cubes)
  local a, b, choice = cubes[random(math.max(#cubes - 2, 1), #cubes)], cubes[random(#cubes)], random(12)
  if choice <= 3 then
    return a:roll(random(-#a, #a), random(3))
  elseif choice <= 5 then
    return padded(a)
  elseif choice <= 8 then
    return a + b * 3
  elseif choice == 9 then
    return a:permute(2, 3, 1):flip(random(3))
  elseif choice == 10 then
    return b - a:max(random(3), { keepdims = true }):roll(1, random(3))
  elseif choice == 11 then
    return cubes[random(2)]:copy(a)
  end
  return b + a[random(#a)]:roll(1, 2)
end

local function program(seed, x, y)
  math.randomseed(seed)
  local cubes = { x, y }
  for _ = 1, random(2, 12) do
    table.insert(cubes, next_cube(cubes))
  end
  return { cubes[#cubes], cubes[random(#cubes)]:sum(random(3)), cubes[random(#cubes)] + 0, x, y }
end

local function bytes_of(run, seed, side)
  local shape, parts = { side, side, side }, {}
  local x <close> = cuda.randint(shape, 0, 99, { seed = 1 })
  local y <close> = cuda.randint(shape, 0, 99, { seed = 2 })
  for i, result in ipairs(run(seed, x, y)) do
    parts[i] = result:bytes()
  end
  return table.concat(parts)
end

support.each_device("step by step, fused functions", function(kind)
  local has_set = (kind == "cpu" or support.has_gpu) and ready_made.exists(cuda.device(kind), kind == "cpu")
  local it = has_set and it or pending

  it("keep their own order, though another has the same formula", function()
    local _ <close> = only_general()
    local x, y = cuda.from({ 2 }), cuda.from({ 20 })
    local product_first = cuda.fuse(function()
      local product = x * y
      return product - (x + y)
    end)
    local sum_first = cuda.fuse(function()
      local sum = x + y
      return x * y - sum
    end)
    assert.same({ 18, 18 }, { product_first()[1], sum_first()[1] })
  end)

  it("with rolls and padding give the bytes of their plain calls", function()
    local _ <close> = only_general()
    local fused = cuda.fuse(program)
    for seed = 1, os.getenv("SLOW_DEVICE") and 50 or 1500 do
      local side = ({ 3, 6, 27 })[seed % 3 + 1]
      if kind == "gpu" and seed % 40 == 0 then
        side = 162 -- A GPU gives only so many elements all their boxes.
      end
      assert(bytes_of(program, seed, side) == bytes_of(fused, seed, side), "seed " .. seed)
    end
  end)
end)
