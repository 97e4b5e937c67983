// Spells numbers, times and text. The same code first measures and then writes.
#pragma once

#include "text/calendar.h"
#include "text/numbers.h"
#include "text/shortest.h"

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
} // namespace lua_cuda
