// Writes the cells of a table as CSV. One launch measures them, a running total of their lengths places them,
// and a second launch writes them.
#pragma once

#include "text/printer.h"
#include "warps.h"

namespace lua_cuda {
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
