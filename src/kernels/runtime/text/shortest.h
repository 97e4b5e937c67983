// The fewest decimal digits that give a double back, by Giulietti's method, Schubfach. The interval of
// numbers that round to the double is scaled by a power of ten, so that it holds at least one integer and at
// most one multiple of ten. That multiple is the answer if there is one, and otherwise the nearest integer
// is.
#pragma once

#include "text/powers_of_ten.h"

namespace lua_cuda {
// The top 64 bits of a product, made odd if it has more. So comparing it with an even number is exact.
DEVICE uint64_t scaled_to_odd(Bits128 factor, uint64_t value) {
  const Bits128 upper = full_product(factor.high, value);
  const uint64_t middle = upper.low + __umul64hi(factor.low, value);
  return (upper.high + (middle < upper.low)) | (middle > 1);
}

// The value is finite and not 0. Its sign is ignored.
DEVICE Decimal shortest_decimal(double value) {
  const Binary binary = Binary::of(same_bits<uint64_t>(value));
  const bool is_lopsided = binary.significand == Binary::HIDDEN_BIT && binary.exponent > -1074;
  const int exponent = (binary.exponent * 1262611 - (is_lopsided ? 524031 : 0)) >> 22;
  const int shift = binary.exponent + floor_log2_of_power(-exponent) + 1;
  Bits128 factor = power_of_ten(-exponent);
  if (exponent > 0 || exponent < -55)
    factor.low++; // The method needs it rounded up, and the others are exact.

  // These count in quarters. The ends belong to the interval if the significand is even.
  const uint64_t quarters = 4 * binary.significand, is_open = binary.significand & 1;
  const uint64_t low = scaled_to_odd(factor, (quarters - 2 + is_lopsided) << shift) + is_open;
  const uint64_t high = scaled_to_odd(factor, (quarters + 2) << shift) - is_open;
  const uint64_t centre = scaled_to_odd(factor, quarters << shift);

  const uint64_t below = centre / 4, ten_below = below / 10 * 10;
  Decimal found = {below, exponent};
  if (below >= 10 && low <= 4 * ten_below) {
    found.digits = ten_below;
  } else if (below >= 10 && 4 * (ten_below + 10) <= high) {
    found.digits = ten_below + 10;
  } else if (low > 4 * below) {
    found.digits++;
  } else if (4 * (below + 1) <= high) {
    found.digits += centre > 4 * below + 2 || (centre == 4 * below + 2 && below % 2 == 1);
  }
  found.drop_trailing_zeros();
  return found;
}
} // namespace lua_cuda
