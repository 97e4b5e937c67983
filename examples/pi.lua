-- Estimates pi from the share of random points that fall inside a quarter circle.
local cuda = require("cuda")

local n = 1 << 22
local x, y = cuda.rand(n, { seed = 1 }), cuda.rand(n, { seed = 2 })
local estimate = 4 * (x * x + y * y):lt(1):mean()

assert(math.abs(estimate - math.pi) < 0.004)
print(estimate, "correct")
