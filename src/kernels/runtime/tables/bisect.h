// Binary searches over a condition that is false for some first places and true for the rest.
#pragma once

#include "algorithm.h"

namespace lua_cuda {
// Gives the first place from `first` on where it holds, or `end`.
template <class Condition>
DEVICE int64_t first_where(int64_t first, int64_t end, Condition holds) {
  while (first < end) {
    const int64_t middle = first + (end - first) / 2;
    if (holds(middle))
      end = middle;
    else
      first = middle + 1;
  }
  return first;
}

// The same where it is known to hold at `last`, and the answer is likely to be near. This is galloping.
template <class Condition>
DEVICE int64_t first_before(int64_t first, int64_t last, Condition holds) {
  int64_t step = 1;
  for (; last - step >= first && holds(last - step); step *= 2) last -= step;
  return first_where(last - step >= first ? last - step + 1 : first, last, holds);
}

// How far `high` lies above `low`. The distance of integers may not fit their own type.
DEVICE double distance_up(double low, double high) { return low == high ? 0 : high - low; }
DEVICE uint64_t distance_up(int64_t low, int64_t high) { return uint64_t(high) - uint64_t(low); }
DEVICE uint64_t distance_up(uint64_t low, uint64_t high) { return high - low; }
} // namespace lua_cuda
