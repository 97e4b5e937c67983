// The text functions that give a truth or a number for each string.
#pragma once

#include "text/text.h"

namespace lua_cuda {
enum Test { CONTAINS, STARTS_WITH, ENDS_WITH, LIKE }; // as tables/text_tests.lua has them

// After a mismatch, only the last % need take one more character.
DEVICE bool is_like(Text text, Text pattern) {
  Text text_at_wildcard = {}, pattern_after_wildcard = {};
  while (!text.is_empty()) {
    if (pattern.take('%')) {
      if (pattern.is_empty()) return true;
      text_at_wildcard = text;
      pattern_after_wildcard = pattern;
    } else if (pattern.take('_')) {
      text.take_character();
    } else if (pattern.take(text.peek())) {
      text.at++;
    } else if (text_at_wildcard.at) {
      text_at_wildcard.take_character();
      text = text_at_wildcard;
      pattern = pattern_after_wildcard;
    } else {
      return false;
    }
  }
  while (pattern.take('%')) continue;
  return pattern.is_empty();
}

template <class = void>
__global__ void test_strings(bool *results, const uint8_t *bytes, const int64_t *spans, int64_t count,
                             const uint8_t *given, int size, int test) {
  for_each_index(count, [=](int64_t index) {
    results[index] = false;
    if (spans[index] == MISSING_SPAN) return;
    const Text text = text_of(bytes, spans[index]), other = {given, given + size};
    switch (test) {
      case CONTAINS: results[index] = size == 0 || find_in(text, other); break;
      case STARTS_WITH: results[index] = starts_with(text, other); break;
      case ENDS_WITH: results[index] = text.size() >= size && Text{text.end - size, text.end} == other; break;
      default: results[index] = is_like(text, other);
    }
  });
}

// A missing string gets -1.
template <class = void>
__global__ void count_characters(int64_t *counts, const uint8_t *bytes, const int64_t *spans, int64_t count) {
  for_each_index(count, [=](int64_t index) {
    counts[index] = spans[index] == MISSING_SPAN ? -1 : text_of(bytes, spans[index]).count_characters();
  });
}
} // namespace lua_cuda
