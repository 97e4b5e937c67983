// Kernels that are right, in ways that checks could take for mistakes.
__device__ int counter;
__constant__ int step;

__global__ void advance(int *out) { *out = counter += step; }
__global__ void set(int *x, int value) { *x = value; }

__device__ int twice(int x) { return 2 * x; }
__device__ int square(int x) { return x * x; }
__device__ int (*functions[])(int) = {twice, square};
__device__ int values[] = {1, 2, 2, 4};
__device__ int *first_value = values;

__global__ void indirect(int *out) {
  static const int which[] = {0, 1, 0, 1};
  int i = threadIdx.x;
  out[i] = functions[which[i]](first_value[i]) + "abcd"[i];
}

__global__ void swap(float *from, float *to, int turns) {
  for (int turn = 0; turn < turns; turn++) {
    to[threadIdx.x] = from[(threadIdx.x + 1) % blockDim.x];
    __syncthreads();
    float *written = to;
    to = from;
    from = written;
  }
}

__global__ void backwards(float *out, const float *begin, const float *end) {
  float sum = 0;
  while (end > begin) sum += *--end;
  *out = sum;
}

struct Weights {
  double of[3];
};
struct Pair {
  double a, b;
};

__device__ __noinline__ double at(const double *values, int i) { return values[i]; }

__global__ void assorted(double *out, const __grid_constant__ Weights weights, const double *ones) {
  __shared__ double held[8];
  int i = threadIdx.x;
  double own[4] = {}, *taken = (double *)malloc(sizeof(double)), *made = new double[2];
  own[i % 4] = 3;
  *taken = made[1] = 2;
  held[i] = i;
  __syncthreads();
  Pair pair = ((const Pair *)ones)[i];
  out[i] =
      at(weights.of, i % 3) + at(own, i % 4) + at(taken, 0) + at(made, 1) + at(held, 7 - i) + pair.a + pair.b;
  free(taken);
  delete[] made;
}

__global__ void registers(float *x) {
  float values[14], sum = 0;
  for (int i = 0; i < 14; i++) sum += values[i] = x[i * blockDim.x + threadIdx.x];
  for (int i = 0; i < 14; i++) x[i * blockDim.x + threadIdx.x] = values[i] * sum;
}

// The compiler reads the three as four.
__global__ void widened(float *out, const float *x) {
  const float *aligned = (const float *)__builtin_assume_aligned(x, 16);
  *out = aligned[0] + aligned[1] + aligned[2];
}
