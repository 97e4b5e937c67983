// Hashes of keys by their values. Every key is first made a double, so equal numbers of any dtype hash alike.
#pragma once

#include "text/string_set.h"

namespace lua_cuda {
template <class = void>
__global__ void hash_strings(int64_t *hashes, const uint8_t *bytes, const int64_t *spans, int64_t count) {
  for_each_index(count, [=](int64_t index) {
    hashes[index] = spans[index] == MISSING_SPAN ? 0 : hash_of(text_of(bytes, spans[index]), 0);
  });
}

// The mix is SplitMix64's, and differs from that of joins, whose tables would otherwise fill unevenly on each
// rank. `is_missing` may be null.
template <class = void>
__global__ void mix_in(uint64_t *hashes, const double *values, const bool *is_missing, int64_t count) {
  for_each_index(count, [=](int64_t index) {
    const bool is_zero = values[index] == 0 || (is_missing && is_missing[index]);
    uint64_t hash = (hashes[index] + 0x9e3779b97f4a7c15) ^ (is_zero ? 0 : same_bits<uint64_t>(values[index]));
    hash = (hash ^ hash >> 30) * 0xbf58476d1ce4e5b9;
    hash = (hash ^ hash >> 27) * 0x94d049bb133111eb;
    hashes[index] = hash ^ hash >> 31;
  });
}
} // namespace lua_cuda
