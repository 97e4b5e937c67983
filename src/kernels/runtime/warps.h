// Exchanges among the threads of a warp or of a block. All of them make each call.
#pragma once

#include "algorithm.h"

namespace lua_cuda {
constexpr int WARP = IN_LOOPS ? 1 : 32;

#ifdef LUA_CUDA_LOOPS
DEVICE int lane_rank() { return 0; }
DEVICE void sync_lanes() {}
DEVICE bool in_all_lanes(bool holds) { return holds; }
DEVICE uint32_t bits_of_lanes(bool holds, int bit) { return uint32_t(holds) << bit; }

template <class T, class Combine>
DEVICE T total_of_lanes(T value, Combine, int = 1) {
  return value;
}

template <class T>
DEVICE T sum_of_earlier_threads(T) {
  return 0;
}
#else
constexpr unsigned ALL_LANES = ~0U;

DEVICE int lane_rank() { return threadIdx.x % 32; }
DEVICE int warp_rank() { return threadIdx.x / 32; }
DEVICE unsigned earlier_lanes() { return (1U << lane_rank()) - 1; }
DEVICE void sync_lanes() { __syncwarp(); }
DEVICE bool in_all_lanes(bool holds) { return __all_sync(ALL_LANES, holds); }
// Each lane sets its own `bit`, which is its rank.
DEVICE uint32_t bits_of_lanes(bool holds, int) { return __ballot_sync(ALL_LANES, holds); }

template <class T, class Shuffle>
DEVICE T shuffle_words(T value, Shuffle shuffle) {
  uint32_t words[(sizeof(T) + 3) / 4] = {};
  memcpy(words, &value, sizeof value);
#pragma unroll
  for (uint32_t &word : words) word = shuffle(word);
  memcpy((void *)&value, words, sizeof value);
  return value;
}

template <class T>
DEVICE T from_lane(T value, int source) {
  return shuffle_words(value, [&](uint32_t word) { return __shfl_sync(ALL_LANES, word, source); });
}

// The first lanes get their own.
template <class T>
DEVICE T from_earlier_lane(T value, int distance) {
  return shuffle_words(value, [&](uint32_t word) { return __shfl_up_sync(ALL_LANES, word, distance); });
}

template <class T>
DEVICE T from_partner(T value, int flipped_bits) {
  return shuffle_words(value, [&](uint32_t word) { return __shfl_xor_sync(ALL_LANES, word, flipped_bits); });
}

// Gives each team of `lanes`, a power of two, its total.
template <class T, class Combine>
DEVICE T total_of_lanes(T value, Combine combine, int lanes = 32) {
  for (int bit = 1; bit < lanes; bit *= 2) value = combine(value, from_partner(value, bit));
  return value;
}

// A barrier must come between two calls.
template <class T>
DEVICE T sum_of_earlier_threads(T value) {
  __shared__ T warp_sums[32];
  T sum = value;
#pragma unroll
  for (int distance = 1; distance < 32; distance *= 2) {
    T earlier = from_earlier_lane(sum, distance);
    if (lane_rank() >= distance) sum += earlier;
  }
  if (lane_rank() == 31) warp_sums[warp_rank()] = sum;
  __syncthreads();
  for (int warp = 0; warp < warp_rank(); warp++) sum += warp_sums[warp];
  return sum - value;
}
#endif
} // namespace lua_cuda
