-- Kernels with checks on, beside the same launches without them in the "C" column.
local cuda = require("cuda")
local measure = require("bench.measure")

local COUNT, SIDE, MATRIX = 1 << 28, 16384, 4096
local SOURCE = [[
  #define INDEX(axis) (blockIdx.axis * blockDim.axis + threadIdx.axis)

  __global__ void scale(float *y, const float *x, float a, int n) {
    int i = INDEX(x);
    if (i < n) y[i] = a * x[i] + 1;
  }

  __device__ __noinline__ float at(const float *x, int i) { return x[i]; }
  __global__ void call(float *y, const float *x, float a, int n) {
    int i = INDEX(x);
    if (i < n) y[i] = a * at(x, i) + 1;
  }

  __global__ void swap(float *y, const float *x, float a, int n) {
    __shared__ float one[256], other[256];
    float *from = one, *to = other;
    from[threadIdx.x] = x[INDEX(x)];
    for (int turn = 0; turn < 4 * a; turn++) {
      __syncthreads();
      to[threadIdx.x] = from[threadIdx.x] + from[(threadIdx.x + 1) % 256];
      float *written = to;
      to = from;
      from = written;
    }
    y[INDEX(x)] = from[threadIdx.x];
  }

  __global__ void count(int *bins, const float *x, int n) {
    __shared__ int own[256];
    own[threadIdx.x] = 0;
    __syncthreads();
    for (int i = INDEX(x); i < n; i += gridDim.x * blockDim.x) atomicAdd(own + int(x[i] * 256), 1);
    __syncthreads();
    atomicAdd(bins + threadIdx.x, own[threadIdx.x]);
  }

  __device__ float *row(const void *picture, size_t pitch, int y) { return (float *)((char *)picture + y * pitch); }
  __device__ void heat_step(void *to, const void *from, size_t pitch, int side) {
    int x = INDEX(x), y = INDEX(y);
    if (x < 1 || y < 1 || x >= side - 1 || y >= side - 1) return;
    const float *here = row(from, pitch, y);
    row(to, pitch, y)[x] = (here[x - 1] + here[x + 1] + row(from, pitch, y - 1)[x] + row(from, pitch, y + 1)[x]) / 4;
  }
  __global__ void heat(cudaPitchedPtr to, cudaPitchedPtr from, int side) {
    heat_step(to.ptr, from.ptr, to.pitch, side);
  }
  __global__ void heat_by_hand(float *to, const float *from, size_t pitch, int side) {
    heat_step(to, from, pitch, side);
  }

  __global__ void multiply(float *c, const float *a, const float *b, int n) {
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[INDEX(y) * n + k] * b[k * n + INDEX(x)];
    c[INDEX(y) * n + INDEX(x)] = sum;
  }

  __global__ void multiply_tiles(float *c, const float *a, const float *b, int n) {
    __shared__ float left[32][32], right[32][32];
    int x = threadIdx.x, y = threadIdx.y;
    float sum = 0;
    for (int k = 0; k < n; k += 32) {
      left[y][x] = a[INDEX(y) * n + k + x];
      right[y][x] = b[(k + y) * n + INDEX(x)];
      __syncthreads();
      for (int j = 0; j < 32; j++) sum += left[y][j] * right[j][x];
      __syncthreads();
    }
    c[INDEX(y) * n + INDEX(x)] = sum;
  }]]

---@return cuda.Buffer out
---@return any ... the launch's arguments
local function on_vectors()
  local y = cuda.empty(COUNT)
  return y, COUNT, y, cuda.rand(COUNT), 2, COUNT
end

---@return cuda.Buffer out
---@return cuda.Buffer from
local function pictures()
  local shape, options = { SIDE - 1, SIDE - 1 }, { pitched = true }
  return cuda.empty(shape, options), cuda.empty(shape, options):copy(cuda.rand(shape))
end

---@return cuda.Buffer out
---@return any ... the launch's arguments
local function on_matrices()
  local c = cuda.empty({ MATRIX, MATRIX })
  return c, { over = c, block = { 32, 32 } }, c, cuda.rand(c.shape), cuda.rand(c.shape), MATRIX
end

local CASES = {
  { "scale", "a * x + 1 on 2^28 f32", on_vectors },
  { "call", "the same through a function, not inlined", on_vectors },
  { "swap", "8 turns between two shared arrays", on_vectors },
  {
    "count",
    "a histogram in shared memory",
    function()
      local bins = cuda.empty(256, "i32")
      return bins, { grid = 4096, block = 256 }, bins, cuda.rand(COUNT), COUNT
    end,
  },
  {
    "heat",
    "a heat step on 16383², pitched",
    function()
      local to, from = pictures()
      return to, { over = to }, to, from, #to
    end,
  },
  {
    "heat_by_hand",
    "the same with plain pointers and a pitch",
    function()
      local to, from = pictures()
      return to, { over = to }, to:unchecked(), from:unchecked(), to.pitch, #to
    end,
  },
  { "multiply", "a product of 4096², a thread to each", on_matrices },
  { "multiply_tiles", "the same in tiles", on_matrices },
}

---@param name string of the kernel
---@param out cuda.Buffer
---@param ... any
---@return bench.Result
local function time_both(name, out, ...)
  local kernel, arguments, times, results = cuda.kernel(SOURCE, name), table.pack(...), {}, {}
  local function launch()
    kernel(table.unpack(arguments, 1, arguments.n))
  end
  for _, is_checked in ipairs({ true, false }) do
    cuda.set_checks(is_checked)
    out:fill(0)
    launch()
    results[is_checked], times[is_checked] = out:clone(), cuda.time(launch)
  end
  assert(out:max() > 0, "the result is wrong")
  measure.check_equal(results[true], results[false])
  return { ours = times[true], c = times[false] }
end

local rows = {}
for i, case in ipairs(CASES) do
  rows[i] = { group = "checks", name = case[2], unit = "ms", of_c = 1 / 3 }
  rows[i].run = function()
    return time_both(case[1], case[3]())
  end
end
return rows
