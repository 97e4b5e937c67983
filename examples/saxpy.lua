-- y = a * x + y: the smallest useful kernel.
local cuda = require("cuda")

local saxpy = cuda.kernel([=[
  __global__ void saxpy(float *y, const float *x, float a, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
  }]=])

local x, y = cuda.arange(1, 1000), cuda.ones(1000)
saxpy(#x, y, x, 2, #x)
print(y)

for i, value in ipairs(y:totable()) do
  assert(value == 2 * i + 1)
end
print("correct")
