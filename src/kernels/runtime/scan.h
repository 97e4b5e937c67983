// Running totals of packed elements. Every total is added up in a fixed order, so results repeat exactly.
//
// Rows are scanned in one pass, as one sequence that is cut into tiles wherever the rows may start. A "tail"
// is the total from the last start of a row. Each tile publishes its tail; the last of every 32 tiles also
// publishes theirs, and so on up. A tile then needs at most 31 tails from each level, and never waits for a
// chain of tiles. It waits only for earlier blocks, which a GPU starts first.
//
// This is decoupled look-back, over a fixed tree. For example, tile 70 adds the tails of tiles 0 to 31 and 32
// to 63 from the second level, and those of tiles 64 to 69 from the first.
#pragma once

#include "combine.h"
#include "warps.h"

namespace lua_cuda {
template <class To, class T>
DEVICE Element<To> total_element(T total) {
  return Element<To>::of(canonical(total));
}

#ifdef LUA_CUDA_LOOPS
template <class From, class To, class T, class Combine>
__global__ void scan_in_order(void *results, const void *elements, int64_t outer, int64_t length,
                              int64_t inner) {
  constexpr int64_t WIDTH = 2048;
  for (int64_t slab = 0; slab < outer; slab++) {
    const auto *in = (const Element<From> *)elements + slab * length * inner;
    auto *out = (Element<To> *)results + slab * length * inner;
    if (inner == 1) {
      T total = T(in[0].value());
      out[0] = total_element<To>(total);
      for (int64_t k = 1; k < length; k++)
        out[k] = total_element<To>(total = Combine()(total, T(in[k].value())));
      continue;
    }
    for (int64_t first = 0; first < inner; first += WIDTH) {
      T totals[WIDTH];
      int64_t width = lesser(WIDTH, inner - first);
      for (int64_t c = 0; c < width; c++)
        out[first + c] = total_element<To>(totals[c] = T(in[first + c].value()));
      for (int64_t at = first + inner; at < length * inner; at += inner)
        for (int64_t c = 0; c < width; c++)
          out[at + c] = total_element<To>(totals[c] = Combine()(totals[c], T(in[at + c].value())));
    }
  }
}
#else
// Each word of a published value shares 64 bits with its own flag, so it needs no fence.
template <class T>
struct Published {
  static constexpr int WORDS = (sizeof(T) + 3) / 4;
  volatile uint64_t flagged[WORDS];

  DEVICE void set(T value) {
    uint32_t words[WORDS] = {};
    memcpy(words, &value, sizeof value);
    for (int w = 0; w < WORDS; w++) flagged[w] = words[w] | uint64_t(1) << 32;
  }

  DEVICE T await() const {
    uint32_t words[WORDS];
    for (int w = 0; w < WORDS; w++) {
      uint64_t seen;
      do seen = flagged[w];
      while (seen == 0);
      words[w] = uint32_t(seen);
    }
    T value;
    memcpy((void *)&value, words, sizeof value);
    return value;
  }
};

template <class T, class Combine>
struct Tails {
  Published<T> *published; // a level has room for every tile
  int64_t first_tile;      // of the row in which this tile starts

  DEVICE Published<T> &at(int level, int64_t entry) const {
    return published[level * int64_t(gridDim.x) + entry];
  }

  // A warp adds up what one level has of this row, before this tile.
  DEVICE T earlier(int level) const {
    int64_t own = int64_t(blockIdx.x) >> 5 * level, entry = own - own % 32 + lane_rank();
    bool counts = entry < own && (entry + 1) << 5 * level > first_tile;
    return total_of_lanes(counts ? at(level, entry).await() : Combine::template identity<T>(), Combine());
  }

  // Warp l gives level l's part of the total before the tile, and publishes what the tile ends above it.
  DEVICE T exchange(T tail, bool has_start) const {
    int level = warp_rank();
    if (threadIdx.x == 0) at(0, blockIdx.x).set(tail);
    T part = earlier(level);
    if ((int64_t(blockIdx.x) + 1) % (int64_t(32) << 5 * level) == 0) {
      for (int lower = 0; lower <= level && !has_start; lower++)
        tail = Combine()(lower == level ? part : earlier(lower), tail);
      if (lane_rank() == 0) at(level + 1, int64_t(blockIdx.x) >> 5 * (level + 1)).set(tail);
    }
    return part;
  }
};

// A thread takes N neighbours in each of its warp's rounds. A column is a position in a row, from 0; what
// lies d elements before an element is in its row if its column is d or more.
template <class From, class To, class T, class Combine, class Column, int THREADS, int ROUNDS, int N>
__global__ void __launch_bounds__(THREADS)
    scan_rows(void *results, const void *elements, void *tails, int levels, int64_t count, Column length) {
  constexpr int WARPS = THREADS / 32, ROUND = 32 * N, SPAN = ROUNDS * ROUND, TILE = WARPS * SPAN;
  __shared__ T warp_tails[WARPS], parts[WARPS];
  const Combine combine;
  const T identity = Combine::template identity<T>();
  const int lane = lane_rank(), warp = warp_rank();
  const int64_t tile_first = int64_t(blockIdx.x) * TILE, first = tile_first + warp * SPAN + lane * N;

  Neighbours<Element<From>, N> held[ROUNDS];
#pragma unroll
  for (int r = 0; r < ROUNDS; r++)
    held[r] = held->load((const Element<From> *)elements + first + r * ROUND, count - first - r * ROUND);

  const Column tile_column = Column(tile_first % length), warp_column = (tile_column + warp * SPAN) % length;
  const Column step = ROUND % length;
  Column column = (warp_column + lane * N) % length;
  T totals[ROUNDS][N], carry = identity;
#pragma unroll
  for (int r = 0; r < ROUNDS; r++) {
    Column last = column;
    totals[r][0] = T(held[r].items[0].value());
#pragma unroll
    for (int k = 1; k < N; k++) {
      T value = T(held[r].items[k].value());
      last = last + 1 == length ? 0 : last + 1;
      totals[r][k] = last == 0 ? value : combine(totals[r][k - 1], value);
    }
    T tail = totals[r][N - 1];
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2) {
      T earlier = from_earlier_lane(tail, distance);
      if (lane >= distance && last >= distance * N) tail = combine(earlier, tail);
    }
    if (r > 0 && last >= (lane + 1) * N) tail = combine(carry, tail);
    T before = from_earlier_lane(tail, 1);
    if (lane == 0) before = carry;
    carry = from_lane(tail, 31);
#pragma unroll
    for (int k = 0; k < N; k++)
      if (column > 0 && column + k < length) totals[r][k] = combine(before, totals[r][k]);
    column += column + step >= length ? step - length : step;
  }
  if (lane == 0) warp_tails[warp] = carry;
  __syncthreads();

  // The total of a row's part in the warps before `end`, of whose elements it has the last `reach`.
  auto tail_of_warps = [&](int end, Column reach) {
    T tail = identity;
    for (int w = 0; w < end; w++)
      if (reach > (end - 1 - w) * SPAN) tail = combine(tail, warp_tails[w]);
    return tail;
  };
  if (warp < levels) {
    Column reach = (tile_column + TILE - 1) % length + 1;
    Tails<T, Combine> others = {(Published<T> *)tails, (tile_first - tile_column) / TILE};
    T part = others.exchange(tail_of_warps(WARPS, reach), reach <= TILE);
    if (lane == 0) parts[warp] = part;
  }
  T before = tail_of_warps(warp, warp_column);
  __syncthreads();
  for (int level = 0; level < levels && warp_column > warp * SPAN; level++)
    before = combine(parts[level], before);

  const Column continuing = warp_column == 0 ? 0 : length - warp_column;
#pragma unroll
  for (int r = 0; r < ROUNDS; r++) {
    Neighbours<Element<To>, N> out;
#pragma unroll
    for (int k = 0; k < N; k++)
      out.items[k] = total_element<To>(r * ROUND + lane * N + k < continuing ? combine(before, totals[r][k])
                                                                             : totals[r][k]);
    out.store((Element<To> *)results + first + r * ROUND, count - first - r * ROUND);
  }
}

// Each column of threads walks down one chunk of one column, in steps of ROWS rows to a thread. It writes
// either the chunk's total, or the running totals, which start from the scan of those.
template <class From, class To, class T, class Combine, int ROWS, bool TotalsOnly>
__global__ void __launch_bounds__(512, 2)
    scan_columns(void *results, const void *elements, const void *chunk_totals, int64_t outer, int64_t length,
                 int64_t inner, int64_t chunk) {
  __shared__ T tails[2][512]; // steps take turns, which saves a barrier
  const Combine combine;
  const T identity = Combine::template identity<T>();
  const int64_t chunks = (length + chunk - 1) / chunk, index = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
  const int64_t strip = index / inner, slab = strip / chunks, row = (strip - slab * chunks) * chunk;
  const int step = ROWS * blockDim.y, own = ROWS * threadIdx.y;
  const bool exists = slab < outer;
  int64_t at = (slab * length + row + own) * inner + index - strip * inner;
  int64_t left = exists ? lesser(chunk, length - row) - own : 0;
  T carry = !TotalsOnly && exists && row > 0 ? ((const T *)chunk_totals)[index - inner] : identity;

  Element<From> held[ROWS] = {};
  auto fetch = [&](int64_t first, int count) {
    const auto *in = (const Element<From> *)elements + first;
#pragma unroll
    for (int k = 0; k < ROWS; k++, in += inner)
      if (k < count) held[k] = *in;
  };
  auto rows_of = [](int64_t count) { return int(count < 0 ? 0 : lesser(count, int64_t(ROWS))); };
  fetch(at, rows_of(left));
  for (int64_t turn = 0; turn * step < chunk; turn++, at += step * inner, left -= step) {
    const int count = rows_of(left);
    T totals[ROWS], tail = identity;
#pragma unroll
    for (int k = 0; k < ROWS; k++) totals[k] = tail = k < count ? combine(tail, T(held[k].value())) : tail;
    fetch(at + step * inner, rows_of(left - step));
    T *shared = tails[turn % 2] + threadIdx.x, before = carry;
    shared[threadIdx.y * blockDim.x] = tail;
    __syncthreads();
    for (int y = 0; y < blockDim.y; y++) {
      if (y == threadIdx.y) before = carry;
      carry = combine(carry, shared[y * blockDim.x]);
    }
    auto *out = (Element<To> *)results + at;
#pragma unroll
    for (int k = 0; k < (TotalsOnly ? 0 : ROWS); k++, out += inner)
      if (k < count) *out = total_element<To>(combine(before, totals[k]));
  }
  if (TotalsOnly && exists && threadIdx.y == 0) ((T *)results)[index] = carry;
}
#endif
} // namespace lua_cuda
