// The kernel of cuda.text.number.
#pragma once

#include "operators.h"
#include "text/looks.h"

namespace lua_cuda {
// Bits that say what a string was. tables/to_numbers.lua has the same.
enum { WAS_MISSING = 1, WAS_DECIMAL = 2, WAS_INEXACT = 4, WAS_INVALID = 8 };

// Drops the characters of `unwanted` in place.
DEVICE Text stripped(Text text, const Text unwanted) {
  uint8_t *const start = (uint8_t *)text.at, *out = start;
  while (!text.is_empty()) {
    const int size = text.character_size() > 0 ? text.character_size() : 1;
    bool is_unwanted = false;
    for (const uint8_t *at = unwanted.at; at + size <= unwanted.end; at++)
      is_unwanted |= Text{at, at + size} == Text{text.at, text.at + size};
    for (int i = 0; i < size && !is_unwanted; i++) *out++ = text.at[i];
    text.at += size;
  }
  return {start, out};
}

// The strings are a private copy. Each is written as a double, and as an i64 whose least value means missing.
template <class = void>
__global__ void read_numbers(double *reals, int64_t *wholes, int *findings, uint8_t *bytes,
                             const int64_t *spans, int64_t count, const uint8_t *unwanted, int unwanted_size,
                             int decimal_mark) {
  for_each_index(count, [=](int64_t index) {
    const Text whole = spans[index] == MISSING_SPAN ? Text{} : text_of(bytes, spans[index]).trimmed();
    reals[index] = canonical(double(NAN));
    wholes[index] = int64_t(1ULL << 63);
    findings[index] = WAS_MISSING;
    if (whole.is_empty() || is_marker(whole)) return;
    const Number number =
        read_number(stripped(whole, {unwanted, unwanted + unwanted_size}).trimmed(), decimal_mark);
    const double value = number.is_valid ? number.value() : 0;
    if (!number.is_valid || (fabs(value) == HUGE_VAL && !number.is_infinite)) {
      findings[index] = WAS_MISSING | WAS_INVALID;
      return;
    }
    const bool is_i64 = number.is_whole && !number.is_full && number.digits >> 63 == 0;
    reals[index] = value;
    wholes[index] = int64_t(number.is_negative ? 0 - number.digits : number.digits);
    findings[index] = (is_i64 ? 0 : WAS_DECIMAL) | (number.is_inexact() ? WAS_INEXACT : 0);
  });
}
} // namespace lua_cuda
