// Collects the distinct values of a buffer, in no order, through a hash set that stays in the L2 cache. Once
// a value is in the set, each copy of it costs one read.
#pragma once

#include "order.h"
#include "warps.h"

namespace lua_cuda {
// A search this long comes when the set is nearly half full, and a sort is then quicker. Nothing is counted
// on the way, because all threads would queue at the counter.
constexpr int MOST_PROBES = 48, PROBES_BETWEEN_NEWS = 8;

struct DistinctOutcome {
  uint32_t count, gave_up;
};

// `set` starts as zeros: 2^bits slots, and one more that stands for the sort key 0.
template <int Bytes>
__global__ void fill_set(void *set, void *outcome, int bits, const void *elements, int64_t size,
                         int64_t chunk, const Order<Bytes> order) {
  typedef typename Order<Bytes>::Key Key;
  const uint32_t slots = 1U << bits;
  Key *table = (Key *)set;
  volatile uint32_t &anyone_gave_up = ((DistinctOutcome *)outcome)->gave_up;

  // What was `seen` in the slot may be a stale zero.
  auto insert = [&](Key mark, uint32_t slot, Key seen) {
    for (int probes = 1;; probes++) {
      if (seen == 0) seen = *(volatile Key *)(table + slot);
      if (seen == 0) seen = atomicCAS(table + slot, Key(0), mark);
      if (seen == 0 || seen == mark) return true;
      if (probes % PROBES_BETWEEN_NEWS == 0) {
        if (anyone_gave_up) return false;
        if (probes == MOST_PROBES) anyone_gave_up = 1;
      }
      slot = (slot + 1) & (slots - 1);
      seen = table[slot];
    }
  };

  for_each_block((size + chunk - 1) / chunk, [&](int64_t block) {
    constexpr int N = 4;
    const Bits<Bytes> *in = (const Bits<Bytes> *)elements + block * chunk;
    const int64_t end = lesser(chunk, size - block * chunk);
    bool goes_on = !anyone_gave_up;
    for (int64_t first = 0; first < end && in_all_lanes(goes_on); first += block_threads() * N) {
      const int64_t at = lesser(first + thread_rank() * N, end - 1);
      auto held = Neighbours<Bits<Bytes>, N>::load(in + at, end - at);
      Key sort_keys[N], seen[N];
      uint32_t homes[N];
#pragma unroll
      for (int k = 0; k < N; k++) {
        sort_keys[k] = order.sort_key(at + k < end ? held.items[k] : held.items[0]);
        uint64_t mixed = sort_keys[k] * 0x9e3779b97f4a7c15;
        homes[k] = sort_keys[k] ? uint32_t(mixed >> 32 ^ mixed >> 13) * 0x85ebca6b >> (32 - bits) : slots;
        seen[k] = table[homes[k]];
      }
#pragma unroll
      for (int k = 0; k < N; k++) {
        const Key mark = sort_keys[k] ? sort_keys[k] : 1;
        if (seen[k] != mark && goes_on) goes_on = insert(mark, homes[k], seen[k]);
      }
    }
  });
}

// A block takes a chunk of the slots, and asks for room for all of its values at once.
template <int Bytes>
__global__ void list_set(void *found, void *outcome, const void *set, int slots, int chunk,
                         const Order<Bytes> order) {
  typedef typename Order<Bytes>::Key Key;
  const Key *table = (const Key *)set;
  DistinctOutcome &result = *(DistinctOutcome *)outcome;
  if (result.gave_up) return;
  for_each_block(slots / chunk + 1, [&](int64_t block) {
    __shared__ uint32_t block_start;
    const int first = int(block) * chunk + thread_rank(), end = lesser(int(block + 1) * chunk, slots + 1);
    uint32_t own = 0;
    for (int slot = first; slot < end; slot += block_threads()) own += table[slot] != 0;
    uint32_t at = sum_of_earlier_threads(own);
    if (thread_rank() == block_threads() - 1) block_start = atomicAdd(&result.count, at + own);
    __syncthreads();
    at += block_start;
    for (int slot = first; slot < end && own > 0; slot += block_threads())
      if (table[slot] != 0)
        ((Bits<Bytes> *)found)[at++] = order.bits_of_sort_key(slot < slots ? table[slot] : 0);
  });
}

// For a few elements, which are sorted. One block lists their runs of equal values, with the length of each,
// and counts them. Any of the three results may be null.
template <int Bytes>
__global__ void list_runs(void *values, void *lengths, void *count, const void *sorted, int size,
                          const Order<Bytes> order) {
  auto key_at = [&](int k) { return order.sort_key(((const Bits<Bytes> *)sorted)[k]); };
  auto starts_run = [&](int k) { return k == 0 || key_at(k) != key_at(k - 1); };
  const int share = (size + block_threads() - 1) / block_threads();
  const int first = thread_rank() * share, end = lesser(first + share, size);
  int own = 0;
  for (int k = first; k < end; k++) own += starts_run(k);
  int at = sum_of_earlier_threads(own);
  if (count && thread_rank() == block_threads() - 1) *(int64_t *)count = at + own;
  for (int k = first; k < end && values; k++) {
    if (!starts_run(k)) continue;
    const auto key = key_at(k);
    int last = k;
    for (int after = size; lengths && after - last > 1;) {
      const int middle = (last + after) / 2;
      if (key_at(middle) == key)
        last = middle;
      else
        after = middle;
    }
    if (lengths) ((int64_t *)lengths)[at] = last - k + 1;
    ((Bits<Bytes> *)values)[at++] = order.bits_of_sort_key(key);
  }
}

// Undoes a sort: `order` has the position from 1 that each of the sorted elements came from.
template <int Bytes>
__global__ void unsort(void *results, const void *sorted, const int64_t *order, int64_t count) {
  for_each_index(count, [=](int64_t index) {
    ((Bits<Bytes> *)results)[order[index] - 1] = ((const Bits<Bytes> *)sorted)[index];
  });
}
} // namespace lua_cuda
