// CUDA's maths library and intrinsics on the CPU device.
#pragma once

inline unsigned long long __brevll(unsigned long long x) {
  unsigned long long reversed = 0;
  for (int i = 0; i < 64; i++) reversed |= (x >> i & 1) << (63 - i);
  return reversed;
}
inline unsigned __brev(unsigned x) { return __brevll(x) >> 32; }

inline unsigned __fns(unsigned mask, unsigned base, int offset) {
  if (offset == 0) return mask >> base & 1 ? base : ~0U;
  const int step = offset > 0 ? 1 : -1;
  for (unsigned at = base; at < 32; at += step) {
    if (mask >> at & 1) offset -= step;
    if (offset == 0) return at;
  }
  return ~0U;
}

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

LUA_CUDA_BOTH(T, fma, (T x, T y, T z), sizeof(T) == 4 ? __builtin_fmaf(x, y, z) : __builtin_fma(x, y, z))
LUA_CUDA_BOTH(T, ldexp, (T x, int n), __builtin_ldexp(x, n))
LUA_CUDA_BOTH(T, scalbn, (T x, int n), __builtin_ldexp(x, n))
LUA_CUDA_BOTH(T, scalbln, (T x, long n), __builtin_scalbln(x, n))
LUA_CUDA_BOTH(int, ilogb, (T x), x != x || x == 0 ? -__INT_MAX__ - 1 : __builtin_ilogb(x))
LUA_CUDA_BOTH(T, remquo, (T x, T y, int *quotient), __builtin_remquo(x, y, quotient))
LUA_CUDA_BOTH(T, frexp, (T x, int *n), __builtin_frexp(x, n))
LUA_CUDA_BOTH(T, modf, (T x, T *whole), (*whole = trunc(x), copysign(__builtin_isinf(x) ? T(0) : x - *whole, x)))
LUA_CUDA_BOTH(T, norm3d, (T x, T y, T z), hypot(hypot(x, y), z))
LUA_CUDA_BOTH(T, rnorm3d, (T x, T y, T z), 1 / hypot(hypot(x, y), z))
LUA_CUDA_BOTH(T, norm4d, (T x, T y, T z, T w), hypot(hypot(x, y), hypot(z, w)))
LUA_CUDA_BOTH(T, rnorm4d, (T x, T y, T z, T w), 1 / hypot(hypot(x, y), hypot(z, w)))
LUA_CUDA_BOTH(T, norm, (int n, const T *x), [=] { double all = 0; for (int i = 0; i < n; i++) all = hypot(all, x[i]); return all; }())
LUA_CUDA_BOTH(T, rnorm, (int n, const T *x), 1 / norm(n, x))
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
LUA_CUDA_ALIAS(double, nan, (const char *), __builtin_nan(""))
LUA_CUDA_ALIAS(float, nanf, (const char *), __builtin_nanf(""))
LUA_CUDA_ALIAS(long, labs, (long x), abs(x))
LUA_CUDA_ALIAS(long long, llmin, (long long x, long long y), min(x, y))
LUA_CUDA_ALIAS(long long, llmax, (long long x, long long y), max(x, y))
LUA_CUDA_ALIAS(unsigned long long, ullmin, (unsigned long long x, unsigned long long y), min(x, y))
LUA_CUDA_ALIAS(unsigned long long, ullmax, (unsigned long long x, unsigned long long y), max(x, y))
LUA_CUDA_ALIAS(long long, llabs, (long long x), abs(x))
LUA_CUDA_ALIAS(unsigned, umin, (unsigned x, unsigned y), min(x, y))
LUA_CUDA_ALIAS(unsigned, umax, (unsigned x, unsigned y), max(x, y))

#define LUA_CUDA_FAST(name) LUA_CUDA_ALIAS(float, __##name##f, (float x), name(x))
LUA_CUDA_FAST(sin) LUA_CUDA_FAST(cos) LUA_CUDA_FAST(tan) LUA_CUDA_FAST(exp) LUA_CUDA_FAST(exp10)
LUA_CUDA_FAST(log) LUA_CUDA_FAST(log2) LUA_CUDA_FAST(log10) LUA_CUDA_FAST(tanh)
LUA_CUDA_ALIAS(float, __powf, (float x, float y), pow(x, y))
LUA_CUDA_ALIAS(float, __fdividef, (float x, float y), x / y)
LUA_CUDA_ALIAS(float, fdividef, (float x, float y), x / y)
LUA_CUDA_ALIAS(double, fdivide, (double x, double y), x / y)
LUA_CUDA_ALIAS(float, __saturatef, (float x), x > 0 ? fmin(x, 1.0f) : 0)
LUA_CUDA_ALIAS(void, __sincosf, (float x, float *s, float *c), sincos(x, s, c))

#define LUA_CUDA_BITS(A, a, B, b) \
  LUA_CUDA_ALIAS(A, __##b##_as_##a, (B x), lua_cuda::bits_as<A>(x)) LUA_CUDA_ALIAS(B, __##a##_as_##b, (A x), lua_cuda::bits_as<B>(x))
LUA_CUDA_BITS(float, float, int, int) LUA_CUDA_BITS(float, float, unsigned, uint) LUA_CUDA_BITS(double, double, long long, longlong)

LUA_CUDA_ALIAS(int, __double2hiint, (double x), int(__double_as_longlong(x) >> 32))
LUA_CUDA_ALIAS(int, __double2loint, (double x), int(__double_as_longlong(x)))
LUA_CUDA_ALIAS(double, __hiloint2double, (int high, int low), __longlong_as_double((unsigned long long)high << 32 | unsigned(low)))

LUA_CUDA_ALIAS(unsigned short, __nv_bswap16, (unsigned short x), __builtin_bswap16(x))
LUA_CUDA_ALIAS(unsigned, __nv_bswap32, (unsigned x), __builtin_bswap32(x))
LUA_CUDA_ALIAS(unsigned long long, __nv_bswap64, (unsigned long long x), __builtin_bswap64(x))
LUA_CUDA_ALIAS(int, __hadd, (int x, int y), int((0LL + x + y) >> 1))
LUA_CUDA_ALIAS(int, __rhadd, (int x, int y), int((1LL + x + y) >> 1))
LUA_CUDA_ALIAS(unsigned, __uhadd, (unsigned x, unsigned y), unsigned((0LL + x + y) >> 1))
LUA_CUDA_ALIAS(unsigned, __urhadd, (unsigned x, unsigned y), unsigned((1LL + x + y) >> 1))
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
LUA_CUDA_ALIAS(unsigned, __funnelshift_rc, (unsigned low, unsigned high, unsigned n), n < 32 ? __funnelshift_r(low, high, n) : high)
LUA_CUDA_ALIAS(unsigned, __funnelshift_lc, (unsigned low, unsigned high, unsigned n), n < 32 ? __funnelshift_l(low, high, n) : low)
    // clang-format on
