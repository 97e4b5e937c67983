// Weighted sums, minima and maxima of windows. A thread makes a run of neighbouring results and slides along
// its input, so that each value read from shared memory serves the whole run.
//
// For example, a run of 8 results under a window of 5 reads 12 values, where 8 separate windows would read
// 40.
#pragma once

#include "stencil.h"

namespace lua_cuda {
template <class Type>
struct WeightedSum {
  typedef Type T;
  static DEVICE T identity() { return T(0); }
  static DEVICE T weight(const T *weights, int64_t index) { return weights[index]; }
  static DEVICE T add(T total, T weight, T value) { return multiply_add(weight, value, total); }
};

template <class Type, bool Greatest>
struct Outermost {
  typedef Type T;
  static DEVICE T identity() { return extreme<T>(!Greatest); }
  static DEVICE T weight(const T *, int64_t) { return T(0); }
  static DEVICE T add(T total, T, T value) { return outermost<Greatest>(total, value); }
};

template <class Filter, class Form, int N, class T>
DEVICE void slide(T (&totals)[N], const T *values, int step, const T *weights, int64_t first_weight,
                  int weight_step, int taps) {
  T ring[N];
#pragma unroll
  for (int k = 0; k < N - 1; k++) ring[k] = values[k * step];
#pragma unroll(Form::IS_SMALL ? 8 : 1)
  for (int first = 0; first < taps; first += N) {
#pragma unroll
    for (int j = 0; j < N; j++) {
      if (first + j >= taps) break;
      ring[(j + N - 1) % N] = values[(first + j + N - 1) * step];
      T weight = Filter::weight(weights, first_weight + int64_t(first + j) * weight_step);
#pragma unroll
      for (int k = 0; k < N; k++) totals[k] = Filter::add(totals[k], weight, ring[(j + k) % N]);
    }
  }
}

// A Fourier transform spreads NaN and infinities. The tiles that they reached are then made again, directly.
template <class Stored>
DEVICE bool has_nan(const Tile &tile, const Stored *results) {
  constexpr int N = 8;
  bool is_spoiled = false;
#pragma unroll 1
  for (int i = tile.rank(); i < tile.s.tile_rows / N * TILE_COLUMNS; i += tile.threads())
    tile.for_results<N>(results, i / TILE_COLUMNS * N, i % TILE_COLUMNS, [&](int, const Stored *result) {
      auto value = result->value();
      is_spoiled |= value - value != 0;
    });
  return __syncthreads_or(is_spoiled);
}

// Any weights, of the window's shape. A tile has two runs in each column, of 64 bytes each.
template <class In, class Out, class Filter, class Form>
__global__ void __launch_bounds__(STENCIL_THREADS, 5)
    filter_dense(void *results, const void *data, const void *constant, const Stencil given,
                 bool only_replaces_nan, const void *weights) {
  typedef typename Filter::T T;
  constexpr int N = 64 / sizeof(T), RUNS = IN_LOOPS ? STENCIL_THREADS : 1;
  const Stencil s = Form::apply(given);
  T *held = dynamic_shared<T>();
  for_each_block(s.tile_count(), [&](int64_t number) {
    const Tile tile(s, uint32_t(number));
    if (only_replaces_nan && !has_nan(tile, (Element<Out> *)results)) return;
    T totals[RUNS][N];
    for (int run = 0; run < RUNS; run++)
#pragma unroll
      for (int k = 0; k < N; k++) totals[run][k] = Filter::identity();
#pragma unroll 1
    for (int dz = 0; dz < s.window[DEPTH]; dz++)
      for (int dy = 0; dy < s.window[HEIGHT]; dy += s.piece[HEIGHT])
        for (int dx = 0; dx < s.window[WIDTH]; dx += s.piece[WIDTH]) {
          if (dz | dy | dx) __syncthreads();
          tile.load(held, (const Element<In> *)data, (const T *)constant, dz, dy, dx);
          __syncthreads();
          int down = lesser(s.piece[HEIGHT], s.window[HEIGHT] - dy),
              across = lesser(s.piece[WIDTH], s.window[WIDTH] - dx);
          int64_t first = (int64_t(dz) * s.window[HEIGHT] + dy) * s.window[WIDTH] + dx;
          for (int run = 0, place = tile.rank(); run < RUNS; run++, place++) {
            const T *values = held + place / TILE_COLUMNS * N * s.pitch() + place % TILE_COLUMNS;
#pragma unroll(Form::IS_SMALL &&Form::SIZES[WIDTH] <= 5 ? 5 : 1)
            for (int x = 0; x < across; x++)
              slide<Filter, Form>(totals[run], values + x * s.in.lanes, s.pitch(), (const T *)weights,
                                  first + x, s.window[WIDTH], down);
          }
        }
    for (int run = 0, place = tile.rank(); run < RUNS; run++, place++)
      tile.for_results<N>(
          (Element<Out> *)results, place / TILE_COLUMNS * N, place % TILE_COLUMNS,
          [&](int k, Element<Out> *result) { *result = nearest_element<Out>(totals[run][k]); });
  });
}

// Along the rows, into a second tile, and then down its columns. The window has no depth, its whole height is
// in each piece, and a height of 1 has no weights.
template <class In, class Out, class Filter, class Form>
__global__ void __launch_bounds__(STENCIL_THREADS, 5)
    filter_separable(void *results, const void *data, const void *constant, const Stencil given,
                     bool only_replaces_nan, const void *row_weights, const void *column_weights) {
  typedef typename Filter::T T;
  constexpr bool HAS_LONG_RUNS =
      sizeof(T) == 4 && Form::LANES && Form::TILE_ROWS % 16 == 0; // which still occupy most threads
  constexpr int ACROSS = !HAS_LONG_RUNS ? 8 : Form::LANES == 3 ? 16 : 24;
  constexpr int DOWN = HAS_LONG_RUNS && Form::TILE_ROWS > 16 ? 16 : 8, MIDDLE_PITCH = TILE_COLUMNS + 1;
  const Stencil s = Form::apply(given);
  const int rows = s.held_rows(), lanes = s.in.lanes;
  T *held = dynamic_shared<T>(), *middle = held + rows * s.pitch();
  for_each_block(s.tile_count(), [&](int64_t number) {
    const Tile tile(s, uint32_t(number));
    if (only_replaces_nan && !has_nan(tile, (Element<Out> *)results)) return;
    for (int dx = 0; dx < s.window[WIDTH]; dx += s.piece[WIDTH]) {
      tile.load(held, (const Element<In> *)data, (const T *)constant, 0, 0, dx);
      __syncthreads();
#pragma unroll 1
      for (int run = tile.rank(); run < rows * (TILE_COLUMNS / ACROSS); run += tile.threads()) {
        int row = run % rows, column = run / rows / lanes * ACROSS * lanes + run / rows % lanes;
        T totals[ACROSS], *kept = middle + row * MIDDLE_PITCH + column;
#pragma unroll
        for (int k = 0; k < ACROSS; k++) totals[k] = dx ? kept[k * lanes] : Filter::identity();
        slide<Filter, Form>(totals, held + row * s.pitch() + column, lanes, (const T *)row_weights, dx, 1,
                            lesser(s.piece[WIDTH], s.window[WIDTH] - dx));
#pragma unroll
        for (int k = 0; k < ACROSS; k++) kept[k * lanes] = totals[k];
      }
      __syncthreads();
    }
#pragma unroll 1
    for (int run = tile.rank(); run < s.tile_rows / DOWN * TILE_COLUMNS; run += tile.threads()) {
      int row = run / TILE_COLUMNS * DOWN, column = run % TILE_COLUMNS, taps = s.window[HEIGHT];
      const T *kept = middle + row * MIDDLE_PITCH + column;
      T totals[DOWN];
#pragma unroll
      for (int k = 0; k < DOWN; k++) totals[k] = taps == 1 ? kept[k * MIDDLE_PITCH] : Filter::identity();
      if (taps > 1) slide<Filter, Form>(totals, kept, MIDDLE_PITCH, (const T *)column_weights, 0, 1, taps);
      tile.for_results<DOWN>((Element<Out> *)results, row, column,
                             [&](int k, Element<Out> *result) { *result = nearest_element<Out>(totals[k]); });
    }
  });
}

// For pictures or rows that would leave a tile mostly empty.
template <class In, class Out, class Filter, class Form>
__global__ void filter_untiled(void *results, const void *data, const void *constant, const Stencil s,
                               const void *weights) {
  typedef typename Filter::T T;
  for_each_index(s.result_count(), [&](int64_t index) {
    T total = Filter::identity();
    read_window<Form>(s, uint32_t(index), (const Element<In> *)data, (const T *)constant,
                      [&](int tap, T value) {
                        total = Filter::add(total, Filter::weight((const T *)weights, tap), value);
                      });
    ((Element<Out> *)results)[index] = nearest_element<Out>(total);
  });
}

// One warp writes a Gaussian's 2 * radius + 1 weights, which add up to 1.
template <class T>
__global__ void write_gaussian(void *weights, int radius, double sigma) {
  auto bell = [&](int x) { return exp(-0.5 / (sigma * sigma) * x * x); };
  double sum = 0;
  for (int x = lane_rank() - radius; x <= radius; x += WARP) sum += bell(x);
  sum = total_of_lanes(sum, [](double a, double b) { return a + b; });
  for (int x = lane_rank() - radius; x <= radius; x += WARP) ((T *)weights)[x + radius] = T(bell(x) / sum);
}
} // namespace lua_cuda
