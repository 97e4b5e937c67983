// CUDA's maths library and intrinsics on the CPU device.
#pragma once

inline unsigned long long __brevll(unsigned long long x) {
  unsigned long long reversed = 0;
  for (int i = 0; i < 64; i++) reversed |= (x >> i & 1) << (63 - i);
  return reversed;
}
inline unsigned __brev(unsigned x) { return __brevll(x) >> 32; }

inline unsigned __byte_perm(unsigned x, unsigned y, unsigned selector) {
  unsigned long long bytes = (unsigned long long)y << 32 | x;
  unsigned result = 0;
  for (int i = 0; i < 4; i++) result |= unsigned(bytes >> 8 * (selector >> 4 * i & 7) & 255) << 8 * i;
  return result;
}

// `name` for floats, doubles and integers, and `namef`.
#define LUA_CUDA_UNARY(name, in_float, in_double)            \
  inline float name##f(float x) { return in_float; }         \
  inline float name(float x) { return in_float; }            \
  inline double name(double x) { return in_double; }         \
  inline double name(int x) { return name(double(x)); }      \
  inline double name(unsigned x) { return name(double(x)); } \
  inline double name(long long x) { return name(double(x)); }
#define LUA_CUDA_LIBM_1(name) LUA_CUDA_UNARY(name, __builtin_##name##f(x), __builtin_##name(x))
#define LUA_CUDA_DERIVED(name, in_double) \
  LUA_CUDA_UNARY(                         \
      name, [](double x) { return float(in_double); }(x), in_double)
#define LUA_CUDA_MIXED(name, A, B) \
  inline auto name(A x, B y) { return name(decltype(x + y + 0.0f)(x), decltype(x + y + 0.0f)(y)); }
#define LUA_CUDA_LIBM_2(name)                                                  \
  inline float name##f(float x, float y) { return __builtin_##name##f(x, y); } \
  inline float name(float x, float y) { return __builtin_##name##f(x, y); }    \
  inline double name(double x, double y) { return __builtin_##name(x, y); }    \
  LUA_CUDA_MIXED(name, float, double)                                          \
  LUA_CUDA_MIXED(name, double, float)                                          \
  LUA_CUDA_MIXED(name, float, int)                                             \
  LUA_CUDA_MIXED(name, int, float)                                             \
  LUA_CUDA_MIXED(name, double, int) LUA_CUDA_MIXED(name, int, double) LUA_CUDA_MIXED(name, int, int)
// `name` and `namef` of any other shape, where T is the type.
#define LUA_CUDA_BOTH(Result, name, parameters, ...)       \
  namespace lua_cuda::in_float {                           \
  typedef float T;                                         \
  inline Result name parameters { return __VA_ARGS__; }    \
  inline Result name##f parameters { return __VA_ARGS__; } \
  }                                                        \
  namespace lua_cuda::in_double {                          \
  typedef double T;                                        \
  inline Result name parameters { return __VA_ARGS__; }    \
  }                                                        \
  using lua_cuda::in_float::name;                          \
  using lua_cuda::in_float::name##f;                       \
  using lua_cuda::in_double::name;

// clang-format off
LUA_CUDA_LIBM_1(sqrt) LUA_CUDA_LIBM_1(cbrt) LUA_CUDA_LIBM_1(exp) LUA_CUDA_LIBM_1(exp2) LUA_CUDA_LIBM_1(expm1)
LUA_CUDA_LIBM_1(log) LUA_CUDA_LIBM_1(log2) LUA_CUDA_LIBM_1(log10) LUA_CUDA_LIBM_1(log1p) LUA_CUDA_LIBM_1(logb)
LUA_CUDA_LIBM_1(sin) LUA_CUDA_LIBM_1(cos) LUA_CUDA_LIBM_1(tan) LUA_CUDA_LIBM_1(asin) LUA_CUDA_LIBM_1(acos)
LUA_CUDA_LIBM_1(atan) LUA_CUDA_LIBM_1(sinh) LUA_CUDA_LIBM_1(cosh) LUA_CUDA_LIBM_1(tanh) LUA_CUDA_LIBM_1(asinh)
LUA_CUDA_LIBM_1(acosh) LUA_CUDA_LIBM_1(atanh) LUA_CUDA_LIBM_1(erf) LUA_CUDA_LIBM_1(erfc) LUA_CUDA_LIBM_1(lgamma)
LUA_CUDA_LIBM_1(tgamma) LUA_CUDA_LIBM_1(fabs) LUA_CUDA_LIBM_1(floor) LUA_CUDA_LIBM_1(ceil) LUA_CUDA_LIBM_1(trunc)
LUA_CUDA_LIBM_1(round) LUA_CUDA_LIBM_1(rint) LUA_CUDA_LIBM_1(nearbyint)
LUA_CUDA_LIBM_2(pow) LUA_CUDA_LIBM_2(atan2) LUA_CUDA_LIBM_2(fmod) LUA_CUDA_LIBM_2(remainder) LUA_CUDA_LIBM_2(hypot)
LUA_CUDA_LIBM_2(fmin) LUA_CUDA_LIBM_2(fmax) LUA_CUDA_LIBM_2(fdim) LUA_CUDA_LIBM_2(copysign) LUA_CUDA_LIBM_2(nextafter)
LUA_CUDA_DERIVED(rsqrt, 1 / sqrt(x)) LUA_CUDA_DERIVED(rcbrt, 1 / cbrt(x)) LUA_CUDA_DERIVED(exp10, pow(10.0, x))
LUA_CUDA_DERIVED(sinpi, x == trunc(x) ? 0 * x : sin(3.14159265358979323846 * remainder(x, 2.0)))
LUA_CUDA_DERIVED(cospi, sinpi(0.5 - fabs(remainder(x, 2.0))))
LUA_CUDA_DERIVED(normcdf, erfc(-x / sqrt(2.0)) / 2)

LUA_CUDA_BOTH(T, fma, (T x, T y, T z), sizeof(T) == 4 ? __builtin_fmaf(x, y, z) : __builtin_fma(x, y, z))
LUA_CUDA_BOTH(T, ldexp, (T x, int n), __builtin_ldexp(x, n))
LUA_CUDA_BOTH(T, scalbn, (T x, int n), __builtin_ldexp(x, n))
LUA_CUDA_BOTH(T, frexp, (T x, int *n), __builtin_frexp(x, n))
LUA_CUDA_BOTH(T, modf, (T x, T *whole), (*whole = trunc(x), copysign(__builtin_isinf(x) ? T(0) : x - *whole, x)))
LUA_CUDA_BOTH(T, norm3d, (T x, T y, T z), hypot(hypot(x, y), z))
LUA_CUDA_BOTH(T, rnorm3d, (T x, T y, T z), 1 / hypot(hypot(x, y), z))
LUA_CUDA_BOTH(T, rhypot, (T x, T y), 1 / hypot(x, y))
LUA_CUDA_BOTH(long, lround, (T x), __builtin_lround(x))
LUA_CUDA_BOTH(long, lrint, (T x), __builtin_lrint(x))
LUA_CUDA_BOTH(long long, llround, (T x), __builtin_llround(x))
LUA_CUDA_BOTH(long long, llrint, (T x), __builtin_llrint(x))
LUA_CUDA_BOTH(void, sincos, (T x, T *s, T *c), void((*s = sin(x), *c = cos(x))))
LUA_CUDA_BOTH(void, sincospi, (T x, T *s, T *c), void((*s = sinpi(x), *c = cospi(x))))

#define LUA_CUDA_CLASSIFY(name) \
  inline bool name(float x) { return __builtin_##name(x); } inline bool name(double x) { return __builtin_##name(x); }
LUA_CUDA_CLASSIFY(isnan) LUA_CUDA_CLASSIFY(isinf) LUA_CUDA_CLASSIFY(isfinite) LUA_CUDA_CLASSIFY(signbit)

#define LUA_CUDA_EXTREMES(A, B) \
  inline auto min(A x, B y) { decltype(x + y) a = x, b = y; return b < a || a != a ? b : a; } \
  inline auto max(A x, B y) { decltype(x + y) a = x, b = y; return b > a || a != a ? b : a; }
#define LUA_CUDA_PAIRS(A, B) \
  LUA_CUDA_EXTREMES(A, A) LUA_CUDA_EXTREMES(A, B) LUA_CUDA_EXTREMES(B, A) LUA_CUDA_EXTREMES(B, B)
LUA_CUDA_PAIRS(int, unsigned) LUA_CUDA_PAIRS(long, unsigned long) LUA_CUDA_PAIRS(long long, unsigned long long)
LUA_CUDA_PAIRS(float, double)

#define LUA_CUDA_ALIAS(Result, name, parameters, ...) inline Result name parameters { return __VA_ARGS__; }
LUA_CUDA_ALIAS(int, abs, (int x), x < 0 ? -x : x)
LUA_CUDA_ALIAS(long, abs, (long x), x < 0 ? -x : x)
LUA_CUDA_ALIAS(long long, abs, (long long x), x < 0 ? -x : x)
LUA_CUDA_ALIAS(float, abs, (float x), fabs(x))
LUA_CUDA_ALIAS(double, abs, (double x), fabs(x))
LUA_CUDA_ALIAS(long long, llabs, (long long x), abs(x))
LUA_CUDA_ALIAS(unsigned, umin, (unsigned x, unsigned y), min(x, y))
LUA_CUDA_ALIAS(unsigned, umax, (unsigned x, unsigned y), max(x, y))

#define LUA_CUDA_FAST(name) LUA_CUDA_ALIAS(float, __##name##f, (float x), name(x))
LUA_CUDA_FAST(sin) LUA_CUDA_FAST(cos) LUA_CUDA_FAST(tan) LUA_CUDA_FAST(exp) LUA_CUDA_FAST(exp10)
LUA_CUDA_FAST(log) LUA_CUDA_FAST(log2) LUA_CUDA_FAST(log10)
LUA_CUDA_ALIAS(float, __powf, (float x, float y), pow(x, y))
LUA_CUDA_ALIAS(float, __fdividef, (float x, float y), x / y)
LUA_CUDA_ALIAS(float, fdividef, (float x, float y), x / y)
LUA_CUDA_ALIAS(float, __saturatef, (float x), x > 0 ? fmin(x, 1.0f) : 0)
LUA_CUDA_ALIAS(void, __sincosf, (float x, float *s, float *c), sincos(x, s, c))
LUA_CUDA_ALIAS(float, __frsqrt_rn, (float x), rsqrt(x))
LUA_CUDA_ALIAS(float, __fmaf_rn, (float x, float y, float z), fma(x, y, z))
LUA_CUDA_ALIAS(double, __fma_rn, (double x, double y, double z), fma(x, y, z))

#define LUA_CUDA_ROUNDED(T, prefix) \
  LUA_CUDA_ALIAS(T, prefix##add_rn, (T x, T y), x + y) LUA_CUDA_ALIAS(T, prefix##sub_rn, (T x, T y), x - y) \
  LUA_CUDA_ALIAS(T, prefix##mul_rn, (T x, T y), x * y) LUA_CUDA_ALIAS(T, prefix##div_rn, (T x, T y), x / y) \
  LUA_CUDA_ALIAS(T, prefix##rcp_rn, (T x), 1 / x) LUA_CUDA_ALIAS(T, prefix##sqrt_rn, (T x), sqrt(x))
LUA_CUDA_ROUNDED(float, __f) LUA_CUDA_ROUNDED(double, __d)

#define LUA_CUDA_TO_WHOLE(From, name, To, low, high, suffix, round) \
  LUA_CUDA_ALIAS(To, __##From##2##name##_##suffix, (From x), x != x ? 0 : x <= low ? To(low) : x >= high ? To(high) : To(round(x)))
#define LUA_CUDA_CONVERSIONS(From, name, To, low, high) \
  LUA_CUDA_TO_WHOLE(From, name, To, low, high, rn, rint) LUA_CUDA_TO_WHOLE(From, name, To, low, high, rz, trunc) \
  LUA_CUDA_TO_WHOLE(From, name, To, low, high, ru, ceil) LUA_CUDA_TO_WHOLE(From, name, To, low, high, rd, floor) \
  LUA_CUDA_ALIAS(From, __##name##2##From##_rn, (To x), From(x))
#define LUA_CUDA_ALL_CONVERSIONS(From) \
  LUA_CUDA_CONVERSIONS(From, int, int, -__INT_MAX__ - 1, __INT_MAX__) LUA_CUDA_CONVERSIONS(From, uint, unsigned, 0, ~0U) \
  LUA_CUDA_CONVERSIONS(From, ll, decltype(0LL), -__LONG_LONG_MAX__ - 1, __LONG_LONG_MAX__) \
  LUA_CUDA_CONVERSIONS(From, ull, decltype(0ULL), 0, ~0ULL)
LUA_CUDA_ALL_CONVERSIONS(float) LUA_CUDA_ALL_CONVERSIONS(double)
LUA_CUDA_ALIAS(float, __double2float_rn, (double x), float(x))

#define LUA_CUDA_BITS(A, a, B, b) \
  LUA_CUDA_ALIAS(A, __##b##_as_##a, (B x), lua_cuda::bits_as<A>(x)) LUA_CUDA_ALIAS(B, __##a##_as_##b, (A x), lua_cuda::bits_as<B>(x))
LUA_CUDA_BITS(float, float, int, int) LUA_CUDA_BITS(float, float, unsigned, uint) LUA_CUDA_BITS(double, double, long long, longlong)

LUA_CUDA_ALIAS(int, __popc, (unsigned x), __builtin_popcount(x))
LUA_CUDA_ALIAS(int, __popcll, (unsigned long long x), __builtin_popcountll(x))
LUA_CUDA_ALIAS(int, __clz, (int x), x ? __builtin_clz(x) : 32)
LUA_CUDA_ALIAS(int, __clzll, (long long x), x ? __builtin_clzll(x) : 64)
LUA_CUDA_ALIAS(int, __ffs, (int x), __builtin_ffs(x))
LUA_CUDA_ALIAS(int, __ffsll, (long long x), __builtin_ffsll(x))
LUA_CUDA_ALIAS(int, __mul24, (int x, int y), (x << 8 >> 8) * (y << 8 >> 8))
LUA_CUDA_ALIAS(unsigned, __umul24, (unsigned x, unsigned y), (x & 0xffffff) * (y & 0xffffff))
LUA_CUDA_ALIAS(int, __mulhi, (int x, int y), int((long long)x * y >> 32))
LUA_CUDA_ALIAS(unsigned, __umulhi, (unsigned x, unsigned y), unsigned((unsigned long long)x * y >> 32))
LUA_CUDA_ALIAS(long long, __mul64hi, (long long x, long long y), (__int128)x * y >> 64)
LUA_CUDA_ALIAS(unsigned long long, __umul64hi, (unsigned long long x, unsigned long long y), (unsigned __int128)x * y >> 64)
LUA_CUDA_ALIAS(unsigned, __sad, (int x, int y, unsigned z), unsigned(max(x, y)) - min(x, y) + z)
LUA_CUDA_ALIAS(unsigned, __usad, (unsigned x, unsigned y, unsigned z), max(x, y) - min(x, y) + z)
LUA_CUDA_ALIAS(unsigned, __funnelshift_r, (unsigned low, unsigned high, unsigned n), ((unsigned long long)high << 32 | low) >> (n & 31))
LUA_CUDA_ALIAS(unsigned, __funnelshift_l, (unsigned low, unsigned high, unsigned n), ((unsigned long long)high << 32 | low) << (n & 31) >> 32)
    // clang-format on
