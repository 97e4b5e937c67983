// Reads or writes the elements that a list of positions for each axis names. The lists broadcast to a table
// of points, and each is read where it lies, so a row of positions beside a column of them costs nothing
// more.
#pragma once

#include "positions.h"

namespace lua_cuda {
struct PositionList {
  Rule rule;
  int64_t row_step, column_step; // in positions, through the table of points
  int64_t stride;                // in bytes, of the axis that it indexes
};

struct Points {
  int64_t rows, columns;
  int64_t row_stride, column_stride; // in bytes, of the results or of the values
  PositionList lists[2];
};

// A block takes a stretch of each of `blockDim.y` rows, and a thread N of its points. `other` has the
// results, or if it `Writes`, the values. A first bad position is noted by its index in its own list.
template <int Unit, class Position, bool Writes, int N>
__global__ void __launch_bounds__(256)
    move_points(void *to, const void *from, const void *first_list, const void *second_list, void *first_bad,
                void *second_bad, const Points p) {
  const Position *const lists[] = {(const Position *)first_list, (const Position *)second_list};
  void *const flags[] = {first_bad, second_bad};
  auto move = [&](int64_t row, int64_t first, int step) {
    Position positions[N][2];
    int64_t indexed[N];
    Bits<Unit> held[N];
    auto column_of = [&](int k) { return lesser(first + k * step, p.columns - 1); };
    auto index_of = [&](int k, int a) {
      return row * p.lists[a].row_step + column_of(k) * p.lists[a].column_step;
    };
    auto other_of = [&](int k) { return row * p.row_stride + column_of(k) * p.column_stride; };
#pragma unroll
    for (int k = 0; k < N; k++)
#pragma unroll
      for (int a = 0; a < 2; a++) positions[k][a] = lists[a][index_of(k, a)];
#pragma unroll
    for (int k = 0; k < N; k++) {
      indexed[k] = 0;
#pragma unroll
      for (int a = 0; a < 2; a++) {
        // After a bad position the call fails, so any element will do for it.
        const int64_t place = p.lists[a].rule.place(positions[k][a], index_of(k, a), flags[a]);
        indexed[k] += (place < 0 ? 0 : place) * p.lists[a].stride;
      }
      held[k] = load<Unit>((const char *)from + (Writes ? other_of(k) : indexed[k]));
    }
#pragma unroll
    for (int k = 0; k < N; k++)
      if (first + k * step < p.columns)
        store<Unit>((char *)to + (Writes ? indexed[k] : other_of(k)), held[k]);
  };
#ifdef LUA_CUDA_LOOPS
  for (int64_t row = 0; row < p.rows; row++)
    for (int64_t first = 0; first < p.columns; first += N) move(row, first, 1);
#else
  const int stretch = N * blockDim.x;
  const uint32_t across = uint32_t((p.columns + stretch - 1) / stretch);
  const int64_t row = int64_t(blockIdx.x / across) * blockDim.y + threadIdx.y;
  if (row < p.rows) move(row, int64_t(blockIdx.x % across) * stretch + threadIdx.x, blockDim.x);
#endif
}
} // namespace lua_cuda
