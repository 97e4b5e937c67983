// The leading 128 bits of the powers of ten, which both reading and printing doubles multiply by. The
// compiler works them out.
#pragma once

#include "text/text.h"

namespace lua_cuda {
constexpr int LEAST_POWER = -342, GREATEST_POWER = 324;

struct Bits128 {
  uint64_t high, low;
};

DEVICE Bits128 full_product(uint64_t a, uint64_t b) { return {__umul64hi(a, b), a * b}; }

// A power of ten has the bits of the same power of five. Each is rounded down, and has its top bit set.
struct PowersOfTen {
  Bits128 bits[GREATEST_POWER - LEAST_POWER + 1] = {};

  // 2^1023 / 5^342 still has more than 128 bits, and 2^128 * 5^324 fits.
  static constexpr int WORDS = 32;

  // `top` is the last word that is not 0.
  __host__ __device__ static constexpr Bits128 leading_bits(const uint64_t *words, int top) {
    Bits128 found = {words[top] << 32 | words[top - 1], words[top - 2] << 32 | words[top - 3]};
    int shift = 0;
    for (int step = 16; step > 0; step /= 2)
      if (found.high << shift >> (64 - step) == 0) shift += step;
    if (shift == 0) return found;
    return {found.high << shift | found.low >> (64 - shift),
            found.low << shift | words[top - 4] >> (32 - shift)};
  }

  __host__ __device__ constexpr PowersOfTen() {
    uint64_t rising[WORDS] = {0, 0, 0, 0, 1}, falling[WORDS] = {}; // of 32 bits each
    for (int power = 0, top = 4; power <= GREATEST_POWER; power++) {
      bits[power - LEAST_POWER] = leading_bits(rising, top);
      uint64_t carry = 0;
      for (int i = 4; i <= top; i++) {
        carry += 5 * rising[i];
        rising[i] = carry & 0xffffffff;
        carry >>= 32;
      }
      if (carry) rising[++top] = carry;
    }
    falling[WORDS - 1] = 1U << 31;
    for (int power = -1, top = WORDS - 1; power >= LEAST_POWER; power--) {
      uint64_t rest = 0;
      for (int i = top; i >= 0; i--) {
        rest = rest << 32 | falling[i];
        falling[i] = rest / 5;
        rest %= 5;
      }
      if (falling[top] == 0) top--;
      bits[power - LEAST_POWER] = leading_bits(falling, top);
    }
  }
};

static __device__ const PowersOfTen POWERS_OF_TEN = PowersOfTen();

DEVICE Bits128 power_of_ten(int power) { return POWERS_OF_TEN.bits[power - LEAST_POWER]; }
DEVICE int floor_log2_of_power(int power) { return power * 1741647 >> 19; }

// The value digits * 10^exponent.
struct Decimal {
  uint64_t digits;
  int exponent;

  DEVICE void drop_trailing_zeros() {
    for (; digits != 0 && digits % 10000 == 0; digits /= 10000) exponent += 4;
    for (; digits != 0 && digits % 10 == 0; digits /= 10) exponent++;
  }
};

DEVICE int count_digits_of(uint64_t value) {
  int count = 1;
  for (uint64_t bound = 10; count < 20 && value >= bound; bound *= 10) count++;
  return count;
}

// The value significand * 2^exponent of a finite double's bits, without its sign.
struct Binary {
  uint64_t significand;
  int exponent;

  static constexpr uint64_t HIDDEN_BIT = 1ULL << 52, INFINITE = 0x7ffULL << 52;

  static DEVICE Binary of(uint64_t bits) {
    const int field = int(bits >> 52 & 0x7ff);
    const uint64_t fraction = bits & (HIDDEN_BIT - 1);
    return field == 0 ? Binary{fraction, -1074} : Binary{fraction | HIDDEN_BIT, field - 1075};
  }
};
} // namespace lua_cuda
