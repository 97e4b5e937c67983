-- Prices an Asian option by Monte Carlo, and lets heat spread through a volume.
local cuda = require("cuda")

local from, to = ...

local walk = cuda.kernel([[
  #include <philox.h>
  __global__ void walk(float *averages, int paths, int days, float drift, float spread) {
    int path = blockIdx.x * blockDim.x + threadIdx.x;
    if (path >= paths) return;
    Philox draws(1, path);
    float price = 1, total = 0;
    for (int day = 0; day < days; day++) total += price *= expf(drift + spread * draws.normal());
    averages[path] = total / days;
  }]])
local spot, strike, rate, volatility, days, paths = table.unpack(cuda.load(from .. "/option.npy"):totable())
local averages = cuda.empty(paths)
walk(paths, averages, paths, days, (rate - volatility ^ 2 / 2) / days, volatility / days ^ 0.5)
cuda.save(to .. "/price.npy", cuda.from({ cuda.maximum(spot * averages - strike, 0):mean() * math.exp(-rate) }))

local IN, LOW, HIGH = { 2, -2 }, { 1, -3 }, { 3, -1 }
local step = cuda.fuse(function(later, now)
  local around = now:slice(IN, IN, LOW) + now:slice(IN, IN, HIGH) + now:slice(IN, LOW, IN) + now:slice(IN, HIGH, IN)
  later[{ IN, IN, IN }] = 0.4 * now:slice(IN, IN, IN)
    + 0.1 * (around + now:slice(LOW, IN, IN) + now:slice(HIGH, IN, IN))
end)
local now = cuda.load(from .. "/heat.npy", { pitched = true })
local later = now:clone({ pitched = true })
for _ = 1, 100 do
  step(later, now)
  now, later = later, now
end
cuda.save(to .. "/heat.npy", now)
