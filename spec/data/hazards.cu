// Kernels for the checks of shared memory and barriers. A comment marks each line that an error should name.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <helper_math.h>
namespace cg = cooperative_groups;

#define T threadIdx.x

__global__ void missing_barrier(float *x) {
  __shared__ float s[64];
  s[T] = x[T];      // missing write
  x[T] = s[63 - T]; // missing read
}

__global__ void tree_without_barriers(float *x) {
  __shared__ float s[64];
  s[T] = x[T];
  __syncthreads();
  for (int step = 32; step > 0; step /= 2)
    if (T < step) s[T] += s[T + step]; // tree
  __syncthreads();
  x[T] = s[0];
}

__global__ void reused_tile(float *x) {
  extern __shared__ float tile[];
  for (int round = 0; round < int(x[2]); round++) {
    tile[T] = x[T] + round; // reused write
    __syncthreads();
    x[64 + T] += tile[(T + 1) % 64]; // reused read
  }
}

__global__ void lost_update(float *x) {
  __shared__ float3 total;
  if (T == 0) total = make_float3(0);
  __syncthreads();
  total += make_float3(x[T]); // lost
  __syncthreads();
  x[T] = total.x;
}

__global__ void early_total(float *x) {
  __shared__ float total;
  if (T == 0) total = 0;
  __syncthreads();
  atomicAdd(&total, x[T]); // early atomic
  x[T] = total;            // early read
}

__global__ void other_warp(float *x) {
  __shared__ float s[64];
  s[T] = x[T]; // warp write
  __syncwarp();
  x[T] = s[T ^ 32]; // warp read
}

__global__ void unwritten(float *x) {
  __shared__ float s[64];
  if (T < 60 || blockIdx.x == 0) s[T] = x[T];
  __syncthreads();
  x[T] = s[63 - T]; // unwritten
}

__global__ void uncleared(float *x) {
  __shared__ int count;
  x[T] = atomicAdd(&count, 1); // uncleared
}

__global__ void two_barriers(float *x) {
  if (T < 16) {
    __syncthreads(); // first barrier
  } else {
    __syncthreads(); // second barrier
  }
  x[T] = 1;
}

__global__ void skipped_barrier(float *x) {
  if (T < 16) __syncthreads(); // skipped
  x[T] = 1;
}

// The rest are right, and each leaves the sum of 64 values in the first.

__global__ void by_warps(float *x) {
  __shared__ volatile float s[64];
  s[T] = x[T];
  __syncthreads();
  if (T >= 32) return;
  for (int step = 32; step > 0; step /= 2) {
    float other = s[T + step];
    __syncwarp();
    s[T] = s[T] + other;
    __syncwarp();
  }
  __syncthreads();
  x[T] = s[0];
}

__global__ void by_tiles(float *x) {
  __shared__ float s[64], totals[8];
  auto tile = cg::tiled_partition<8>(cg::this_thread_block());
  s[T] = x[T];
  tile.sync();
  float total = cg::reduce(tile, s[T ^ 7], cg::plus<float>());
  if (tile.thread_rank() == 0) totals[T / 8] = total;
  cg::this_thread_block().sync();
  total = 0;
  for (float part : totals) total += part;
  x[T] = total;
}

__global__ void by_atomics(float *x) {
  __shared__ int bits, greatest, any;
  bits = greatest = any = 0;
  __syncthreads();
  int seen = bits, assumed;
  do {
    assumed = seen;
    seen = atomicCAS(&bits, assumed, __float_as_int(__int_as_float(assumed) + x[T]));
  } while (seen != assumed);
  if (T > greatest) atomicMax(&greatest, int(T));
  if (x[T] > 9) any = 1;
  __syncthreads();
  x[T] = __int_as_float(bits) * any * (greatest == 63);
}

__global__ void by_the_last(float *x) {
  struct Padded {
    char mark;
    float value;
  };
  __shared__ Padded s[64];
  __shared__ unsigned arrived;
  if (T == 0) atomicExch(&arrived, 0);
  __syncthreads();
  s[T].mark = 1;
  s[T].value = x[T];
  __threadfence_block();
  if (atomicInc(&arrived, 64) != 63) return;
  __threadfence_block();
  float total = 0;
  for (Padded each : s) total += each.mark * each.value;
  x[0] = total;
}

#define DECLARE(name) __shared__ float name[2];
__shared__ float outside;
template <int N, class Value>
struct Many {
  Value items[N];
};

__global__ void by_any_declaration(float *x) {
  /* __shared__ int not_this; */
  static __shared__ Many<64 << 0, float> many, *unused;
  __shared__ __align__(16) struct { float a, b; } pairs[2][1];
  __shared__ float late[2] __attribute__((aligned(8)));
  extern __shared__ float given[];
  DECLARE(hidden)
  if (T == 0) pairs[1][0].b = late[0] = hidden[0] = given[0] = outside = sizeof pairs / 16;
  [=] { many.items[T] = x[T]; }();
  __syncthreads();
  float total = 0;
  for (float item : many.items) total += item;
  x[T] = total * pairs[1][T / 64].b * late[T / 64] * hidden[T / 64] * given[0] * outside;
}
