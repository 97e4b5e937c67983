// Copies any layout, an element at a time, in the destination's order.
#include "kernels/convert.cuh"

template <int D, int S>
DEVICE void copy_elements(const GeneralParameters &p) {
  uint32_t first = blockIdx.x * (KERNEL_THREADS * GENERAL_UNROLL) + threadIdx.x;
  uint32_t index[GENERAL_UNROLL];
  // These are offsets. The compiler would work out each pointer twice: to prefetch, and to store.
  int64_t dst[GENERAL_UNROLL] = {};
  const char *src[GENERAL_UNROLL];
#pragma unroll
  for (int u = 0; u < GENERAL_UNROLL; u++) {
    index[u] = min(first + u * KERNEL_THREADS, p.count - 1);
    src[u] = p.src;
  }
#pragma unroll 1
  for (int i = 0; i < p.steps.count; i++) {
    const Step axis = p.steps.axes[i];
#pragma unroll
    for (int u = 0; u < GENERAL_UNROLL; u++) {
      uint32_t digit = take_digit(index[u], axis.extent);
      dst[u] += digit * axis.dst;
      src[u] += digit * axis.src;
    }
  }

  Bits<S> in[GENERAL_UNROLL];
  Bits<D> out[GENERAL_UNROLL];
#pragma unroll
  for (int u = 0; u < GENERAL_UNROLL; u++) {
    if (p.prefetches) prefetch(p.dst + dst[u]);
    in[u] = load<S>(src[u]);
    if constexpr (D == S) out[u] = in[u];
  }
  if constexpr (D < CHUNK_BYTES) {
    if (D != S || p.types.dst != p.types.src) convert<D, S>(out, in, p.types);
  }
#pragma unroll
  for (int u = 0; u < GENERAL_UNROLL; u++)
    if (first + u * KERNEL_THREADS < p.count) store<D>(p.dst + dst[u], out[u]);
}

#define GENERAL_KERNEL(D, S) \
  KERNEL(general_##D##_##S, GeneralParameters, BLOCKS_PER_SM(6)) { copy_elements<D, S>(p); }
FOR_EACH_SIZE_PAIR(GENERAL_KERNEL)
GENERAL_KERNEL(16, 16)
