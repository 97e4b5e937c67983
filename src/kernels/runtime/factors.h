// What the libraries leave undone with the factors of stacks of column-major matrices.
#pragma once

#include "complex.h"
#include "warps.h"

namespace lua_cuda {
template <class T>
DEVICE T conjugate(T value) {
  if constexpr (is_complex<T>) return conj(value);
  if constexpr (!is_complex<T>) return value;
}

template <class T>
DEVICE double real_of(T value) {
  if constexpr (is_complex<T>) return value.re;
  if constexpr (!is_complex<T>) return value;
}

// The lanes of a warp share the work.
template <class T>
DEVICE T inner_product(const T *a, const T *b, int length) {
  T sum = T(0);
  for (int i = lane_rank(); i < length; i += WARP) sum = sum + conjugate(a[i]) * b[i];
  return total_of_lanes(sum, [](T x, T y) { return x + y; });
}

template <class T>
DEVICE double squared_length(const T *column, int length) {
  return size_of(inner_product(column, column, length));
}

// The two tests of a singular matrix ask whether a value is no greater than `noise` times the terms that
// cancelled to give it. So neither depends on the scales of rows and columns. A team is a thread or a warp.
template <int Team, class Term>
DEVICE double noise_of(int64_t count, double noise, Term term) {
  double sum = 0;
#pragma unroll 4
  for (int64_t j = lane_rank() % Team; j < count; j += Team) sum += noise * term(j);
  return Team == 1 ? sum : total_of_lanes(sum, [](double a, double b) { return a + b; });
}

// The statuses of a matrix, which elimination.lua words. After an overflow, other pivots may look lost.
enum { SINGULAR = 1, OVERFLOWED = 2 };

// A team takes a pivot. No element of L is over 2, so a column of U, which is quick to read, clears nearly
// all.
template <class T, bool InWarps>
__global__ void find_lost_pivots(int *statuses, const void *factors, int64_t count, int64_t n, double noise) {
  constexpr int TEAM = InWarps ? WARP : 1;
  for_each_index(count * n * TEAM, [=](int64_t thread) {
    int64_t matrix = thread / TEAM / n, k = thread / TEAM % n;
    const T *lu = (const T *)factors + matrix * n * n, *column = lu + k * n;
    double pivot = size_of(column[k]);
    if (isinf(pivot)) atomicMax(&statuses[matrix], int(OVERFLOWED));
    if (pivot > noise_of<TEAM>(k, noise, [&](int64_t j) { return 2.0 * size_of(column[j]); })) return;
    if (pivot > noise_of<TEAM>(
                    k, noise, [&](int64_t j) { return double(size_of(lu[j * n + k])) * size_of(column[j]); }))
      return;
    atomicMax(&statuses[matrix], int(SINGULAR));
  });
}

// A team takes a solution x of A x = b, with A by rows. If all of b is lost, a matrix within rounding of A
// takes x to 0. The first row that is not 0 nearly always clears it.
template <class T, bool InWarps>
__global__ void find_lost_sides(int *statuses, const void *matrices, const void *sides, const void *solutions,
                                int64_t count, int64_t columns, int64_t n, double noise) {
  constexpr int TEAM = InWarps ? WARP : 1;
  for_each_index(count * columns * TEAM, [=](int64_t thread) {
    int64_t column = thread / TEAM, matrix = column / columns;
    const T *row = (const T *)matrices + matrix * n * n, *b = (const T *)sides + column * n,
            *x = (const T *)solutions + column * n;
    bool is_lost = false;
    for (int64_t i = 0; i < n; i++, row += n) {
      if (b[i] == 0) continue;
      double error_bound =
          noise_of<TEAM>(n, noise, [&](int64_t j) { return double(size_of(row[j])) * size_of(x[j]); });
      is_lost = size_of(b[i]) <= error_bound && isfinite(error_bound); // else b itself may not be finite
      if (!is_lost) return;
    }
    if (is_lost) atomicMax(&statuses[matrix], int(SINGULAR));
  });
}

// Q from the reflectors of many small m by n matrices. A thread applies them all to one column of the
// identity.
template <class T>
__global__ void form_small_q(void *qs, const void *factors, const void *taus, int64_t count, int m, int n,
                             int columns) {
  for_each_index(count * columns, [=](int64_t index) {
    int reflectors = lesser(m, n), column = int(index % columns);
    const T *factor = (const T *)factors + index / columns * m * n,
            *tau = (const T *)taus + index / columns * reflectors;
    T *q = (T *)qs + index * m;
    for (int i = 0; i < m; i++) q[i] = T(i == column);
    for (int k = lesser(column, reflectors - 1); k >= 0; k--) {
      T weight = q[k];
      for (int i = k + 1; i < m; i++) weight = weight + conjugate(factor[k * m + i]) * q[i];
      weight = weight * tau[k];
      q[k] = q[k] - weight;
      for (int i = k + 1; i < m; i++) q[i] = q[i] - weight * factor[k * m + i];
    }
  });
}
} // namespace lua_cuda
