// Pads a volume in one launch, with zeros beyond a constant edge. A thread takes one scalar of the result.
#pragma once

#include "volumes.h"

namespace lua_cuda {
struct Padding {
  Volumes in;
  int64_t results[3], before[3];
};

// There are fewer than 2^32 results.
template <int Bytes>
__global__ void pad_volumes(void *results, const void *data, const Padding p) {
  for_each_index(p.results[DEPTH] * p.results[HEIGHT] * p.results[WIDTH] * p.in.lanes, [&](int64_t index) {
    const uint32_t element = uint32_t(index) / p.in.lanes, row = element / uint32_t(p.results[WIDTH]);
    const int64_t x = element % uint32_t(p.results[WIDTH]) - p.before[WIDTH];
    const int64_t y = row % uint32_t(p.results[HEIGHT]) - p.before[HEIGHT];
    const int64_t z = row / uint32_t(p.results[HEIGHT]) - p.before[DEPTH];
    ((Bits<Bytes> *)results)[index] = p.in.read((const Raw<Bytes> *)data, (const Bits<Bytes> *)nullptr, 0, z,
                                                y, x, uint32_t(index) % p.in.lanes);
  });
}
} // namespace lua_cuda
