// Half and bfloat16 in software, rounding to nearest even. Valid as C and as C++.
#pragma once

#include <stdint.h>
#include <string.h>

static inline uint32_t float_bits(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

static inline float bits_float(uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static inline float f16_to_float(uint16_t half) {
  uint32_t magnitude = (uint32_t)(half & 0x7fff) << 13;
  uint32_t bits =
      magnitude >= 0x0f800000 ? magnitude | 0x7f800000 : float_bits(bits_float(magnitude) * 0x1p112f);
  return bits_float(bits | (uint32_t)(half & 0x8000) << 16);
}

static inline uint16_t float_to_f16(float value) {
  uint32_t bits = float_bits(value), magnitude = bits & 0x7fffffff;
  uint32_t normal = (magnitude - 0x38000000 + 0xfff + (magnitude >> 13 & 1)) >> 13;
  // Adding 0.5 makes the hardware round at the last place of a subnormal half.
  uint32_t subnormal = float_bits(bits_float(magnitude) + 0.5f) - float_bits(0.5f);
  uint32_t beyond = magnitude > 0x7f800000 ? 0x7e00 : 0x7c00;
  uint32_t half = magnitude >= 0x47800000 ? beyond : magnitude < 0x38800000 ? subnormal : normal;
  return (uint16_t)(half | (bits >> 16 & 0x8000));
}

static inline float bf16_to_float(uint16_t half) { return bits_float((uint32_t)half << 16); }

static inline uint16_t float_to_bf16(float value) {
  uint32_t bits = float_bits(value);
  return (uint16_t)(value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

// Rounding to odd first lets a later rounding to 16 bits act as the only one.
static inline float double_to_odd_float(double value) {
  float nearest = (float)value;
  if ((double)nearest == value || value != value) return nearest;
  int overshot = value > 0 ? (double)nearest > value : (double)nearest < value;
  return bits_float((float_bits(nearest) - (uint32_t)overshot) | 1);
}

static inline float unsigned_to_odd_float(uint64_t value) {
  int excess = value >> 24 ? 40 - __builtin_clzll(value) : 0;
  uint64_t kept = value >> excess;
  return (float)((kept | (uint64_t)(kept << excess != value)) << excess);
}

static inline float signed_to_odd_float(int64_t value) {
  return value < 0 ? -unsigned_to_odd_float(0 - (uint64_t)value) : unsigned_to_odd_float((uint64_t)value);
}
