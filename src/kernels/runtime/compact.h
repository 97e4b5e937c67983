// Keeps the elements that a mask chooses, in order. The mask is cut into spans, one for each warp. A first
// launch counts each span's chosen; after a scan of the counts, a second writes them.
//
// For example, spans with 3, 0 and 2 chosen elements write them from the places 0, 3 and 3.
#pragma once

#include "warps.h"

namespace lua_cuda {
constexpr int MASK_SPAN = 512; // as arrays/masks.lua has it

// All the lanes of a warp make the call.
DEVICE int count_span(const uint8_t *flags, int64_t span, int64_t size) {
  constexpr int SHARE = MASK_SPAN / WARP;
  const int64_t first = span * MASK_SPAN + lane_rank() * SHARE;
  int count = 0;
#ifdef LUA_CUDA_LOOPS
  for (int64_t k = first; k < lesser(first + SHARE, size); k++) count += flags[k] != 0;
#else
  const auto held = Neighbours<uint8_t, SHARE>::load(flags + first, size - first);
#pragma unroll
  for (uint8_t flag : held.items) count += flag != 0;
#endif
  return total_of_lanes(count, [](int a, int b) { return a + b; });
}

template <int Span = MASK_SPAN>
__global__ void count_chosen(void *counts, const void *mask, int64_t size) {
  for_each_index((size + Span - 1) / Span * WARP, [=](int64_t thread) {
    const int count = count_span((const uint8_t *)mask, thread / WARP, size);
    if (lane_rank() == 0) ((int *)counts)[thread / WARP] = count;
  });
}

// One warp counts a few spans and scans them, and tells the host the total.
template <int Span = MASK_SPAN>
__global__ void count_few_chosen(void *ends, void *total, const void *mask, int size) {
  int64_t end = 0;
  for (int span = 0; span * Span < size; span++) {
    end += count_span((const uint8_t *)mask, span, size);
    if (lane_rank() == 0) ((int64_t *)ends)[span] = end;
  }
  if (lane_rank() == 0) *(int64_t *)total = end;
}

// Without `Bytes`, it writes the flat positions themselves, from 1.
template <int Bytes>
__global__ void keep_chosen(void *results, const void *elements, const void *mask, const void *ends,
                            int64_t size) {
  typedef Bits<Bytes ? Bytes : 8> T;
  auto element = [=](int64_t k) {
    if constexpr (Bytes == 0) return T(k + 1);
    if constexpr (Bytes != 0) return ((const T *)elements)[k];
  };
  const uint8_t *flags = (const uint8_t *)mask;
#ifdef LUA_CUDA_LOOPS
  // Every element is written, and the next overwrites one that is not chosen, so that there is no branch.
  const int64_t total = ((const int64_t *)ends)[(size - 1) / MASK_SPAN];
  for (int64_t k = 0, done = 0; done < total; k++) {
    ((T *)results)[done] = element(k);
    done += flags[k] != 0;
  }
#else
  constexpr int ROUNDS = MASK_SPAN / 32;
  int64_t span = (int64_t(blockIdx.x) * blockDim.x + threadIdx.x) / 32,
          first = span * MASK_SPAN + lane_rank();
  if (span * MASK_SPAN >= size) return;
  T *out = (T *)results + (span ? ((const int64_t *)ends)[span - 1] : 0), held[ROUNDS];
  int left = int(lesser(size - first, int64_t(MASK_SPAN)));
  bool is_chosen[ROUNDS];
#pragma unroll
  for (int r = 0; r < ROUNDS; r++) is_chosen[r] = 32 * r < left && flags[first + 32 * r];
#pragma unroll
  for (int r = 0; r < ROUNDS; r++)
    if (is_chosen[r]) held[r] = element(first + 32 * r);
  int done = 0;
#pragma unroll
  for (int r = 0; r < ROUNDS; r++) {
    unsigned chosen = __ballot_sync(ALL_LANES, is_chosen[r]);
    if (is_chosen[r]) out[done + __popc(chosen & earlier_lanes())] = held[r];
    done += __popc(chosen);
  }
#endif
}
} // namespace lua_cuda
