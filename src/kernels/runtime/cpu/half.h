// <cuda_fp16.h> and <cuda_bf16.h> on the CPU device. Each operation is done in float, and rounded.
// It follows the user's macros, hence the prefix on its names.
#pragma once

#define LUA_CUDA_HALF_OPERATOR(H, H2, op, name)                                            \
  inline H operator op(H lc_a, H lc_b) { return float(lc_a) op float(lc_b); }              \
  inline H2 operator op(H2 lc_a, H2 lc_b) { return {lc_a.x op lc_b.x, lc_a.y op lc_b.y}; } \
  inline H &operator op##=(H &lc_a, H lc_b) { return lc_a = lc_a op lc_b; }                \
  inline H2 &operator op##=(H2 &lc_a, H2 lc_b) { return lc_a = lc_a op lc_b; }             \
  inline H __h##name(H lc_a, H lc_b) { return lc_a op lc_b; }                              \
  inline H2 __h##name##2(H2 lc_a, H2 lc_b) { return lc_a op lc_b; }
#define LUA_CUDA_HALF_TEST(H, op, name)                                          \
  inline bool operator op(H lc_a, H lc_b) { return float(lc_a) op float(lc_b); } \
  inline bool __h##name(H lc_a, H lc_b) { return lc_a op lc_b; }
#define LUA_CUDA_HALF_FUNCTION(H, name) \
  inline H h##name(H lc_a) { return name(float(lc_a)); }

// clang-format off
#define LUA_CUDA_HALF(H, H2, name, encode, decode) \
  struct H { \
    unsigned short __x; \
    H() = default; \
    template <class lc_T, class = char[__is_class(lc_T) ? -1 : 1]> \
    H(lc_T lc_value) : __x(lua_cuda::encode(lua_cuda::double_to_odd_float(double(lc_value)))) {} \
    operator float() const { return lua_cuda::decode(__x); } \
  }; \
  struct alignas(4) H2 { \
    H x, y; \
    H2() = default; \
    H2(H x, H y) : x(x), y(y) {} \
  }; \
  LUA_CUDA_HALF_OPERATOR(H, H2, +, add) LUA_CUDA_HALF_OPERATOR(H, H2, -, sub) \
  LUA_CUDA_HALF_OPERATOR(H, H2, *, mul) LUA_CUDA_HALF_OPERATOR(H, H2, /, div) \
  LUA_CUDA_HALF_TEST(H, ==, eq) LUA_CUDA_HALF_TEST(H, !=, ne) LUA_CUDA_HALF_TEST(H, <, lt) \
  LUA_CUDA_HALF_TEST(H, <=, le) LUA_CUDA_HALF_TEST(H, >, gt) LUA_CUDA_HALF_TEST(H, >=, ge) \
  LUA_CUDA_HALF_FUNCTION(H, sqrt) LUA_CUDA_HALF_FUNCTION(H, rsqrt) LUA_CUDA_HALF_FUNCTION(H, exp) \
  LUA_CUDA_HALF_FUNCTION(H, log) LUA_CUDA_HALF_FUNCTION(H, sin) LUA_CUDA_HALF_FUNCTION(H, cos) \
  LUA_CUDA_HALF_FUNCTION(H, floor) LUA_CUDA_HALF_FUNCTION(H, ceil) LUA_CUDA_HALF_FUNCTION(H, rint) \
  inline H operator-(H lc_a) { return -float(lc_a); } \
  inline H __hneg(H lc_a) { return -lc_a; } \
  inline H __habs(H lc_a) { return fabs(float(lc_a)); } \
  inline H __hmin(H lc_a, H lc_b) { return fmin(float(lc_a), float(lc_b)); } \
  inline H __hmax(H lc_a, H lc_b) { return fmax(float(lc_a), float(lc_b)); } \
  inline bool __hisnan(H lc_a) { return lc_a != lc_a; } \
  inline H __hfma(H lc_a, H lc_b, H lc_c) { return double(float(lc_a)) * float(lc_b) + float(lc_c); } \
  inline H2 __hfma2(H2 lc_a, H2 lc_b, H2 lc_c) { return {__hfma(lc_a.x, lc_b.x, lc_c.x), __hfma(lc_a.y, lc_b.y, lc_c.y)}; } \
  inline H __float2##name(float lc_a) { return lc_a; } \
  inline H __float2##name##_rn(float lc_a) { return lc_a; } \
  inline H __double2##name(double lc_a) { return lc_a; } \
  inline H __int2##name##_rn(int lc_a) { return lc_a; } \
  inline float __##name##2float(H lc_a) { return lc_a; } \
  inline int __##name##2int_rn(H lc_a) { return __float2int_rn(lc_a); } \
  inline int __##name##2int_rz(H lc_a) { return __float2int_rz(lc_a); } \
  inline unsigned short __##name##_as_ushort(H lc_a) { return lc_a.__x; } \
  inline H __ushort_as_##name(unsigned short lc_a) { return lua_cuda::bits_as<H>(lc_a); } \
  inline H2 make_##name##2(H lc_a, H lc_b) { return {lc_a, lc_b}; } \
  inline H2 __halves2##name##2(H lc_a, H lc_b) { return {lc_a, lc_b}; } \
  inline H2 __floats2##name##2_rn(float lc_a, float lc_b) { return {lc_a, lc_b}; } \
  inline H2 __float2##name##2_rn(float lc_a) { return {lc_a, lc_a}; } \
  inline H2 __float22##name##2_rn(float2 lc_a) { return {lc_a.x, lc_a.y}; } \
  inline float2 __##name##22float2(H2 lc_a) { return {lc_a.x, lc_a.y}; } \
  inline H __low2##name(H2 lc_a) { return lc_a.x; } \
  inline H __high2##name(H2 lc_a) { return lc_a.y; } \
  inline float __low2float(H2 lc_a) { return lc_a.x; } \
  inline float __high2float(H2 lc_a) { return lc_a.y; }
// clang-format on

LUA_CUDA_HALF(__half, __half2, half, float_to_f16, f16_to_float)
LUA_CUDA_HALF(__nv_bfloat16, __nv_bfloat162, bfloat16, float_to_bf16, bf16_to_float)
typedef __half half;
typedef __half2 half2;
typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;
