// What a cell looks like, and which type the looks of all its cells give a column. These are the rules of
// docs/tables.md, and files/csv/types.lua has the same numbers for types and doubts.
//
// For example, the cells 1,5 and NA have the looks NUMBER, NOT_BY_POINT, DECIMAL_BY_COMMA and MARKER. Every
// number among them can be read with a decimal comma, so the column is f64.
#pragma once

#include "text/numbers.h"
#include "text/times.h"

namespace lua_cuda {
enum Look {
  GAP,    // It is blank, or the option `missing` names it.
  MARKER, // It is NA or the like, which is missing unless the column is text.
  QUOTED,
  NEEDLESSLY_QUOTED,
  BARE, // It has a value, and no quotes.
  WORD,
  TRUTH,
  LIKE_NUMBER,
  NUMBER,
  // A number may be read with a decimal point, or with a decimal comma.
  NOT_BY_POINT,
  NOT_BY_COMMA,
  DECIMAL_BY_POINT,
  DECIMAL_BY_COMMA,
  OPEN_POINT, // as in 1.200
  OPEN_COMMA, // as in 1,200
  NEGATIVE,
  PLUS,
  LEADING_ZERO,
  INEXACT, // It is whole, and a double would round it.
  LEAST_I64,
  PAST_I64,
  PAST_U64,
  LIKE_TIME,
  TIME,
  NOT_DAY_FIRST,
  NOT_MONTH_FIRST,
  OPEN_ORDER, // as in 01/02/2026
  ROUNDED_TIME,
  FORMATTED, // It fits the option `time_format`.
  NOT_FORMATTED,
  LOOK_COUNT
};

typedef uint32_t Looks;
DEVICE constexpr Looks bit(Look look, bool holds = true) { return Looks(holds) << look; }

// The numbers below these are dtypes, as in base/scalar.h.
enum { TYPE_TEXT = 16, TYPE_TIME, TYPE_TRUTH_WITH_GAPS, TYPE_I64_WITH_GAPS, TYPE_NO_VALUES, TYPE_UNKNOWN };
enum Reading { BY_POINT, BY_COMMA, DAY_FIRST = BY_POINT, MONTH_FIRST, BY_FORMAT };
enum Doubt { NO_DOUBT, STRAY_CELL, DECIMAL_MARK, DAY_OR_MONTH, WOULD_ROUND, QUOTED_LIKE_TEXT };

// What quotes say of a cell.
enum QuoteStyle {
  QUOTES_ON_NAMES_TOO, // Even names that need none have them, so `""` is a missing value.
  QUOTES_SAY_NOTHING,
  QUOTES_MAY_MARK_TEXT,      // Only text has them in the files of lua-cuda, and this could be one.
  NEEDLESS_QUOTES_MARK_TEXT, // It could be one, and has too few plain names to show that.
  QUOTES_MARK_TEXT
};

struct Dialect {
  int separator, width; // The width is the cells in a row.
  int decimal_mark;     // 0 if each column shows its own
  int quote_style, is_padded;
  int format_size; // of `time_format`, which starts the launch's strings
};

DEVICE bool is_marker(Text text) {
  if (text.size() > 4 || is_digit(text.end[-1])) return false;
  return text.is_word("na") || text.is_word("n/a") || text.is_word("null") || text.is_word("none") ||
         text.is_word("nan") || text.is_word("#n/a") || text.is_word("-") || text.is_word("?") ||
         text.is_word("nat") || text.is_word("-nan");
}

// A cell's looks, and its value in the reading that was asked for.
struct ParsedCell {
  Looks looks = 0;
  double value = 0;  // of a number, a time or a truth
  bool fits = false; // That reading gives it a value.
  Number number;     // only with the look NUMBER
};

DEVICE Looks looks_of_whole(const Number &number) {
  constexpr uint64_t TOP = 1ULL << 63;
  const bool is_past_i64 = number.digits > TOP - !number.is_negative;
  return bit(PLUS, number.has_plus) | bit(INEXACT, number.is_inexact()) |
         bit(LEAST_I64, number.is_negative && number.digits == TOP) | bit(PAST_I64, is_past_i64) |
         bit(PAST_U64, number.is_full || (is_past_i64 && number.is_negative));
}

DEVICE bool read_as_number(ParsedCell &cell, Text text, int decimal_mark, int reading) {
  // A second reading is needed only where the first one fails, so the loop has one copy of the parser.
  int mark = decimal_mark ? decimal_mark : reading == BY_COMMA ? ',' : '.';
  Number &number = cell.number;
  bool is_first = true;
#pragma unroll 1
  for (;; mark = '.' + ',' - mark, is_first = false) {
    number = read_number(text, mark);
    if (number.is_valid) break;
    if (!is_first || decimal_mark) return false;
  }
  if (mark == ',' && !decimal_mark && number.is_whole && is_address(text)) return false;
  cell.value = number.value();
  if (fabs(cell.value) == HUGE_VAL && !number.is_infinite) {
    cell.looks = bit(LIKE_NUMBER);
    return true;
  }
  cell.fits = is_first;
  cell.looks = bit(NUMBER) | bit(NEGATIVE, number.is_negative) | bit(LEADING_ZERO, number.has_leading_zero);
  if (number.is_whole) cell.looks |= looks_of_whole(number);

  const bool by_point = mark == '.';
  const Look own_decimal = by_point ? DECIMAL_BY_POINT : DECIMAL_BY_COMMA;
  const Look other_decimal = by_point ? DECIMAL_BY_COMMA : DECIMAL_BY_POINT;
  const bool is_one_group = number.is_whole && number.spelled.size() <= 7;
  cell.looks |= bit(own_decimal, !number.is_whole);
  if (!number.has_point_or_comma) {
    cell.looks |= bit(other_decimal, !number.is_whole);
  } else if (decimal_mark || !(number.may_be_grouped || is_one_group)) {
    cell.looks |= bit(by_point ? NOT_BY_COMMA : NOT_BY_POINT);
  } else {
    cell.looks |=
        bit(by_point == number.may_be_grouped ? OPEN_POINT : OPEN_COMMA) | bit(other_decimal, is_one_group);
  }
  return true;
}

DEVICE bool read_as_time(ParsedCell &cell, Text text, int reading) {
  Time time = read_time(text);
  if (!time.is_like_date) return false;
  if (!time.is_valid && !time.is_valid_swapped) {
    cell.looks = bit(LIKE_TIME);
    return true;
  }
  cell.looks = bit(TIME);
  cell.fits = time.is_valid;
  if (time.has_open_order) {
    cell.looks |= bit(NOT_DAY_FIRST, !time.is_valid) | bit(NOT_MONTH_FIRST, !time.is_valid_swapped) |
                  bit(OPEN_ORDER, time.is_valid && time.is_valid_swapped && time.date.day != time.date.month);
    if (reading == MONTH_FIRST) cell.fits = time.is_valid_swapped;
    if (time.is_valid_swapped && (reading == MONTH_FIRST || !time.is_valid)) time.swap_day_and_month();
  }
  bool is_rounded;
  cell.value = time.value(is_rounded);
  cell.looks |= bit(ROUNDED_TIME, is_rounded);
  return true;
}

// The text has been trimmed, and is not empty. Its looks do not depend on the reading.
DEVICE void read_cell(ParsedCell &cell, Text text, int decimal_mark, Text format, int reading) {
  if (is_marker(text)) {
    cell.looks = bit(MARKER);
    return;
  }
  const int first = text.peek();
  const bool may_be_number = !is_letter(first) || (first | 0x20) == 'i';
  const bool starts_as_date = is_digit(first) && text.peek(4) == '-' && is_digit(text.peek(3));
  if (!(may_be_number && !starts_as_date && read_as_number(cell, text, decimal_mark, reading)) &&
      !read_as_time(cell, text, reading)) {
    cell.value = text.is_word("true");
    cell.fits = cell.value || text.is_word("false");
    cell.looks = bit(cell.fits ? TRUTH : may_be_number && is_like_number(text) ? LIKE_NUMBER : WORD);
  }
  if (format.is_empty()) return;

  const Time time = read_formatted_time(text, format);
  bool is_rounded = false;
  const double seconds = time.is_valid ? time.value(is_rounded) : 0;
  if (time.is_valid && !(cell.looks & (bit(NUMBER) | bit(TIME)))) cell.looks = bit(LIKE_TIME);
  cell.looks |= bit(time.is_valid ? FORMATTED : NOT_FORMATTED) | bit(ROUNDED_TIME, is_rounded);
  if (reading == BY_FORMAT) {
    cell.value = seconds;
    cell.fits = time.is_valid;
  }
}

// What is known of a column's cells so far.
struct Tally {
  uint64_t
      first[LOOK_COUNT]; // the place in the file of the first cell with each look, as note_first keeps it
  uint64_t surplus;      // the cells that are numbers or times, or look like them, less the words
  uint64_t settled;      // looks that an earlier chunk has forced on the column
};

struct TypeChoice {
  uint8_t type, reading, doubt, example; // The example is the look of a cell that shows the doubt.
};

struct Verdict {
  Looks looks;
  const Dialect &dialect;

  DEVICE bool has(Look look) const { return looks & bit(look); }

  static DEVICE TypeChoice sure(int type, int reading = 0) {
    return {uint8_t(type), uint8_t(reading), NO_DOUBT, 0};
  }
  static DEVICE TypeChoice doubted(Doubt doubt, Look example) {
    return {TYPE_TEXT, 0, uint8_t(doubt), uint8_t(example)};
  }

  DEVICE TypeChoice decimal_mark(int type) const {
    if (dialect.decimal_mark) return sure(type, dialect.decimal_mark == ',' ? BY_COMMA : BY_POINT);
    if (has(NOT_BY_POINT) && has(NOT_BY_COMMA)) return doubted(STRAY_CELL, NOT_BY_POINT);
    if (has(NOT_BY_POINT) || has(NOT_BY_COMMA)) return sure(type, has(NOT_BY_POINT) ? BY_COMMA : BY_POINT);
    if (has(OPEN_COMMA)) return doubted(DECIMAL_MARK, OPEN_COMMA);
    // Semicolons are the separator of the countries where a point sets off thousands.
    if (has(OPEN_POINT) && dialect.separator == ';') return doubted(DECIMAL_MARK, OPEN_POINT);
    return sure(type, BY_POINT);
  }

  DEVICE TypeChoice of_numbers() const {
    TypeChoice choice = decimal_mark(F64);
    if (choice.doubt) return choice;
    const bool has_gaps = has(GAP) || has(MARKER);
    if (has(choice.reading == BY_COMMA ? DECIMAL_BY_COMMA : DECIMAL_BY_POINT))
      return has(INEXACT) ? doubted(WOULD_ROUND, INEXACT) : choice;
    if (has(PAST_U64) || (has(PLUS) && !has(NEGATIVE))) return sure(TYPE_TEXT); // The latter are telephones'.
    if (has_gaps && !has(INEXACT)) return choice;
    if (has(PAST_I64)) return has_gaps || has(NEGATIVE) ? sure(TYPE_TEXT) : sure(U64, choice.reading);
    if (has_gaps && has(LEAST_I64)) return sure(TYPE_TEXT);
    return sure(has_gaps ? int(TYPE_I64_WITH_GAPS) : int(I64), choice.reading);
  }

  DEVICE bool fits_format() const { return has(FORMATTED) && !has(NOT_FORMATTED); }

  DEVICE TypeChoice order_of_dates() const {
    if (has(NOT_DAY_FIRST) && has(NOT_MONTH_FIRST)) return doubted(STRAY_CELL, NOT_DAY_FIRST);
    if (has(OPEN_ORDER) && !has(NOT_DAY_FIRST) && !has(NOT_MONTH_FIRST))
      return doubted(DAY_OR_MONTH, OPEN_ORDER);
    return sure(TYPE_TIME, has(NOT_DAY_FIRST) ? MONTH_FIRST : DAY_FIRST);
  }

  DEVICE TypeChoice as_asked(int type) const {
    if (type == TYPE_TEXT) return sure(type);
    if (type == TYPE_TIME) {
      const bool uses_format = fits_format() || (has(FORMATTED) && (has(LIKE_TIME) || has(NUMBER)));
      return uses_format ? sure(type, BY_FORMAT) : order_of_dates();
    }
    return decimal_mark(type == I64 && (has(GAP) || has(MARKER)) ? int(TYPE_I64_WITH_GAPS) : type);
  }

  DEVICE TypeChoice by_looks(bool is_mostly_words) const {
    const Looks kinds =
        looks & (bit(WORD) | bit(TRUTH) | bit(LIKE_NUMBER) | bit(NUMBER) | bit(LIKE_TIME) | bit(TIME));
    if (kinds == 0) return sure(TYPE_NO_VALUES);
    if (kinds == bit(TRUTH)) return sure(has(GAP) || has(MARKER) ? int(TYPE_TRUTH_WITH_GAPS) : int(BOOL));
    if (kinds == bit(TIME) || (kinds != bit(NUMBER) && fits_format())) {
      if (has(ROUNDED_TIME)) return doubted(WOULD_ROUND, ROUNDED_TIME);
      return fits_format() ? sure(TYPE_TIME, BY_FORMAT) : order_of_dates();
    }
    if (is_mostly_words || (has(LEADING_ZERO) && !has(TIME))) return sure(TYPE_TEXT);
    if (kinds == bit(NUMBER)) return of_numbers();
    const Look strays[] = {LIKE_TIME, LIKE_NUMBER, WORD, TRUTH};
    for (Look stray : strays)
      if (has(stray)) return doubted(STRAY_CELL, stray);
    return doubted(STRAY_CELL, NUMBER);
  }

  DEVICE TypeChoice of_column(bool is_mostly_words) const {
    const TypeChoice choice = by_looks(is_mostly_words);
    const int style = dialect.quote_style;
    if (style == QUOTES_ON_NAMES_TOO || !has(QUOTED) || has(BARE)) return choice;
    if (style == QUOTES_MARK_TEXT || choice.type == TYPE_NO_VALUES) return sure(TYPE_TEXT);
    if (style == QUOTES_SAY_NOTHING || !has(NEEDLESSLY_QUOTED)) return choice;
    if (style == NEEDLESS_QUOTES_MARK_TEXT || choice.type == TYPE_TEXT || has(TRUTH)) return sure(TYPE_TEXT);
    return doubted(QUOTED_LIKE_TEXT, NEEDLESSLY_QUOTED);
  }
};
} // namespace lua_cuda
