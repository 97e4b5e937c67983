// Medians of windows. Of an even number of values it is the upper middle one, and any NaN gives NaN.
// All kernels give the same bits, since a zero has no sign and a NaN has every other bit set.
#pragma once

#include "order.h"
#include "stencil.h"

namespace lua_cuda {
template <class T>
DEVICE void exchange(T &low, T &high) {
  T lower = outermost<false>(low, high);
  high = outermost<true>(low, high);
  low = lower;
}

// Batcher's merge exchange. The compiler drops the steps that do not lead to the middle.
template <int N>
struct Network {
  int count = 0, lows[N * N] = {}, highs[N * N] = {};

  __host__ __device__ constexpr Network() {
    for (int run = 1; run < N; run *= 2)
      for (int gap = run; gap > 0; gap /= 2)
        for (int first = gap % run; first + gap < N; first += 2 * gap)
          for (int low = first; low < first + gap && low + gap < N; low++)
            if (low / (2 * run) == (low + gap) / (2 * run)) lows[count] = low, highs[count++] = low + gap;
  }
};
template <int N>
constexpr Network<N> NETWORK;

template <int First, int End, int N, class T>
DEVICE void run_network(T (&values)[N]) {
  if constexpr (End - First == 1) {
    constexpr int low = NETWORK<N>.lows[First], high = NETWORK<N>.highs[First];
    exchange(values[low], values[high]);
  } else if constexpr (End > First) {
    run_network<First, (First + End) / 2>(values);
    run_network<(First + End) / 2, End>(values);
  }
}

template <int N, class T>
DEVICE void put_in_order(T (&values)[N]) {
  run_network<0, NETWORK<N>.count>(values);
}

template <class T>
DEVICE T middle_of(T a, T b, T c) {
  exchange(a, b);
  return outermost<true>(a, outermost<false>(b, c));
}

// With each row of a 3 by 3 window in order, its median is that of the greatest low, the middle middle and
// the least high. Three windows share a row.
template <int N, class T>
DEVICE void medians_of_nine(T (&medians)[N], const T *values, int pitch, int lanes) {
  T rows[N + 2][3];
#pragma unroll
  for (int k = 0; k < N + 2; k++) {
#pragma unroll
    for (int x = 0; x < 3; x++) rows[k][x] = values[k * pitch + x * lanes];
    put_in_order(rows[k]);
    if (k < 2) continue;
    const T *a = rows[k - 2], *b = rows[k - 1], *c = rows[k];
    medians[k - 2] =
        middle_of(outermost<true>(outermost<true>(a[0], b[0]), c[0]), middle_of(a[1], b[1], c[1]),
                  outermost<false>(outermost<false>(a[2], b[2]), c[2]));
  }
}

template <class Format, class T>
DEVICE Element<Format> median_element(T value) {
  Element<Format> element = Element<Format>::of(value + T(0));
  if (value != value) element.bits[0] = Bits<Format::size>(-1) >> 1;
  return element;
}

// For windows that fit in registers. Shared memory holds a tile of each of their slices.
template <class Format, class T, class Form>
__global__ void __launch_bounds__(STENCIL_THREADS, Form::TAPS * sizeof(T) <= 100 ? BLOCKS_PER_SM(7) : 1)
    median_of_few(void *results, const void *data, const void *constant, const Stencil given) {
  constexpr int D = Form::SIZES[DEPTH], H = Form::SIZES[HEIGHT], W = Form::SIZES[WIDTH];
  constexpr bool IS_NINE = D == 1 && H == 3 && W == 3;
  constexpr int N = IS_NINE ? 16 : 1;
  const Stencil s = Form::apply(given);
  const int pitch = s.pitch(), slice = pitch * s.held_rows();
  T *held = dynamic_shared<T>();
  for_each_block(s.tile_count(), [&](int64_t number) {
    const Tile tile(s, uint32_t(number));
#pragma unroll 1
    for (int dz = 0; dz < D; dz++)
      tile.load(held + dz * slice, (const Element<Format> *)data, (const T *)constant, dz, 0, 0);
    __syncthreads();
#pragma unroll 1
    for (int run = tile.rank(); run < s.tile_rows / N * TILE_COLUMNS; run += tile.threads()) {
      int row = run / TILE_COLUMNS * N, column = run % TILE_COLUMNS;
      const T *first = held + row * pitch + column;
      T medians[N];
      if constexpr (IS_NINE) {
        medians_of_nine(medians, first, pitch, s.in.lanes);
      } else {
        T values[Form::TAPS];
#pragma unroll
        for (int i = 0; i < Form::TAPS; i++)
          values[i] = first[i / (H * W) * slice + i / W % H * pitch + i % W * s.in.lanes];
        put_in_order(values);
        medians[0] = values[Form::TAPS / 2];
      }
      tile.for_results<N>((Element<Format> *)results, row, column, [&](int k, Element<Format> *result) {
        *result = median_element<Format>(medians[k]);
      });
    }
  });
}

// The same, for pictures or rows that would leave a tile mostly empty.
template <class Format, class T, class Form>
__global__ void median_untiled(void *results, const void *data, const void *constant, const Stencil s) {
  for_each_index(s.result_count(), [&](int64_t index) {
    T values[Form::TAPS];
    read_window<Form>(s, uint32_t(index), (const Element<Format> *)data, (const T *)constant,
                      [&](int tap, T value) { values[tap] = value; });
    put_in_order(values);
    ((Element<Format> *)results)[index] = median_element<Format>(values[Form::TAPS / 2]);
  });
}

// For any window. A thread halves the range of keys in which its median lies, by counting those up to a
// guess.
template <int Bytes>
__global__ void median_of_many(void *results, const void *data, const void *constant,
                               const Order<Bytes> order, const Stencil s) {
  typedef typename Order<Bytes>::Key Key;
  const Volumes &in = s.in;
  for_each_index(s.result_count(), [&](int64_t index) {
    int64_t row = index / in.columns(), column = index % in.columns(), slice = row / in.extents[HEIGHT];
    int64_t volume = slice / in.extents[DEPTH], x = column / in.lanes - s.before[WIDTH];
    int64_t z = slice % in.extents[DEPTH] - s.before[DEPTH], y = row % in.extents[HEIGHT] - s.before[HEIGHT];
    int lane = int(column % in.lanes);
    bool is_inside = (z | y | x) >= 0 && z + s.window[DEPTH] <= in.extents[DEPTH] &&
                     y + s.window[HEIGHT] <= in.extents[HEIGHT] && x + s.window[WIDTH] <= in.extents[WIDTH];
    auto for_each_key = [&](auto use) {
      const auto *all = (const Raw<Bytes> *)data;
      for (int dz = 0; dz < s.window[DEPTH]; dz++)
        for (int dy = 0; dy < s.window[HEIGHT]; dy++) {
          if (is_inside) {
            const Raw<Bytes> *first = all + in.row_offset(volume, z + dz, y + dy) + x * in.lanes + lane;
            for (int dx = 0; dx < s.window[WIDTH]; dx++) use(order.key(first[dx * in.lanes].bits));
          } else {
#pragma unroll 1
            for (int dx = 0; dx < s.window[WIDTH]; dx++)
              use(order.key(
                  in.read(all, (const Bits<Bytes> *)constant, volume, z + dz, y + dy, x + dx, lane)));
          }
        }
    };
    // The median lies among the keys from `low` to `high`, which are both keys of the window.
    Key low = ~Key(0), high = 0;
    for_each_key([&](Key key) { low = least(low, key), high = greatest(high, key); });
    if (order.is_nan(order.sort_key_of(high))) low = high;
    for (int middle = s.window[DEPTH] * s.window[HEIGHT] * s.window[WIDTH] / 2; low < high;) {
      Key guess = low + (high - low) / 2, below = low, above = high;
      int count = 0;
      for_each_key([&](Key key) {
        count += key <= guess;
        below = key <= guess ? greatest(below, key) : below;
        above = key <= guess ? above : least(above, key);
      });
      if (count > middle) high = below;
      if (count <= middle) low = above;
    }
    low = order.sort_key_of(low);
    ((Bits<Bytes> *)results)[index] = order.is_nan(low) ? Bits<Bytes>(-1) >> 1 : order.bits(low);
  });
}
} // namespace lua_cuda
