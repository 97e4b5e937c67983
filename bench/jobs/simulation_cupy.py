import math
import sys

import cupy as cp

source, target = sys.argv[1:]

walk = cp.RawKernel(r"""
  #include <curand_kernel.h>
  extern "C" __global__ void walk(float *averages, int paths, int days, float drift, float spread) {
    int path = blockIdx.x * blockDim.x + threadIdx.x;
    if (path >= paths) return;
    curandStatePhilox4_32_10_t draws;
    curand_init(1, path, 0, &draws);
    float price = 1, total = 0;
    for (int day = 0; day < days; day++) total += price *= expf(drift + spread * curand_normal(&draws));
    averages[path] = total / days;
  }""", "walk")
spot, strike, rate, volatility, days, paths = cp.load(f"{source}/option.npy").tolist()
averages = cp.empty(int(paths), "f4")
drift, spread = cp.float32((rate - volatility**2 / 2) / days), cp.float32(volatility / days**0.5)
walk((int(paths) // 256 + 1,), (256,), (averages, cp.int32(paths), cp.int32(days), drift, spread))
cp.save(f"{target}/price.npy", cp.maximum(spot * averages - strike, 0).mean(keepdims=True) * math.exp(-rate))

IN, LOW, HIGH = slice(1, -1), slice(None, -2), slice(2, None)
step = cp.ElementwiseKernel("T x, T a, T b, T c, T d, T e, T f", "T y", "y = 0.4f * x + 0.1f * (a + b + c + d + e + f)")
now = cp.load(f"{source}/heat.npy")
later = now.copy()
for _ in range(100):
    step(now[IN, IN, IN], now[IN, IN, LOW], now[IN, IN, HIGH], now[IN, LOW, IN], now[IN, HIGH, IN], now[LOW, IN, IN],
         now[HIGH, IN, IN], later[IN, IN, IN])
    now, later = later, now
cp.save(f"{target}/heat.npy", now)
