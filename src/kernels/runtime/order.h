// The order of a dtype's values as that of unsigned keys, so that one kernel serves all dtypes of a size, in
// both directions. arrays/order.lua packs the numbers.
#pragma once

#include "algorithm.h"

namespace lua_cuda {
template <int Bytes>
struct Order {
  typedef Bits<Bytes == 8 ? 8 : 4> Key;
  static constexpr int BITS = 8 * Bytes;

  Key flips[2];         // the bits to invert, by the sign bit
  Key nans;             // of one sign; taking them away moves the lowest keys, which are NaN, to the top
  Key minus_zero, zero; // for integers, equal
  Key first_nan;        // for integers, the greatest key

  // Every value has a key of its own.
  DEVICE Key key(Bits<Bytes> bits) const {
    return Bits<Bytes>((bits ^ (bits >> (BITS - 1) ? flips[1] : flips[0])) - nans);
  }

  DEVICE Bits<Bytes> bits(Key key) const {
    Bits<Bytes> positive = Bits<Bytes>((key + nans) ^ flips[0]);
    return positive >> (BITS - 1) ? Bits<Bytes>((key + nans) ^ flips[1]) : positive;
  }

  // Equal values share a sort key: the two zeros, and all NaNs.
  DEVICE Key sort_key_of(Key key) const { return lesser(key == minus_zero ? zero : key, first_nan); }
  DEVICE Key sort_key(Bits<Bytes> bits) const { return sort_key_of(key(bits)); }

  DEVICE bool is_nan(Key sort_key) const { return nans != 0 && sort_key == first_nan; }
  // The first NaN is a signalling one.
  DEVICE Bits<Bytes> bits_of_sort_key(Key sort_key) const {
    return bits(is_nan(sort_key) ? sort_key + nans - 1 : sort_key);
  }
};
} // namespace lua_cuda
