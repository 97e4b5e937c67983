// The generator behind random buffers, and the class that <philox.h> gives to users' kernels.
#pragma once

#ifdef LUA_CUDA_CPU
#include "cpu/rounding.h"
#endif

namespace lua_cuda {
// Philox4x32-10, from Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3".
__device__ __forceinline__ uint4 philox(uint4 c, unsigned key0, unsigned key1) {
#pragma unroll
  for (int round = 0; round < 10; round++, key0 += 0x9e3779b9, key1 += 0xbb67ae85) {
    unsigned long long first = 1ULL * c.x * 0xd2511f53, second = 1ULL * c.z * 0xcd9e8d57;
    c = {unsigned(second >> 32) ^ c.y ^ key0, unsigned(second), unsigned(first >> 32) ^ c.w ^ key1,
         unsigned(first)};
  }
  return c;
}

// Its numbers are the same on every device, so it calls nothing that may round differently.
class Philox {
 public:
  __device__ Philox(unsigned long long seed, unsigned long long sequence)
      : seed_(seed), sequence_(sequence) {}

  __device__ unsigned next() {
    if (drawn_ % 4 == 0) {
      uint4 counter = {unsigned(drawn_ >> 2), unsigned(drawn_ >> 34), unsigned(sequence_),
                       unsigned(sequence_ >> 32)};
      words_ = philox(counter, unsigned(seed_), unsigned(seed_ >> 32));
    }
    unsigned word = words_.x;
    words_ = {words_.y, words_.z, words_.w, 0};
    drawn_++;
    return word;
  }

  __device__ float uniform() { return float(next() >> 8) * 0x1p-24f; }

  // Box and Muller's transform of two uniform numbers.
  __device__ float normal() {
    float radius = __fsqrt_rn(-2 * logarithm(1 - uniform()));
    return __fmul_rn(radius, cosine_of_turns(uniform()));
  }

 private:
  // With x = m 2^e and m near 1, log m is 2 atanh((m - 1) / (m + 1)).
  static __device__ float logarithm(float x) {
    int exponent = (__float_as_int(x) - 0x3f3504f3) >> 23;
    float m = __int_as_float(__float_as_int(x) - exponent * (1 << 23));
    float s = __fdiv_rn(m - 1, m + 1), square = __fmul_rn(s, s), series = 2.0f / 9;
    for (int power = 7; power > 0; power -= 2) series = __fmaf_rn(series, square, __fdiv_rn(2, float(power)));
    return __fmaf_rn(float(exponent), 0.69314718f, __fmul_rn(series, s));
  }

  // As the sine of an angle within a quarter turn of 0.
  static __device__ float cosine_of_turns(float turns) {
    float angle = __fmul_rn(fabsf(turns - 0.5f) - 0.25f, 6.2831853f), square = __fmul_rn(angle, angle),
          series = 1;
    for (int power = 13; power > 1; power -= 2)
      series = __fmaf_rn(__fmul_rn(series, square), __fdiv_rn(-1, float(power * (power - 1))), 1);
    return __fmul_rn(series, angle);
  }

  unsigned long long seed_, sequence_, drawn_ = 0;
  uint4 words_ = {};
};
} // namespace lua_cuda
