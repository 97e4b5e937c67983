// Writes the cells of a table as CSV. One launch measures them, a running total of their lengths places them,
// and a second launch writes them.
#pragma once

#include "text/calendar.h"
#include "text/numbers.h"
#include "text/shortest.h"
#include "warps.h"

namespace lua_cuda {
// Without `Writes` it only counts.
template <bool Writes>
struct Printer {
  uint8_t *bytes;
  int size;

  DEVICE void put(int byte) {
    if constexpr (Writes) bytes[size] = uint8_t(byte);
    size++;
  }

  DEVICE void put(Text text) {
    while (!text.is_empty()) put(*text.at++);
  }

  DEVICE void put_word(const char *word, int most = 1 << 30) {
    for (int i = 0; i < most && word[i] > ' '; i++) put(word[i]);
  }

  DEVICE void put_name(const char *name, bool is_short) {
    put(name[0] - 0x20);
    put_word(name + 1, is_short ? 2 : 9);
  }

  // Exactly `count` digits. If `before_mark` is less, the decimal mark follows so many.
  DEVICE void put_digits(uint64_t value, int count, int before_mark = 1 << 30, int mark = 0) {
    if constexpr (Writes) {
      for (int i = count - 1; i >= 0; i--, value /= 10)
        bytes[size + i + (i >= before_mark)] = '0' + value % 10;
      if (before_mark < count) bytes[size + before_mark] = uint8_t(mark);
    }
    size += count + (before_mark < count);
  }

  DEVICE void put_size(uint64_t value, int least_digits = 1) {
    const int count = count_digits_of(value);
    put_digits(value, count < least_digits ? least_digits : count);
  }

  DEVICE void put_integer(int64_t value, int least_digits = 1) {
    if (value < 0) put('-');
    put_size(value < 0 ? 0 - uint64_t(value) : value, least_digits);
  }

  // As Python spells it. With `shuns_groups`, 1.125 is 1.125e0, which nobody takes for 1125.
  DEVICE void put_double(double value, int mark, bool shuns_groups) {
    if (same_bits<int64_t>(value) < 0) put('-');
    if (fabs(value) == HUGE_VAL) return put_word("inf");
    const Decimal decimal = value == 0 ? Decimal{0, 0} : shortest_decimal(value);
    const int count = count_digits_of(decimal.digits), before_mark = count + decimal.exponent;
    if (before_mark > 16 || before_mark < -3) {
      put_digits(decimal.digits, count, 1, mark);
      put('e');
      if (before_mark > 0) put('+');
      put_integer(before_mark - 1, 2);
    } else if (decimal.exponent >= 0) {
      put_digits(decimal.digits, count);
      put_digits(0, decimal.exponent + 1, decimal.exponent, mark);
    } else if (before_mark <= 0) {
      put_digits(decimal.digits, 1 - decimal.exponent, 1, mark);
    } else {
      put_digits(decimal.digits, count, before_mark, mark);
      if (shuns_groups && before_mark <= 3 && decimal.exponent == -3) put_word("e0");
    }
  }

  // A spreadsheet does not run text that is only a number or a sign.
  DEVICE void put_quoted(Text text, bool keeps_formulas) {
    put('"');
    if (!keeps_formulas && is_formula(text)) {
      const bool is_signed = text.peek() == '+' || text.peek() == '-';
      const Number number = read_number(text, '.');
      if (!is_signed || !(text.size() == 1 || (number.is_valid && !number.is_infinite))) put('\'');
    }
    for (; !text.is_empty(); text.at++) {
      if (*text.at == '"') put('"');
      put(*text.at);
    }
    put('"');
  }
};

constexpr double LATEST_TIME = 3e13; // The years then have at most six digits.

// A time, with the fewest decimals of a second that give it back.
struct Stamp {
  int days, seconds, decimals;
  uint64_t fraction;  // of its distance from 1970
  bool is_complement; // Before 1970, the clock shows 1 less that fraction.

  static DEVICE Stamp of(double time) {
    const double whole = floor(time), days = floor(whole / DAY_SECONDS);
    Stamp stamp = {int(days), int(whole - days * DAY_SECONDS), 0, 0, time < 0};
    if (whole != time) {
      const Decimal decimal = shortest_decimal(time);
      stamp.decimals = -decimal.exponent;
      stamp.fraction = decimal.digits;
    }
    return stamp;
  }

  DEVICE int decimal(int place) const {
    if (place >= decimals) return 0;
    uint64_t rest = fraction;
    for (int i = place + 1; i < decimals && rest != 0; i++) rest /= 10;
    const int digit = int(rest % 10);
    return is_complement ? 9 - digit + (place + 1 == decimals) : digit;
  }

  template <class Out>
  DEVICE void put_decimals(Out &out, int count) const {
    for (int place = 0; place < count; place++) out.put('0' + decimal(place));
  }

  template <class Out>
  DEVICE void put_iso(Out &out, bool may_be_date) const {
    const Date date = Date::of(days);
    out.put_integer(date.year, 4);
    const int parts[] = {date.month, date.day, seconds / 3600, seconds / 60 % 60, seconds % 60};
#pragma unroll
    for (int i = 0; i < 5; i++) {
      if (i == 2 && may_be_date && seconds == 0 && decimals == 0) return;
      out.put(i < 2 ? '-' : i == 2 ? ' ' : ':');
      out.put_digits(parts[i], 2);
    }
    if (decimals > 0) out.put('.');
    put_decimals(out, decimals);
  }

  // The format is as times.h takes it.
  template <class Out>
  SELDOM_CALLED void put_formatted(Out &out, Text format) const {
    const Date date = Date::of(days);
    const int hour = seconds / 3600, weekday = (days % 7 + 11) % 7;
    while (!format.is_empty()) {
      if (!format.take('%')) {
        out.put(*format.at++);
        continue;
      }
      const int width = format.take('-') ? 1 : 2, directive = *format.at++;
      switch (directive) {
        case 'Y': out.put_integer(date.year, 4); break;
        case 'y': out.put_size((date.year % 100 + 100) % 100, width); break;
        case 'm': out.put_size(date.month, width); break;
        case 'd': out.put_size(date.day, width); break;
        case 'j': out.put_size(days - Date{date.year, 1, 0}.days(), 2 * width - 1); break;
        case 'H': out.put_size(hour, width); break;
        case 'I': out.put_size((hour + 11) % 12 + 1, width); break;
        case 'M': out.put_size(seconds / 60 % 60, width); break;
        case 'S': out.put_size(seconds % 60, width); break;
        case 'g': put_decimals(out, 3); break;
        case 'f': put_decimals(out, 6); break;
        case 'n': put_decimals(out, 9); break;
        case 'p': out.put_word(hour < 12 ? "AM" : "PM"); break;
        case 'b':
        case 'B': out.put_name(month_name(date.month), directive == 'b'); break;
        case 'a':
        case 'A': out.put_name(weekday_name(weekday), directive == 'a'); break;
        case 'u': out.put_size(weekday == 0 ? 7 : weekday); break;
        case 'w': out.put_size(weekday); break;
        case 'z': out.put_word("+00"); break;
        case 'Z': out.put_word("UTC"); break;
        default: out.put(directive);
      }
    }
  }
};

// How a column's 64 bits are spelled. files/csv/writer.lua has the same numbers.
enum Spelling { AS_I64, AS_U64, AS_I64_WITH_GAPS, AS_F64, AS_TRUTH, AS_TEXT, AS_STAMP, AS_DATE_OR_STAMP };

struct ColumnSpelling {
  int64_t spelling;
  const uint8_t *labels; // the bytes that the spans of text are in

  DEVICE bool is_missing(int64_t bits) const {
    if (spelling == AS_TEXT) return bits == MISSING_SPAN;
    if (spelling == AS_I64_WITH_GAPS) return uint64_t(bits) == 1ULL << 63;
    return (spelling == AS_F64 || spelling >= AS_STAMP) && same_bits<double>(bits) != same_bits<double>(bits);
  }
};

struct Style {
  int separator, decimal_mark, keeps_formulas, quotes_times;
  int format_size, missing_size; // of `time_format` and `missing`, which are the launch's strings
  // Loading passes over a last row that is empty, so in a row of missing values this column has a marker.
  int marked_column;
};

// Puts a column of text in its place in the table, as spans. It notes the first position that has no label.
template <class = void>
__global__ void place_text(int64_t *out, void *spelling, uint64_t *fault, const int64_t *positions,
                           const uint8_t *bytes, const int64_t *spans, int64_t labels, int count,
                           int64_t first_cell) {
  for_each_index(count, [=](int64_t row) {
    const int64_t position = positions[row];
    if (row == 0) ((ColumnSpelling *)spelling)->labels = bytes;
    if (position < 0 || position > labels) note_first(fault, first_cell + row);
    out[row] = position > 0 && position <= labels ? spans[position - 1] : MISSING_SPAN;
  });
}

// The values are a column after another, and `ends` is in the file's order. It gets each cell's length, and
// with `Writes` has their running total. Measuring notes the first value that a file cannot hold.
template <bool Writes>
__global__ void spell_cells(uint8_t *bytes, int64_t *ends, uint64_t *fault, const int64_t *values,
                            const void *spellings, const uint8_t *strings, const Style style, int count,
                            int columns) {
  constexpr int RUN = 32;
  const ColumnSpelling *all = (const ColumnSpelling *)spellings;
  for_each_index(int64_t(count + RUN - 1) / RUN * RUN * columns, [=](int64_t thread) {
    const int column = int(uint32_t(thread / RUN) % columns);
    const int row = int(uint32_t(thread / RUN) / columns * RUN + thread % RUN);
    if (row >= count) return;
    const ColumnSpelling own = all[column];
    const int64_t cell = int64_t(row) * columns + column, place = int64_t(column) * count + row;
    const int64_t bits = values[place];
    const double value = same_bits<double>(bits);
    const Text format = {strings, strings + style.format_size};
    Printer<Writes> out = {Writes ? bytes + (cell == 0 ? 0 : ends[cell - 1]) : nullptr, 0};
    if (own.is_missing(bits)) {
      out.put(Text{format.end, format.end + style.missing_size});
      bool is_marked = column == style.marked_column;
      for (int other = 0; is_marked && other < columns; other++)
        is_marked = all[other].is_missing(values[int64_t(other) * count + row]);
      if (is_marked) out.put_word(own.spelling == AS_F64 ? "nan" : own.spelling >= AS_STAMP ? "NaT" : "NA");
    } else if (own.spelling == AS_TEXT) {
      if (!Writes && !text_of(own.labels, bits).is_utf8()) note_first(fault, place);
      out.put_quoted(text_of(own.labels, bits), style.keeps_formulas);
    } else if (own.spelling == AS_F64) {
      out.put_double(value, style.decimal_mark, style.separator == ';' && style.decimal_mark == '.');
    } else if (own.spelling == AS_TRUTH) {
      out.put_word(bits ? "true" : "false");
    } else if (own.spelling == AS_U64) {
      out.put_size(bits);
    } else if (own.spelling < AS_STAMP) {
      out.put_integer(bits);
    } else if (!(fabs(value) < LATEST_TIME)) {
      note_first(fault, place);
    } else if (format.is_empty()) {
      Stamp::of(value).put_iso(out, own.spelling == AS_DATE_OR_STAMP);
    } else {
      Printer<Writes> copy = out; // The call takes its address, which would keep `out` from the registers.
      if (style.quotes_times) copy.put('"');
      Stamp::of(value).put_formatted(copy, format);
      if (style.quotes_times) copy.put('"');
      out = copy;
    }
    out.put(column + 1 == columns ? '\n' : style.separator);
    if constexpr (!Writes) ends[cell] = out.size;
  });
}
} // namespace lua_cuda
