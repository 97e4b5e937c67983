// Finds where the cells and the rows of a piece of CSV end. The piece starts a row, and the buffer is padded
// to a whole number of strips of 64 bytes.
//
// Whether a separator counts depends on all the quotes before it. So each strip is first summed up for each
// state that it could start in, and a scan of those summaries gives every strip its state and its first cell.
// For example, from outside quotes the strip `,"a,b,` ends one cell, and ends inside. From inside it ends
// two, and ends outside. A quote opens only at the start of a cell, so that of `5" disk` is a character.
#pragma once

#include "text/text.h"
#include "warps.h"

namespace lua_cuda {
constexpr int STRIP_BYTES = 64, TILE_STRIPS = 256;

enum Quoting { OUTSIDE, INSIDE, JUST_CLOSED }; // After a closing quote, another one is an escaped quote.

struct Piece {
  const uint8_t *bytes;
  int size, separator;
  bool skips_blank_lines; // In a table of one column they are missing values.

  // The byte before any spaces that pad the cell at `place`. The piece follows a line's end.
  DEVICE int byte_before_padding(int place) const {
    while (place > 0 && bytes[place - 1] == ' ' && separator != ' ') place--;
    return place == 0 ? '\n' : bytes[place - 1];
  }

  DEVICE bool opens_cell(int place) const {
    const int before = byte_before_padding(place);
    return before == separator || is_line_end(before);
  }

  // A return counts only if no line feed follows it, which at the piece's end is not yet known.
  DEVICE bool ends_row(int place) const {
    if (bytes[place] == '\r' && (place + 1 == size || bytes[place + 1] == '\n')) return false;
    if (!skips_blank_lines) return true;
    const bool is_pair = place > 0 && bytes[place] == '\n' && bytes[place - 1] == '\r';
    return !is_line_end(byte_before_padding(place - is_pair));
  }
};

DEVICE int lowest_bit(uint64_t bits) { return __ffsll(bits) - 1; }

// A bit for each of the eight bytes that equals `byte`.
DEVICE uint64_t bytes_equal_to(uint64_t word, int byte) {
  constexpr uint64_t EACH = 0x0101010101010101, LOW_BITS = 0x7f * EACH;
  const uint64_t differences = word ^ byte * EACH;
  const uint64_t tops = ~(((differences & LOW_BITS) + LOW_BITS) | differences | LOW_BITS);
  return (tops >> 7) * 0x0102040810204080 >> 56;
}

typedef Neighbours<uint64_t, STRIP_BYTES / 8> StripWords;

DEVICE uint64_t bytes_equal_to(const StripWords &words, int byte) {
  uint64_t bits = 0;
#if defined(LUA_CUDA_LOOPS) && defined(__SSE2__)
  typedef char Bytes __attribute__((vector_size(16)));
  for (int i = 0; i < STRIP_BYTES / 16; i++)
    bits |= uint64_t(__builtin_ia32_pmovmskb128(Bytes(((const Bytes *)words.items)[i] == char(byte))))
            << 16 * i;
#else
#pragma unroll
  for (int i = 0; i < words.COUNT; i++) bits |= bytes_equal_to(words.items[i], byte) << 8 * i;
#endif
  return bits;
}

// The state after some text, and the cells and rows that end in it, in one word.
struct SplitState {
  uint64_t word;

  static DEVICE SplitState of(int state, int cells, int rows) {
    return {uint64_t(rows) << 33 | uint64_t(cells) << 2 | state};
  }
  DEVICE int state() const { return int(word & 3); }
  DEVICE int cells() const { return int(word >> 2 & 0x7fffffff); }
  DEVICE int rows() const { return int(word >> 33); }
};

// What some text does, from each state.
struct Summary {
  SplitState outside, inside, just_closed;

  static DEVICE Summary of_nothing() { return {{OUTSIDE}, {INSIDE}, {JUST_CLOSED}}; }

  DEVICE SplitState after(SplitState before) const {
    const int state = before.state();
    const uint64_t own = state == OUTSIDE ? outside.word : state == INSIDE ? inside.word : just_closed.word;
    return {own + (before.word - state)};
  }
  DEVICE Summary after(const Summary &before) const {
    return {after(before.outside), after(before.inside), after(before.just_closed)};
  }
};

// Each mask has a bit for each byte.
struct Strip {
  uint64_t quotes, openers, separators, row_ends;
  bool is_ascii;

  static DEVICE Strip at(const Piece &piece, int start) {
    Strip strip = {};
    uint64_t line_ends = 0, any = 0;
    if (start < piece.size) {
      const StripWords words = *(const StripWords *)(piece.bytes + start);
      strip.quotes = bytes_equal_to(words, '"');
      strip.separators = bytes_equal_to(words, piece.separator);
      line_ends = bytes_equal_to(words, '\n') | bytes_equal_to(words, '\r');
#pragma unroll
      for (uint64_t word : words.items) any |= word;
    }
    for (uint64_t rest = strip.quotes; rest; rest &= rest - 1)
      if (piece.opens_cell(start + lowest_bit(rest))) strip.openers |= rest & -rest;
    for (uint64_t rest = line_ends; rest; rest &= rest - 1)
      if (piece.ends_row(start + lowest_bit(rest))) strip.row_ends |= rest & -rest;
    strip.is_ascii = (any & 0x8080808080808080) == 0;
    return strip;
  }

  // Gives the bytes that are outside quotes, and moves the state to the strip's end.
  DEVICE uint64_t unquoted(int &state) const {
    uint64_t inside = state == INSIDE ? ~uint64_t(0) : 0, reopener = state == JUST_CLOSED;
    bool closes_last = false;
    for (uint64_t rest = quotes; rest; rest &= rest - 1) {
      const uint64_t quote = rest & -rest;
      if (inside & quote) {
        reopener = quote << 1;
        closes_last = reopener == 0;
      } else if (!((openers | reopener) & quote)) {
        continue;
      }
      inside ^= -quote;
    }
    state = inside >> 63 ? INSIDE : closes_last ? JUST_CLOSED : OUTSIDE;
    return ~inside;
  }

  DEVICE SplitState from(int state) const {
    const uint64_t counted = unquoted(state);
    return SplitState::of(state, __popcll((separators | row_ends) & counted), __popcll(row_ends & counted));
  }

  DEVICE Summary summary() const {
    const SplitState outside = from(OUTSIDE);
    return {outside, from(INSIDE), quotes & 1 ? from(JUST_CLOSED) : outside};
  }
};

// Gives each lane the summary of the lanes before it, and `all` that of the whole warp.
DEVICE Summary summary_of_earlier_lanes(Summary own, Summary &all) {
#ifdef LUA_CUDA_LOOPS
  all = own;
  return Summary::of_nothing();
#else
  for (int distance = 1; distance < WARP; distance *= 2) {
    const Summary earlier = from_earlier_lane(own, distance);
    if (lane_rank() >= distance) own = own.after(earlier);
  }
  all = from_lane(own, WARP - 1);
  own = from_earlier_lane(own, 1);
  return lane_rank() == 0 ? Summary::of_nothing() : own;
#endif
}

// A warp takes a tile of strips.
template <class = void>
__global__ void sum_up_tiles(void *summaries, const uint8_t *bytes, int size, int separator,
                             int skips_blank_lines, int tiles) {
  const Piece piece = {bytes, size, separator, skips_blank_lines != 0};
  for_each_index(int64_t(tiles) * WARP, [=](int64_t thread) {
    const int tile = int(thread / WARP), end = lesser((tile + 1) * TILE_STRIPS * STRIP_BYTES, size);
    Summary total = Summary::of_nothing(), all;
    for (int start = tile * TILE_STRIPS * STRIP_BYTES; start < end; start += WARP * STRIP_BYTES) {
      summary_of_earlier_lanes(Strip::at(piece, start + lane_rank() * STRIP_BYTES).summary(), all);
      total = all.after(total);
    }
    if (lane_rank() == 0) ((Summary *)summaries)[tile] = total;
  });
}

// One warp gives each tile the progress before it. That of the whole piece comes last.
template <class = void>
__global__ void scan_tiles(uint64_t *progress, const void *summaries, int tiles) {
  SplitState before = {OUTSIDE};
  for (int first = 0; first < tiles; first += WARP) {
    const int tile = first + lane_rank();
    Summary all, own = tile < tiles ? ((const Summary *)summaries)[tile] : Summary::of_nothing();
    const Summary earlier = summary_of_earlier_lanes(own, all);
    if (tile < tiles) progress[tile] = earlier.after(before).word;
    before = all.after(before);
  }
  if (lane_rank() == 0) progress[tiles] = before.word;
}

// What the kernels tell the host of a piece. Each fault is a first place, as note_first keeps it.
struct PieceReport {
  int64_t bytes;                                             // of the rows that were taken
  uint64_t not_utf8, stray_quote, long_row, cut_row, misfit; // The last has its column in its low 16 bits.
};

// Checks the characters that start in a strip, and that its first byte belongs to one.
SELDOM_CALLED void check_utf8(uint64_t *fault, const uint8_t *bytes, int size, int start) {
  int place = start;
  while (place > 0 && place > start - 3 && (bytes[place] & 0xc0) == 0x80) place--;
  for (int length; place < lesser(start + STRIP_BYTES, size); place += length) {
    length = Text{bytes + place, bytes + size}.character_size();
    if (length == 0) return note_first(fault, place);
  }
}

// For the first `rows` rows, writes the place of the byte that ends each cell, and how many cells have ended
// with each row.
template <class = void>
__global__ void write_ends(int *cell_ends, int *row_ends, void *report, const uint64_t *progress,
                           const uint8_t *bytes, int size, int separator, int skips_blank_lines, int tiles,
                           int rows) {
  const Piece piece = {bytes, size, separator, skips_blank_lines != 0};
  for_each_index(int64_t(tiles) * WARP, [=](int64_t thread) {
    const int tile = int(thread / WARP), end = lesser((tile + 1) * TILE_STRIPS * STRIP_BYTES, size);
    SplitState before = {progress[tile]};
    for (int first = tile * TILE_STRIPS * STRIP_BYTES; first < end; first += WARP * STRIP_BYTES) {
      if (before.rows() >= rows) break;
      const int start = first + lane_rank() * STRIP_BYTES;
      const Strip strip = Strip::at(piece, start);
      Summary all;
      const SplitState own = summary_of_earlier_lanes(strip.summary(), all).after(before);
      before = all.after(before);
      if (!strip.is_ascii) check_utf8(&((PieceReport *)report)->not_utf8, bytes, size, start);
      int state = own.state(), cell = own.cells(), row = own.rows();
      for (uint64_t rest = (strip.separators | strip.row_ends) & strip.unquoted(state); rest && row < rows;
           rest &= rest - 1) {
        const int place = start + lowest_bit(rest);
        cell_ends[cell++] = place;
        if (!(strip.row_ends & rest & -rest)) continue;
        row_ends[row++] = cell;
        if (row == rows) ((PieceReport *)report)->bytes = place + 1;
      }
    }
  });
}
} // namespace lua_cuda
