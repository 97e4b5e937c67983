#include "emulation.h"

#include <algorithm>
#include <cstring>
#include <vector>

struct alignas(16) uint4 {
  uint32_t x, y, z, w;
};

namespace {
using std::max;
using std::min;

struct {
  uint32_t x;
} blockIdx, threadIdx, gridDim;

uint32_t __umulhi(uint32_t a, uint32_t b) { return uint32_t(uint64_t(a) * b >> 32); }
uint32_t __funnelshift_r(uint32_t low, uint32_t high, uint32_t shift) {
  return uint32_t((uint64_t(high) << 32 | low) >> (shift & 31));
}
double __dadd_rn(double a, double b) { return a + b; }
double __dmul_rn(double a, double b) { return a * b; }
} // namespace

// A barrier ends the thread's turn. Its next turn runs the kernel again and skips the finished phases.
namespace {
std::vector<uint4> shared_memory;
int phase;
} // namespace
#define DYNAMIC_SHARED(name) char *name = reinterpret_cast<char *>(shared_memory.data())
#define PHASES(first, second, third) (phase == 0 ? (first) : phase == 1 ? (second) : (third))
#define __device__
#define __forceinline__ inline
#define __global__
#define __grid_constant__
#define __launch_bounds__(...)

#include "kernels/fill.cu"
#include "kernels/general.cu"
#include "kernels/join.cu"
#include "kernels/rows.cu"
#include "kernels/tile.cu"

namespace {
template <typename Parameters>
void run_grid(void (*kernel)(Parameters), const void *given, uint32_t shared_bytes) {
  Parameters parameters;
  memcpy(&parameters, given, sizeof parameters);
  for (blockIdx.x = 0; blockIdx.x < gridDim.x; blockIdx.x++) {
    shared_memory = std::vector<uint4>(shared_bytes / sizeof(uint4)); // exact, for the sanitizers
    for (phase = 0; phase < (shared_bytes ? 3 : 1); phase++)
      for (threadIdx.x = 0; threadIdx.x < KERNEL_THREADS; threadIdx.x++) kernel(parameters);
  }
}
} // namespace

void emulate(const std::string &name, const void *parameters, uint32_t blocks, uint32_t shared_bytes) {
  gridDim.x = blocks;
#define OFFER(function) \
  if (name == #function) run_grid(function, parameters, shared_bytes);
#define OFFER_PAIR(D, S) OFFER(rows_##D##_##S) OFFER(general_##D##_##S)
#define OFFER_SIZE(size) OFFER(fill_##size) OFFER(tile_##size)
  // clang-format off
  FOR_EACH_SIZE_PAIR(OFFER_PAIR)
  OFFER_SIZE(1) OFFER_SIZE(2) OFFER_SIZE(4) OFFER_SIZE(8) OFFER_SIZE(16)
  OFFER(rows_bytes) OFFER(general_16_16) OFFER(tile_convert) OFFER(sequence) OFFER(join)
  // clang-format on
}
