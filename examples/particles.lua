-- Sorts particles by the cell of a grid that each is in, and finds each cell's range: the start of a neighbour search.
local cuda = require("cuda")

local count, side = 4000000, 64
local positions = cuda.rand({ count, 3 }, { seed = 1 })

local corners = (positions * side):astype("i32")
local cells = (corners:slice({}, 1) * side + corners:slice({}, 2)) * side + corners:slice({}, 3) + 1

local order = cells:argsort()
positions, cells = positions[order], cells[order]

-- The particles of cell c are those from starts[c] to starts[c + 1] - 1.
local counts = cells:bincount(side ^ 3, { origin = 1 })
local starts = counts:cumsum({ initial = true }) + 1

-- A search finds the same ranges, and the last cell's particles lie in the far corner.
assert(cuda.equal(starts, cells:searchsorted(cuda.arange(1, side ^ 3 + 1, "i32"))))
local last = positions:slice({ starts[-2], starts[-1] - 1 })
assert(#last == positions:ge(1 - 1 / side):all(2):sum() and last:min() >= 1 - 1 / side)
print(("%d particles in %d cells, at most %d in one"):format(count, #counts, counts:max()), "correct")
