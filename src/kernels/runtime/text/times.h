// Reads times: in ISO 8601 and the other usual forms, or by a format in strptime's notation.
#pragma once

#include "text/calendar.h"
#include "text/nearest_double.h"
#include "text/shortest.h"

namespace lua_cuda {
struct Time {
  Date date;
  int seconds; // since midnight, in UTC
  Text fraction;
  bool is_like_date;   // It has the shape of one, though it may not exist or may lack its century.
  bool is_valid;       // It is a time, with the day and month as they are in `date`.
  bool has_open_order; // Its day and month are bare numbers before the year. `date` has the day first.
  bool is_valid_swapped, has_zone;

  DEVICE void swap_day_and_month() { date = {date.year, date.day, date.month}; }

  DEVICE int64_t whole_seconds() const { return int64_t(date.days()) * DAY_SECONDS + seconds; }

  // The digits of its distance from 1970. Before that, the fraction counts towards 1970, so each digit is
  // complemented.
  DEVICE Digits distance(int64_t whole) const {
    Digits digits = {};
    digits.digits = whole < 0 ? -(whole + 1) : whole;
    for (const uint8_t *at = fraction.at; at < fraction.end; at++)
      digits.append(whole < 0 ? '9' - *at + (at + 1 == fraction.end) : *at - '0', true);
    return digits;
  }

  // Seconds since 1970. `is_rounded` says whether printing them would give other digits.
  DEVICE double value(bool &is_rounded) const {
    const int64_t whole = whole_seconds();
    is_rounded = false;
    if (fraction.is_empty()) return double(whole);
    const Digits digits = distance(whole);
    const double size = same_bits<double>(nearest_bits(digits));
    if (size == 0 || digits.is_cut) {
      is_rounded = true;
    } else if (digits.digits >> 52 != 0) {
      const Decimal printed = shortest_decimal(size);
      is_rounded = printed.digits != digits.digits || printed.exponent != digits.exponent;
    }
    return whole < 0 ? -size : size;
  }
};

// A name may be cut to three letters. Gives its number, or -1.
template <class Name>
DEVICE int take_name(Text &text, int first, int last, Name name_of) {
  if (text.size() < 3) return -1;
  for (int number = first; number <= last; number++)
    if (text.take_word(name_of(number)) || text.take_word(name_of(number), 3)) return number;
  return -1;
}

SELDOM_CALLED int take_month(Text &text) {
  const int month = take_name(text, 1, 12, [](int number) { return month_name(number); });
  if (month == 9) text.take('t');
  return month;
}

SELDOM_CALLED int take_weekday(Text &text) {
  return take_name(text, 0, 6, [](int number) { return weekday_name(number); });
}

// Without its trailing zeros.
DEVICE bool take_fraction(Text &text, Text &fraction) {
  fraction = {text.at, text.at};
  const bool has_digit = is_digit(text.peek());
  while (is_digit(text.peek()))
    if (*text.at++ != '0') fraction.end = text.at;
  return has_digit;
}

// Turns an hour of a 12-hour clock into one of 24, or into 24 if it is none.
DEVICE bool take_half_day(Text &text, int &hour) {
  const bool is_late = text.take_word("pm");
  if (!is_late && !text.take_word("am")) return false;
  hour = hour < 1 || hour > 12 ? 24 : hour % 12 + 12 * is_late;
  return true;
}

// Takes Z, UTC, GMT, an offset such as +02:00, +0200 or +02, or a name and an offset.
DEVICE bool take_zone(Text &text, int &seconds) {
  const bool is_named = text.take_word("z") || text.take_word("utc") || text.take_word("gmt");
  const bool is_behind = text.take('-');
  if (!is_behind && !text.take('+')) return is_named;
  int hours, minutes = 0;
  if (text.take_digits(2, hours) == 0) return false;
  if ((text.take(':') || is_digit(text.peek())) && text.take_digits(2, minutes) != 2) return false;
  seconds += (is_behind ? 60 : -60) * (60 * hours + minutes);
  return hours < 24 && minutes < 60;
}

DEVICE bool set_clock(Time &time, int hour, int minute, int second) {
  time.seconds += (60 * hour + minute) * 60 + second;
  return hour < 24 && minute < 60 && second < 60;
}

// Whether all that follows a date is a time of day. The basic form of ISO 8601 has no colons.
DEVICE bool read_clock(Text text, Time &time, bool is_basic) {
  if (text.is_empty()) return true;
  text.take(',');
  if (!text.take('T') && !text.take_spaces()) return false;
  int hour, minute, second = 0;
  if (text.take_digits(2, hour) == 0 || !(is_basic || text.take(':')) || text.take_digits(2, minute) != 2)
    return false;
  if (is_basic ? is_digit(text.peek()) : text.take(':')) {
    if (text.take_digits(2, second) != 2) return false;
    if ((text.take('.') || text.take(',')) && !take_fraction(text, time.fraction)) return false;
  }
  if (!text.is_empty()) {
    text.take_spaces();
    if (take_half_day(text, hour)) text.take_spaces();
    time.has_zone = !text.is_empty();
    if (time.has_zone && !take_zone(text, time.seconds)) return false;
  }
  return set_clock(time, hour, minute, second) && text.is_empty();
}

// Takes 31 Jan 2026, 31-Jan-26 or Jan 31, 2026, after any weekday. Gives the year's digits, or 0.
SELDOM_CALLED int take_named_date(Text &text, Date &date) {
  if (is_letter(text.peek()) && take_weekday(text) >= 0) {
    text.take(',');
    text.take_spaces();
  }
  const auto take_gap = [&] {
    const bool has_mark = text.take('-') || text.take('/') || text.take('.') || text.take(',');
    return text.take_spaces() || has_mark;
  };
  const bool is_day_first = text.take_digits(2, date.day) > 0;
  if ((is_day_first && !take_gap()) || (date.month = take_month(text)) < 0 || !take_gap()) return 0;
  if (!is_day_first && (text.take_digits(2, date.day) == 0 || !take_gap())) return 0;
  return text.take_digits(4, date.year);
}

// Takes three numbers with the same mark between them. Gives the year's digits, or 0.
DEVICE int take_numbered_date(Text &text, Time &time) {
  const bool is_before_zero = text.take('-');
  int first, second, third;
  const int first_digits = text.take_digits(6, first), mark = text.peek();
  if (first_digits == 0 || !(text.take('-') || text.take('/') || text.take('.'))) return 0;
  const int second_digits = text.take_digits(2, second);
  if (second_digits == 0 || !text.take(mark)) return 0;
  const int third_digits = text.take_digits(4, third);
  if (first_digits >= 4 && (third_digits == 1 || third_digits == 2)) {
    // Versions and part numbers look much like this, so a year that is far off must be in the strict form.
    const bool is_strict = mark == '-' && second_digits == 2 && third_digits == 2;
    if (!is_strict && (first_digits > 4 || is_before_zero)) return 0;
    time.date = {is_before_zero ? -first : first, second, third};
    if (text.peek(1) == '(' && text.take_bytes(" (BC)")) time.date.year = 1 - first; // as databases write it
    return first_digits;
  }
  const bool is_version = mark == '.' && third_digits == 2 && (first_digits < 2 || second_digits < 2);
  if (is_before_zero || first_digits > 2 || is_version) return 0;
  time.date = {third, second, first};
  time.has_open_order = true;
  return third_digits;
}

// The text has been trimmed.
DEVICE Time read_time(const Text whole) {
  Time time = {};
  if (whole.size() < 6) return time;
  Text text = whole;
  int year_digits = is_letter(text.peek()) ? 0 : take_numbered_date(text, time);
  const bool is_basic = year_digits == 0 && whole.peek(8) == 'T' && is_digit(whole.peek());
  if (is_basic) {
    text = whole;
    year_digits = text.take_digits(4, time.date.year);
    if (year_digits + text.take_digits(2, time.date.month) + text.take_digits(2, time.date.day) != 8)
      return time;
  } else if (year_digits == 0) {
    // Every such date has a digit or a zone at its end, which spares most words the search among the names.
    if (whole.size() > 60 || !(is_digit(whole.end[-1]) || is_one_of(whole.end[-1] | 0x20, "zmct")))
      return time;
    Text rest = whole;
    Date date = {};
    year_digits = take_named_date(rest, date);
    text = rest;
    time.date = date;
  }
  time.is_like_date =
      (year_digits == 2 || year_digits >= 4) && (text.is_empty() || is_one_of(text.peek(), " T,"));
  if (!time.is_like_date || year_digits < 4 || !read_clock(text, time, is_basic)) return time;
  time.is_valid = time.date.exists();
  time.is_valid_swapped =
      time.has_open_order && Date{time.date.year, time.date.day, time.date.month}.exists();
  return time;
}

// tables/time_format.lua has checked the format, and spelled out the directives that stand for several.
SELDOM_CALLED Time read_formatted_time(Text text, Text format) {
  Time time = {};
  time.date = {1900, 1, 1};
  int hour = 0, minute = 0, second = 0, day_of_year = -1, ignored;
  bool fits = true;
  while (fits && !format.is_empty()) {
    if (format.take_spaces()) {
      text.take_spaces();
      continue;
    }
    if (!format.take('%')) {
      fits = text.take(*format.at++);
      continue;
    }
    format.take('-');
    const int directive = *format.at++;
    const bool is_set_off = format.peek() != '%' && !is_digit(format.peek());
    switch (directive) {
      case 'Y': fits = text.take_digits(is_set_off ? 6 : 4, time.date.year) >= 4; break;
      case 'y': { // It takes a whole year too, since a column may have both.
        const int digits = text.take_digits(is_set_off ? 4 : 2, time.date.year);
        if (digits == 2) time.date.year += time.date.year < 69 ? 2000 : 1900;
        fits = digits == 2 || digits == 4;
        break;
      }
      case 'm': fits = text.take_digits(2, time.date.month) > 0; break;
      case 'd': fits = text.take_digits(2, time.date.day) > 0; break;
      case 'j': fits = text.take_digits(3, day_of_year) > 0; break;
      case 'H':
      case 'I': fits = text.take_digits(2, hour) > 0; break;
      case 'M': fits = text.take_digits(2, minute) > 0; break;
      case 'S': fits = text.take_digits(2, second) > 0; break;
      case 'f':
      case 'g':
      case 'n': fits = take_fraction(text, time.fraction); break;
      case 'p': fits = take_half_day(text, hour); break;
      case 'b':
      case 'B': fits = (time.date.month = take_month(text)) > 0; break;
      case 'a':
      case 'A': fits = take_weekday(text) >= 0; break;
      case 'u':
      case 'w': fits = text.take_digits(1, ignored) > 0; break;
      case 'z':
      case 'Z': fits = time.has_zone = take_zone(text, time.seconds); break;
      default: fits = text.take(directive);
    }
  }
  if (fits && day_of_year >= 0) {
    const int year = time.date.year;
    time.date = Date::of(Date{year, 1, 1}.days() + day_of_year - 1);
    fits = time.date.year == year;
  }
  time.is_valid = fits && text.is_empty() && set_clock(time, hour, minute, second) && time.date.exists();
  return time;
}
} // namespace lua_cuda
