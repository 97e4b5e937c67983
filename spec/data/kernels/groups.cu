#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include "check.h"

namespace cg = cooperative_groups;

__device__ int sum_through(cg::thread_group group, int *shared, int value) {
  for (int half = group.size() / 2; half > 0; half /= 2) {
    shared[group.thread_rank()] = value;
    group.sync();
    if (group.thread_rank() < half) value += shared[group.thread_rank() + half];
    cg::sync(group);
  }
  return value;
}

__global__ void check(int *failed_line) {
  __shared__ int shared[64];
  cg::thread_block block = cg::this_thread_block();
  int rank = threadIdx.y * 16 + threadIdx.x, lane = rank % 8, first = rank - lane;
  CHECK(block.thread_rank() == rank && block.size() == 64 && block.num_threads() == 64);
  CHECK(block.group_index().x == blockIdx.x && block.thread_index().y == threadIdx.y &&
        block.group_dim().y == 4);
  CHECK(cg::this_grid().thread_rank() == blockIdx.x * 64 + rank && cg::this_grid().size() == 128);
  CHECK(sum_through(block, shared, rank) == 2016 || rank > 0);
  CHECK(sum_through(cg::tiled_partition(block, 8), shared + first, rank) == 8 * first + 28 || lane > 0);

  cg::thread_block_tile<32> warp = cg::tiled_partition<32>(block);
  auto tile = cg::tiled_partition<8>(warp);
  CHECK(warp.meta_group_rank() == rank / 32 && warp.meta_group_size() == 2);
  CHECK(tile.thread_rank() == lane && tile.meta_group_rank() == rank % 32 / 8 && tile.meta_group_size() == 4);
  CHECK(tile.shfl(rank, 3) == first + 3);
  CHECK(tile.shfl_xor(rank + 0.5, 5) == (rank ^ 5) + 0.5);
  CHECK(tile.shfl_up(rank, 2) == (lane < 2 ? rank : rank - 2));
  CHECK(tile.shfl_down(make_float3(0, 0, rank), 2).z == (lane < 6 ? rank + 2 : rank));
  CHECK(tile.ballot(lane % 3 == 0) == 0x49);
  CHECK(tile.any(rank == 9) == (first == 8));
  CHECK(tile.all(rank != 9) == (first != 8));
  CHECK(tile.match_any(lane / 4) == (lane < 4 ? 0x0f : 0xf0));
  int same = 0;
  CHECK(tile.match_all(first, same) == 0xff && same);

  CHECK(cg::reduce(warp, float(rank), cg::plus<float>()) == (rank < 32 ? 496 : 1520));
  CHECK(cg::reduce(tile, rank, cg::less<int>()) == first);
  CHECK(cg::reduce(tile, rank, cg::greater<int>()) == first + 7);
  CHECK(cg::reduce(tile, 1 << lane, cg::bit_or<int>()) == 255);
  CHECK(cg::reduce(tile, rank, cg::bit_and<int>()) == first);
  CHECK(cg::reduce(tile, 3 << lane, cg::bit_xor<int>()) == 257);
  CHECK(cg::reduce(tile, lane + 1, [](int a, int b) { return a * b; }) == 40320);
  CHECK(cg::inclusive_scan(tile, lane) == lane * (lane + 1) / 2);
  CHECK(cg::exclusive_scan(tile, 2) == 2 * lane);
}
