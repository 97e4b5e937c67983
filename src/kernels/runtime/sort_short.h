// Sorts short rows with a bitonic network. A row is padded to a power of two. A network is not stable, so it
// orders the sort keys together with their columns; but where only values are wanted, and equal ones have
// equal bits, it sorts the keys alone, three times as fast.
#pragma once

#include "order.h"
#include "warps.h"

namespace lua_cuda {
// In words, because the compiler would carry a struct's padding from thread to thread, byte by byte.
struct WideEntry {
  uint32_t column, low, high;

  DEVICE uint64_t tail() const { return uint64_t(low) << 32 | column; }
  DEVICE bool operator<(const WideEntry &other) const {
    return (high < other.high) | ((high == other.high) & (tail() < other.tail()));
  }
};

// A sort key and its column, ordered by the first and then the second.
template <int Bytes>
struct Entries {
  typedef Bits<Bytes == 4 ? 8 : 4> Entry;
  static DEVICE Entry of(Bits<Bytes> sort_key, int column) {
    return Entry(sort_key) << 4 * sizeof(Entry) | column;
  }
  static DEVICE int column(Entry entry) { return uint16_t(entry); }
};
template <>
struct Entries<8> {
  typedef WideEntry Entry;
  static DEVICE Entry of(uint64_t sort_key, int column) {
    return {uint32_t(column), uint32_t(sort_key), uint32_t(sort_key >> 32)};
  }
  static DEVICE int column(Entry entry) { return entry.column; }
};

template <class T>
DEVICE void put_in_order(T &low, T &high) {
  T first = low, second = high;
  low = second < first ? second : first;
  high = second < first ? first : second;
}

#ifdef LUA_CUDA_LOOPS
// The lanes of the processor's vectors are rows.
template <class T, class Read, class Write>
DEVICE void sort_side_by_side(int rows, int length, int padded, Read read, Write write) {
  constexpr int LANES = 16;
  T(*slots)[LANES] = (T(*)[LANES])dynamic_shared<T>();
  for (int row = 0; row < LANES; row++)
    for (int column = 0; column < length; column++) slots[column][row] = read(lesser(row, rows - 1), column);
  for (int size = 2; size <= padded; size *= 2)
    for (int stride = size / 2; stride > 0; stride /= 2)
      for (int pair = 0; pair < padded / 2; pair++) {
        int low = pair + (pair & -stride), high = low ^ (stride == size / 2 ? size - 1 : stride);
        if (high >= length) continue; // padding is greatest, and stays where it is
        T *lows = slots[low], *highs = slots[high];
#pragma omp simd
        for (int row = 0; row < LANES; row++) put_in_order(lows[row], highs[row]);
      }
  for (int row = 0; row < rows; row++)
    for (int column = 0; column < length; column++) write(row * length + column, row, slots[column][row]);
}
#else
constexpr int SHORT_ITEMS = 8; // neighbours in a thread's registers

// Each thread meets the one whose number differs in `flipped_bits`, and the `upper` one keeps the greater.
template <bool Mirrored, class T>
DEVICE void meet_partner(T (&items)[SHORT_ITEMS], int flipped_bits, bool upper) {
  T others[SHORT_ITEMS];
  if (flipped_bits < 32) {
#pragma unroll
    for (int k = 0; k < SHORT_ITEMS; k++) others[k] = from_partner(items[k], flipped_bits);
  } else {
    T *shared = dynamic_shared<T>();
    __syncthreads();
#pragma unroll
    for (int k = 0; k < SHORT_ITEMS; k++) shared[k * blockDim.x + threadIdx.x] = items[k];
    __syncthreads();
#pragma unroll
    for (int k = 0; k < SHORT_ITEMS; k++) others[k] = shared[k * blockDim.x + (threadIdx.x ^ flipped_bits)];
  }
#pragma unroll
  for (int k = 0; k < SHORT_ITEMS; k++) {
    T other = others[Mirrored ? SHORT_ITEMS - 1 - k : k];
    if constexpr (sizeof(T) == 4) items[k] = upper ? max(items[k], other) : min(items[k], other);
    if constexpr (sizeof(T) != 4) items[k] = (other < items[k]) != upper ? other : items[k];
  }
}

template <int FlippedBits, class T>
DEVICE void meet_own(T (&items)[SHORT_ITEMS]) {
#pragma unroll
  for (int k = 0; k < SHORT_ITEMS; k++)
    if (k < (k ^ FlippedBits)) put_in_order(items[k], items[k ^ FlippedBits]);
}

// A block holds whole rows in its slots. `items` come and go with neighbouring slots in neighbouring threads.
template <class T>
DEVICE void sort_slots(T (&items)[SHORT_ITEMS], int padded) {
  T *shared = dynamic_shared<T>();
  auto spread = [](int slot) { return slot + slot / 32; }; // over the banks
  int own = threadIdx.x * SHORT_ITEMS;
#pragma unroll
  for (int k = 0; k < SHORT_ITEMS; k++) shared[spread(k * blockDim.x + threadIdx.x)] = items[k];
  __syncthreads();
#pragma unroll
  for (int k = 0; k < SHORT_ITEMS; k++) items[k] = shared[spread(own) + k];

  if (padded >= 2) meet_own<1>(items);
  if (padded >= 4) meet_own<3>(items), meet_own<1>(items);
  if (padded >= 8) meet_own<7>(items), meet_own<2>(items), meet_own<1>(items);
#pragma unroll 1
  for (int threads = 2; threads * SHORT_ITEMS <= padded; threads *= 2) {
    meet_partner<true>(items, threads - 1, threadIdx.x & threads / 2);
#pragma unroll 1
    for (int bit = threads / 4; bit > 0; bit /= 2) meet_partner<false>(items, bit, threadIdx.x & bit);
    meet_own<4>(items), meet_own<2>(items), meet_own<1>(items);
  }

  __syncthreads();
#pragma unroll
  for (int k = 0; k < SHORT_ITEMS; k++) shared[spread(own) + k] = items[k];
  __syncthreads();
#pragma unroll
  for (int k = 0; k < SHORT_ITEMS; k++) items[k] = shared[spread(k * blockDim.x + threadIdx.x)];
}
#endif

// The shared memory that a slot takes.
template <int Bytes, bool IsArgsort>
constexpr int SLOT_BYTES = sizeof(typename Entries<Bytes>::Entry);

// Writes positions from 1 if `IsArgsort`, and else values.
template <int Bytes, bool IsArgsort>
__global__ void __launch_bounds__(512)
    sort_short_rows(void *results, const void *elements, int64_t rows, int length, int padded_bits,
                    const Order<Bytes> order) {
  typedef typename Order<Bytes>::Key Key;
  typedef typename Entries<Bytes>::Entry Entry;
  typedef Either<IsArgsort, int64_t, Bits<Bytes>> Result;
  const int padded = 1 << padded_bits;
#ifdef LUA_CUDA_LOOPS
  for (int64_t first = 0; first < rows; first += 16) {
    const Bits<Bytes> *in = (const Bits<Bytes> *)elements + first * length;
    Result *out = (Result *)results + first * length;
    int count = int(lesser(rows - first, int64_t(16))), has_ties = IsArgsort;
    for (int k = 0; k < count * length && !IsArgsort; k++)
      has_ties |= order.sort_key(in[k]) != order.key(in[k]);
    if (!has_ties) {
      auto read = [=](int row, int column) { return order.key(in[row * length + column]); };
      sort_side_by_side<Key>(count, length, padded, read,
                             [=](int at, int, Key key) { out[at] = order.bits(key); });
      continue;
    }
    auto read = [=](int row, int column) {
      return Entries<Bytes>::of(order.sort_key(in[row * length + column]), column);
    };
    sort_side_by_side<Entry>(count, length, padded, read, [=](int at, int row, Entry entry) {
      int column = Entries<Bytes>::column(entry);
      out[at] = IsArgsort ? Result(column + 1) : Result(in[row * length + column]);
    });
  }
#else
  const int64_t first = int64_t(blockIdx.x) * (SHORT_ITEMS * blockDim.x >> padded_bits);
  const int count = int(lesser(rows - first, int64_t(SHORT_ITEMS * blockDim.x)));
  const Bits<Bytes> *in = (const Bits<Bytes> *)elements + first * length;
  Result *out = (Result *)results + first * length;
  auto row = [=](int k) { return int(k * blockDim.x + threadIdx.x) >> padded_bits; };
  auto column = [=](int k) { return int(k * blockDim.x + threadIdx.x) & (padded - 1); };
  auto exists = [=](int k) { return row(k) < count && column(k) < length; };

  Key keys[SHORT_ITEMS];
  bool has_ties = false;
#pragma unroll
  for (int k = 0; k < SHORT_ITEMS; k++) keys[k] = exists(k) ? in[row(k) * length + column(k)] : 0;
#pragma unroll
  for (int k = 0; k < SHORT_ITEMS; k++) {
    Key key = order.key(keys[k]), sort_key = order.sort_key_of(key);
    has_ties |= sort_key != key;
    keys[k] = exists(k) ? sort_key : ~Key(0);
  }
  if (!IsArgsort && !__syncthreads_or(has_ties)) {
    sort_slots(keys, padded);
#pragma unroll
    for (int k = 0; k < SHORT_ITEMS; k++)
      if (exists(k)) out[row(k) * length + column(k)] = order.bits(keys[k]);
    return;
  }
  Entry entries[SHORT_ITEMS];
#pragma unroll
  for (int k = 0; k < SHORT_ITEMS; k++) entries[k] = Entries<Bytes>::of(keys[k], column(k));
  sort_slots(entries, padded);
#pragma unroll
  for (int k = 0; k < SHORT_ITEMS; k++) {
    int from = Entries<Bytes>::column(entries[k]);
    if (exists(k))
      out[row(k) * length + column(k)] = IsArgsort ? Result(from + 1) : Result(in[row(k) * length + from]);
  }
#endif
}
} // namespace lua_cuda
