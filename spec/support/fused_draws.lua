-- Fused functions of every kind of kernel, on seeded shapes, dtypes and layouts, as same_bits.lua takes them.
local cuda = require("cuda")
local operands = require("bench.everyday.operands")
local text = require("cuda.support.text")

local BODIES = [[
(m * 2.5 + w):sqrt() - m ^ 2
((m - w) ^ 2):mean()
(m * 0.1):sum(1), (m * 0.1):max(1)
(m * w / 7):sum(2) + 1, (m / 3):argmax(2)
(m / 3):exp() / (m / 3):exp():sum(2, { keepdims = true })
(m - m:mean(1, { keepdims = true })) / m:std(1, { keepdims = true })
m:var(2), m:mean(2)
m:slice({}, { 1, 5 }):std(2)
m:slice({}, { 2, -1 }):var(2)
(m / 3):diff(1):diff(2):abs()
((m:slice({}, { 1, 5 }):unsqueeze(2) / 3 - w:slice({ 1, 4 }, { 1, 5 })) ^ 2):sum(3):min(2)
w:copy(w:flip(2) / 3 + m), w:astype("f32") * 0.3
m:copy(m * 0.7), (m / 3):norm()
((triples:clone():join_lanes() * 0.3) + { 1, 2, 3 }):sum()
]]
local SHAPES = { { 7, 9 }, { 2100, 33 }, { 300, 256 }, { 13, 5300 }, { 17000, 6 }, { 3500, 20 } }

return function(seed, rounds, dtypes)
  local draws, layouts = {}, text.sorted_keys(operands.LAYOUTS)
  math.randomseed(seed)
  for body in BODIES:rep(rounds):gmatch("[^\n]+") do
    local dtype, layout, shape =
      dtypes[math.random(#dtypes)], layouts[math.random(#layouts)], SHAPES[math.random(#SHAPES)]
    local own_seed = math.random(1 << 30)
    table.insert(draws, {
      name = ("%s on %s %s, %d by %d"):format(body, layout, dtype, shape[1], shape[2]),
      bind = function()
        math.randomseed(own_seed)
        return cuda.fuse(operands.bind(body, operands.new(shape[1], shape[2], dtype, layout)))
      end,
    })
  end
  return draws
end
