// Tiles of a filter's input in shared memory. A block makes a tile of results that is 96 columns wide, which
// holds whole elements of any number of lanes. For long lone rows the tile is folded: its rows are
// consecutive pieces of one.
#pragma once

#include "volumes.h"

namespace lua_cuda {
constexpr int TILE_COLUMNS = 96, STENCIL_THREADS = 192;

// The result at a place is computed from the window that starts `before` it. Results are packed.
struct Stencil {
  Volumes in;
  int64_t results[3], before[3];
  int window[3];
  int piece[3]; // of the window, which is what shared memory has room for
  int tile_rows, is_folded;
  uint32_t tiles_across, tiles_down;

  DEVICE int64_t result_count() const {
    return in.count * results[DEPTH] * results[HEIGHT] * results[WIDTH] * in.lanes;
  }
  DEVICE int64_t tile_count() const { return in.count * results[DEPTH] * tiles_down * tiles_across; }
  // Odd, so that the rows of a tile start in different banks.
  DEVICE int pitch() const { return (TILE_COLUMNS + (piece[WIDTH] - 1) * in.lanes) | 1; }
  DEVICE int held_rows() const { return tile_rows + piece[HEIGHT] - 1; }
};

// What is compiled in. With the sizes of a small window, which is one piece, its loops unroll. The
// general form has 0 for everything.
template <int Lanes, int TileRows, int Depth = 0, int Height = 0, int Width = 0>
struct Form {
  static constexpr int LANES = Lanes, TILE_ROWS = TileRows, SIZES[3] = {Depth, Height, Width};
  static constexpr int TAPS = Depth * Height * Width;
  static constexpr bool IS_SMALL = TAPS != 0;

  static DEVICE Stencil apply(Stencil s) {
    if (Lanes) s.in.lanes = Lanes;
    if (TileRows) s.tile_rows = TileRows;
    if (IS_SMALL) {
      s.window[DEPTH] = Depth;
      s.window[HEIGHT] = s.piece[HEIGHT] = Height;
      s.window[WIDTH] = s.piece[WIDTH] = Width;
    }
    return s;
  }
};

struct Tile {
  const Stencil &s;
  int64_t volume, z, top, left; // `left` counts elements
  int rise, run;                // the rows and the elements from one of its rows to the next

  DEVICE Tile(const Stencil &stencil, uint32_t number) : s(stencil) {
    uint32_t band = number / s.tiles_across, slice = band / s.tiles_down, depth = uint32_t(s.results[DEPTH]);
    int width = TILE_COLUMNS / s.in.lanes;
    volume = slice / depth, z = slice % depth;
    rise = !s.is_folded, run = s.is_folded ? width : 0;
    top = int64_t(band % s.tiles_down) * (s.is_folded ? 1 : s.tile_rows);
    left = int64_t(number % s.tiles_across) * width * (s.is_folded ? s.tile_rows : 1);
  }

  // Holds what the piece of the window that starts at these offsets reads.
  template <class T, class Stored>
  DEVICE void load(T *held, const Stored *data, const T *constant, int dz, int dy, int dx) const {
    const Volumes &in = s.in;
    int64_t slice = z + dz - s.before[DEPTH], y = top + dy - s.before[HEIGHT],
            x = left + dx - s.before[WIDTH];
    int pitch = s.pitch(), rows = s.held_rows();
    int64_t step = s.is_folded ? TILE_COLUMNS : in.row_step;
    bool is_inside = slice >= 0 && slice < in.extents[DEPTH] && y >= 0 &&
                     y + (rows - 1) * rise < in.extents[HEIGHT] && x >= 0 &&
                     (x + (rows - 1) * run) * in.lanes + pitch <= in.columns();
    if (is_inside && is_short(step))
      load_inside(held, data + in.row_offset(volume, slice, y) + x * in.lanes, int(step));
    else if (s.is_folded)
      for (int i = rank(); i < rows * pitch; i += threads())
        held[i] = in.read(data, constant, volume, slice, y, x + i / pitch * run + i % pitch / in.lanes,
                          i % pitch % in.lanes);
    else
      load_at_edge(held, data, constant, place_within(slice, in.extents[DEPTH], in.edge), y, x);
  }

  // A thread finds the place of one column, and takes a few of its rows.
  template <class T, class Stored>
  DEVICE void load_at_edge(T *held, const Stored *data, const T *constant, int64_t slice, int64_t y,
                           int64_t x) const {
    constexpr int N = 9;
    const Volumes &in = s.in;
    const int pitch = s.pitch(), rows = s.held_rows();
#pragma unroll 1
    for (int i = rank(); i < (rows + N - 1) / N * pitch; i += threads()) {
      int row = i / pitch * N, column = i % pitch, lane = column % in.lanes;
      int64_t place = place_within(x + column / in.lanes, in.extents[WIDTH], in.edge);
      const Stored *first = data + in.row_offset(volume, slice, 0) + place * in.lanes + lane;
      T *kept = held + row * pitch + column;
      if ((slice | place | (y + row)) >= 0 && y + row + N <= in.extents[HEIGHT]) {
        Stored loaded[N];
#pragma unroll
        for (int k = 0; k < N; k++) loaded[k] = first[(y + row + k) * in.row_step];
#pragma unroll
        for (int k = 0; k < N; k++)
          if (row + k < rows) kept[k * pitch] = T(loaded[k].value());
        continue;
      }
#pragma unroll 3
      for (int k = 0; k < lesser(N, rows - row); k++) {
        int64_t line = place_within(y + row + k, in.extents[HEIGHT], in.edge);
        bool exists = (slice | place | line) >= 0;
        kept[k * pitch] = exists ? T(first[line * in.row_step].value()) : constant ? constant[lane] : T(0);
      }
    }
  }

  template <class T, class Stored>
  DEVICE void load_inside(T *held, const Stored *first, int step) const {
    uint32_t pitch = s.pitch(), count = pitch * s.held_rows();
#ifdef LUA_CUDA_LOOPS
    for (T *row = held; row < held + count; row += pitch, first += step)
      for (uint32_t column = 0; column < pitch; column++) row[column] = T(first[column].value());
#else
    constexpr int IN_FLIGHT = 80 / (sizeof(Stored) > 4 ? sizeof(Stored) : 4);
    uint32_t reciprocal = UINT32_MAX / pitch + 1;
    for (uint32_t start = 0; start < count; start += IN_FLIGHT * STENCIL_THREADS) {
      Stored loaded[IN_FLIGHT];
#pragma unroll
      for (int u = 0; u < IN_FLIGHT; u++) {
        uint32_t i = start + u * STENCIL_THREADS + rank();
        if (i < count) loaded[u] = first[int(i + __umulhi(i, reciprocal) * (step - pitch))];
      }
#pragma unroll
      for (int u = 0; u < IN_FLIGHT; u++) {
        uint32_t i = start + u * STENCIL_THREADS + rank();
        if (i < count) held[i] = T(loaded[u].value());
      }
    }
#endif
  }

  // Calls `use` with the number and the address of each result that exists, of N down a column.
  template <int N, class Stored, class Use>
  DEVICE void for_results(Stored *results, int row, int column, Use use) const {
    int64_t columns = s.results[WIDTH] * s.in.lanes, y = top + row * rise,
            x = (left + row * run) * s.in.lanes + column;
    int64_t step = s.is_folded ? TILE_COLUMNS : columns;
    Stored *first = results + ((volume * s.results[DEPTH] + z) * s.results[HEIGHT] + y) * columns + x;
    auto exists = [&](int k) {
      return s.is_folded ? x + k * TILE_COLUMNS < columns : x < columns && y + k < s.results[HEIGHT];
    };
    if (exists(N - 1) && is_short(step)) {
#pragma unroll
      for (int k = 0; k < N; k++) use(k, first + k * int(step));
    } else if (exists(0)) {
#pragma unroll
      for (int k = 0; k < N; k++)
        if (exists(k)) use(k, first + k * step);
    }
  }

  // Whether the offsets within a tile fit an int.
  static DEVICE bool is_short(int64_t step) { return uint64_t(step + (1 << 22)) < 1 << 23; }
  static DEVICE int threads() { return IN_LOOPS ? 1 : STENCIL_THREADS; }
  // The remainder tells the compiler its range.
  static DEVICE uint32_t rank() { return uint32_t(thread_rank()) % STENCIL_THREADS; }
};

// The places that one result's window reads along an axis. A Size of 0 is not compiled in.
template <int Axis, int Size>
struct Reach {
  static constexpr int LONGEST = 41; // LONGEST_SMALL of stencils.lua
  int64_t places[Size ? Size : LONGEST];

  static DEVICE int count(const Stencil &s) { return Size ? Size : s.window[Axis]; }

  // Takes the result's place off the end of its number.
  DEVICE Reach(const Stencil &s, uint32_t &number) {
    int64_t first = number % uint32_t(s.results[Axis]) - s.before[Axis];
    number /= uint32_t(s.results[Axis]);
#pragma unroll
    for (int k = 0; k < count(s); k++)
      places[k] = count(s) == 1 ? first : place_within(first + k, s.in.extents[Axis], s.in.edge);
  }
};

// Calls `use` with the number and value of each tap of one of under 2^32 results, read from the cache without
// a tile. It finds the window's places first, so that no branch comes between the reads.
template <class Form, class Stored, class T, class Use>
DEVICE void read_window(const Stencil &s, uint32_t index, const Stored *data, const T *constant, Use use) {
  const uint32_t lanes = Form::LANES ? Form::LANES : s.in.lanes, lane = index % lanes;
  uint32_t number = index / lanes;
  const Reach<WIDTH, Form::SIZES[WIDTH]> across(s, number);
  const Reach<HEIGHT, Form::SIZES[HEIGHT]> down(s, number);
  const Reach<DEPTH, Form::SIZES[DEPTH]> deep(s, number);
  T outside = constant ? constant[lane] : T(0);
#pragma unroll
  for (int row = 0; row < deep.count(s) * down.count(s); row++) {
    int64_t z = deep.places[row / down.count(s)], y = down.places[row % down.count(s)];
#pragma unroll
    for (int k = 0; k < across.count(s); k++) {
      int64_t x = across.places[k], offset = s.in.row_offset(number, z, y) + x * lanes + lane;
      use(row * across.count(s) + k, (z | y | x) < 0 ? outside : T(data[offset].value()));
    }
  }
}

// NaN wins, in one instruction where there is one.
template <bool Greatest, class T>
DEVICE T outermost(T a, T b) {
#if __CUDA_ARCH__ >= 800 && !defined(LUA_CUDA_CPU)
  if constexpr (is_real<T> && sizeof(T) == 4) {
    if (Greatest) asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    if (!Greatest) asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
  }
#endif
  return Greatest ? greatest(a, b) : least(a, b);
}
} // namespace lua_cuda
