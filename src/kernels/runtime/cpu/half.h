// <cuda_fp16.h> and <cuda_bf16.h> on the CPU device. Each operation is done in float, and rounded.
#pragma once

#include "base/float16.h"

#define LUA_CUDA_HALF_OPERATOR(H, H2, op, name)                          \
  inline H operator op(H a, H b) { return float(a) op float(b); }        \
  inline H2 operator op(H2 a, H2 b) { return {a.x op b.x, a.y op b.y}; } \
  inline H &operator op##=(H &a, H b) { return a = a op b; }             \
  inline H2 &operator op##=(H2 &a, H2 b) { return a = a op b; }          \
  inline H __h##name(H a, H b) { return a op b; }                        \
  inline H2 __h##name##2(H2 a, H2 b) { return a op b; }
#define LUA_CUDA_HALF_TEST(H, op, name)                              \
  inline bool operator op(H a, H b) { return float(a) op float(b); } \
  inline bool __h##name(H a, H b) { return a op b; }
#define LUA_CUDA_HALF_FUNCTION(H, name) \
  inline H h##name(H a) { return name(float(a)); }

// clang-format off
#define LUA_CUDA_HALF(H, H2, name, encode, decode)                                                     \
  struct H {                                                                                           \
    unsigned short bits;                                                                               \
    H() = default;                                                                                     \
    template <class T, class = char[__is_class(T) ? -1 : 1]>        \
    H(T value) : bits(encode(double_to_odd_float(double(value)))) {}                                   \
    operator float() const { return decode(bits); }                                                    \
  };                                                                                                   \
  struct alignas(4) H2 {                                                                               \
    H x, y;                                                                                            \
    H2() = default;                                                                                    \
    H2(H x, H y) : x(x), y(y) {}                                                                       \
  };                                                                                                   \
  LUA_CUDA_HALF_OPERATOR(H, H2, +, add) LUA_CUDA_HALF_OPERATOR(H, H2, -, sub)                          \
  LUA_CUDA_HALF_OPERATOR(H, H2, *, mul) LUA_CUDA_HALF_OPERATOR(H, H2, /, div)                          \
  LUA_CUDA_HALF_TEST(H, ==, eq) LUA_CUDA_HALF_TEST(H, !=, ne) LUA_CUDA_HALF_TEST(H, <, lt)             \
  LUA_CUDA_HALF_TEST(H, <=, le) LUA_CUDA_HALF_TEST(H, >, gt) LUA_CUDA_HALF_TEST(H, >=, ge)             \
  LUA_CUDA_HALF_FUNCTION(H, sqrt) LUA_CUDA_HALF_FUNCTION(H, rsqrt) LUA_CUDA_HALF_FUNCTION(H, exp)      \
  LUA_CUDA_HALF_FUNCTION(H, log) LUA_CUDA_HALF_FUNCTION(H, sin) LUA_CUDA_HALF_FUNCTION(H, cos)         \
  LUA_CUDA_HALF_FUNCTION(H, floor) LUA_CUDA_HALF_FUNCTION(H, ceil) LUA_CUDA_HALF_FUNCTION(H, rint)     \
  inline H operator-(H a) { return -float(a); }                                                        \
  inline H __hneg(H a) { return -a; }                                                                  \
  inline H __habs(H a) { return fabs(float(a)); }                                                      \
  inline H __hmin(H a, H b) { return fmin(float(a), float(b)); }                                       \
  inline H __hmax(H a, H b) { return fmax(float(a), float(b)); }                                       \
  inline bool __hisnan(H a) { return a != a; }                                                         \
  inline H __hfma(H a, H b, H c) { return double(float(a)) * float(b) + float(c); }                    \
  inline H2 __hfma2(H2 a, H2 b, H2 c) { return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)}; }       \
  inline H __float2##name(float a) { return a; }                                                       \
  inline H __float2##name##_rn(float a) { return a; }                                                  \
  inline H __double2##name(double a) { return a; }                                                     \
  inline H __int2##name##_rn(int a) { return a; }                                                      \
  inline float __##name##2float(H a) { return a; }                                                     \
  inline int __##name##2int_rn(H a) { return __float2int_rn(a); }                                      \
  inline int __##name##2int_rz(H a) { return __float2int_rz(a); }                                      \
  inline unsigned short __##name##_as_ushort(H a) { return a.bits; }                                   \
  inline H __ushort_as_##name(unsigned short a) { return lua_cuda::bits_as<H>(a); }                    \
  inline H2 make_##name##2(H a, H b) { return {a, b}; }                                                \
  inline H2 __halves2##name##2(H a, H b) { return {a, b}; }                                            \
  inline H2 __floats2##name##2_rn(float a, float b) { return {a, b}; }                                 \
  inline H2 __float2##name##2_rn(float a) { return {a, a}; }                                           \
  inline H2 __float22##name##2_rn(float2 a) { return {a.x, a.y}; }                                     \
  inline float2 __##name##22float2(H2 a) { return {a.x, a.y}; }                                        \
  inline H __low2##name(H2 a) { return a.x; }                                                          \
  inline H __high2##name(H2 a) { return a.y; }                                                         \
  inline float __low2float(H2 a) { return a.x; }                                                       \
  inline float __high2float(H2 a) { return a.y; }
// clang-format on

LUA_CUDA_HALF(__half, __half2, half, float_to_f16, f16_to_float)
LUA_CUDA_HALF(__nv_bfloat16, __nv_bfloat162, bfloat16, float_to_bf16, bf16_to_float)
typedef __half half;
typedef __half2 half2;
typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;
