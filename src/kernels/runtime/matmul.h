// Products of packed matrices that the libraries lack, or are slow at. A step is the number of elements from
// one matrix of a factor to the next.
#pragma once

#include "algorithm.h"
#include "complex.h"

namespace lua_cuda {
// A thread takes a run of results in one row. The general form has 0 for the sizes.
template <class T, int FixedM, int FixedK, int FixedN, int Run>
__global__ void multiply_tiny(void *results, const void *lefts, const void *rights, int64_t count,
                              int64_t left_step, int64_t right_step, int m, int k, int n) {
  if constexpr (FixedM > 0) m = FixedM, k = FixedK, n = FixedN;
  const int runs = m * n / Run;
  for_each_index(count * runs, [=](int64_t run) {
    int first = int(run % runs) * Run;
    const T *row = (const T *)lefts + run / runs * left_step + first / n * k;
    const T *columns = (const T *)rights + run / runs * right_step + first % n;
    Neighbours<T, Run> sums = {};
#pragma unroll
    for (int e = 0; e < k * Run; e++)
      sums.items[e % Run] = sums.items[e % Run] + row[e / Run] * columns[e / Run * n + e % Run];
#pragma unroll
    for (T &sum : sums.items) sum = canonical(sum);
    ((Neighbours<T, Run> *)results)[run] = sums;
  });
}

template <bool IsBool, class Sum>
DEVICE Sum add_product(Sum sum, Sum a, Sum b) {
  return IsBool ? sum | Sum((a != 0) & (b != 0)) : sum + a * b;
}

// Sums of integers wrap, so one kernel serves both signs. A block takes 64 by 64 results and each thread 4 by
// 4, with slices of both factors in shared memory.
template <int Bytes, bool IsBool>
__global__ void __launch_bounds__(256)
    multiply_integers(void *results, const void *lefts, const void *rights, int64_t count, int64_t m,
                      int64_t k, int64_t n, int64_t left_step, int64_t right_step) {
  typedef Bits<Bytes> T;
  typedef Bits<Bytes == 8 ? 8 : 4> Sum;
#ifdef LUA_CUDA_LOOPS
  for (int64_t row = 0; row < count * m; row++) {
    const T *a = (const T *)lefts + row / m * left_step + row % m * k,
            *b = (const T *)rights + row / m * right_step;
    T *__restrict__ out = (T *)results + row * n;
    for (int64_t j = 0; j < n; j++) out[j] = 0;
    for (int64_t i = 0; i < k; i++)
      for (int64_t j = 0; j < n; j++) out[j] = T(add_product<IsBool, Sum>(out[j], a[i], b[i * n + j]));
  }
#else
  constexpr int TILE = 64, DEPTH = 16, EACH = 4;
  typedef Neighbours<Sum, EACH> Run;
  __shared__ Run lefts_held[DEPTH][TILE / EACH + 1], rights_held[DEPTH][TILE / EACH];
  int64_t across = (n + TILE - 1) / TILE, down = (m + TILE - 1) / TILE, matrix = blockIdx.x / (across * down);
  int64_t top = blockIdx.x / across % down * TILE, left = blockIdx.x % across * TILE;
  const T *a = (const T *)lefts + matrix * left_step, *b = (const T *)rights + matrix * right_step;
  int x = threadIdx.x % (TILE / EACH), y = threadIdx.x / (TILE / EACH);
  Run sums[EACH] = {};
  for (int64_t first = 0; first < k; first += DEPTH) {
#pragma unroll
    for (int e = 0; e < EACH; e++) {
      int64_t row = top + y * EACH + e, column = left + x * EACH + e;
      lefts_held[x][y].items[e] = row < m && first + x < k ? a[row * k + first + x] : 0;
      rights_held[y][x].items[e] = column < n && first + y < k ? b[(first + y) * n + column] : 0;
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < DEPTH; i++) {
      Run column = lefts_held[i][y], row = rights_held[i][x];
#pragma unroll
      for (int e = 0; e < EACH * EACH; e++) {
        Sum &sum = sums[e / EACH].items[e % EACH];
        sum = add_product<IsBool>(sum, column.items[e / EACH], row.items[e % EACH]);
      }
    }
    __syncthreads();
  }
#pragma unroll
  for (int e = 0; e < EACH * EACH; e++) {
    int64_t row = top + y * EACH + e / EACH, column = left + x * EACH + e % EACH;
    if (row < m && column < n)
      ((T *)results)[(matrix * m + row) * n + column] = T(sums[e / EACH].items[e % EACH]);
  }
#endif
}
} // namespace lua_cuda
