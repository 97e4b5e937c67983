-- A sum in which the 32 threads of a warp pass values to each other without memory.
local cuda = require("cuda")

local sum = cuda.kernel([=[
  __global__ void sum(int *total, const int *values, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int value = i < n ? values[i] : 0;
    for (int distance = warpSize / 2; distance > 0; distance /= 2)
      value += __shfl_down_sync(0xffffffff, value, distance);
    if (threadIdx.x % warpSize == 0) atomicAdd(total, value);
  }]=])

local n = 50000
local total = cuda.zeros(1, "i32")
sum(n, total, cuda.arange(1, n, "i32"), n)

assert(total[1] == n * (n + 1) // 2)
print(total[1], "correct")
