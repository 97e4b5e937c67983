// Runs the GPU's planner and the source of its fill and copy kernels on host buffers, a thread at a time,
// so that a machine without a GPU tests them.
#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

extern "C" {
#include "backend/gpu/plan.h"
#include "layouts.h"
}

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
#include "kernels/rows.cu"
#include "kernels/tile.cu"

namespace {
template <typename Parameters>
void run_grid(void (*kernel)(Parameters), const Plan *plan, int phases) {
  Parameters parameters;
  memcpy(&parameters, &plan->fill, sizeof parameters);
  for (blockIdx.x = 0; blockIdx.x < plan->blocks; blockIdx.x++) {
    shared_memory = std::vector<uint4>(plan->shared_bytes / sizeof(uint4)); // exact, for the sanitizers
    for (phase = 0; phase < phases; phase++)
      for (threadIdx.x = 0; threadIdx.x < KERNEL_THREADS; threadIdx.x++) kernel(parameters);
  }
}

struct Run {
  bool execute;
  std::string kernels;
};

Status take_plan(void *target, const Plan *plan) {
  Run *run = static_cast<Run *>(target);
  std::string name = kernel_name_text(&plan->kernel).text;
  run->kernels += (run->kernels.empty() ? "" : " ") + name;
  if (!run->execute) return OK;
#define OFFER(function) \
  if (name == #function) run_grid(function, plan, plan->kernel.family == FAMILY_TILE ? 3 : 1);
#define OFFER_PAIR(D, S) OFFER(rows_##D##_##S) OFFER(general_##D##_##S)
#define OFFER_SIZE(size) OFFER(fill_##size) OFFER(tile_##size)
  // clang-format off
  FOR_EACH_SIZE_PAIR(OFFER_PAIR)
  OFFER_SIZE(1) OFFER_SIZE(2) OFFER_SIZE(4) OFFER_SIZE(8) OFFER_SIZE(16)
  OFFER(rows_bytes) OFFER(general_16_16) OFFER(tile_convert)
  return OK;
  // clang-format on
}

// (dst, src, execute): gives the names of the kernels.
int copy(lua_State *L) {
  Layout dst = read_layout(L, 1), src = read_layout(L, 2);
  Copy described;
  copy_describe(&described, &dst, &src);
  Run run{lua_toboolean(L, 3) != 0, ""};
  plan_copy(&described, take_plan, &run);
  lua_pushstring(L, run.kernels.c_str());
  return 1;
}

// (dst, the bytes of an element, execute): gives the names of the kernels.
int fill(lua_State *L) {
  Layout dst = read_layout(L, 1);
  Element value = {};
  memcpy(&value, luaL_checkstring(L, 2), size_t(dtype_size(dst.dtype)));
  Fill described;
  fill_describe(&described, &dst, &value);
  Run run{lua_toboolean(L, 3) != 0, ""};
  plan_fill(&described, take_plan, &run);
  lua_pushstring(L, run.kernels.c_str());
  return 1;
}
} // namespace

extern "C" __attribute__((visibility("default"))) int luaopen_spec_native_emulator(lua_State *L) {
  static const luaL_Reg functions[] = {{"copy", copy}, {"fill", fill}, {nullptr, nullptr}};
  luaL_newlib(L, functions);
  return 1;
}
