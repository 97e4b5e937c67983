// Strings on a device, as spans in a buffer of bytes.
#pragma once

#include "text/text.h"

namespace lua_cuda {
// Positions count from 1. Any other gives `absent`.
template <class T>
__global__ void look_up(T *out, const T *entries, int64_t size, const int *positions, int64_t count,
                        int64_t absent) {
  for_each_index(count, [=](int64_t index) {
    const int position = positions[index];
    out[index] = position > 0 && position <= size ? entries[position - 1] : T(absent);
  });
}

template <class = void>
__global__ void measure_strings(int64_t *lengths, const int64_t *spans, int64_t count) {
  for_each_index(count, [=](int64_t index) {
    lengths[index] = spans[index] == MISSING_SPAN ? 0 : spans[index] & ((1 << SPAN_BITS) - 1);
  });
}

// Copies the strings side by side, from `offset` on. `ends` is the running total of their lengths.
template <class = void>
__global__ void pack_strings(uint8_t *packed, int64_t *packed_spans, int64_t offset, const int64_t *ends,
                             const uint8_t *bytes, const int64_t *spans, int64_t count) {
  for_each_index(count, [=](int64_t index) {
    packed_spans[index] = MISSING_SPAN;
    if (spans[index] == MISSING_SPAN) return;
    const Text text = text_of(bytes, spans[index]);
    const int64_t start = offset + ends[index] - text.size();
    for (int i = 0; i < text.size(); i++) packed[start + i] = text.at[i];
    packed_spans[index] = span_of(start, text.size());
  });
}

// A missing string is not.
template <class = void>
__global__ void check_utf8(bool *is_utf8, const uint8_t *bytes, const int64_t *spans, int64_t count) {
  for_each_index(count, [=](int64_t index) {
    is_utf8[index] = spans[index] != MISSING_SPAN && text_of(bytes, spans[index]).is_utf8();
  });
}

// Says whether each string differs from the one before it, and whether any is missing or out of order.
template <class = void>
__global__ void compare_neighbours(bool *differs, int *is_unsorted, const uint8_t *bytes,
                                   const int64_t *spans, int64_t count) {
  for_each_index(count, [=](int64_t index) {
    const int64_t before = spans[index > 0 ? index - 1 : 0];
    if (spans[index] == MISSING_SPAN || before == MISSING_SPAN) return raise_flag(is_unsorted);
    const Text earlier = text_of(bytes, before), own = text_of(bytes, spans[index]);
    const int shared = common_prefix(earlier, own);
    if (own.peek(shared) < earlier.peek(shared)) raise_flag(is_unsorted);
    differs[index] = index == 0 || own.peek(shared) != earlier.peek(shared);
  });
}
} // namespace lua_cuda
