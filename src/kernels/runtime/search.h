// Looks values up in a sorted buffer. For many values, a table of buckets first cuts the range of its sort
// keys into equal buckets, and says where each starts and ends; a binary search then takes a step or two, and
// not twenty.
#pragma once

#include "order.h"

namespace lua_cuda {
template <int Bytes>
struct Sorted {
  typedef typename Order<Bytes>::Key Key;
  const Bits<Bytes> *elements;
  int64_t length;
  Order<Bytes> order;

  DEVICE Key sort_key(int64_t index) const { return order.sort_key(elements[index]); }
};

template <int Bytes>
struct Buckets {
  typedef typename Order<Bytes>::Key Key;
  Key lowest, range;
  int shift;

  DEVICE Buckets(const Sorted<Bytes> &sorted, int bits)
      : lowest(sorted.sort_key(0)),
        range(sorted.sort_key(sorted.length - 1) - lowest),
        shift(max(64 - __clzll(range) - bits, 0)) {}

  DEVICE Key of(Key sort_key) const {
    return sort_key < lowest ? 0 : lesser(Key(sort_key - lowest), range) >> shift;
  }
};

template <int Bytes>
__global__ void write_buckets(void *bucket_table, int bits, const void *elements, int64_t length,
                              const Order<Bytes> order) {
  const Sorted<Bytes> sorted = {(const Bits<Bytes> *)elements, length, order};
  const Buckets<Bytes> buckets(sorted, bits);
  uint2 *ranges = (uint2 *)bucket_table;
  for_each_index(int64_t(1) << bits, [=](int64_t bucket) {
    uint32_t first = 0;
    for (uint32_t end = uint32_t(length); first < end;) {
      uint32_t middle = (first + end) / 2;
      if (int64_t(buckets.of(sorted.sort_key(middle))) < bucket)
        first = middle + 1;
      else
        end = middle;
    }
    ranges[bucket].x = first;
    if (bucket > 0) ranges[bucket - 1].y = first;
    if (bucket == (1 << bits) - 1) ranges[bucket].y = uint32_t(length);
  });
}

// Writes how many elements come before each value, plus `origin`; or for a Result of bool, whether it is
// there. A thread's four searches go in step, so that their reads overlap.
template <int Bytes, class Result, class Index>
__global__ void search_sorted(void *results, const void *values, int64_t count, const void *elements,
                              int64_t length, const void *bucket_table, int bits, bool after_equals,
                              int origin, const Order<Bytes> order) {
  typedef typename Order<Bytes>::Key Key;
  constexpr int N = 4;
  const Sorted<Bytes> sorted = {(const Bits<Bytes> *)elements, length, order};
  const Buckets<Bytes> buckets(sorted, bits);
  for_each_index((count + N - 1) / N, [=](int64_t thread) {
    auto held =
        Neighbours<Bits<Bytes>, N>::load((const Bits<Bytes> *)values + thread * N, count - thread * N);
    Key sort_keys[N];
    Index firsts[N], widths[N], any_width = 0;
#pragma unroll
    for (int k = 0; k < N; k++) {
      sort_keys[k] = order.sort_key(held.items[k]);
      firsts[k] = 0, widths[k] = Index(length);
      if (bucket_table) {
        uint2 range = ((const uint2 *)bucket_table)[buckets.of(sort_keys[k])];
        firsts[k] = range.x,
        widths[k] = range.y > range.x ? range.y - range.x : 0; // the input may not be sorted
      }
      any_width |= widths[k];
    }
    for (; any_width > 0; any_width /= 2) {
      Bits<Bytes> middles[N];
#pragma unroll
      for (int k = 0; k < N; k++) middles[k] = widths[k] ? sorted.elements[firsts[k] + widths[k] / 2] : 0;
#pragma unroll
      for (int k = 0; k < N; k++) {
        Key middle = order.sort_key(middles[k]);
        Index is_before =
            (widths[k] != 0) & ((middle < sort_keys[k]) | (after_equals & (middle == sort_keys[k])));
        firsts[k] += is_before * (widths[k] / 2 + 1);
        widths[k] = (widths[k] - is_before) / 2;
      }
    }
    Neighbours<Result, N> out;
#pragma unroll
    for (int k = 0; k < N; k++) {
      if constexpr (sizeof(Result) == 1)
        out.items[k] = int64_t(firsts[k]) < length && sorted.sort_key(firsts[k]) == sort_keys[k] &&
                       !order.is_nan(sort_keys[k]);
      else
        out.items[k] = Result(firsts[k]) + origin;
    }
    out.store((Result *)results + thread * N, count - thread * N);
  });
}
} // namespace lua_cuda
