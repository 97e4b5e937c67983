// Doubles, and the integers that a file counts times and decimals in: ticks of 10^-scale. A double stands for
// its shortest decimal, so 0.1 is exactly 100 ticks of a thousandth.
#pragma once

#include "text/nearest_double.h"
#include "text/shortest.h"

namespace lua_cuda {
// Gives false unless the number is a whole count of ticks, of at most `precision` digits.
DEVICE bool count_ticks(Decimal number, int scale, int precision, Bits128 &ticks) {
  ticks = {};
  if (number.digits == 0) return true;
  const int zeros = number.exponent + scale;
  if (zeros < 0 || count_digits_of(number.digits) + zeros > precision) return false;
  ticks.low = number.digits;
  for (int i = 0; i < zeros; i++) {
    const uint64_t high = 10 * ticks.high;
    ticks = full_product(ticks.low, 10);
    ticks.high += high;
  }
  return true;
}

DEVICE bool count_ticks(double value, int scale, int precision, Bits128 &ticks) {
  ticks = {};
  return value == 0 ||
         (fabs(value) < HUGE_VAL && count_ticks(shortest_decimal(value), scale, precision, ticks));
}

DEVICE bool count_ticks(int64_t value, int scale, int precision, Bits128 &ticks) {
  return count_ticks(Decimal{value < 0 ? 0 - uint64_t(value) : uint64_t(value), 0}, scale, precision, ticks);
}

// Each result has one word or two, with the lower first.
template <class T>
__global__ void to_ticks(uint64_t *results, bool *fits, const T *values, int64_t count, int scale,
                         int precision, int words) {
  for_each_index(count, [=](int64_t index) {
    Bits128 ticks;
    fits[index] = count_ticks(values[index], scale, precision, ticks) && (words == 2 || ticks.low >> 63 == 0);
    const bool is_negative = values[index] < 0;
    results[words * index] = is_negative ? 0 - ticks.low : ticks.low;
    if (words == 2) results[2 * index + 1] = is_negative ? ~ticks.high + (ticks.low == 0) : ticks.high;
  });
}

// A result fits if it gives the same ticks back.
template <class = void>
__global__ void from_ticks(double *results, bool *fits, const int64_t *ticks, int64_t count, int scale) {
  for_each_index(count, [=](int64_t index) {
    const uint64_t size = ticks[index] < 0 ? 0 - uint64_t(ticks[index]) : uint64_t(ticks[index]);
    const double value = size >> 53 == 0 && scale == 6
                             ? double(size) / 1e6
                             : same_bits<double>(nearest_bits(Decimal{size, -scale}));
    Bits128 back;
    results[index] = ticks[index] < 0 ? -value : value;
    fits[index] = size >> 52 == 0 || (count_ticks(value, scale, 19, back) && back.low == size);
  });
}
} // namespace lua_cuda
