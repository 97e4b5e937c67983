// The orders in which threads add up their totals. Tuned and general kernels share them, so that both round
// alike.
#pragma once

#include "operands.h"
#include "warps.h"

namespace lua_cuda {
// Leaves the total of `ranks` threads, which are `apart` in their block, with the one of rank 0.
template <class T, class Combine>
DEVICE void add_ranks(T &total, uint32_t rank, uint32_t ranks, uint32_t apart, Combine combine) {
  __shared__ T shared[KERNEL_THREADS];
  T *own = shared + threadIdx.y * blockDim.x + threadIdx.x;
  for (uint32_t left = ranks; left > 1;) {
    uint32_t half = (left + 1) / 2;
    if (rank >= half && rank < left) *own = total;
    __syncthreads();
    if (rank + half < left) total = combine(total, own[half * apart]);
    left = half;
  }
}

// A team is a row of its block: a power of two within a warp, or whole warps. Each Owner has shared memory
// of its own, so that no barrier is needed before the next.
template <class Owner, class T, class Combine>
DEVICE T total_of_team(T total, T identity, Combine combine) {
  if (blockDim.x <= 32) return total_of_lanes(total, combine, blockDim.x);
  __shared__ T shared[32];
  int warps = blockDim.x / 32, lanes = 1 << (32 - __clz(warps - 1)), rank = lane_rank() & (lanes - 1);
  T *of_team = shared + threadIdx.y * warps;
  total = total_of_lanes(total, combine);
  if (lane_rank() == 0) of_team[warp_rank()] = total;
  __syncthreads();
  return total_of_lanes(rank < warps ? of_team[rank] : identity, combine, lanes);
}

// What a thread reduces in one pass. Across, neighbouring threads take neighbouring outputs, `width` each.
struct Share {
  uint32_t split, rank, ranks;
  int64_t output;

  DEVICE Share(const Pass &pass, bool across, int width) {
    uint32_t splits = uint32_t(pass.splits), tiles = gridDim.x / splits;
    int64_t tile = across ? blockIdx.x % tiles : blockIdx.x / splits;
    split = across ? blockIdx.x / tiles : blockIdx.x % splits;
    rank = across ? threadIdx.y : threadIdx.x;
    ranks = across ? blockDim.y : blockDim.x;
    output = across ? (tile * blockDim.x + threadIdx.x) * width : tile * blockDim.y + threadIdx.y;
  }
};

DEVICE int64_t partial_index(const ArgumentsHead &head, bool across, int64_t output, int64_t split,
                             int64_t splits) {
  return across ? split * head.outputs + output : output * splits + split;
}
} // namespace lua_cuda
