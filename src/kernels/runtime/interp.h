// Linear interpolation between known points, as NumPy does it. A search has found each value's place.
#pragma once

#include "algorithm.h"
#include "complex.h"

namespace lua_cuda {
// A value reads its two points in one access, since scattered reads are what takes the time.
template <class T>
struct alignas(4 * sizeof(T)) Segment {
  T x0, x1, y0, y1;
};

// Segment k leads up to point k, and has an entry for each lane. The first and the last have no length.
template <class T>
__global__ void list_segments(void *segments, const void *xs, const void *ys, int64_t length, int lanes) {
  for_each_index((length + 1) * lanes, [=](int64_t index) {
    const int64_t k = index / lanes, left = k > 0 ? k - 1 : 0, right = lesser(k, length - 1);
    const T *x = (const T *)xs, *y = (const T *)ys + index % lanes;
    ((Segment<T> *)segments)[index] = {x[left], x[right], y[left * lanes], y[right * lanes]};
  });
}

DEVICE double along_segment(double x, double x0, double x1, double y0, double y1) {
  if (x != x) return x;
  if (x0 == x1 || x == x0) return y0;
  const double slope = (y1 - y0) / (x1 - x0);
  double y = slope * (x - x0) + y0;
  // An infinite end gives NaN from its own side, and may not from the other.
  if (y != y) y = slope * (x - x1) + y1;
  return y != y && y0 == y1 ? y0 : y;
}

// `counts` has how many points lie at or before each value. A thread takes N values.
template <class T, class Count, int N>
__global__ void interpolate_line(void *results, const void *values, const void *counts, int64_t size,
                                 const void *segments, int lanes) {
  for_each_index((size + N - 1) / N, [=](int64_t thread) {
    const int64_t first = thread * N, left = size - first;
    const auto xs = Neighbours<T, N>::load((const T *)values + first, left);
    const auto places = Neighbours<Count, N>::load((const Count *)counts + first, left);
    for (int lane = 0; lane < lanes; lane++) {
      Segment<T> held[N];
      Neighbours<T, N> ys;
#pragma unroll
      for (int k = 0; k < N; k++)
        held[k] = ((const Segment<T> *)segments)[int64_t(places.items[k]) * lanes + lane];
#pragma unroll
      for (int k = 0; k < N; k++)
        ys.items[k] =
            canonical(T(along_segment(xs.items[k], held[k].x0, held[k].x1, held[k].y0, held[k].y1)));
      if (lanes == 1) return ys.store((T *)results + first, left);
#pragma unroll
      for (int k = 0; k < N; k++)
        if (k < left) ((T *)results)[(first + k) * lanes + lane] = ys.items[k];
    }
  });
}
} // namespace lua_cuda
