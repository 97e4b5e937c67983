// <cuda_fp8.h> on the CPU device. As in CUDA, these only convert, and they saturate.
// It follows the user's macros, hence the prefix on its names.
#pragma once

#include "cpu/half.h"

#define LUA_CUDA_FP8(name, fraction_bits, most)                               \
  struct name {                                                               \
    unsigned char __x;                                                        \
    name() = default;                                                         \
    template <class lc_T>                                                     \
    explicit name(lc_T lc_given) {                                            \
      const float lc_value = lua_cuda::double_to_odd_float(double(lc_given)); \
      __x = lua_cuda::float_to_float8(lc_value > most    ? most               \
                                      : lc_value < -most ? -most              \
                                                         : lc_value,          \
                                      fraction_bits);                         \
    }                                                                         \
    template <class lc_T>                                                     \
    explicit operator lc_T() const {                                          \
      return lc_T(lua_cuda::float8_to_float(__x, fraction_bits));             \
    }                                                                         \
  };
LUA_CUDA_FP8(__nv_fp8_e4m3, 3, 448.0f)
LUA_CUDA_FP8(__nv_fp8_e5m2, 2, 57344.0f)
