// Numbers as people write them: with a decimal point or comma, groups of thousands, and a typographic minus.
#pragma once

#include "text/nearest_double.h"

namespace lua_cuda {
struct Number : Digits {
  Text spelled; // after the sign
  bool is_valid, is_negative, has_plus, has_leading_zero, is_infinite;
  bool is_whole;           // It has neither a decimal mark nor an exponent.
  bool has_point_or_comma; // Without one, it reads the same with either decimal mark.
  bool may_be_grouped;     // Its decimal mark could instead set off thousands, as in 1.200.

  DEVICE double value() const {
    const double size = is_infinite ? HUGE_VAL : nearest_double(*this, spelled);
    return is_negative ? -size : size;
  }

  // Whether it is whole and a double would round it.
  DEVICE bool is_inexact() const {
    if (!is_whole || (digits >> 53 == 0)) return false;
    return is_full || (digits << __clzll(digits) & 0x7ff) != 0;
  }

  // Gives false unless it is an integer below 2^64, however it is spelled.
  DEVICE bool find_size(uint64_t &size) const {
    Decimal rest = *this;
    if (rest.exponent < 0) rest.drop_trailing_zeros();
    for (; rest.exponent > 0 && rest.digits != 0; rest.exponent--, rest.digits *= 10)
      if (rest.digits > ~uint64_t(0) / 10) return false;
    size = rest.digits;
    return !is_infinite && !is_cut && (rest.exponent == 0 || size == 0);
  }
};

DEVICE bool take_minus(Text &text) {
  return text.take('-') || (text.peek() == 0xe2 && text.take_bytes("\xe2\x88\x92"));
}

// Takes a mark that sets off thousands, if a digit follows it. It gives a number for each kind, or 0.
DEVICE int take_group_mark(Text &text, int decimal_mark) {
  Text rest = text;
  int kind = rest.peek();
  if (kind == '.' + ',' - decimal_mark || kind == ' ' || kind == '\'') {
    rest.at++;
  } else if (kind < 0x80 || !(rest.take_bytes("\xc2\xa0") || rest.take_bytes("\xe2\x80\xaf") ||
                              rest.take_bytes("\xe2\x80\x99"))) {
    return 0; // Those are two spaces that do not break, and an apostrophe.
  }
  if (!is_digit(rest.peek())) return 0;
  text = rest;
  return kind;
}

DEVICE int take_run(Text &text, Digits &digits, bool is_fraction) {
  constexpr uint64_t EACH = 0x0101010101010101;
  const uint8_t *start = text.at;
  // Long runs go eight digits at a time, which are joined in pairs, then in fours, and then all together.
  while (text.size() >= 8 && digits.digits < 100000000000) {
    uint64_t word = text.peek_word() - '0' * EACH;
    if ((word | (word + 0x76 * EACH)) & 0x80 * EACH) break;
    word = (10 * word + (word >> 8)) & 0x00ff00ff00ff00ff;
    word = (100 * word + (word >> 16)) & 0x0000ffff0000ffff;
    digits.digits = 100000000 * digits.digits + uint32_t(10000 * word + (word >> 32));
    digits.exponent -= 8 * is_fraction;
    text.at += 8;
  }
  for (; is_digit(text.peek()); text.at++) digits.append(*text.at - '0', is_fraction);
  return int(text.at - start);
}

DEVICE bool take_exponent(Text &text, Digits &digits) {
  constexpr int FAR = 1 << 29; // past any count of digits in a cell
  const bool is_negative = !text.take('+') && take_minus(text), has_digit = is_digit(text.peek());
  int64_t size = 0;
  for (; is_digit(text.peek()); text.at++) size = lesser<int64_t>(10 * size + (*text.at - '0'), FAR);
  digits.exponent += int(is_negative ? -size : size);
  return has_digit;
}

// The text has been trimmed. A number that a double cannot hold is valid here.
DEVICE Number read_number(Text text, int decimal_mark) {
  Number number = {};
  number.has_plus = text.take('+');
  number.is_negative = !number.has_plus && take_minus(text);
  number.spelled = text;
  if ((text.peek() | 0x20) == 'i') {
    number.is_valid = number.is_infinite = text.is_word("inf") || text.is_word("infinity");
    return number;
  }
  const bool starts_with_zero = text.peek() == '0';
  const int leading = take_run(text, number, false);
  number.has_leading_zero = starts_with_zero && leading > 1;
  const bool may_group = leading >= 1 && leading <= 3 && !starts_with_zero;
  int group_mark = 0, trailing = 0;
  for (int mark; may_group && (mark = take_group_mark(text, decimal_mark)) != 0; group_mark = mark)
    if ((group_mark != 0 && mark != group_mark) || take_run(text, number, false) != 3) return number;
  const bool has_mark = text.take(decimal_mark);
  if (has_mark) trailing = take_run(text, number, true);
  const bool has_exponent = text.take('e') || text.take('E');
  if (has_exponent && !take_exponent(text, number)) return number;
  number.is_valid = text.is_empty() && leading + trailing > 0;
  number.is_whole = !has_mark && !has_exponent;
  number.has_point_or_comma = has_mark || group_mark == '.' || group_mark == ',';
  number.may_be_grouped = may_group && trailing == 3 && group_mark == 0 && !has_exponent;
  return number;
}

// Four numbers up to 255 with points between are an address, though their points could set off thousands.
DEVICE bool is_address(Text text) {
  for (int part = 0, value; part < 4; part++) {
    if ((part > 0 && !text.take('.')) || (text.peek() == '0' && is_digit(text.peek(1)))) return false;
    if (text.take_digits(3, value) == 0 || value > 255) return false;
  }
  return text.is_empty();
}

// Whether text that is no number looks like one with a currency, a per cent, brackets or a short unit.
DEVICE bool is_like_number(Text text) {
  if (is_address(text)) return false;
  for (int signs = 0; signs < 4; signs++) {
    // These are the currency signs of Latin-1, and the block that has the euro's.
    const bool is_currency = (text.peek() == 0xc2 && text.peek(1) >= 0xa2 && text.peek(1) <= 0xa5) ||
                             (text.peek() == 0xe2 && text.peek(1) == 0x82);
    if (is_currency) {
      text.at += lesser(text.size(), text.peek() == 0xc2 ? 2 : 3);
    } else if (is_one_of(text.peek(), "$+(<>=~ ")) {
      text.at++;
    } else if (!take_minus(text)) {
      break;
    }
  }
  Digits ignored = {};
  int digits = 0, odd_groups = 0; // Only the decimals may be a group that is not of three digits.
  bool has_mark = false;
  for (digits = take_run(text, ignored, false); !text.is_empty(); has_mark = true) {
    const bool is_spaced = text.peek() == ' ';
    if (is_one_of(text.peek(), ".,_") && is_digit(text.peek(1))) {
      text.at++;
    } else if (digits == 0 || !take_group_mark(text, '.')) {
      break;
    }
    const bool is_indian = text.at[-1] == ',' && text.peek(2) == ','; // as in 12,34,567
    const int run = take_run(text, ignored, false);
    if (odd_groups > 0 || (is_spaced && run != 3)) return false;
    odd_groups += run != 3 && !is_indian;
    digits += run;
  }
  if (digits == 0) return false;
  const bool is_spaced = text.take_spaces();
  if (text.size() > 6 || (text.peek() == '-' && text.size() > 1)) return false;
  if (is_letter(text.peek()) && !is_spaced && !has_mark) {
    // Seats, flats and ranks have such letters too.
    const bool is_ordinal =
        text.is_word("st") || text.is_word("nd") || text.is_word("rd") || text.is_word("th");
    if (is_ordinal || (text.size() == 1 && !is_one_of(text.peek(), "kKMmgsx"))) return false;
  }
  int letters = 0;
  for (; !text.is_empty(); text.at++) {
    letters += is_letter(*text.at);
    if (*text.at < 0x80 && !is_letter(*text.at) && !is_one_of(*text.at, "%$)*+-/")) return false;
  }
  return letters <= 4;
}
} // namespace lua_cuda
