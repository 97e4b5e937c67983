-- A matrix product in which each block keeps a tile of both factors in shared memory.
local cuda = require("cuda")

local TILE = 16
local multiply = cuda.kernel(
  [=[
  __global__ void multiply(float *c, const float *a, const float *b, int rows, int inner, int columns) {
    __shared__ float left[TILE][TILE], right[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y;
    int row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;
    float sum = 0;
    for (int k = 0; k < inner; k += TILE) {
      left[y][x] = row < rows && k + x < inner ? a[row * inner + k + x] : 0;
      right[y][x] = column < columns && k + y < inner ? b[(k + y) * columns + column] : 0;
      __syncthreads();
      for (int j = 0; j < TILE; j++) sum += left[y][j] * right[j][x];
      __syncthreads();
    }
    if (row < rows && column < columns) c[row * columns + column] = sum;
  }]=],
  { defines = { TILE = TILE } }
)

local rows, inner, columns = 70, 100, 90
local a, b, c = cuda.rand({ rows, inner }), cuda.rand({ inner, columns }), cuda.empty({ rows, columns })
multiply({ over = c, block = { TILE, TILE } }, c, a, b, rows, inner, columns)

assert(cuda.allclose(c, (a:reshape({ rows, inner, 1 }) * b):sum(2)))
print("correct")
