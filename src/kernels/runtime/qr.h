// Householder QR of small matrices in one launch, where cuSOLVER takes a dozen. It works in doubles, and has
// LAPACK's signs.
//
// Step k reflects the rest of column k onto its diagonal element, and applies that to the later columns of
// [A I]. So at the end A has become R, and I the conjugate transpose of Q.
#pragma once

#include "factors.h"

namespace lua_cuda {
constexpr int SMALL_QR = 32;
// Elements within this factor of 1 can be squared, and R then fits in floats. Beside the least of them, the
// rest of a column whose square is under NEGLIGIBLE_SQUARE is far below rounding error.
constexpr double QR_RANGE = 1e30, NEGLIGIBLE_SQUARE = 1e-150;

// A block takes an m by n matrix, and a warp takes a column. All buffers are packed by rows, and `inner` is
// the length that Q and R share. A status becomes 1 if an element is NaN or out of range.
template <class T, class Wide>
__global__ void factor_small_qr(int *statuses, void *qs, void *rs, const void *matrices, int64_t count, int m,
                                int n, int inner) {
  for_each_block(count, [=](int64_t matrix) {
    __shared__ Wide columns[2 * SMALL_QR][SMALL_QR], diagonal[SMALL_QR];
    const int warp = thread_rank() / WARP, warps = block_threads() / WARP;
    for (int at = thread_rank(); at < m * n; at += block_threads()) {
      const Wide value = ((const T *)matrices)[matrix * m * n + at];
      const double size = size_of(value);
      if (value != 0 && !(size > 1 / QR_RANGE && size < QR_RANGE)) atomicMax(&statuses[matrix], 1);
      columns[at % n][at / n] = value;
    }
    for (int at = thread_rank(); at < m * m; at += block_threads())
      columns[n + at / m][at % m] = Wide(at / m == at % m);

    for (int k = 0; k < lesser(m, n); k++) {
      __syncthreads();
      const Wide first = columns[k][k], *tail = columns[k] + k + 1;
      const double tail_square = squared_length(tail, m - k - 1), square = tail_square + squared_size(first);
      const double real_part = real_of(first);
      const bool is_done = square < NEGLIGIBLE_SQUARE || (tail_square == 0 && first == real_part);
      const double reflected = is_done ? real_part : -copysign(sqrt(square), real_part);
      if (thread_rank() == 0) diagonal[k] = reflected;
      if (is_done) continue;
      const Wide head = first - reflected, scale = Wide(1) / (head * reflected);
      for (int j = k + 1 + warp; j < n + m; j += warps) {
        Wide *column = columns[j] + k;
        const Wide top = column[0];
        const Wide part = (conjugate(head) * top + inner_product(tail, column + 1, m - k - 1)) * scale;
        for (int i = lane_rank(); i < m - k - 1; i += WARP) column[i + 1] = column[i + 1] + part * tail[i];
        sync_lanes();
        if (lane_rank() == 0) column[0] = top + part * head;
      }
    }
    __syncthreads();
    for (int at = thread_rank(); at < m * inner; at += block_threads())
      ((T *)qs)[matrix * m * inner + at] = T(conjugate(columns[n + at / inner][at % inner]));
    for (int at = thread_rank(); at < inner * n; at += block_threads()) {
      const int i = at / n, j = at % n;
      ((T *)rs)[matrix * inner * n + at] = T(i < j ? columns[j][i] : i == j ? diagonal[i] : Wide(0));
    }
  });
}
} // namespace lua_cuda
