// Four kernels for c = a times the transpose of b, where a and b are n by n halves, and n is a multiple of
// 256. tuning.lua runs them, and docs/kernels.md explains the steps.
#include <cuda.h>
#include <cuda_fp16.h>
#include <mma.h>

// 1. Each thread reads a row of each factor, so neighbouring threads read far apart.
__global__ void naive(float *c, const half *a, const half *b, int n) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, column = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int k = 0; k < n; k++) sum += float(a[row * n + k]) * float(b[column * n + k]);
  c[row * n + column] = sum;
}

// 2. A block of 256 threads keeps tiles in shared memory, and each thread keeps 8 by 8 sums in registers.
__global__ void __launch_bounds__(256, 2) tiled(float *c, const half *a, const half *b, int n) {
  __shared__ float left[16][128], right[16][128];
  int x = threadIdx.x % 16, y = threadIdx.x / 16, own_row = threadIdx.x % 128, own_k = threadIdx.x / 128 * 8;
  a += (blockIdx.y * 128 + own_row) * n + own_k;
  b += (blockIdx.x * 128 + own_row) * n + own_k;
  float sums[8][8] = {};
  for (int k = 0; k < n; k += 16) {
    int4 from_a = *(const int4 *)(a + k), from_b = *(const int4 *)(b + k);
    for (int i = 0; i < 8; i++) {
      left[own_k + i][own_row] = ((half *)&from_a)[i];
      right[own_k + i][own_row] = ((half *)&from_b)[i];
    }
    __syncthreads();
#pragma unroll
    for (int step = 0; step < 16; step++)
      for (int i = 0; i < 8; i++)
        for (int j = 0; j < 8; j++)
          sums[i][j] += left[step][y * 8 + i] * right[step][x * 4 + j % 4 + j / 4 * 64];
    __syncthreads();
  }
  c += (blockIdx.y * 128 + y * 8) * n + blockIdx.x * 128 + x * 4;
  for (int i = 0; i < 8; i++)
    for (int j = 0; j < 8; j++) c[i * n + j % 4 + j / 4 * 64] = sums[i][j];
}

// 3. Each of 8 warps has tensor cores multiply its 32 by 64 of the block's tile. Padding spreads rows over
// the banks.
__global__ void __launch_bounds__(256, 2) tensor_cores(float *c, const half *a, const half *b, int n) {
  using namespace nvcuda::wmma;
  __shared__ alignas(32) half left[128][72], right[128][72];
  int row = threadIdx.x / 64 * 32, column = threadIdx.x / 32 % 2 * 64;
  fragment<accumulator, 16, 16, 16, float> sums[8];
  for (auto &sum : sums) fill_fragment(sum, 0);
  for (int k = 0; k < n; k += 64) {
#pragma unroll
    for (int part = 0; part < 4; part++) {
      int y = part * 32 + threadIdx.x / 8, x = threadIdx.x % 8 * 8;
      *(int4 *)&left[y][x] = *(const int4 *)&a[(blockIdx.y * 128 + y) * n + k + x];
      *(int4 *)&right[y][x] = *(const int4 *)&b[(blockIdx.x * 128 + y) * n + k + x];
    }
    __syncthreads();
#pragma unroll
    for (int step = 0; step < 64; step += 16) {
      fragment<matrix_a, 16, 16, 16, half, row_major> rows[2];
      fragment<matrix_b, 16, 16, 16, half, col_major> columns[4];
      for (int i = 0; i < 2; i++) load_matrix_sync(rows[i], &left[row + 16 * i][step], 72);
      for (int j = 0; j < 4; j++) load_matrix_sync(columns[j], &right[column + 16 * j][step], 72);
      for (int i = 0; i < 8; i++) mma_sync(sums[i], rows[i / 4], columns[i % 4], sums[i]);
    }
    __syncthreads();
  }
  c += (blockIdx.y * 128 + row) * n + blockIdx.x * 128 + column;
  for (int i = 0; i < 8; i++) store_matrix_sync(c + i / 4 * 16 * n + i % 4 * 16, sums[i], n, mem_row_major);
}

// 4. One thread has the tensor memory accelerator fill a ring of tiles, while two groups of four warps
// multiply them where they lie. Barriers in shared memory say when a stage is full, and when it is empty.
constexpr int STAGES = 4, LEFT_BYTES = 128 * 128, STAGE_BYTES = LEFT_BYTES + 256 * 128;

__device__ void wait_for(unsigned barrier, int phase) {
  asm volatile(
      "{ .reg .pred p; AGAIN: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1; @!p bra AGAIN; }" ::"r"(
          barrier),
      "r"(phase)
      : "memory");
}

__device__ void fetch(unsigned to, const CUtensorMap &map, int x, int y, unsigned barrier) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], "
      "[%4];" ::"r"(to),
      "l"(&map), "r"(x), "r"(y), "r"(barrier)
      : "memory");
}

// Rows of 128 bytes, swizzled as the tensor maps leave them, in groups of 8 that are 1024 bytes apart.
__device__ uint64_t describe_tile(unsigned address) {
  return address >> 4 | 1ULL << 16 | 64ULL << 32 | 1ULL << 62;
}

__global__ void __launch_bounds__(288) tensor_maps(float *c, const __grid_constant__ CUtensorMap a,
                                                   const __grid_constant__ CUtensorMap b, int n) {
  extern __shared__ char room[];
  __shared__ uint64_t barriers[2][STAGES];
  unsigned tiles = (__cvta_generic_to_shared(room) + 1023) / 1024 * 1024;
  unsigned full = __cvta_generic_to_shared(barriers[0]), empty = __cvta_generic_to_shared(barriers[1]);
  if (threadIdx.x < STAGES) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(full + 8 * threadIdx.x));
    asm volatile(
        "mbarrier.init.shared::cta.b64 [%0], 256; fence.proxy.async;" ::"r"(empty + 8 * threadIdx.x));
  }
  __syncthreads();

  if (threadIdx.x >= 256) {
    for (int turn = 0; turn < n / 64 && threadIdx.x == 256; turn++) {
      unsigned stage = turn % STAGES, tile = tiles + stage * STAGE_BYTES;
      if (turn >= STAGES) wait_for(empty + 8 * stage, (turn / STAGES - 1) % 2);
      asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(full + 8 * stage),
                   "n"(STAGE_BYTES));
      fetch(tile, a, 64 * turn, 128 * blockIdx.y, full + 8 * stage);
      fetch(tile + LEFT_BYTES, b, 64 * turn, 256 * blockIdx.x, full + 8 * stage);
    }
    return;
  }

  float sums[128] = {};
  for (int turn = 0; turn < n / 64; turn++) {
    unsigned stage = turn % STAGES, tile = tiles + stage * STAGE_BYTES;
    wait_for(full + 8 * stage, turn / STAGES % 2);
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
    for (int offset = 0; offset < 128; offset += 32)
      asm volatile("wgmma.mma_async.sync.aligned.m64n256k16.f32.f16.f16 {" REGISTERS
                   "}, %128, %129, 1, 1, 1, 0, 0;"
                   : SUMS
                   : "l"(describe_tile(tile + threadIdx.x / 128 * LEFT_BYTES / 2 + offset)),
                     "l"(describe_tile(tile + LEFT_BYTES + offset)));
    // This turn's products go on, and the last turn's stage is free.
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 1;" ::: "memory");
    if (turn > 0)
      asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(empty + 8 * ((turn - 1) % STAGES)));
  }
  asm volatile("wgmma.wait_group.sync.aligned 0;" : SUMS::"memory");
  int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  c += (blockIdx.y * 128 + warp * 16 + lane / 4) * n + blockIdx.x * 256 + lane % 4 * 2;
#pragma unroll
  for (int i = 0; i < 128; i += 2) *(float2 *)&c[i / 2 % 2 * 8 * n + i / 4 * 8] = {sums[i], sums[i + 1]};
}
