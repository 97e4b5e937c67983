// Decimal to double, correctly rounded, by Eisel and Lemire's method: the digits times the leading bits of
// the power of ten. Mushtak and Lemire showed that this decides every number whose digits fit 64 bits.
//
// A longer number lies between two that do fit. Those nearly always round alike. If not, its digits are
// compared with those of the point halfway between the two doubles.
#pragma once

#include "text/powers_of_ten.h"

namespace lua_cuda {
DEVICE uint64_t nearest_bits(Decimal number) {
  const int power = number.exponent;
  if (number.digits == 0 || power < LEAST_POWER) return 0;
  if (power > 308) return Binary::INFINITE;
  const int zeros = __clzll(number.digits);
  const uint64_t digits = number.digits << zeros;
  const Bits128 factor = power_of_ten(power);
  Bits128 product = full_product(digits, factor.high);
  if ((product.high & 0x1ff) ==
      0x1ff) { // Only then can the rest of the factor carry into the leading 55 bits.
    const uint64_t more = __umul64hi(digits, factor.low + (power < 0 && power >= -27));
    product.low += more;
    product.high += product.low < more;
  }
  const int top = int(product.high >> 63), shift = top + 9;
  const int field = floor_log2_of_power(power) + 63 + top - zeros + 1023;
  uint64_t leading = product.high >> shift; // the significand and one more bit
  if (field <= 0) return field < -62 ? 0 : ((leading >> (1 - field)) + 1) >> 1;
  const bool is_tie = power >= -4 && power <= 23 && product.low <= 1 && leading << shift == product.high;
  if (is_tie && (leading & 3) == 1) leading--;
  return lesser((uint64_t(field - 1) << 52) + ((leading + 1) >> 1), uint64_t(Binary::INFINITE));
}

// Whether a number rounds to the double after `below`. `spelled` starts with its digits, among which any
// marks are passed over. Its first digit that is not 0 stands for 10^(magnitude - 1).
SELDOM_CALLED bool rounds_up(Text spelled, int magnitude, uint64_t below) {
  constexpr uint32_t BASE = 1000000000;
  const Binary lower = Binary::of(below);
  const int twos = lower.exponent - 1;
  uint32_t limbs[88]; // the halfway point's 768 digits at most, as an integer
  int count = 0;
  uint64_t carry = 2 * lower.significand + 1;
  for (int left = twos < 0 ? -twos : twos;; left -= 12) {
    for (; carry; carry /= BASE) limbs[count++] = carry % BASE;
    if (left <= 0) break;
    uint64_t factor = 1;
    for (int i = 0; i < lesser(left, 12); i++) factor *= twos < 0 ? 5 : 2;
    for (int i = 0; i < count; i++, carry /= BASE) limbs[i] = (carry += limbs[i] * factor) % BASE;
  }
  int left = 9 * (count - 1) + count_digits_of(limbs[count - 1]);
  if (magnitude != left + lesser(twos, 0)) return magnitude > left + lesser(twos, 0);

  bool has_started = false;
  while (!spelled.is_empty() && !is_letter(spelled.peek())) {
    const int byte = *spelled.at++;
    has_started |= is_digit(byte) && byte != '0';
    if (!has_started || !is_digit(byte)) continue;
    uint32_t halfway = 0;
    if (left > 0) {
      halfway = limbs[--left / 9];
      for (int i = 0; i < left % 9; i++) halfway /= 10;
    }
    if (byte - '0' != int(halfway % 10)) return byte - '0' > int(halfway % 10);
  }
  for (; left > 0; left--) {
    uint32_t halfway = limbs[(left - 1) / 9];
    for (int i = 0; i < (left - 1) % 9; i++) halfway /= 10;
    if (halfway % 10 != 0) return false;
  }
  return below & 1;
}

// Collects the leading digits of a number, as many as fit 64 bits.
struct Digits : Decimal {
  bool is_full, is_cut; // Later digits were dropped; and some of those were not 0.

  DEVICE void append(int digit, bool is_fraction) {
    constexpr uint64_t TENTH = ~uint64_t(0) / 10;
    if (digits < TENTH || (digits == TENTH && digit <= 5 && !is_full)) {
      digits = 10 * digits + digit;
      exponent -= is_fraction;
      return;
    }
    is_full = true;
    is_cut |= digit != 0;
    exponent += !is_fraction;
  }
};

DEVICE double nearest_double(const Digits &number, Text spelled) {
  uint64_t bits = nearest_bits(number);
  if (number.is_cut && bits != Binary::INFINITE) {
    const bool is_decided =
        number.digits + 1 != 0 && bits == nearest_bits({number.digits + 1, number.exponent});
    if (!is_decided) bits += rounds_up(spelled, count_digits_of(number.digits) + number.exponent, bits);
  }
  return same_bits<double>(bits);
}
} // namespace lua_cuda
