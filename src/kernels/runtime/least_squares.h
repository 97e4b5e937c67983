// Least squares of small matrices by modified Gram-Schmidt, which is much quicker than singular values. It
// serves only matrices that it proves to be well conditioned.
//
// Step k takes from each later column of [A B] its part along column k. The same steps are applied to [-I 0],
// which lies under it. So at the end the columns of A are orthogonal, the solutions lie under B, and under A
// is a factor of its pseudo-inverse, whose size bounds the condition number.
#pragma once

#include "factors.h"

namespace lua_cuda {
constexpr double MOST_CONDITION = 1e6, GREATEST_SQUARE = 1e200;

// A block takes a matrix of m + n rows, by columns, and a warp takes a column. The first n are A's. A status
// becomes 1 if the matrix needs singular values after all, as it does for NaN or for sizes near overflow.
template <class T>
__global__ void fit_small(int *statuses, void *stack, int64_t count, int m, int n, int columns) {
  for_each_block(count, [=](int64_t matrix) {
    __shared__ double of_matrix[32], of_inverse[32]; // each column's share of their squared norms
    const int rows = m + n, warp = thread_rank() / WARP, warps = block_threads() / WARP;
    T *all = (T *)stack + matrix * columns * rows;
    for (int j = warp; j < columns; j += warps) {
      const double square = squared_length(all + j * rows, m);
      for (int i = lane_rank(); i < n; i += WARP) all[j * rows + m + i] = T(i == j ? -1 : 0);
      if (lane_rank() != 0) continue;
      if (j < n) of_matrix[j] = square;
      if (!(square > 1 / GREATEST_SQUARE && square < GREATEST_SQUARE)) atomicMax(&statuses[matrix], 1);
    }
    for (int k = 0; k < n; k++) {
      __syncthreads();
      const T *pivot = all + k * rows;
      const double scale = 1 / squared_length(pivot, m);
      for (int j = k + warp; j < columns; j += warps) {
        T *column = all + j * rows;
        if (j == k) {
          const double square = squared_length(pivot + m, n);
          if (lane_rank() == 0) of_inverse[k] = square * scale;
          continue;
        }
        const T part = inner_product(pivot, column, m) * T(scale);
        for (int i = lane_rank(); i < rows; i += WARP) column[i] = column[i] - part * pivot[i];
      }
    }
    __syncthreads();
    if (thread_rank() != 0) return;
    double matrix_square = 0, inverse_square = 0;
    for (int k = 0; k < n; k++) {
      matrix_square += of_matrix[k];
      inverse_square += of_inverse[k];
    }
    if (!(matrix_square * inverse_square < MOST_CONDITION * MOST_CONDITION)) statuses[matrix] = 1;
  });
}
} // namespace lua_cuda
