// A transposed input of an elementwise kernel. Read along the result's rows, it would use a few bytes of each
// sector. So the block reads its tile down the columns, into shared memory, and threads take packets from
// there.
#pragma once

#include "packets.h"

namespace lua_cuda {
// The tiles of the next rows soon need the bytes round the address, so those are fetched too.
template <int Size>
DEVICE Bits<Size> load_ahead(const char *address) {
#if __CUDA_ARCH__ >= 800 && !defined(LUA_CUDA_CPU)
  Bits<Size> bits;
  if constexpr (Size == 2)
    asm("ld.global.L2::256B.b16 %0, [%1];" : "=h"(bits) : "l"(address));
  else if constexpr (Size == 4)
    asm("ld.global.L2::256B.b32 %0, [%1];" : "=r"(bits) : "l"(address));
  else if constexpr (Size == 8)
    asm("ld.global.L2::256B.b64 %0, [%1];" : "=l"(bits) : "l"(address));
  else
    bits = load<Size>(address);
  return bits;
#else
  return load<Size>(address);
#endif
}

// Where a block's tile starts, and the extents of the whole result. Its slower axes all count as rows.
template <class RowAxes, class Index>
struct Corner {
  Index row, column, rows, columns;
};

template <class S, int N>
struct Tile {
  static constexpr int ROWS = TILE_ROWS(N), COLUMNS = TILE_COLUMNS(N), APART = KERNEL_THREADS / ROWS;
  struct Element {
    Bits<S::size> parts[S::parts];
  };

  static DEVICE Element &at(int row, int column) {
    __shared__ Element elements[COLUMNS][TILE_PITCH(N, sizeof(Element))];
    return elements[column][row];
  }

  // A thread takes one row, in columns that are APART.
  template <class P, class RowAxes, class Index>
  static DEVICE void fill(const P &p, const Corner<RowAxes, Index> &corner) {
    if constexpr (S::mode == MODE_TRANSPOSED) {
      int row = threadIdx.x % ROWS, first = threadIdx.x / ROWS;
      if (corner.row + row >= corner.rows) return;
      int64_t step = p.stride(S::number, 0);
      const char *start = p.address(S::number) + RowAxes::offset(p, S::number, Index(corner.row + row)) +
                          int64_t(corner.column + first) * step;
      Element loaded[COLUMNS / APART] = {};
#pragma unroll
      for (int turn = 0; turn < COLUMNS / APART; turn++)
#pragma unroll
        for (int part = 0; part < S::parts; part++)
          if (corner.column + first + turn * APART < corner.columns)
            loaded[turn].parts[part] = load_ahead<S::size>(start + step * turn * APART + part * S::size);
#pragma unroll
      for (int turn = 0; turn < COLUMNS / APART; turn++) at(row, first + turn * APART) = loaded[turn];
    }
  }

  static DEVICE void take(Pack<S, N> &pack, int row, int column) {
    if constexpr (S::mode == MODE_TRANSPOSED) {
#pragma unroll
      for (int k = 0; k < N; k++)
#pragma unroll
        for (int part = 0; part < S::parts; part++) pack.at(k)[part] = at(row, column + k).parts[part];
    }
  }
};

template <int N, class Inputs>
struct Tiles;

template <int N, class... Each>
struct Tiles<N, Slots<Each...>> {
  template <class P, class Where>
  static DEVICE void fill(const P &p, const Where &corner) {
    (Tile<Each, N>::fill(p, corner), ...);
    __syncthreads();
  }

  static DEVICE void take(Held<Pack, N, Slots<Each...>> &inputs, int row, int column) {
    (Tile<Each, N>::take(inputs, row, column), ...);
  }
};
} // namespace lua_cuda
