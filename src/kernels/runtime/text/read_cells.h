// Reads the cells of a piece that split.h has split. Each launch adds their looks to the columns' tallies,
// and stores their values in the types that earlier cells gave. If `choose_types` then chooses others, the
// host has those cells read again.
#pragma once

#include "operators.h"
#include "text/looks.h"
#include "text/split.h"

namespace lua_cuda {
struct ColumnPlan {
  int number;  // of the cell in its row, from 0
  int slot;    // its place among the columns that are stored in the same block
  int missing; // where its own markers are in the launch's strings: each follows its length, and 0 ends them
  uint8_t asked, type, reading, unused;
};

// A block has the values of the columns whose elements have one size, a column after another.
struct ValueBlocks {
  uint8_t *of_1;
  uint16_t *of_2;
  uint32_t *of_4;
  uint64_t *of_8;
  int64_t *spans; // of text
};

struct Field {
  Text text; // within any quotes
  bool is_quoted, has_escapes;

  // A field with more after its closing quote is not a quoted one, and stays as it was typed.
  static DEVICE Field of(const Text raw, const Dialect &dialect) {
    const Text inner = raw.trimmed();
    const Field bare = {dialect.is_padded ? inner : raw, false, false};
    if (inner.size() < 2 || inner.at[0] != '"' || inner.end[-1] != '"') return bare;
    Field field = {{inner.at + 1, inner.end - 1}, true, false};
    for (Text rest = field.text; !rest.is_empty();) {
      while (rest.size() > 8 && !bytes_equal_to(rest.peek_word(), '"')) rest.at += 8;
      if (*rest.at++ != '"') continue;
      if (!rest.take('"')) return bare;
      field.has_escapes = true;
    }
    return field;
  }

  DEVICE bool needs_quotes(int separator) const {
    for (const uint8_t *at = text.at; at < text.end; at++)
      if (*at == separator) return true;
    return false;
  }

  // Undoes doubled quotes in place, and takes off the apostrophe that guards a formula.
  DEVICE Text unescaped(bool keeps_formulas) const {
    Text plain = text;
    if (has_escapes) {
      uint8_t *out = (uint8_t *)text.at;
      for (const uint8_t *in = text.at; in < text.end; in += *in == '"' ? 2 : 1) *out++ = *in;
      plain.end = out;
    }
    if (!keeps_formulas && plain.peek() == '\'' && is_formula(plain)) plain.at++;
    return plain;
  }
};

DEVICE bool is_among(Text text, const uint8_t *markers) {
  for (; *markers; markers += *markers + 1)
    if (text == Text{markers + 1, markers + 1 + *markers}) return true;
  return false;
}

struct SplitRows {
  const uint8_t *bytes;
  const int *cell_ends, *row_ends;

  DEVICE int first_cell(int row) const { return row == 0 ? 0 : row_ends[row - 1]; }

  // A row that is short has empty cells at its end.
  DEVICE Text cell(int row, int number) const {
    const int cell = first_cell(row) + number, last = row_ends[row] - 1;
    if (cell > last) return {bytes + cell_ends[last], bytes + cell_ends[last]};
    Text text = {bytes + (cell == 0 ? 0 : cell_ends[cell - 1] + 1), bytes + cell_ends[cell]};
    if (cell == last && !text.is_empty() && text.end[-1] == '\r') text.end--;
    // The blank lines above a row lie at the start of its first cell.
    for (const uint8_t *at = text.at; number == 0 && at < text.end && (*at == ' ' || is_line_end(*at)); at++)
      if (*at != ' ') text.at = at + 1;
    return text;
  }
};

// A quote that opens a cell by mistake takes in the rows below it, up to the next one. That is nearly never
// at the end of a cell, so the field is not a quoted one and yet has a line end.
DEVICE bool has_stray_quote(Text raw) {
  if (raw.peek() != '"' && raw.peek() != ' ') return false;
  if (Field::of(raw, Dialect{}).is_quoted) return false;
  while (!raw.is_empty() && !is_line_end(*raw.at)) raw.at++;
  return !raw.is_empty();
}

template <class Format>
DEVICE void store(const ValueBlocks &blocks, int64_t place, Bits<Format::size> bits) {
  if constexpr (Format::size == 1) blocks.of_1[place] = bits;
  if constexpr (Format::size == 2) blocks.of_2[place] = bits;
  if constexpr (Format::size == 4) blocks.of_4[place] = bits;
  if constexpr (Format::size == 8) blocks.of_8[place] = bits;
}

// Gives false if a column of that type cannot hold the cell.
DEVICE bool store_value(const ValueBlocks &blocks, int64_t place, int type, const ParsedCell &cell) {
  const bool is_missing = cell.looks & (bit(GAP) | bit(MARKER));
  const bool is_number = cell.fits && (cell.looks & bit(NUMBER));
  if (type == F64 || type == TYPE_TIME || type == TYPE_NO_VALUES) {
    blocks.of_8[place] = same_bits<uint64_t>(is_missing ? canonical(double(NAN)) : cell.value);
    if (type != TYPE_TIME) return is_missing || is_number;
    return is_missing || (cell.fits && (cell.looks & (bit(TIME) | bit(FORMATTED))));
  }
  uint64_t size = 0;
  const bool is_integer = is_number && cell.number.find_size(size);
  const bool is_negative = size != 0 && cell.number.is_negative;
  const uint64_t whole = is_negative ? 0 - size : size;
  if (type == TYPE_I64_WITH_GAPS) {
    blocks.of_8[place] = is_missing ? 1ULL << 63 : whole;
    return is_missing || (is_integer && size >> 63 == 0);
  }
  bool fits = false;
  with_format<0, F64>(type, [&](auto format) {
    typedef decltype(format) Format;
    typedef decltype(Format::read(0)) T;
    if constexpr (is_real<T>) {
      const auto bits = Format::write(is_missing ? double(NAN) : cell.value);
      const double held = Format::read(bits);
      store<Format>(blocks, place, bits);
      fits = is_missing ||
             (is_number && (cell.number.is_whole ? held == cell.value && !cell.number.is_inexact()
                                                 : fabs(held) < HUGE_VAL || cell.number.is_infinite));
    } else {
      const bool is_truth = type == BOOL && (cell.looks & bit(TRUTH));
      const auto bits = Format::write(is_truth ? uint64_t(cell.value) : whole);
      const T held = Format::read(bits);
      store<Format>(blocks, place, bits);
      fits = is_truth || (is_integer && uint64_t(held) == whole && (is_signed<T> && held < 0) == is_negative);
    }
  });
  return fits;
}

DEVICE ParsedCell read_field(const Field &field, const Dialect &dialect, const ColumnPlan &plan,
                             const uint8_t *strings) {
  const Text text = field.text.trimmed();
  ParsedCell cell;
  if (text.is_empty() || (!field.is_quoted && is_among(text, strings + plan.missing))) {
    cell.looks = bit(GAP);
  } else if (plan.asked != TYPE_TEXT) {
    read_cell(cell, text, dialect.decimal_mark, {strings, strings + dialect.format_size}, plan.reading);
  }
  const bool has_value = !(cell.looks & (bit(GAP) | bit(MARKER)));
  cell.looks |= field.is_quoted ? bit(QUOTED) : bit(BARE, has_value);
  if (field.is_quoted && has_value && !(cell.looks & bit(WORD)) && !field.needs_quotes(dialect.separator))
    cell.looks |= bit(NEEDLESSLY_QUOTED);
  return cell;
}

DEVICE bool is_missing_text(const Field &field, const ParsedCell &cell, const Dialect &dialect, int type) {
  if (type == TYPE_TRUTH_WITH_GAPS) return !(cell.looks & bit(TRUTH));
  if (field.is_quoted) return field.text.is_empty() && dialect.quote_style == QUOTES_ON_NAMES_TOO;
  return field.text.is_empty() || ((cell.looks & bit(GAP)) && !field.text.trimmed().is_empty());
}

// A warp takes a run of rows in one column, so that its lanes branch alike and write side by side. Warps that
// run together take the same rows, whose bytes are then in the cache.
constexpr int RUN_ROWS = 128;

// `offset` is the piece's place in the file.
template <class = void>
__global__ void __launch_bounds__(256, 2)
    read_cells(void *tallies, void *reported, uint8_t *of_1, uint16_t *of_2, uint32_t *of_4, uint64_t *of_8,
               int64_t *spans, uint8_t *bytes, const int *cell_ends, const int *row_ends, const void *plans,
               const uint8_t *strings, const Dialect dialect, int count, int columns, int64_t offset,
               int keeps_formulas) {
  const int64_t runs = (count + RUN_ROWS - 1) / RUN_ROWS;
  for_each_index(runs * columns * WARP, [=](int64_t thread) {
    const int column = int(thread / WARP % columns), first = int(thread / WARP / columns) * RUN_ROWS;
    const ColumnPlan plan = ((const ColumnPlan *)plans)[column];
    const SplitRows rows = {bytes, cell_ends, row_ends};
    const ValueBlocks blocks = {of_1, of_2, of_4, of_8, spans};
    PieceReport *report = (PieceReport *)reported;
    Tally *tally = (Tally *)tallies + column;
    Looks seen = 0;
    int surplus = 0;
#pragma unroll 1
    for (int start = first; start < lesser(first + RUN_ROWS, count); start += WARP) {
      const int row = start + lane_rank();
      Looks looks = 0;
      int64_t place = 0;
      if (row < count) {
        const Text raw = rows.cell(row, plan.number);
        const Field field = Field::of(raw, dialect);
        const ParsedCell cell = read_field(field, dialect, plan, strings);
        const int64_t target = int64_t(plan.slot) * count + row;
        looks = cell.looks;
        place = raw.at - bytes;
        if (plan.type == TYPE_TEXT || plan.type == TYPE_TRUTH_WITH_GAPS) {
          const bool is_missing = is_missing_text(field, cell, dialect, plan.type);
          const Text text = field.unescaped(keeps_formulas);
          spans[target] = is_missing ? MISSING_SPAN : span_of(text.at - bytes, text.size());
        } else if (plan.type != TYPE_UNKNOWN && !store_value(blocks, target, plan.type, cell) &&
                   plan.asked != TYPE_UNKNOWN) {
          note_first(&report->misfit, place << 16 | column);
        }
      }
      if (looks & (bit(WORD) | bit(TRUTH))) surplus--;
      if (looks & (bit(NUMBER) | bit(LIKE_NUMBER) | bit(TIME) | bit(LIKE_TIME))) surplus++;
      Looks fresh = total_of_lanes(looks, [](Looks a, Looks b) { return a | b; }) & ~seen;
      for (seen |= fresh; fresh; fresh &= fresh - 1) {
        const int look = lowest_bit(fresh);
        if (lowest_bit(bits_of_lanes(looks >> look & 1, lane_rank())) == lane_rank())
          note_first(&tally->first[look], offset + place);
      }
    }
    surplus = total_of_lanes(surplus, [](int a, int b) { return a + b; });
    if (lane_rank() == 0) atomicAdd(&tally->surplus, uint64_t(int64_t(surplus)));
  });
}

// Row `unfinished` has no line end in the file. Separators at the end of a row are passed over, but more
// values are a fault.
template <class = void>
__global__ void check_rows(void *reported, const uint8_t *bytes, const int *cell_ends, const int *row_ends,
                           int count, int threads_per_row, int width, int unfinished) {
  for_each_index(int64_t(count) * threads_per_row, [=](int64_t thread) {
    const SplitRows rows = {bytes, cell_ends, row_ends};
    PieceReport *report = (PieceReport *)reported;
    const int row = int(thread) / threads_per_row, cells = row_ends[row] - rows.first_cell(row);
    if (cells < width && row == unfinished) note_first(&report->cut_row, rows.cell(row, 0).at - bytes);
    for (int number = int(thread) % threads_per_row; number < cells; number += threads_per_row) {
      const Text raw = rows.cell(row, number);
      if (has_stray_quote(raw)) note_first(&report->stray_quote, raw.at - bytes);
      if (number >= width && !raw.trimmed().is_empty())
        note_first(&report->long_row, rows.cell(row, 0).at - bytes);
    }
  });
}

// With `is_chunk`, the values have been given out, so a later cell must not change how they are read.
template <class = void>
__global__ void choose_types(void *choices, void *tallies, const void *plans, const Dialect dialect,
                             int columns, int is_chunk) {
  for_each_index(columns, [=](int64_t column) {
    Tally &tally = ((Tally *)tallies)[column];
    const int asked = ((const ColumnPlan *)plans)[column].asked;
    Verdict verdict = {Looks(tally.settled), dialect};
    for (int look = 0; look < LOOK_COUNT; look++) verdict.looks |= bit(Look(look), tally.first[look] != 0);
    const TypeChoice choice =
        asked == TYPE_UNKNOWN ? verdict.of_column(int64_t(tally.surplus) < 0) : verdict.as_asked(asked);
    if (is_chunk && choice.type < TYPE_TEXT && choice.reading == BY_POINT && verdict.has(OPEN_POINT))
      tally.settled |= bit(NOT_BY_COMMA);
    ((TypeChoice *)choices)[column] = choice;
  });
}
} // namespace lua_cuda
