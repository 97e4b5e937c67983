// Kernels that only a GPU runs, for checks_spec.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda_pipeline.h>
#include <mma.h>

#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>

__global__ void sort_and_scan(int *keys, int *sums) {
  typedef cub::BlockLoad<int, 128, 4, cub::BLOCK_LOAD_VECTORIZE> Load;
  typedef cub::BlockRadixSort<int, 128, 4> Sort;
  typedef cub::BlockScan<int, 128> Scan;
  typedef cub::BlockStore<int, 128, 4, cub::BLOCK_STORE_TRANSPOSE> Store;
  __shared__ union {
    Load::TempStorage load;
    Sort::TempStorage sort;
    Scan::TempStorage scan;
    Store::TempStorage store;
  } room;
  int items[4], totals[4];
  Load(room.load).Load(keys, items);
  __syncthreads();
  Sort(room.sort).Sort(items);
  __syncthreads();
  Scan(room.scan).InclusiveSum(items, totals);
  __syncthreads();
  Store(room.store).Store(keys, items);
  __syncthreads();
  Store(room.store).Store(sums, totals);
}

__global__ void large_tiles(int *out) {
  namespace cg = cooperative_groups;
  __shared__ cg::block_tile_memory<256> room;
  auto tile = cg::tiled_partition<128>(cg::this_thread_block(room));
  int sum = cg::reduce(tile, int(threadIdx.x), cg::plus<int>());
  if (tile.thread_rank() == 0) out[tile.meta_group_rank()] = sum;
}

__global__ void staged(float *out, const float *x, int zeros) {
  __shared__ __align__(16) float held[8];
  int first = 4 * threadIdx.x;
  __pipeline_memcpy_async(held + first, x + first, 16, threadIdx.x ? zeros : 0);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  for (int i = first; i < first + 4; i++) out[i] = held[i];
}

__global__ void predicated(int *x, int count) {
  asm volatile(
      "{ .reg .pred inside; setp.lt.s32 inside, %1, %2; @inside st.u32 [%0], 1; }" ::"l"(x + threadIdx.x),
      "r"(threadIdx.x), "r"(count));
}

// Each block of this has a register t, and they differ in size and in where they point.
__global__ void scoped(int *x, int *y, int at) {
  asm volatile("{ .reg .u64 t; mov.u64 t, %0; st .u32 [t], 1; }" ::"l"(x));
  asm volatile(
      "{ .reg .u64 t, lo<2>; mul.lo.u64 lo1, %1, 4; add.u64 t, %0, lo1; st.u32 [t+(0x2-1)*010], 2; }" ::"l"(
          y),
      "l"((long long)at));
  asm volatile(
      "{ .reg .u32 t; .shared .u32 s[0x4], other[1]; st.shared.u32 [s+12], 3; ld .shared .u32 t, [s+4*3];"
      "st.u32 [%0+4], t; }" ::"l"(x));
}

__global__ void square(float *c, const half *a) {
  using namespace nvcuda::wmma;
  fragment<matrix_a, 16, 16, 16, half, row_major> left;
  fragment<matrix_b, 16, 16, 16, half, col_major> right;
  fragment<accumulator, 16, 16, 16, float> product;
  fill_fragment(product, 0);
  load_matrix_sync(left, a, 16);
  load_matrix_sync(right, a, 16);
  mma_sync(product, left, right, product);
  store_matrix_sync(c, product, 16, mem_row_major);
}
