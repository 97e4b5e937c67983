// What the kernels of kernels/internal.lua share. The CPU device runs each in one thread, as a plain loop.
#pragma once

#include "values.h"

namespace lua_cuda {
// Calls `work` with each index below `count`, in a launch of as many threads.
template <class Work>
DEVICE void for_each_index(int64_t count, Work work) {
#ifdef LUA_CUDA_CPU
  for (int64_t index = 0; index < count; index++) work(index);
#else
  int64_t index = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (index < count) work(index);
#endif
}
} // namespace lua_cuda
