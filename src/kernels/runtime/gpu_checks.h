// What a checked kernel calls on a GPU. kernels/checks/instrument.lua puts the calls into its PTX.
#pragma once

#include "checks.h"

extern "C" {
__device__ lua_cuda::checks::State lua_cuda_checks;
extern __shared__ char lua_cuda_dynamic_shared[];
}

namespace lua_cuda {
namespace checks {
// What is known of an address, unless it is the number of the parameter that it came from.
enum { UNKNOWN = -1, IN_SHARED = -2, OUTSIDE_VARIABLE = -3 };

static __device__ __forceinline__ Address shared_start() {
  return __cvta_generic_to_shared(lua_cuda_dynamic_shared);
}

// Keeps the first bad access of the lowest thread, so that the report does not depend on timing.
static __device__ __forceinline__ void note_bad_access(Address address, unsigned bytes, unsigned alignment,
                                                       unsigned site, bool is_shared) {
  BadAccess &bad_access = lua_cuda_checks.bad_access;
  volatile BadAccess &changing = bad_access;
  Address thread = thread_number();
  bool must_write = thread < changing.thread && thread < atomicMin(&bad_access.thread, thread);
  while (must_write && changing.thread == thread) {
    if (atomicExch(&bad_access.lock, 1)) continue;
    __threadfence();
    if (changing.thread == thread) {
      changing.address = address;
      changing.bytes = bytes;
      changing.alignment = alignment;
      changing.site = site;
      changing.is_shared = is_shared;
      changing.shared_start = shared_start();
    }
    __threadfence();
    atomicExch(&bad_access.lock, 0);
    must_write = false;
  }
  if (changing.count >= MOST_BAD_ACCESSES) asm volatile("exit;");
  atomicAdd(&bad_access.count, 1);
}

// Cooperative groups keep their large tiles there.
static __device__ __forceinline__ bool is_reserved_shared(unsigned address, unsigned bytes) {
  unsigned begin = 0, end = 0;
#if __CUDA_ARCH__ >= 800
  asm("mov.u32 %0, %%reserved_smem_offset_begin;" : "=r"(begin));
  asm("mov.u32 %0, %%reserved_smem_offset_end;" : "=r"(end));
#endif
  return address >= begin && Address(address) + bytes <= end;
}

static __device__ __forceinline__ bool belongs_to_thread(const void *pointer) {
  return !__isGlobal(pointer) || __isConstant(pointer) || __isGridConstant(pointer);
}
} // namespace checks
} // namespace lua_cuda

// Gives whether the access may go ahead.
extern "C" __device__ __noinline__ unsigned lua_cuda_check(unsigned long long address, unsigned bytes,
                                                           unsigned alignment, int provenance,
                                                           unsigned site) {
  using namespace lua_cuda::checks;
  if (bytes == 0) return true;
  if (provenance == UNKNOWN && __isShared((const void *)address)) {
    address = __cvta_generic_to_shared((const void *)address);
    provenance = IN_SHARED;
  }
  const State &state = lua_cuda_checks;
  bool is_aligned = (address & (alignment - 1)) == 0, is_allowed = false;
  if (provenance == IN_SHARED) {
    address = int(address); // so that one just below 0 is near
    is_allowed =
        is_in_shared(state, address - shared_start(), bytes) || is_reserved_shared(unsigned(address), bytes);
  } else if (provenance != OUTSIDE_VARIABLE) {
    is_allowed = is_in_arguments(state, address, bytes, provenance == UNKNOWN ? ~0ULL : 1ULL << provenance) ||
                 is_in_others(state, address, bytes) ||
                 (provenance == UNKNOWN && belongs_to_thread((const void *)address));
  }
  if (is_allowed && is_aligned) return true;
  note_bad_access(address, bytes, alignment, site, provenance == IN_SHARED);
  return false;
}

extern "C" __device__ __noinline__ void *lua_cuda_malloc(size_t bytes) {
  void *block = malloc(bytes);
  if (block) {
    atomicMin(&lua_cuda_checks.heap_low, (unsigned long long)block);
    atomicMax(&lua_cuda_checks.heap_high, (unsigned long long)block + bytes);
    __threadfence();
  }
  return block;
}

// Without a use the compiler would drop them. A function whose address is taken also saves its caller's
// registers, without which the assembler can run out of predicates.
__device__ auto lua_cuda_keeps_check = lua_cuda_check;
__device__ auto lua_cuda_keeps_malloc = lua_cuda_malloc;
