// The elementwise kernel. Thread t takes packet t of the result, so a warp's accesses are contiguous.
//
// With a transposed input, that would use a few bytes of each sector that it reads. So a block takes a tile
// instead, and a warp 4 packets of each of 8 rows: whole sectors of both kinds of operand.
#pragma once

#include "packets.h"

namespace lua_cuda {
template <class Job>
struct Map {
  typedef typename Job::Index Index;
  static constexpr int N = Job::N;
  typedef Place<typename Job::Kept, Axes<0, 0>, Index> Where;
  typedef Held<Pack, N, typename Job::Inputs> Inputs;

  template <class P>
  static DEVICE void finish(const P &p, Inputs &inputs, const Where &place) {
    Held<Pack, N, typename Job::Results> results;
#pragma unroll
    for (int k = 0; k < N; k++)
#pragma unroll
      for (int l = 0; l < Job::LANES; l++)
        if (k < place.valid) Job::apply(inputs, results, k, l, place.first + k);
    results.store(p, place);
  }

  template <class P>
  static DEVICE void work(const P &p, const Where &place) {
    Inputs inputs;
    inputs.load(p, place);
    finish(p, inputs, place);
  }

  template <class P>
  static DEVICE void run_in_order(const P &p) {
    Index first = (Index(blockIdx.x) * KERNEL_THREADS + threadIdx.x) * N, size = Index(p.head.outputs);
    if (first + N <= size)
      work(p, {first, 0, N});
    else if (first < size)
      work(p, {first, 0, int(size - first)});
  }

  template <class P>
  static DEVICE void run_tiled(const P &p) {
    constexpr int WARPS_ACROSS = TILE_PACKETS / 4, BAND = KERNEL_THREADS / TILE_PACKETS,
                  TURNS = TILE_ROWS / BAND;
    Index length = Index(p.axes[0].extent), size = Index(p.head.outputs);
    uint32_t tiles_across = uint32_t((length + TILE_PACKETS * N - 1) / (TILE_PACKETS * N));
    uint32_t warp = threadIdx.x / 32, rank = threadIdx.x % 32;
    Index column = (Index(blockIdx.x % tiles_across) * TILE_PACKETS + warp % WARPS_ACROSS * 4 + rank % 4) * N;
    Index row = Index(blockIdx.x / tiles_across) * TILE_ROWS + warp / WARPS_ACROSS * 8 + rank / 4;
    if (column >= length) return;
    Index first = row * length + column, step = BAND * length;
    // The compiler cannot move a load past a store, so all the loads come first.
    Inputs inputs[TURNS];
#pragma unroll
    for (int turn = 0; turn < TURNS; turn++)
      if (first + turn * step < size) inputs[turn].load(p, Where{first + turn * step, 0, N});
#pragma unroll
    for (int turn = 0; turn < TURNS; turn++)
      if (first + turn * step < size) finish(p, inputs[turn], {first + turn * step, 0, N});
  }

  template <class P>
  static DEVICE void run(const P &p) {
    if constexpr (Job::TILED)
      run_tiled(p);
    else
      run_in_order(p);
  }
};
} // namespace lua_cuda
