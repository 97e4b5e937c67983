// Copies many small buffers in one launch. Each gets equally many blocks, whose threads read neighbouring
// units.
#include "kernels/indexing.cuh"

template <int Unit>
DEVICE void join_part(const JoinParameters &p) {
  uint32_t number = blockIdx.x;
  uint32_t first = take_digit(number, p.blocks) * (KERNEL_THREADS * JOIN_UNROLL) + threadIdx.x;
  const auto part = p.parts[number];
  uint32_t count = part.width * p.rows;
  Bits<Unit> values[JOIN_UNROLL];
#pragma unroll
  for (int u = 0; u < JOIN_UNROLL; u++)
    values[u] = load<Unit>(part.src + min(first + u * KERNEL_THREADS, count - 1) * Unit);
#pragma unroll
  for (int u = 0; u < JOIN_UNROLL; u++) {
    uint32_t index = first + u * KERNEL_THREADS, row = index / part.width;
    if (index < count)
      store<Unit>(p.dst + row * p.pitch + (part.offset + index % part.width) * Unit, values[u]);
  }
}

KERNEL(join, JoinParameters, BLOCKS_PER_SM(6)) {
  switch (p.unit) {
    case 1: return join_part<1>(p);
    case 2: return join_part<2>(p);
    case 4: return join_part<4>(p);
    case 8: return join_part<8>(p);
    default: return join_part<16>(p);
  }
}
