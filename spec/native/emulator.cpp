// Runs the GPU's planner and its fill and copy kernels on host buffers, so that a machine without a GPU
// tests them.
#include <algorithm>
#include <cstring>

#include "emulation.h"

extern "C" {
#include "backend/gpu/plan.h"
#include "layouts.h"
}

namespace {
constexpr int H100_SHARED_BYTES = 228 * 1024;

struct Run {
  bool execute;
  std::string kernels;
  uint32_t shared_bytes = 0;
};

Status take_plan(void *target, const Plan *plan) {
  Run *run = static_cast<Run *>(target);
  std::string name = kernel_name_text(&plan->kernel).text;
  run->kernels += (run->kernels.empty() ? "" : " ") + name;
  run->shared_bytes = std::max(run->shared_bytes, plan->shared_bytes);
  if (run->execute) emulate(name, &plan->fill, plan->blocks, plan->shared_bytes);
  return OK;
}

// (dst, src, execute, a multiprocessor's shared bytes?): gives the names of the kernels, and a block's bytes.
int copy(lua_State *L) {
  Layout dst = read_layout(L, 1), src = read_layout(L, 2);
  int shared_bytes = int(luaL_optinteger(L, 4, H100_SHARED_BYTES));
  Copy described;
  copy_describe(&described, &dst, &src);
  Run run{lua_toboolean(L, 3) != 0, ""};
  plan_copy(&described, {shared_bytes, true}, take_plan, &run);
  lua_pushstring(L, run.kernels.c_str());
  lua_pushinteger(L, run.shared_bytes);
  return 2;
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
