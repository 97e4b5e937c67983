// The elementwise kernel. Thread t takes packet t of the result, so a warp's accesses are contiguous.
//
// With a transposed input, that would use a few bytes of each sector that it reads. So a block takes a tile
// instead, and a warp 4 packets of each of 8 rows, which fills the sectors of both kinds of operand. With
// packets of one element a warp takes part of one row, and the block's other rows find the sectors in the
// cache.
#pragma once

#include "packets.h"

namespace lua_cuda {
template <class Formula>
struct Map {
  typedef typename Formula::Index Index;
  static constexpr int N = Formula::N;
  typedef Place<typename Formula::Kept, Axes<0, 0>, Index> Where;
  typedef Held<Pack, N, typename Formula::Inputs> Inputs;

  template <class P>
  static DEVICE void finish(const P &p, Inputs &inputs, const Where &place) {
    Held<Pack, N, typename Formula::Results> results;
#pragma unroll
    for (int k = 0; k < N; k++)
#pragma unroll
      for (int l = 0; l < Formula::LANES; l++)
        if (k < place.valid) Formula::apply(inputs, results, k, l, place.first + k);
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
    constexpr int ROWS = TILE_ROWS(N), COLUMNS = TILE_COLUMNS(N);
    constexpr int WARP_WIDTH = N == 1 ? 32 : 4; // in packets
    constexpr int WARPS_ACROSS = COLUMNS / N / WARP_WIDTH, BAND = KERNEL_THREADS * N / COLUMNS;
    constexpr int TURNS = ROWS / BAND;
    Index length = Index(p.axes[0].extent), size = Index(p.head.outputs), step = BAND * length;
    uint32_t tiles_across = uint32_t((length + COLUMNS - 1) / COLUMNS);
    uint32_t warp = threadIdx.x / 32, rank = threadIdx.x % 32;
    Index column = Index(blockIdx.x % tiles_across) * COLUMNS;
    Index row = Index(blockIdx.x / tiles_across) * ROWS;
    column += (warp % WARPS_ACROSS * WARP_WIDTH + rank % WARP_WIDTH) * N;
    row += warp / WARPS_ACROSS * (32 / WARP_WIDTH) + rank / WARP_WIDTH;
    if (column >= length) return;
    // The compiler cannot move a load past a store, so the loads come first.
    Index first = row * length + column;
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
    if constexpr (Formula::TILED)
      run_tiled(p);
    else
      run_in_order(p);
  }
};
} // namespace lua_cuda
