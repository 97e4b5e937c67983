// Reduces a run in a way that the compiler can vectorise.
#pragma once

#include "values.h"

namespace lua_cuda {
template <class Value, int Count, class Combine>
DEVICE Value fold_halves(const Value (&values)[Count], Combine combine) {
  if constexpr (Count == 1) {
    return values[0];
  } else {
    Value half[Count / 2];
#pragma omp simd // or it is unrolled into branches
    for (int j = 0; j < Count / 2; j++) half[j] = combine(values[j], values[j + Count / 2]);
    return fold_halves(half, combine);
  }
}

// The compiler may not reorder a sum, so the loop keeps WIDTH of them, which become the lanes of vectors.
template <class Value, class Item, class Combine>
DEVICE Value fold_wide(int count, Value identity, Item item, Combine combine) {
  constexpr int WIDTH = 32;
  Value total = identity;
  int64_t done = 0; // an int may wrap, which keeps the compiler from seeing a stride
  if (count >= WIDTH) {
    Value totals[WIDTH];
    for (int j = 0; j < WIDTH; j++) totals[j] = identity;
    for (; done + WIDTH <= count; done += WIDTH)
      for (int64_t j = 0; j < WIDTH; j++) totals[j] = combine(totals[j], item(done + j));
    total = fold_halves(totals, combine);
  }
  for (; done < count; done++) total = combine(total, item(done));
  return total;
}
} // namespace lua_cuda
