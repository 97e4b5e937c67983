// The 8-bit floats in software, rounding to nearest even. Valid as C, as C++ and on a GPU.
//
// One with 2 bits of fraction (e5m2) is a half's upper byte. One with 3 (e4m3) has no infinity, and only its
// greatest magnitude is NaN; as in ml_dtypes, what overflows becomes that.
#pragma once

#include <stdint.h>
#include <string.h>

#if defined(__CUDA_ARCH__) && !defined(LUA_CUDA_CPU)
#define LUA_CUDA_FLOAT8 static __device__ __forceinline__
#else
#define LUA_CUDA_FLOAT8 static inline
#endif

LUA_CUDA_FLOAT8 float float8_to_float(uint8_t code, int fraction_bits) {
  uint32_t magnitude = code & 0x7fU, bits = magnitude << (23 - fraction_bits);
  float value;
  memcpy(&value, &bits, sizeof value);
  value *= fraction_bits == 3 ? 0x1p120f : 0x1p112f;
  memcpy(&bits, &value, sizeof bits);
  if (magnitude >= (fraction_bits == 3 ? 0x7fU : 0x7cU)) bits = magnitude == 0x7c ? 0x7f800000 : 0x7fc00000;
  bits |= (uint32_t)(code & 0x80) << 24;
  memcpy(&value, &bits, sizeof value);
  return value;
}

LUA_CUDA_FLOAT8 uint8_t float_to_float8(float value, int fraction_bits) {
  uint32_t bits, bias = fraction_bits == 3 ? 7 : 15, beyond = fraction_bits == 3 ? 0x7f : 0x7c;
  memcpy(&bits, &value, sizeof bits);
  uint32_t magnitude = bits & 0x7fffffff, dropped = 23 - (uint32_t)fraction_bits;
  uint32_t code =
      (magnitude - ((127 - bias) << 23) + (1U << (dropped - 1)) - 1 + (magnitude >> dropped & 1)) >> dropped;
  if (magnitude < (128 - bias) << 23) {
    // The addition rounds at the last place of a subnormal.
    float sum = (value < 0 ? -value : value) + (fraction_bits == 3 ? 0x1p14f : 0x1p7f);
    memcpy(&code, &sum, sizeof code);
    code &= 0x7f;
  }
  if (code > beyond) code = magnitude > 0x7f800000 ? 0x7f : beyond;
  return (uint8_t)(code | (bits >> 24 & 0x80));
}
