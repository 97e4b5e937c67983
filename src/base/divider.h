// Prepares division by a number that a kernel learns only when it is launched.
#pragma once

#include "kernels/parameters.h"

static inline Divider divider(int64_t divisor) {
  uint32_t shift = divisor > 1 ? 64 - (uint32_t)__builtin_clzll((uint64_t)divisor - 1) : 0;
  uint64_t excess = ((uint64_t)1 << shift) - (uint64_t)divisor;
  Divider by = {(uint32_t)divisor, excess ? (uint32_t)((excess << 32) / (uint64_t)divisor + 1) : 1, shift};
  return by;
}
