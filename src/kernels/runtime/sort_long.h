// Sorts long rows by one byte of their sort keys after another, from the lowest, as in Adinets and Merrill,
// "Onesweep: A Faster Least Significant Digit Radix Sort for GPUs". A histogram counts every byte of each
// row. Then a pass moves each key once: a tile orders its keys in shared memory, and learns where they go
// from the counts that earlier tiles publish. A byte in which all keys agree gets no pass.
//
// That is decoupled look-back. For example, i32 values below 65536 differ in two bytes, so they take the
// histogram and two passes.
#pragma once

#include "order.h"
#include "warps.h"

namespace lua_cuda {
#ifdef LUA_CUDA_LOOPS
// Passes take turns to write the two sides. Counting back from the last, side 0 comes first.
template <int Bytes, class Place>
struct Sides {
  Bits<Bytes> *keys[2];
  Place *places[2];
};

// Scratch memory holds one row.
template <int Bytes, class Place, bool IsArgsort, int DIGIT_BITS>
__global__ void sort_long_rows(void *results, void *keys, void *spare_keys, void *spare_places,
                               const void *elements, int64_t rows, int64_t length, const Order<Bytes> order) {
  typedef typename Order<Bytes>::Key Key;
  constexpr int DIGITS = (8 * Bytes + DIGIT_BITS - 1) / DIGIT_BITS, BINS = 1 << DIGIT_BITS;
  auto digit_of = [=](Key key, int digit) {
    return (IsArgsort ? key : order.sort_key_of(key)) >> digit * DIGIT_BITS & (BINS - 1);
  };
  for (int64_t row = 0; row < rows; row++) {
    const Bits<Bytes> *in = (const Bits<Bytes> *)elements + row * length;
    auto key_of = [=](int64_t k) { return IsArgsort ? order.sort_key(in[k]) : order.key(in[k]); };
    Place next[DIGITS][BINS] = {};
    for (int64_t k = 0; k < length; k++) {
      Key key = key_of(k);
      for (int digit = 0; digit < DIGITS; digit++) next[digit][digit_of(key, digit)]++;
    }
    int wanted[DIGITS] = {}, passes = 0;
    for (int digit = 0; digit < DIGITS; digit++)
      if (next[digit][digit_of(key_of(0), digit)] < length) wanted[passes++] = digit;
    passes += passes == 0;

    int64_t *positions = (int64_t *)results + row * length * IsArgsort;
    Sides<Bytes, Place> sides = {{(Bits<Bytes> *)keys + row * length * !IsArgsort, (Bits<Bytes> *)spare_keys},
                                 {(Place *)positions, (Place *)spare_places}};
    for (int pass = 0; pass < passes; pass++) {
      const int digit = wanted[pass], side = (passes - 1 - pass) % 2;
      const bool is_first = pass == 0, is_last = pass == passes - 1;
      Place *starts = next[digit], sum = 0;
      for (int bin = 0; bin < BINS; bin++) sum += starts[bin], starts[bin] = sum - starts[bin];
      const auto *from_keys = sides.keys[1 - side];
      const Place *from_places = sides.places[1 - side];
      auto *to_keys = sides.keys[side];
      Place *to_places = sides.places[side];
      for (int64_t k = 0; k < length; k++) {
        Key key = is_first ? key_of(k) : from_keys[k];
        Place to = starts[digit_of(key, digit)]++;
        if (!IsArgsort || !is_last) to_keys[to] = is_last ? order.bits(key) : key;
        if (IsArgsort && is_last) positions[to] = (is_first ? k : from_places[k]) + 1;
        if (IsArgsort && !is_last) to_places[to] = is_first ? k : from_places[k];
      }
    }
  }
}
#else
constexpr int BINS = 256;

struct DigitHistogram {
  uint64_t differing; // the bits in which some row's sort keys differ
  uint64_t has_ties;  // some key is not its sort key
  // then the counts of each row, byte and bin

  DEVICE unsigned bytes_to_sort() const {
    unsigned bytes = 0;
#pragma unroll
    for (int byte = 0; byte < 8; byte++) bytes |= (differing >> 8 * byte & 255) != 0 ? 1 << byte : 0;
    return bytes ? bytes : 1;
  }
};

template <int Bytes, class Place>
__global__ void __launch_bounds__(512) count_digits(void *histogram, const void *elements, int64_t length,
                                                    int64_t chunk, int chunks, const Order<Bytes> order) {
  typedef typename Order<Bytes>::Key Key;
  __shared__ uint32_t counts[Bytes * BINS];
  for (int bin = threadIdx.x; bin < Bytes * BINS; bin += blockDim.x) counts[bin] = 0;
  __syncthreads();
  const int64_t row = blockIdx.x / chunks, first = blockIdx.x % chunks * chunk;
  const Bits<Bytes> *in = (const Bits<Bytes> *)elements + row * length;
  Key model = order.sort_key(in[0]), differing = 0, ties = 0;
  for_each_element(in, first, lesser(first + chunk, length), [&](Bits<Bytes> bits, int64_t) {
    Key key = order.key(bits), sort_key = order.sort_key_of(key);
    differing |= sort_key ^ model, ties |= sort_key ^ key;
#pragma unroll
    for (int byte = 0; byte < Bytes; byte++)
      atomicAdd(counts + byte * BINS + (sort_key >> 8 * byte & 255), 1U);
  });
  DigitHistogram *head = (DigitHistogram *)histogram;
  differing = total_of_lanes(differing, [](Key a, Key b) { return a | b; });
  if (lane_rank() == 0 && differing & ~*(volatile uint64_t *)&head->differing)
    atomicOr(&head->differing, uint64_t(differing));
  if (__syncthreads_or(ties != 0) && threadIdx.x == 0) atomicOr(&head->has_ties, uint64_t(1));
  for (int bin = threadIdx.x; bin < Bytes * BINS; bin += blockDim.x)
    if (counts[bin]) atomicAdd((Place *)(head + 1) + row * (Bytes * BINS) + bin, Place(counts[bin]));
}

// The lanes that have this lane's digit.
DEVICE unsigned peers_of(uint32_t digit) {
  unsigned peers = ALL_LANES;
#pragma unroll
  for (int bit = 0; bit < 8; bit++) {
#ifdef LUA_CUDA_CPU
    peers &= __ballot_sync(ALL_LANES, digit >> bit & 1) ^ (digit >> bit & 1 ? 0 : ALL_LANES);
#else
    unsigned same; // in this form, one instruction makes the predicates of several bits
    asm volatile(
        "{ .reg .pred set; and.b32 %0, %1, %2; setp.ne.u32 set, %0, 0;"
        "vote.sync.ballot.b32 %0, set, -1; @!set not.b32 %0, %0; }"
        : "=r"(same)
        : "r"(digit), "r"(1 << bit));
    peers &= same;
#endif
  }
  return peers;
}

// What the tiles of a row tell each other, a word for each bin: first a tile's own count, and then the end
// of its keys in the row. The top bits say which. They go on counting in the next pass, so need no clearing.
template <class Place>
struct Progress {
  static constexpr int COUNT_BITS = 8 * sizeof(Place) - 2, WINDOW = 4;
  volatile Place *own;
  int pass;

  DEVICE Place tag(int step) const { return Place(2 * pass + step) << COUNT_BITS; }
  DEVICE void publish_count(Place count) const { *own = count | tag(1); }
  DEVICE void publish_end(Place end) const { *own = end | tag(2); }

  DEVICE Place end_of_earlier(int64_t earlier_tiles) const {
    constexpr Place COUNT = (Place(1) << COUNT_BITS) - 1;
    const volatile Place *before = own - BINS;
    Place sum = 0;
    for (;; before -= WINDOW * BINS, earlier_tiles -= WINDOW) {
      Place words[WINDOW];
#pragma unroll
      for (int k = 0; k < WINDOW; k++) words[k] = k < earlier_tiles ? before[-k * BINS] : 0;
#pragma unroll
      for (int k = 0; k < WINDOW; k++) {
        while ((words[k] & ~COUNT) == tag(0)) words[k] = before[-k * BINS];
        sum += words[k] & COUNT;
        if ((words[k] & ~COUNT) == tag(2)) return sum;
      }
    }
  }
};

template <int Bytes, class Place, bool IsArgsort, int THREADS, int ITEMS>
struct DigitPass {
  typedef typename Order<Bytes>::Key Key;
  static constexpr int WARPS = THREADS / 32, TILE = THREADS * ITEMS;

  struct Shared {
    uint32_t next[WARPS][BINS]; // a warp's count of each bin, and then its next slot there
    Place shifts[BINS];         // from a slot to its place in the row
    union {
      Key keys[TILE];
      Place places[IsArgsort ? TILE : 1];
    };
  };

  const Order<Bytes> order;
  const Bits<Bytes> *from_keys; // these two start at the tile, and the rest at the row
  const Place *from_places;
  Bits<Bytes> *to_keys;
  Place *to_places;
  int64_t *positions;
  const Place *row_counts;
  Progress<Place> progress;
  int64_t tile;
  int byte, count;
  bool is_first, is_last;

  // A plain tile is full, and its keys are their sort keys.
  template <bool Plain>
  DEVICE uint32_t digit_of(Key key) const {
    if (!Plain && !IsArgsort) key = order.sort_key_of(key);
    if constexpr (Bytes == 8) return __byte_perm(uint32_t(key), uint32_t(key >> 32), byte) & 255;
    if constexpr (Bytes != 8) return __byte_perm(key, 0, 0x4440 + byte);
  }

  // Turns the warps' counts into their first slots, and gives this thread's bin's count and first slot.
  DEVICE uint2 share_out_slots(Shared &shared) const {
    uint32_t in_bin = 0;
    if (threadIdx.x < BINS) {
#pragma unroll
      for (int warp = 0; warp < WARPS; warp++) in_bin += shared.next[warp][threadIdx.x];
      if (tile > 0) progress.publish_count(in_bin);
    }
    uint32_t start = sum_of_earlier_threads(in_bin), slot = start;
    if (threadIdx.x < BINS) {
#pragma unroll
      for (int warp = 0; warp < WARPS; warp++) {
        uint32_t in_warp = shared.next[warp][threadIdx.x];
        shared.next[warp][threadIdx.x] = slot;
        slot += in_warp;
      }
    }
    __syncthreads();
    return {in_bin, start};
  }

  DEVICE void find_shifts(Shared &shared, uint2 bin) const {
    Place start = 0;
    if (tile == 0) start = sum_of_earlier_threads(threadIdx.x < BINS ? row_counts[threadIdx.x] : Place(0));
    if (threadIdx.x < BINS) {
      if (tile > 0) start = progress.end_of_earlier(tile);
      progress.publish_end(start + bin.x);
      shared.shifts[threadIdx.x] = start - bin.y;
    }
    __syncthreads();
  }

  // A warp takes neighbouring keys, 32 at a time, so its order is that of the row. Absent keys go last.
  template <bool Plain>
  DEVICE void run() const {
    Shared &shared = *dynamic_shared<Shared>();
    uint32_t *next = shared.next[warp_rank()];
    const int own = warp_rank() * (32 * ITEMS) + lane_rank();
    auto exists = [&](int k) { return Plain || own + 32 * k < count; };
    Key keys[ITEMS];
#pragma unroll
    for (int k = 0; k < ITEMS; k++) keys[k] = exists(k) ? from_keys[own + 32 * k] : 0;
#pragma unroll
    for (int bin = 0; bin < BINS; bin += 32) next[bin + lane_rank()] = 0;
    __syncwarp();
    if (is_first) {
#pragma unroll
      for (int k = 0; k < ITEMS; k++) keys[k] = IsArgsort ? order.sort_key(keys[k]) : order.key(keys[k]);
    }
#pragma unroll
    for (int k = 0; k < ITEMS; k++)
      if (exists(k)) atomicAdd(next + digit_of<Plain>(keys[k]), 1U);
    __syncthreads();
    const uint2 bin = share_out_slots(shared);

    uint32_t slots[ITEMS];
#pragma unroll
    for (int k = 0; k < ITEMS; k++) {
      uint32_t digit = digit_of<Plain>(keys[k]), peers = peers_of(digit);
      if (!Plain) peers &= __ballot_sync(ALL_LANES, exists(k));
      slots[k] = next[digit] + __popc(peers & earlier_lanes());
      __syncwarp();
      if (peers >> lane_rank() == 1) next[digit] = slots[k] + 1;
      __syncwarp();
      if (exists(k)) shared.keys[slots[k]] = keys[k];
    }
    Place places[ITEMS];
#pragma unroll
    for (int k = 0; k < (IsArgsort ? ITEMS : 0); k++)
      places[k] = is_first || !exists(k) ? Place(tile * TILE + own + 32 * k) : from_places[own + 32 * k];
    find_shifts(shared, bin);

    Place targets[ITEMS];
#pragma unroll
    for (int k = 0; k < ITEMS; k++) {
      int slot = k * THREADS + threadIdx.x;
      if (!Plain && slot >= count) continue;
      Key key = shared.keys[slot];
      targets[k] = shared.shifts[digit_of<Plain>(key)] + slot;
      if (!is_last) to_keys[targets[k]] = key;
      if (is_last && !IsArgsort) to_keys[targets[k]] = order.bits(key);
    }
    if constexpr (IsArgsort) {
      __syncthreads();
#pragma unroll
      for (int k = 0; k < ITEMS; k++)
        if (exists(k)) shared.places[slots[k]] = places[k];
      __syncthreads();
#pragma unroll
      for (int k = 0; k < ITEMS; k++) {
        int slot = k * THREADS + threadIdx.x;
        if (!Plain && slot >= count) continue;
        if (is_last) positions[targets[k]] = int64_t(shared.places[slot]) + 1;
        if (!is_last) to_places[targets[k]] = shared.places[slot];
      }
    }
  }
};

// The shared memory of a block of sort_by_byte.
template <int Bytes, class Place, bool IsArgsort, int THREADS, int ITEMS, int BLOCKS>
constexpr int PASS_BYTES = sizeof(typename DigitPass<Bytes, Place, IsArgsort, THREADS, ITEMS>::Shared);

// `results` are positions, if `IsArgsort`, and also serve as a side of the places.
template <int Bytes, class Place, bool IsArgsort, int THREADS, int ITEMS, int BLOCKS>
__global__ void __launch_bounds__(THREADS, BLOCKS)
    sort_by_byte(void *results, void *keys, void *spare_keys, void *spare_places, const void *elements,
                 const void *histogram, void *progress, int64_t length, uint32_t tiles, int byte,
                 const Order<Bytes> order) {
  typedef DigitPass<Bytes, Place, IsArgsort, THREADS, ITEMS> Pass;
  const DigitHistogram *head = (const DigitHistogram *)histogram;
  const unsigned bytes = head->bytes_to_sort();
  if (!(bytes >> byte & 1)) return;
  const int earlier = __popc(bytes & ((1 << byte) - 1)), later = __popc(bytes >> byte) - 1;
  const int64_t row = blockIdx.x / tiles, tile = blockIdx.x % tiles, first = row * length;
  const bool is_odd = later % 2;
  const void *from_keys = earlier == 0 ? elements : is_odd ? keys : spare_keys;
  const Pass pass = {order,
                     (const Bits<Bytes> *)from_keys + first + tile * Pass::TILE,
                     (const Place *)(is_odd ? results : spare_places) + first + tile * Pass::TILE,
                     (Bits<Bytes> *)(is_odd ? spare_keys : keys) + first,
                     (Place *)(is_odd ? spare_places : results) + first,
                     (int64_t *)results + first,
                     (const Place *)(head + 1) + (row * Bytes + byte) * BINS,
                     {(Place *)progress + int64_t(blockIdx.x) * BINS + threadIdx.x, earlier},
                     tile,
                     byte,
                     int(lesser(length - tile * Pass::TILE, int64_t(Pass::TILE))),
                     earlier == 0,
                     later == 0};
  if (pass.count == Pass::TILE && (IsArgsort || !head->has_ties))
    pass.template run<true>();
  else
    pass.template run<false>();
}
#endif
} // namespace lua_cuda
