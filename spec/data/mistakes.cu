// Kernels that go wrong. checks_spec finds each bad line by its comment.
__global__ void scale(float *y, const float *x, float a) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] = a * x[i]; // scale
}

__global__ void flat(const float *x, float *out) {
  if (x[(blockIdx.y * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x] > 0) *out = 1;
}

__global__ void peek(float *out, const float *x, long long at) {
  *out = x[at]; // peek
}

__global__ void count(int *bins) {
  atomicAdd(bins + threadIdx.x, 1); // count
}

__global__ void wide(float4 *out, const float *x, int at) {
  *out = *(const float4 *)(x + at); // wide
}

__device__ __noinline__ void poke(float *x) {
  x[threadIdx.x] = 1; // poke
}

__global__ void call(float *x, int in_shared) {
  __shared__ float held[16];
  poke(in_shared ? held : x);
}

__global__ void paint(cudaPitchedPtr picture, int row) {
  ((float *)((char *)picture.ptr + row * picture.pitch))[threadIdx.x] = 1; // paint
}

__global__ void tiles(float *out) {
  __shared__ float first[32], second[32];
  second[threadIdx.x % 32] = 2;
  first[threadIdx.x] = 1; // tiles
  __syncthreads();
  out[threadIdx.x] = first[31 - threadIdx.x % 32] + second[31 - threadIdx.x % 32];
}

__global__ void dynamic(float *out) {
  extern __shared__ float held[];
  held[threadIdx.x] = threadIdx.x; // dynamic
  __syncthreads();
  if (threadIdx.x < 3 || held[0] == 0) out[threadIdx.x] = threadIdx.x ? held[3 - threadIdx.x] : 3;
}

__constant__ float gain[3];
__device__ float totals[5];

__global__ void globals(float *out, int i, int j) {
  float value = gain[i]; // gain
  totals[j] = value;     // totals
}

__global__ void locals(float *out, int count) {
  volatile float values[8];
  for (int i = 0; i < count; i++) values[i] = i;
  *out = values[count / 2];
}

__global__ void move(float *to, const float *from, int bytes) {
  memcpy(to, from, bytes); // move
}

__global__ void search(float *x) {
  int i = 0;
  while (x[i] != 1) i++; // search
  x[0] = i;
}

__global__ void follow(float *out, unsigned long long address) {
  *out = *(const float *)address; // follow
}

__global__ void several(volatile float *x) {
  x[0] = 5;
  x[1] = x[3];
  x[2] = 7;
}
