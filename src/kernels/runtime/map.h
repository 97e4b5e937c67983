// The elementwise kernel. Thread t takes packet t of the result, so a warp's accesses are contiguous.
// With a transposed input a block takes a tile instead, and a thread a packet in each of a few of its rows.
// In strips, a thread takes a few neighbouring elements of a column, so a stencil finds them in the first
// cache.
#pragma once

#include "tiles.h"

namespace lua_cuda {
template <class Formula>
struct Map {
  typedef typename Formula::Index Index;
  static constexpr int N = Formula::N;
  typedef Place<typename Formula::Kept, Axes<0, 0>, Index> Where;
  typedef Held<Pack, N, typename Formula::Inputs> Inputs;

  // `first` is the flat index of the packet.
  template <class P, class At>
  static DEVICE void finish(const P &p, Inputs &inputs, const At &place, Index first) {
    Held<Pack, N, typename Formula::Results> results;
#pragma unroll
    for (int k = 0; k < N; k++)
#pragma unroll
      for (int l = 0; l < Formula::LANES; l++)
        if (k < place.valid) Formula::apply(inputs, results, k, l, first + k);
    results.store(p, place);
  }

  template <class P>
  static DEVICE void work(const P &p, const Where &place) {
    Inputs inputs;
    inputs.load(p, place);
    finish(p, inputs, place, place.first);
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
    typedef Axes<1, Formula::Kept::count - 1> RowAxes;
    typedef Place<Axes<0, 1>, RowAxes, Index> InRow;
    typedef Tiles<N, typename Formula::Inputs> Transposed;
    constexpr int ROWS = TILE_ROWS(N), COLUMNS = TILE_COLUMNS(N);
    constexpr int WARP_WIDTH = N == 1 ? 32 : 8; // in packets
    constexpr int WARPS_ACROSS = COLUMNS / N / WARP_WIDTH, BAND = KERNEL_THREADS * N / COLUMNS;
    constexpr int TURNS = ROWS / BAND;

    Index columns = Index(p.axes[0].extent), rows = Index(p.head.outputs);
    p.take_position(rows, 0);
    uint32_t tiles_across = uint32_t((columns + COLUMNS - 1) / COLUMNS);
    Index top = Index(blockIdx.x / tiles_across) * ROWS, left = Index(blockIdx.x % tiles_across) * COLUMNS;
    int warp = threadIdx.x / 32, rank = threadIdx.x % 32;
    int row = warp / WARPS_ACROSS * (32 / WARP_WIDTH) + rank / WARP_WIDTH;
    int column = (warp % WARPS_ACROSS * WARP_WIDTH + rank % WARP_WIDTH) * N;
    auto place = [&](int turn) { return InRow{left + column, top + row + turn * BAND, N}; };
    auto is_inside = [&](int turn) { return place(turn).first < columns && place(turn).other < rows; };

    // All loads start before the first wait.
    Inputs inputs[TURNS];
#pragma unroll
    for (int turn = 0; turn < TURNS; turn++)
      if (is_inside(turn)) inputs[turn].load(p, place(turn));
    Transposed::fill(p, Corner<RowAxes, Index>{top, left, rows, columns});
#pragma unroll
    for (int turn = 0; turn < TURNS; turn++) {
      if (!is_inside(turn)) break;
      Transposed::take(inputs[turn], row + turn * BAND, column);
      finish(p, inputs[turn], place(turn), place(turn).other * columns + place(turn).first);
    }
  }

  template <class P>
  static DEVICE void run_in_strips(const P &p) {
    constexpr int TURNS = Formula::TURNS;
    typedef Axes<2, Formula::Kept::count - 2> Slabs;
    uint32_t slab = blockIdx.x, strip = take_position(slab, p.head.strips.across);
    uint32_t band = Slabs::count ? take_position(slab, p.head.strips.down) : slab;
    Index columns = Index(p.axes[0].extent), rows = Index(p.axes[1].extent);
    Index column = Index(strip) * blockDim.x + threadIdx.x;
    Index top = (Index(band) * blockDim.y + threadIdx.y) * TURNS;
    if (column >= columns || top >= rows) return;
    auto place = [&](int turn) { return InColumn<Slabs, Index>{column, top, slab, turn}; };

    // All loads start before the first wait.
    Inputs inputs[TURNS];
#pragma unroll
    for (int turn = 0; turn < TURNS; turn++)
      if (top + turn < rows) inputs[turn].load(p, place(turn));
#pragma unroll
    for (int turn = 0; turn < TURNS; turn++)
      if (top + turn < rows)
        finish(p, inputs[turn], place(turn), (slab * rows + top + turn) * columns + column);
  }

  template <class P>
  static DEVICE void run(const P &p) {
    if constexpr (Formula::TILED)
      run_tiled(p);
    else if constexpr (Formula::IN_STRIPS)
      run_in_strips(p);
    else
      run_in_order(p);
  }
};
} // namespace lua_cuda
