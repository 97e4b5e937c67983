// Resizing, with Pillow's weights. For each axis a table first gives every result its span of the input.
#pragma once

#include "volumes.h"

namespace lua_cuda {
struct alignas(16) Taps {
  int64_t first, count;
};

// Tap k of result i has the weight at k * length + i.
template <class T>
struct TapTable {
  const Taps *taps;
  const T *weights;
  int64_t length;

  DEVICE TapTable(const void *table, int64_t length)
      : taps((const Taps *)table), weights((const T *)(taps + length)), length(length) {}
};

DEVICE double filter_weight(double x, bool is_cubic) {
  x = fabs(x);
  if (!is_cubic) return x < 1 ? 1 - x : 0;
  if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
  return x < 2 ? -0.5 * (((x - 5) * x + 8) * x - 4) : 0;
}

// `width` stretches the filter, against aliasing.
template <class T>
__global__ void write_taps(void *table, int64_t length, int64_t given, double width, bool is_cubic) {
  for_each_index(length, [=](int64_t i) {
    double centre = (i + 0.5) * (double(given) / length), support = (is_cubic ? 2 : 1) * width, sum = 0;
    int64_t first = greatest<int64_t>(int64_t(centre - support + 0.5), 0);
    int64_t end = lesser(int64_t(centre + support + 0.5), given);
    if (given == length) first = i, end = i + 1; // weights of 0 would spread NaN
    auto weight = [&](int64_t place) { return filter_weight((place - centre + 0.5) / width, is_cubic); };
    for (int64_t place = first; place < end; place++) sum += weight(place);
    T *weights = (T *)((Taps *)table + length);
    for (int64_t place = first; place < end; place++)
      weights[(place - first) * length + i] = T(weight(place) / sum);
    ((Taps *)table)[i] = {first, end - first};
  });
}

// The middle axis of packed data of shape {outer, given, inner}.
template <class In, class Out, class T>
__global__ void resize_axis(void *results, const void *data, const void *table, int64_t outer, int64_t given,
                            int64_t length, int64_t inner) {
  const TapTable<T> along(table, length);
  for_each_index(outer * length * inner, [&](int64_t index) {
    int64_t line = index / inner, i = line % length;
    Taps taps = along.taps[i];
    const Element<In> *first =
        (const Element<In> *)data + (line / length * given + taps.first) * inner + index % inner;
    T sum = 0;
    for (int64_t k = 0; k < taps.count; k++)
      sum = fma(along.weights[k * length + i], T(first[k * inner].value()), sum);
    ((Element<Out> *)results)[index] = nearest_element<Out>(sum);
  });
}

struct Resizing {
  Volumes in;
  int64_t height, width; // of the results
  int64_t pieces;        // of each of their rows
  int piece, room;       // the results in a piece, and the columns that they can read
  int band;              // rows whose warps are neighbours, and so share their input in the cache
};

// Both axes of each slice. A warp takes a piece of one row of results: it sums down the input's columns into
// shared memory, N columns to an access, and then along that.
template <class In, class Out, class T, int N, int Lanes>
__global__ void __launch_bounds__(256) resize_slices(void *results, const void *data, const void *down_table,
                                                     const void *across_table, const Resizing r) {
  const TapTable<T> down(down_table, r.height), across(across_table, r.width);
  const int64_t rows = r.in.count * r.in.extents[DEPTH] * r.height;
  for_each_index((rows + r.band - 1) / r.band * r.band * r.pieces * WARP, [&](int64_t thread) {
    int64_t task = thread / WARP / r.band, row = task / r.pieces * r.band + thread / WARP % r.band;
    if (row >= rows) return;
    int64_t slice = row / r.height, y = row % r.height, left = task % r.pieces * r.piece;
    int count = int(lesser<int64_t>(r.piece, r.width - left));
    Taps vertical = down.taps[y], last = across.taps[left + count - 1];
    int64_t start = across.taps[left].first * Lanes / N * N;
    int packets = int((last.first + last.count) * Lanes - start + N - 1) / N;
    T *held = dynamic_shared<T>() + thread_rank() / WARP * r.room;

    const Element<In> *top =
        (const Element<In> *)data + start +
        r.in.row_offset(slice / r.in.extents[DEPTH], slice % r.in.extents[DEPTH], vertical.first);
    constexpr int TOGETHER = N == 1 ? 8 : 2;
    for (int first = lane_rank(); first < packets; first += TOGETHER * WARP) {
      Neighbours<T, N> sums[TOGETHER] = {};
      const Element<In> *line = top;
      const T *weight = down.weights + y;
#pragma unroll 2
      for (int k = 0; k < int(vertical.count); k++, line += r.in.row_step, weight += r.height) {
#pragma unroll
        for (int u = 0; u < TOGETHER; u++) {
          auto packet = ((const Neighbours<Element<In>, N> *)line)[lesser(first + u * WARP, packets - 1)];
#pragma unroll
          for (int n = 0; n < N; n++)
            sums[u].items[n] = fma(*weight, T(packet.items[n].value()), sums[u].items[n]);
        }
      }
#pragma unroll
      for (int u = 0; u < TOGETHER; u++)
        if (first + u * WARP < packets) ((Neighbours<T, N> *)held)[first + u * WARP] = sums[u];
    }
    if (!IN_LOOPS) __syncwarp();

    for (int i = lane_rank(); i < count; i += WARP) {
      Taps taps = across.taps[left + i];
      const T *values = held + int(taps.first * Lanes - start), *weight = across.weights + left + i;
      T sums[Lanes] = {};
      for (int k = 0; k < int(taps.count); k++, weight += r.width)
#pragma unroll
        for (int lane = 0; lane < Lanes; lane++)
          sums[lane] = fma(*weight, values[k * Lanes + lane], sums[lane]);
#pragma unroll
      for (int lane = 0; lane < Lanes; lane++)
        ((Element<Out> *)results)[(row * r.width + left + i) * Lanes + lane] =
            nearest_element<Out>(sums[lane]);
    }
  });
}
} // namespace lua_cuda
