// What a position that a user gives stands for. arrays/positions.lua packs the rule.
#pragma once

#include "algorithm.h"

namespace lua_cuda {
enum Outside { OUTSIDE_ERROR, OUTSIDE_CLAMP, OUTSIDE_WRAP, OUTSIDE_FILL };

struct Rule {
  int64_t origin, extent;
  int counts_from_end, outside;

  // Gives a place from 0, or -1 for none. `first_bad` keeps the least `index` that was an error.
  template <class T>
  DEVICE int64_t place(T position, int64_t index, void *first_bad) const {
    bool is_huge = T(-1) > T(0) && int64_t(position) < 0;
    uint64_t place = uint64_t(position) - uint64_t(origin);
    if (place < uint64_t(extent) && !is_huge) return int64_t(place);
    return unusual_place(*this, int64_t(position), is_huge, index, (uint64_t *)first_bad);
  }

  // Kept apart, so that the usual path is short.
  static __device__ __noinline__ int64_t unusual_place(Rule rule, int64_t position, bool is_huge,
                                                       int64_t index, uint64_t *first_bad) {
    const int64_t origin = rule.origin, extent = rule.extent;
    if (rule.counts_from_end && !is_huge && position < 0) {
      if (position >= -extent) return extent + position;
      position += origin;
    }
    if (rule.outside == OUTSIDE_CLAMP) return position < origin && !is_huge ? 0 : extent - 1;
    if (rule.outside == OUTSIDE_WRAP) {
      int64_t rest = is_huge ? int64_t(uint64_t(position) % uint64_t(extent)) : position % extent;
      rest = (rest - origin) % extent;
      return rest < 0 ? rest + extent : rest;
    }
    if (rule.outside == OUTSIDE_ERROR && uint64_t(index) < *(volatile uint64_t *)first_bad)
      atomicMin(first_bad, uint64_t(index));
    return -1;
  }
};

template <class Position>
__global__ void find_bad(void *first_bad, const void *positions, int64_t first, int64_t end, int64_t chunk,
                         const Rule rule) {
  for_each_block((end - first + chunk - 1) / chunk, [=](int64_t block) {
    const int64_t start = first + block * chunk;
    for_each_element((const Position *)positions, start, lesser(start + chunk, end),
                     [=](Position position, int64_t index) { rule.place(position, index, first_bad); });
  });
}
} // namespace lua_cuda
