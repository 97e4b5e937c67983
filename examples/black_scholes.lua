-- The Black-Scholes prices of European options. cuda.fuse makes one kernel of the formula, with both results.
local cuda = require("cuda")

local function normal(x)
  return 0.5 + 0.5 * (x * math.sqrt(0.5)):erf()
end

local price = cuda.fuse(function(spot, strike, years, rate, volatility)
  local spread, discounted = volatility * years:sqrt(), strike * (-rate * years):exp()
  local d = (spot / discounted):log() / spread + 0.5 * spread
  local call = spot * normal(d) - discounted * normal(d - spread)
  return call, call - spot + discounted
end)

local COUNT = 1000001
local strikes = cuda.linspace(50, 150, COUNT)
local calls, puts = price(cuda.full(1, 100.0), strikes, cuda.ones(COUNT), 0.05, 0.2)

-- The one in the middle is at the money, and has well-known prices.
local middle = COUNT // 2 + 1
assert(math.abs(calls[middle] - 10.4506) < 1e-3 and math.abs(puts[middle] - 5.5735) < 1e-3)
print("call", calls[middle], "put", puts[middle], "correct")

return price -- for the benchmark
