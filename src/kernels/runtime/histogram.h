// Counts elements into bins, or combines values by the bins of their rows. Where the bins fit, a block works
// in shared memory, with a copy for each of some lanes, and adds its results to the totals at its end.
//
// For example, 256 counters take 1 KiB, so there is room for 32 copies, and the lanes of a warp never queue
// at one. With more bins than fit, a block keeps only those that it has sampled, and adds the rest to the
// totals directly.
#pragma once

#include "combine.h"
#include "positions.h"

namespace lua_cuda {
// A binner gives an element's bin from 0, or -1. The rule's extent is the number of bins. Where they are few,
// `guess` finds most elements' bins without a branch, and says whether it did.
template <class Format>
struct ByPosition {
  typedef Element<Format> Item;
  Rule rule;
  void *first_bad;

  DEVICE ByPosition(const Rule &rule, const void *, void *first_bad) : rule(rule), first_bad(first_bad) {}
  DEVICE int64_t bin(Item item, int64_t index) const { return rule.place(item.value(), index, first_bad); }

  DEVICE bool guess(Item item, int &bin) const {
    typedef Either<sizeof(Item) < 4, uint32_t, uint64_t> Place;
    Place place = Place(item.value()) - Place(rule.origin);
    bin = int(place);
    return (place < Place(rule.extent)) & (uint64_t(rule.origin) < 2);
  }
};

// The edges decide. Where they are even, arithmetic gives the same, unless a value is within rounding of one.
template <class Format, class Edge, bool Even>
struct ByEdges {
  typedef Element<Format> Item;
  const Edge *edges;
  int bins;
  Edge low, high, scale, margin;

  DEVICE ByEdges(const Rule &rule, const void *edges, void *)
      : edges((const Edge *)edges), bins(int(rule.extent)) {
    low = this->edges[0], high = this->edges[bins], scale = bins / (high - low);
    margin = 4 * Edge(sizeof(Edge) == 4 ? FLT_EPSILON : DBL_EPSILON) *
             (fmax(fabs(low), fabs(high)) * scale + bins);
    if (!(scale > 0)) margin = Edge(HUGE_VAL);
  }

  // The first edge is exact, so a place just under 0 may round up to it.
  DEVICE bool guess(Item item, int &bin) const {
    Edge x = Edge(item.value()), place = (x - low) * scale;
    bool is_inside = Even & (x >= low) & (place + margin < Edge(bins));
    if (IN_LOOPS && !is_inside) return false;
    bin = int(place + margin);
    return is_inside & (bin == int(place - margin));
  }

  DEVICE int bin(Item item, int64_t) const {
    Edge x = Edge(item.value());
    int found;
    if (guess(item, found)) return found;
    if (!(x >= low && x <= high)) return -1;
    if (!(Even && margin < Edge(0.5))) return search(edges, x, 0, bins);
    int near = int((x - low) * scale);
    return search(edges, x, max(near - 1, 0), min(near + 2, bins));
  }

  // The last bin from `first` up to `end` that starts at x or before it.
  static __device__ __noinline__ int search(const Edge *edges, Edge x, int first, int end) {
    while (end - first > 1) {
      int middle = (first + end) / 2;
      if (edges[middle] <= x)
        first = middle;
      else
        end = middle;
    }
    return first;
  }
};

// As NumPy spaces them. `extremes`, if there are any, are the least and greatest finite elements.
template <class Edge>
__global__ void even_edges(void *edges, int64_t bins, const void *extremes, double given_low,
                           double given_high) {
  double low = given_low == given_low ? given_low : ((const double *)extremes)[0];
  double high = given_high == given_high ? given_high : ((const double *)extremes)[1];
  if (low > high && given_low == given_low) high = low;
  if (low > high && given_high == given_high) low = high;
  if (low > high) low = 0, high = 1;
  if (low == high) low -= 0.5, high += 0.5;
  double step = (high - low) / bins;
  for_each_index(bins + 1, [=](int64_t k) {
    double edge = step < HUGE_VAL ? k * step + low : between(low, high, double(k) / bins);
    ((Edge *)edges)[k] = Edge(k == bins ? high : edge);
  });
}

// A block's totals, with the copies of a bin side by side.
template <class T>
struct SharedBins {
  T *shared;
  int bins, copy_bits;

  DEVICE T *own(int bin) const {
    return shared + ((bin << copy_bits) + (thread_rank() & ((1 << copy_bits) - 1)));
  }

  DEVICE void start(T identity) const {
    for (int at = thread_rank(); at < bins << copy_bits; at += block_threads()) shared[at] = identity;
    __syncthreads();
  }

  // Blocks end together, so each starts at bins of its own, and they do not all queue at the same totals.
  template <class Combine, class Give>
  DEVICE void finish(Combine combine, Give give) const {
    __syncthreads();
    const int first = IN_LOOPS ? 0 : blockIdx.x % (bins / block_threads() + 1) * block_threads();
    for (int turn = thread_rank(); turn < bins; turn += block_threads()) {
      const int bin = first + turn - (first + turn < bins ? 0 : bins);
      T total = *own(bin);
      for (int copy = 1; copy < 1 << copy_bits; copy++) // each thread from its own, for the banks
        total =
            combine(total, shared[(bin << copy_bits) + ((thread_rank() + copy) & ((1 << copy_bits) - 1))]);
      give(bin, total);
    }
  }

  DEVICE void add_to(uint64_t *counts) const {
    finish(Sum(), [=](int bin, T count) {
      if (count) atomicAdd(counts + bin, uint64_t(count));
    });
  }
};

// A block's totals of only those bins that its threads have sampled, which are likely to include any at which
// they would queue.
template <class T>
struct SampledBins {
  static constexpr int SLOTS = 2048;
  static constexpr uint64_t NO_BIN = ~uint64_t(0);
  uint64_t owners[SLOTS];
  T totals[SLOTS];

  DEVICE void start(T identity, int64_t sample) {
    for (int slot = thread_rank(); slot < SLOTS; slot += block_threads())
      owners[slot] = NO_BIN, totals[slot] = identity;
    __syncthreads();
    if (sample >= 0) atomicCAS(owners + sample % SLOTS, NO_BIN, uint64_t(sample));
    __syncthreads();
  }

  DEVICE bool has(uint64_t bin) const { return owners[bin % SLOTS] == bin; }
  DEVICE T *own(uint64_t bin) { return totals + bin % SLOTS; }

  template <class Give>
  DEVICE void finish(Give give) const {
    __syncthreads();
    for (int slot = thread_rank(); slot < SLOTS; slot += block_threads())
      if (owners[slot] != NO_BIN) give(owners[slot], totals[slot]);
  }
};

template <class Binner, class Packet>
DEVICE Neighbours<int, Packet::COUNT> bins_among_few(const Binner &binner, const Packet &packet,
                                                     int64_t index) {
  Neighbours<int, Packet::COUNT> bins;
  bool are_guessed = true;
#pragma unroll
  for (int k = 0; k < Packet::COUNT; k++) are_guessed &= binner.guess(packet.items[k], bins.items[k]);
  if (are_guessed) return bins;
#pragma unroll
  for (int k = 0; k < Packet::COUNT; k++) bins.items[k] = int(binner.bin(packet.items[k], index + k));
  return bins;
}

template <class Binner>
DEVICE void count_in_few(uint64_t *counts, const typename Binner::Item *items, int64_t first, int64_t end,
                         const Binner binner, const SharedBins<uint32_t> shared_bins) {
  shared_bins.start(0);
  for_each_packet(items, first, end, [=](auto packet, int64_t index) {
    int bins[packet.COUNT];
    bool are_guessed = true;
#pragma unroll
    for (int k = 0; k < packet.COUNT; k++) are_guessed &= binner.guess(packet.items[k], bins[k]);
    if (are_guessed) {
#pragma unroll
      for (int bin : bins) atomicAdd(shared_bins.own(bin), 1U);
      return;
    }
#pragma unroll
    for (int k = 0; k < packet.COUNT; k++) {
      auto bin = binner.bin(packet.items[k], index + k);
      if (bin >= 0) atomicAdd(shared_bins.own(int(bin)), 1U);
    }
  });
  shared_bins.add_to(counts);
}

template <class Binner>
DEVICE void count_in_many(uint64_t *counts, const typename Binner::Item *items, int64_t first, int64_t end,
                          const Binner binner) {
  __shared__ SampledBins<uint32_t> shared_bins;
  const int64_t sampled = first + (end - first) * thread_rank() / block_threads();
  shared_bins.start(0, binner.bin(items[sampled], sampled));
  for_each_element(items, first, end, [&](auto item, int64_t index) {
    const int64_t bin = binner.bin(item, index);
    if (bin < 0) return;
    if (shared_bins.has(bin))
      atomicAdd(shared_bins.own(bin), 1U);
    else
      atomicAdd(counts + bin, uint64_t(1));
  });
  shared_bins.finish([=](int64_t bin, uint32_t count) { atomicAdd(counts + bin, uint64_t(count)); });
}

template <class Binner, bool InShared>
constexpr int COUNTER_BYTES = sizeof(uint32_t);

// Each of the `rows` of `length` elements has a row of counts.
template <class Binner, bool InShared>
__global__ void __launch_bounds__(512)
    count_bins(void *counts, const void *elements, const void *edges, void *first_bad, const Rule rule,
               int64_t rows, int64_t length, int64_t chunk, int copy_bits) {
  const auto *items = (const typename Binner::Item *)elements;
  const Binner binner(rule, edges, first_bad);
  const int64_t chunks = (length + chunk - 1) / chunk;
  for_each_block(rows * chunks, [=](int64_t block) {
    const int64_t row = block / chunks, first = row * length + block % chunks * chunk;
    const int64_t end = lesser(first + chunk, (row + 1) * length);
    uint64_t *own = (uint64_t *)counts + row * rule.extent;
    if constexpr (InShared)
      count_in_few(own, items, first, end, binner, {dynamic_shared<uint32_t>(), int(rule.extent), copy_bits});
    else
      count_in_many(own, items, first, end, binner);
  });
}

template <class Binner, class Label>
constexpr int LABEL_COUNTER_BYTES = sizeof(uint32_t);

// Writes each element's bin as it counts it, which spares a pass. The bins fit in shared memory. The blocks
// take turns at tiles, so that they end together, and the labels that stay in the cache are the last ones.
template <class Binner, class Label>
__global__ void __launch_bounds__(1024)
    label_and_count(void *labels, void *counts, const void *elements, const Rule rule, int64_t size,
                    int64_t blocks, int copy_bits) {
  typedef typename Binner::Item Item;
  const Binner binner(rule, nullptr, nullptr);
  const SharedBins<uint32_t> shared_bins = {dynamic_shared<uint32_t>(), int(rule.extent), copy_bits};
  auto label = [=](auto packet, int64_t index) {
    const auto bins = bins_among_few(binner, packet, index);
    Neighbours<Label, bins.COUNT> own;
#pragma unroll
    for (int k = 0; k < bins.COUNT; k++) {
      own.items[k] = Label(bins.items[k]);
      if (bins.items[k] >= 0) atomicAdd(shared_bins.own(bins.items[k]), 1U);
    }
    own.store((Label *)labels + index, bins.COUNT);
  };
  for_each_block(blocks, [=](int64_t block) {
    const int64_t tile = 64 / sizeof(Item) * (IN_LOOPS ? 1024 : block_threads());
    shared_bins.start(0);
    for (int64_t first = block * tile; first < size; first += blocks * tile)
      for_each_packet((const Item *)elements, first, lesser(first + tile, size), label);
    shared_bins.add_to((uint64_t *)counts);
  });
}

// Gives each element a cell in a table with a column for each bin, or -1. Its row in that table is the cell
// that it already has, if `refines`, and otherwise the row of `length` elements that it lies in.
template <class Binner, class Cell>
__global__ void write_cells_of_bins(void *cells, const void *elements, const void *edges, void *first_bad,
                                    const Rule rule, int64_t size, int64_t length, bool refines) {
  const Binner binner(rule, edges, first_bad);
  for_each_index(size, [=](int64_t index) {
    const int64_t bin = binner.bin(((const typename Binner::Item *)elements)[index], index);
    int64_t row = refines ? ((const Cell *)cells)[index] : 0;
    if (!refines && index >= length) row = index / length;
    ((Cell *)cells)[index] = Cell(bin < 0 || row < 0 ? -1 : row * rule.extent + bin);
  });
}

enum Term { TERM_VALUE, TERM_ONE, TERM_POSITION, TERM_SQUARED_DISTANCE };

// Shared memory holds either a total for each cell, or one set of sampled bins.
template <class Binner, class Format, Term Kind, class Total, class Combine, bool InShared>
constexpr int BIN_BYTES = InShared ? sizeof(Total::read(0)) : sizeof(SampledBins<decltype(Total::read(0))>);

// Values are rows of `width`, and so are the totals. A block takes a chunk of rows; its threads cover a few
// of them at a time, so that each keeps to one column. A thread holds back a run of one bin, so that sorted
// or constant data does not queue at one address.
template <class Binner, class Format, Term Kind, class Total, class Combine, bool InShared>
__global__ void __launch_bounds__(512)
    combine_bins(void *totals, const void *elements, const void *edges, void *first_bad, const Rule rule,
                 const void *values, const void *centres, int64_t rows, int64_t width, int64_t chunk,
                 int copy_bits, bool skips_nan) {
  typedef decltype(Total::read(0)) T;
  typedef typename Binner::Item Item;
  const Binner binner(rule, edges, first_bad);
  auto give_to_all = [=](int64_t cell, T total) {
    combine_at((T *)totals + cell, total, Total(), Combine());
  };
  auto term = [=](Element<Format> value, int64_t row, int64_t cell) {
    if constexpr (Kind == TERM_SQUARED_DISTANCE)
      return squared_size(value.value() - ((const double *)centres)[cell]);
    if constexpr (Kind != TERM_SQUARED_DISTANCE)
      return Kind == TERM_VALUE ? T(value.value()) : Kind == TERM_ONE ? T(1) : T(row + 1);
  };
  auto read = [=](int64_t at) {
    return Kind == TERM_POSITION ? Element<Format>{} : ((const Element<Format> *)values)[at];
  };
#ifdef LUA_CUDA_LOOPS
  for (int64_t row = 0; row < rows; row++) {
    int64_t bin = binner.bin(((const Item *)elements)[row], row);
    for (int64_t column = 0; column < width && bin >= 0; column++) {
      auto value = read(row * width + column);
      if (!skips_nan || value.value() == value.value())
        give_to_all(bin * width + column, term(value, row, bin * width + column));
    }
  }
#else
  constexpr int IN_FLIGHT = 4;
  const T identity = Combine::template identity<T>();
  const int across = int(lesser(width, int64_t(blockDim.x))), step = blockDim.x / across;
  const int64_t first = blockIdx.x * chunk + threadIdx.x / across,
                end = lesser((blockIdx.x + 1) * chunk, rows);
  const SharedBins<T> few = {dynamic_shared<T>(), InShared ? int(rule.extent * width) : 0, copy_bits};
  SampledBins<T> &many = *dynamic_shared<SampledBins<T> >();
  if (InShared) few.start(identity);
  if (!InShared) {
    const int64_t bin = first < end ? binner.bin(((const Item *)elements)[first], first) : -1;
    many.start(identity, bin * width + threadIdx.x % across);
  }
  auto give = [&](int64_t cell, T total) {
    if (InShared || many.has(cell))
      combine_at(InShared ? few.own(int(cell)) : many.own(cell), total, Total(), Combine());
    else
      give_to_all(cell, total);
  };
  for (int64_t column = threadIdx.x % across; column < width && threadIdx.x < step * across;
       column += across) {
    int64_t held_cell = -1;
    T held = identity;
    for (int64_t row = first; row < end; row += IN_FLIGHT * step) {
      Item items[IN_FLIGHT];
      Element<Format> read_values[IN_FLIGHT];
#pragma unroll
      for (int u = 0; u < IN_FLIGHT; u++) {
        int64_t at = lesser(row + u * step, end - 1);
        items[u] = ((const Item *)elements)[at], read_values[u] = read(at * width + column);
      }
#pragma unroll
      for (int u = 0; u < IN_FLIGHT; u++) {
        int64_t bin = row + u * step < end ? binner.bin(items[u], row + u * step) : -1,
                cell = bin * width + column;
        if (bin < 0 || (skips_nan && read_values[u].value() != read_values[u].value())) continue;
        T next = term(read_values[u], row + u * step, cell);
        if (cell != held_cell && held_cell >= 0) give(held_cell, held);
        held = cell == held_cell ? Combine()(held, next) : next, held_cell = cell;
      }
    }
    if (held_cell >= 0) give(held_cell, held);
  }
  auto give_if_any = [=](int64_t cell, T total) {
    if (total != identity) give_to_all(cell, total);
  };
  if (InShared) few.finish(Combine(), give_if_any);
  if (!InShared) many.finish(give_if_any);
#endif
}

// These do not wait for the old total, as a loop that compares and swaps must.
template <bool Greatest>
DEVICE void keep_extreme(void *total, int value) {
  if (Greatest)
    atomicMax((long long *)total, (long long)value);
  else
    atomicMin((long long *)total, (long long)value);
}

// Doubles without a sign are in the order of their bits, and those with one in the opposite order. A NaN gets
// the sign that makes it win.
template <bool Greatest>
DEVICE void keep_extreme(void *total, float value) {
  const long long bits = value == value ? same_bits<long long>(double(value)) : ~0ULL >> Greatest;
  if (bits >= 0 && Greatest)
    atomicMax((long long *)total, bits);
  else if (bits >= 0)
    atomicMin((long long *)total, bits);
  else if (Greatest)
    atomicMin((unsigned long long *)total, (unsigned long long)bits);
  else
    atomicMax((unsigned long long *)total, (unsigned long long)bits);
}

template <class Label, class T, bool Greatest>
constexpr int EXTREME_BYTES = sizeof(uint32_t);

// The least or greatest of floats or ints, for bins that fit in shared memory. That has an atomic maximum
// only for 32 bits, so each value becomes a key that grows as the value gets better, with NaN best of all. It
// takes a third of the time of `combine_bins`, whose loops compare and swap. The blocks take turns at tiles
// from the last one back, since new labels of that end are still in the cache.
template <class Label, class T, bool Greatest>
__global__ void __launch_bounds__(1024, 1)
    extremes_of_bins(void *totals, const void *labels, const void *values, int bins, int64_t size,
                     int64_t blocks, int copy_bits, bool skips_nan) {
  constexpr uint32_t SIGN = 1U << 31, REVERSAL = Greatest ? 0 : ~0U;
  auto key_of = [](T value) {
    const uint32_t bits = same_bits<uint32_t>(value);
    return value != value ? ~0U : bits ^ (is_real<T> && bits & SIGN ? ~0U : SIGN) ^ REVERSAL;
  };
  auto value_of = [](uint32_t key) {
    key ^= REVERSAL;
    return same_bits<T>(key ^ (is_real<T> && !(key & SIGN) ? ~0U : SIGN));
  };
  const SharedBins<uint32_t> shared_bins = {dynamic_shared<uint32_t>(), bins, copy_bits};
  for_each_block(blocks, [=](int64_t block) {
    constexpr int N = 16 / sizeof(Label), IN_FLIGHT = 2;
    const int64_t step = N * block_threads(), tile = IN_FLIGHT * step,
                  start = ((size - 1) / tile - block) * tile;
    shared_bins.start(key_of(extreme<T>(!Greatest)));
    for (int64_t first = start + N * thread_rank(); first >= 0; first -= blocks * tile) {
      Neighbours<Label, N> places[IN_FLIGHT];
      Neighbours<T, N> held[IN_FLIGHT];
#pragma unroll
      for (int u = 0; u < IN_FLIGHT; u++) {
        const int64_t at = first + u * step;
        places[u] = places[u].load((const Label *)labels + at, size - at);
        held[u] = held[u].load((const T *)values + at, size - at);
      }
#pragma unroll
      for (int u = 0; u < IN_FLIGHT; u++)
#pragma unroll
        for (int k = 0; k < N; k++) {
          const T value = held[u].items[k];
          const bool is_in_bin = first + u * step + k < size && uint32_t(places[u].items[k]) < uint32_t(bins);
          if (is_in_bin && !(skips_nan && value != value))
            atomicMax(shared_bins.own(places[u].items[k]), key_of(value));
        }
    }
    shared_bins.finish(Extreme<true>(), [=](int bin, uint32_t key) {
      keep_extreme<Greatest>((uint64_t *)totals + bin, value_of(key));
    });
  });
}
} // namespace lua_cuda
