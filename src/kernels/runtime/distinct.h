// Collects the distinct values of a buffer, in no order, through a hash set that stays in the L2 cache. Once
// a value is in the set, each copy of it costs one read.
#pragma once

#include "order.h"

namespace lua_cuda {
// `set` starts as zeros: 2^bits slots, one more that stands for the rank 0, and the count of the found. At
// `limit` the search is given up, and the count is then at least that.
template <int Bytes>
__global__ void collect_distinct(void *found, void *set, int bits, int64_t limit, const void *elements,
                                 int64_t size, int64_t chunk, const Order<Bytes> order) {
  typedef typename Order<Bytes>::Key Key;
  const uint32_t slots = 1U << bits;
  Key *table = (Key *)set, *count = table + slots + 1;
  bool gave_up = false;

  // Gives what the slot holds. A cached read may have been stale.
  auto claim = [&](Key *slot, Key mark, Key rank) {
    Key seen = *(volatile Key *)slot;
    if (seen != 0) return seen;
    gave_up = *(volatile Key *)count >= Key(limit);
    seen = gave_up ? mark : atomicCAS(slot, Key(0), mark);
    if (seen != 0) return seen;
    Key number = atomicAdd(count, Key(1));
    if (number < Key(limit)) ((Bits<Bytes> *)found)[number] = order.bits_of_rank(rank);
    return mark;
  };

  for_each_block((size + chunk - 1) / chunk, [&](int64_t block) {
    constexpr int N = 4;
    const Bits<Bytes> *in = (const Bits<Bytes> *)elements + block * chunk;
    const int64_t end = lesser(chunk, size - block * chunk);
    for (int64_t at = thread_rank() * N; at < end && !gave_up; at += block_threads() * N) {
      auto held = Neighbours<Bits<Bytes>, N>::load(in + at, end - at);
      Key ranks[N], seen[N];
      uint32_t homes[N];
#pragma unroll
      for (int k = 0; k < N; k++) {
        ranks[k] = order.rank(at + k < end ? held.items[k] : held.items[0]);
        uint64_t mixed = ranks[k] * 0x9e3779b97f4a7c15;
        homes[k] = ranks[k] ? uint32_t(mixed >> 32 ^ mixed >> 13) * 0x85ebca6b >> (32 - bits) : slots;
        seen[k] = table[homes[k]];
      }
#pragma unroll
      for (int k = 0; k < N; k++) {
        const Key mark = ranks[k] ? ranks[k] : 1;
        while (seen[k] != mark && (seen[k] != 0 || claim(table + homes[k], mark, ranks[k]) != mark)) {
          homes[k] = (homes[k] + 1) & (slots - 1);
          seen[k] = table[homes[k]];
        }
      }
    }
  });
}
} // namespace lua_cuda
