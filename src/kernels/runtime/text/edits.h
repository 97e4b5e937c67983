// The text functions that give a new string for each. One launch measures them, a running total places them,
// and a second launch writes them.
#pragma once

#include "text/printer.h"

namespace lua_cuda {
// tables/text_edits.lua has the same numbers.
enum Edit { LOWER, UPPER, TRIM, SUB, PART, REPLACE, APPEND };
enum Spelled { SPELL_I64, SPELL_U64, SPELL_F64, SPELL_TRUTH, SPELL_TIME };
enum Fault { IS_TOO_LONG, NEEDS_CASES, IS_TOO_LATE };

// Each `make` prints a string, and gives false if that is missing. The first launch fills in `ends` with
// lengths, and `spans` with which are missing.
template <bool Writes, class Make>
DEVICE void make_strings(uint8_t *bytes, int64_t *spans, int64_t *ends, int *faults, int64_t count,
                         Make make) {
  for_each_index(count, [=](int64_t index) {
    if (Writes && spans[index] == MISSING_SPAN) return;
    const int64_t start = Writes && index > 0 ? ends[index - 1] : 0;
    Printer<Writes> out = {bytes + start, 0};
    const bool is_present = make(out, index);
    spans[index] = is_present ? span_of(start, out.size) : MISSING_SPAN;
    if (!Writes) ends[index] = is_present ? out.size : 0;
    if (out.size >> SPAN_BITS != 0) raise_flag(faults + IS_TOO_LONG);
  });
}

// Those with Unicode's property White_Space.
DEVICE bool is_white_space(int point) {
  if (point < 0x80) return point == ' ' || unsigned(point - '\t') < 5;
  return point == 0x85 || point == 0xa0 || point == 0x1680 || unsigned(point - 0x2000) < 11 ||
         point == 0x2028 || point == 0x2029 || point == 0x202f || point == 0x205f || point == 0x3000;
}

DEVICE Text without_white_space(Text text) {
  Text inner = {};
  while (!text.is_empty()) {
    const uint8_t *start = text.at;
    if (!is_white_space(text.take_character())) inner = {inner.at ? inner.at : start, text.at};
  }
  return inner;
}

// As Lua's string.sub, in characters.
DEVICE Text characters_of(Text text, int64_t first, int64_t last) {
  const int count = first < 0 || last < 0 ? text.count_characters() : 0;
  first = first < 0 ? count + first + 1 : first;
  last = last < 0 ? count + last + 1 : last;
  int64_t next = 1;
  for (; next < first && !text.is_empty(); next++) text.take_character();
  const uint8_t *start = text.at;
  for (; next <= last && !text.is_empty(); next++) text.take_character();
  return {start, text.at};
}

// The number counts from 1, or if it is negative from the end. Gives false if there are too few.
DEVICE bool find_part(Text &text, Text separator, int64_t number) {
  if (number < 0) {
    number += 2;
    for (Text rest = text; (rest.at = find_in(rest, separator)); rest.at += separator.size()) number++;
  }
  for (; number > 1 && (text.at = find_in(text, separator)); number--) text.at += separator.size();
  if (number != 1) return false;
  const uint8_t *end = find_in(text, separator);
  text.end = end ? end : text.end;
  return true;
}

// An entry for each code point, as bind/tables/icu/module.c packs them.
struct Cases {
  enum : uint64_t { IS_CASED = 1ULL << 62, IS_IGNORABLE = 1ULL << 63 };
  const uint64_t *entries;
  int count;

  DEVICE uint64_t entry(int point) const { return unsigned(point) < unsigned(count) ? entries[point] : 0; }

  DEVICE bool starts_with_letter(Text text) const {
    while (!text.is_empty()) {
      const uint64_t facts = entry(text.take_character());
      if (!(facts & IS_IGNORABLE)) return facts & IS_CASED;
    }
    return false;
  }

  // Without entries, it gives false for text that is not ASCII.
  template <class Out>
  DEVICE bool put(Out &out, Text text, bool is_upper) const {
    bool follows_letter = false;
    while (!text.is_empty()) {
      if (!entries) {
        const int byte = *text.at++;
        if (byte >= 0x80) return false;
        out.put(!is_letter(byte) ? byte : is_upper ? byte & ~0x20 : byte | 0x20);
        continue;
      }
      const uint8_t *start = text.at;
      const int point = text.take_character();
      const uint64_t facts = entry(point);
      const int length = int(facts >> 56 & 7);
      if (!is_upper && point == 0x3a3 && follows_letter && !starts_with_letter(text)) {
        out.put(0xcf); // A word ends in the final sigma.
        out.put(0x82);
      } else {
        for (int i = 0; i < length; i++) out.put(int(facts >> 8 * i & 0xff));
        if (length == 0) out.put(Text{start, text.at});
      }
      if (!(facts & IS_IGNORABLE)) follows_letter = facts & IS_CASED;
    }
    return true;
  }
};

// `others` are the strings that the edit takes; APPEND has one for all, or if `first` is set, one for each.
template <bool Writes>
__global__ void edit_strings(uint8_t *new_bytes, int64_t *new_spans, int64_t *ends, int *faults,
                             int64_t count, const uint8_t *bytes, const int64_t *spans, int edit,
                             int64_t first, int64_t last, const uint8_t *other_bytes, const int64_t *others,
                             const uint64_t *cases, int case_count) {
  make_strings<Writes>(new_bytes, new_spans, ends, faults, count, [=](Printer<Writes> &out, int64_t index) {
    if (spans[index] == MISSING_SPAN) return false;
    Text text = text_of(bytes, spans[index]);
    switch (edit) {
      case LOWER:
      case UPPER:
        if (!Cases{cases, case_count}.put(out, text, edit == UPPER)) raise_flag(faults + NEEDS_CASES);
        return true;
      case TRIM: text = without_white_space(text); break;
      case SUB: text = characters_of(text, first, last); break;
      case PART:
        if (!find_part(text, text_of(other_bytes, others[0]), first)) return false;
        break;
      case REPLACE: {
        const Text old = text_of(other_bytes, others[0]);
        for (const uint8_t *at; out.size >> SPAN_BITS == 0 && (at = find_in(text, old));
             text.at = at + old.size()) {
          out.put(Text{text.at, at});
          out.put(text_of(other_bytes, others[1]));
        }
        break;
      }
      default:
        if (others[index * first] == MISSING_SPAN) return false;
        out.put(text);
        text = text_of(other_bytes, others[index * first]);
    }
    out.put(text);
    return true;
  });
}

// The values are 64 bits each, and `is_missing` may be null. The format is for times.
template <bool Writes>
__global__ void spell_values(uint8_t *new_bytes, int64_t *new_spans, int64_t *ends, int *faults,
                             int64_t count, const void *values, const bool *is_missing, int spelled,
                             const uint8_t *format, int format_size) {
  make_strings<Writes>(new_bytes, new_spans, ends, faults, count, [=](Printer<Writes> &out, int64_t index) {
    if (is_missing && is_missing[index]) return false;
    const int64_t bits = ((const int64_t *)values)[index];
    const double value = same_bits<double>(bits);
    if (spelled == SPELL_I64) {
      out.put_integer(bits);
    } else if (spelled == SPELL_U64) {
      out.put_size(bits);
    } else if (spelled == SPELL_F64) {
      out.put_double(value, '.', false);
    } else if (spelled == SPELL_TRUTH) {
      out.put_word(bits ? "true" : "false");
    } else if (!(fabs(value) < LATEST_TIME)) {
      raise_flag(faults + IS_TOO_LATE);
    } else if (format_size == 0) {
      Stamp::of(value).put_iso(out, true);
    } else {
      Printer<Writes> copy = out; // The call takes its address, which would keep `out` from the registers.
      Stamp::of(value).put_formatted(copy, {format, format + format_size});
      out = copy;
    }
    return true;
  });
}
} // namespace lua_cuda
