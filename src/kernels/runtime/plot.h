// Reduces a plot's points to columns or to a grid, and gives numbers their colours. Points come as doubles,
// and one that is not finite is a gap.
#pragma once

#include "combine.h"

namespace lua_cuda {
// Gives a value's share of an axis, which is from 0 to 1 inside the plot. It works on halves, whose
// differences cannot overflow. plots/axis.lua packs it.
struct PlotAxis {
  double half_low, scale;

  DEVICE double share(double value) const {
    if (!(fabs(value) < HUGE_VAL)) return double(NAN);
    return fmin(fmax((value * 0.5 - half_low) * scale, -1e9), 1e9);
  }
};

// Of `cells` along an axis, the one from 0 that has this share; or -1 before them, and `cells` after them.
DEVICE int cell_of(double share, int cells) {
  if (share < 0) return -1;
  return share <= 1 ? lesser(int(share * cells), cells - 1) : cells;
}

// These six numbers draw what all of a column's points would, as in the M4 method of Jugel and others.
struct PlotColumn {
  double first_x, first_y, last_x, last_y, least, greatest;
};

// There is one more column on each side, for what is outside. The first and last points mean something only
// if the line moves through the columns in one direction, so `moves` says whether it went left, and right.
// A thread takes `run` points, and holds back the extremes of a column so that threads do not queue at it.
template <class = void>
__global__ void trace_columns(void *table, int *moves, const double *x, const double *y, int64_t count,
                              bool starts, const PlotAxis across, const PlotAxis up, int columns, int run) {
  constexpr int STEP = IN_LOOPS ? 1 : 32;
  auto *all = (PlotColumn *)table + 1;
  auto column_of = [=](double value) {
    return value == -HUGE_VAL ? -1 : cell_of(across.share(value), columns);
  };
  for_each_index(((count - 1) / (STEP * run) + 1) * STEP, [=](int64_t thread) {
    const int64_t first = thread / STEP * STEP * run + thread % STEP, end = lesser(first + STEP * run, count);
    double least = HUGE_VAL, greatest = -HUGE_VAL;
    bool went_left = false, went_right = false;
    int held = 0;
    auto give = [&] {
      if (least > greatest) return;
      combine_at(&all[held].least, least, Real<double>(), Extreme<false>());
      combine_at(&all[held].greatest, greatest, Real<double>(), Extreme<true>());
      least = HUGE_VAL, greatest = -HUGE_VAL;
    };
    for (int64_t at = first; at < end; at += STEP) {
      const int column = column_of(x[at]), next = at + 1 < count ? column_of(x[at + 1]) : column;
      const double height = up.share(y[at]);
      if (column != held) give(), held = column;
      least = height < least ? height : least, greatest = height > greatest ? height : greatest;
      if (next < column) went_left = true;
      if (next > column) went_right = true;
      if (went_left && went_right) continue;
      if (at == 0 && starts) all[column].first_x = across.share(x[0]), all[column].first_y = height;
      if (next != column || at + 1 == count)
        all[column].last_x = across.share(x[at]), all[column].last_y = height;
      if (next != column)
        all[next].first_x = across.share(x[at + 1]), all[next].first_y = up.share(y[at + 1]);
    }
    give();
    if (went_left) raise_flag(moves);
    if (went_right) raise_flag(moves + 1);
  });
}

// Gives each point's cell in a square grid whose first row is the top one, or -1.
template <class = void>
__global__ void place_points(int *cells, const double *x, const double *y, int64_t count,
                             const PlotAxis across, const PlotAxis up, int side) {
  for_each_index(count, [=](int64_t at) {
    const unsigned column = cell_of(across.share(x[at]), side), row = cell_of(up.share(y[at]), side);
    cells[at] = column < unsigned(side) && row < unsigned(side) ? int((side - 1 - row) * side + column) : -1;
  });
}

// Whether all the cells of a rectangle are known to be marked. `unfilled` is a summed-area table, by column,
// of the squares of 32 by 32 cells that have one which is not.
DEVICE bool is_filled(const int64_t *unfilled, int side, int left, int right, int top, int bottom) {
  auto square_of = [=](int cell) { return min(max(cell, 0), side - 1) / 32; };
  const int64_t *before = unfilled + square_of(left) * (side / 32 + 1),
                *after = unfilled + (square_of(right) + 1) * (side / 32 + 1);
  const int above = square_of(top), below = square_of(bottom) + 1;
  return after[below] - after[above] == before[below] - before[above];
}

// Marks the cells of such a grid that the line from each point to the next passes through. A cell is a bit,
// and each column has words of its own from the top down, because the segments of a time series are steep.
// Many long segments soon fill the middle of the grid, and those that stay within it are then passed over.
template <class = void>
__global__ void draw_segments(unsigned *grid, const int64_t *unfilled, const double *x, const double *y,
                              int64_t count, const PlotAxis across, const PlotAxis up, int side) {
  for_each_index(count, [=](int64_t at) {
    const int64_t next = lesser(at + 1, count - 1);
    double x0 = across.share(x[at]), y0 = up.share(y[at]), x1 = across.share(x[next]), y1 = up.share(y[next]);
    if (isnan(x0 + y0)) return;
    if (isnan(x1 + y1)) x1 = x0, y1 = y0;
    if (x1 < x0) {
      const double x_end = x0, y_end = y0;
      x0 = x1, y0 = y1, x1 = x_end, y1 = y_end;
    }
    const int first = cell_of(x0, side), last = cell_of(x1, side);
    const int highest = cell_of(fmax(y0, y1), side), lowest = cell_of(fmin(y0, y1), side);
    if (last - first > 1 && is_filled(unfilled, side, first, last, side - 1 - highest, side - 1 - lowest))
      return;
    const double slope = (y1 - y0) / (x1 - x0), width = 1.0 / side;
    int entered = cell_of(first < 0 ? y0 - x0 * slope : y0, side);
    for (int column = max(first, 0); column <= min(last, side - 1); column++) {
      const int left = cell_of(column == last ? y1 : y0 + ((column + 1) * width - x0) * slope, side);
      const int top = max(side - 1 - max(entered, left), 0),
                bottom = min(side - 1 - min(entered, left), side - 1);
      for (int row = top; row <= bottom; row = (row | 31) + 1) {
        unsigned *word = grid + (unsigned(column * side + row) >> 5);
        const unsigned bits = ~0U << (row & 31) & ~0U >> max((row | 31) - bottom, 0);
        if (bits & ~*word) atomicOr(word, bits);
      }
      entered = left;
    }
  });
}

struct Palette {
  uint32_t colours[256]; // with red in the lowest byte
};

// A bound that is NaN is taken from `extremes`, the least and the greatest finite element. NaN is black.
template <class Format>
__global__ void colorize(void *pixels, const void *elements, int64_t count, int64_t chunk,
                         const Palette palette, const void *extremes, double given_low, double given_high) {
  __shared__ uint32_t colours[256];
  for (int at = thread_rank(); at < 256; at += block_threads()) colours[at] = palette.colours[at];
  __syncthreads();
  double low = given_low == given_low ? given_low : ((const double *)extremes)[0];
  double high = given_high == given_high ? given_high : ((const double *)extremes)[1];
  if (low > high && given_low == given_low) high = low;
  if (low > high) low = high;
  const double half_low = low * 0.5, half_span = high * 0.5 - half_low, scale = 256 / half_span;
  auto colour_of = [&](double value) {
    if (value != value) return 0U;
    if (value <= low || value >= high) return colours[value < high ? 0 : value > low ? 255 : 128];
    const double half = value * 0.5 - half_low;
    return colours[int(fmin(scale < HUGE_VAL ? half * scale : half / half_span * 256, 255.0))];
  };
  // Four pixels fill three words.
  for_each_block((count - 1) / chunk + 1, [&](int64_t block) {
    const int64_t end = lesser((block + 1) * chunk, count);
    for (int64_t at = block * chunk + 4 * thread_rank(); at < end; at += 4 * block_threads()) {
      const auto some =
          Neighbours<Element<Format>, 4>::load((const Element<Format> *)elements + at, end - at);
      uint32_t c[4];
#pragma unroll
      for (int k = 0; k < 4; k++) c[k] = colour_of(double(some.items[k].value()));
      auto *bytes = (unsigned char *)pixels + 3 * at;
      if (end - at >= 4) {
        auto *words = (uint32_t *)bytes;
        words[0] = c[0] | c[1] << 24, words[1] = c[1] >> 8 | c[2] << 16, words[2] = c[2] >> 16 | c[3] << 8;
        continue;
      }
#pragma unroll
      for (int k = 0; k < 9; k++)
        if (k < 3 * (end - at)) bytes[k] = (unsigned char)(c[k / 3] >> k % 3 * 8);
    }
  });
}
} // namespace lua_cuda
