// The product of a matrix in CSR form with a packed one: for the CPU device, and for the integers that
// cuSPARSE lacks. A warp takes a few neighbouring results of one row, and its lanes share that row's entries.
#pragma once

#include "complex.h"
#include "warps.h"

namespace lua_cuda {
// Floats are added up as a Total of doubles, so that a long row loses nothing. A warp has up to N results.
template <class T, class Total, class Index, int N>
__global__ void sparse_product(void *results, const void *row_starts, const void *columns, const void *values,
                               const void *dense, int64_t rows, int64_t width) {
  const Index *starts = (const Index *)row_starts;
  const int64_t pieces = N == 1 ? 1 : (width + N - 1) / N;
  for_each_index(rows * pieces * WARP, [=](int64_t thread) {
    const int64_t row = thread / WARP / pieces, first = thread / WARP % pieces * N, left = width - first;
    Total totals[N] = {};
    for (int64_t entry = starts[row] + lane_rank(); entry < starts[row + 1]; entry += WARP) {
      const Total value = as<Total>(((const T *)values)[entry]);
      const T *factors = (const T *)dense + ((const Index *)columns)[entry] * width + first;
#pragma unroll
      for (int k = 0; k < N; k++) totals[k] = totals[k] + value * as<Total>(factors[k < left ? k : 0]);
    }
#pragma unroll
    for (int k = 0; k < N; k++) {
      const Total total = total_of_lanes(totals[k], [](Total a, Total b) { return a + b; });
      if (k < left && lane_rank() == 0) ((T *)results)[row * width + first + k] = as<T>(total);
    }
  });
}
} // namespace lua_cuda
