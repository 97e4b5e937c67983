// A run of bytes that is read from its front.
#pragma once

#include "algorithm.h"

// Rare, long code stays out of line, so that it costs the usual path neither registers nor compile time.
#ifdef LUA_CUDA_CPU
#define SELDOM_CALLED __attribute__((noinline)) inline
#else
#define SELDOM_CALLED __device__ __noinline__ inline
#endif

namespace lua_cuda {
DEVICE bool is_digit(int byte) { return unsigned(byte - '0') < 10; }
DEVICE bool is_letter(int byte) { return unsigned((byte | 0x20) - 'a') < 26; }
DEVICE bool is_line_end(int byte) { return byte == '\n' || byte == '\r'; }

DEVICE bool is_one_of(int byte, const char *bytes) {
  for (; *bytes; bytes++)
    if (byte == uint8_t(*bytes)) return true;
  return false;
}

// Each `take` passes over what it finds, and says whether it has.
struct Text {
  const uint8_t *at, *end;

  DEVICE int size() const { return int(end - at); }
  DEVICE bool is_empty() const { return at == end; }
  DEVICE int peek(int ahead = 0) const { return ahead < size() ? at[ahead] : -1; }

  // Eight bytes, which must be there, with the first in the lowest bits.
  DEVICE uint64_t peek_word(int ahead = 0) const {
    uint64_t word;
    memcpy(&word, at + ahead, sizeof word);
    return word;
  }

  DEVICE bool take(int byte) {
    if (peek() != byte) return false;
    at++;
    return true;
  }

  DEVICE bool take_bytes(const char *bytes) {
    int length = 0;
    for (; bytes[length]; length++)
      if (peek(length) != uint8_t(bytes[length])) return false;
    at += length;
    return true;
  }

  // The word is in lower case, and matches any. It ends at a space.
  DEVICE bool take_word(const char *word, int most = 1 << 30) {
    int length = 0;
    for (; length < most && word[length] > ' '; length++)
      if ((is_letter(peek(length)) ? peek(length) | 0x20 : peek(length)) != word[length]) return false;
    at += length;
    return true;
  }

  DEVICE bool is_word(const char *word) const {
    Text rest = *this;
    return rest.take_word(word) && rest.is_empty();
  }

  DEVICE bool take_spaces() {
    const uint8_t *start = at;
    while (peek() == ' ') at++;
    return at != start;
  }

  // Gives how many digits it took, which are at most `most`.
  DEVICE int take_digits(int most, int &value) {
    int count = 0;
    for (value = 0; count < most && is_digit(peek()); count++) value = 10 * value + (*at++ - '0');
    return count;
  }

  DEVICE Text trimmed() const {
    Text inner = *this;
    inner.take_spaces();
    while (inner.end > inner.at && inner.end[-1] == ' ') inner.end--;
    return inner;
  }

  // The length of the UTF-8 character at the front, or 0 if the bytes there are none.
  DEVICE int character_size() const {
    const int first = peek();
    if (first < 0x80) return first >= 0;
    const int length = first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
    // The range of the second byte excludes long forms, surrogates and what is past U+10FFFF.
    const int least = first == 0xe0 ? 0xa0 : first == 0xf0 ? 0x90 : 0x80;
    const int most = first == 0xed ? 0x9f : first == 0xf4 ? 0x8f : 0xbf;
    if (first < 0xc2 || first > 0xf4 || peek(1) < least || peek(1) > most) return 0;
    for (int i = 2; i < length; i++)
      if (peek(i) < 0x80 || peek(i) > 0xbf) return 0;
    return length;
  }

  // A byte that is not UTF-8 counts as a character, and gives -1.
  DEVICE int take_character() {
    const int length = character_size();
    int point = *at++;
    if (length <= 1) return length == 1 ? point : -1;
    point &= 0xff >> (length + 1);
    for (int i = 1; i < length; i++) point = point << 6 | (*at++ & 0x3f);
    return point;
  }

  DEVICE int count_characters() const {
    int count = 0;
    for (Text rest = *this; !rest.is_empty(); count++) rest.take_character();
    return count;
  }

  DEVICE bool is_utf8() const {
    for (Text rest = *this; !rest.is_empty();) {
      const int length = rest.character_size();
      if (length == 0) return false;
      rest.at += length;
    }
    return true;
  }
};

DEVICE int common_prefix(Text a, Text b) {
  const int most = lesser(a.size(), b.size());
  int length = 0;
  while (length + 8 <= most && a.peek_word(length) == b.peek_word(length)) length += 8;
  while (length < most && a.at[length] == b.at[length]) length++;
  return length;
}

DEVICE bool operator==(Text a, Text b) { return a.size() == b.size() && common_prefix(a, b) == a.size(); }

DEVICE bool starts_with(Text text, Text start) { return common_prefix(text, start) == start.size(); }

// Gives where `wanted` first starts in the text, or null.
DEVICE const uint8_t *find_in(Text text, Text wanted) {
  if (wanted.is_empty()) return text.at;
  for (const int first = *wanted.at; text.size() >= wanted.size(); text.at++)
    if (*text.at == first && starts_with(text, wanted)) return text.at;
  return nullptr;
}

// In byte order.
DEVICE bool operator<(Text a, Text b) {
  const int shared = common_prefix(a, b);
  return a.peek(shared) < b.peek(shared);
}

// Whether a spreadsheet would run the text, or would if it lacked its leading apostrophes.
DEVICE bool is_formula(Text text) {
  while (text.take('\'')) continue;
  return is_one_of(text.peek(), "=+-@\t\r");
}

// A span places a string in a buffer of bytes: its offset, above SPAN_BITS bits of length.
constexpr int SPAN_BITS = 28;
constexpr int64_t MISSING_SPAN = -1;

DEVICE int64_t span_of(int64_t offset, int length) { return int64_t(uint64_t(offset) << SPAN_BITS | length); }

DEVICE Text text_of(const uint8_t *bytes, int64_t span) {
  const uint8_t *start = bytes + (uint64_t(span) >> SPAN_BITS);
  return {start, start + (span & ((1 << SPAN_BITS) - 1))};
}

// Keeps the least of some places as its complement, so that memory which is zeroed means "none".
DEVICE void note_first(uint64_t *first, int64_t place) {
  if (*(volatile uint64_t *)first < ~uint64_t(place)) atomicMax(first, ~uint64_t(place));
}
} // namespace lua_cuda
