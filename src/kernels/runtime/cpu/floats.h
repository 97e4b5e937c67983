// Elementary functions of floats for the CPU device's operators. The C library's cannot be vectorised; these
// have no branch, table or call. They work in doubles, where a short Taylor series is good to 1e-9, so nearly
// every result is the nearest float.
#pragma once

#include "values.h"

namespace lua_cuda {
namespace wide {
DEVICE double multiply_add(double a, double b, double c) {
#ifdef __FP_FAST_FMA
  return __builtin_fma(a, b, c);
#else
  return a * b + c;
#endif
}

template <class... Rest>
DEVICE double series(double x, double first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0)
    return first;
  else
    return multiply_add(x, series(x, rest...), first);
}

// Adding it leaves the nearest integer in the low bits.
constexpr double ROUNDER = 0x1.8p52;
constexpr uint64_t BITS_OF_ONE = uint64_t(1023) << 52;

// e^x is scale * (1 + excess).
struct Exponential {
  double scale, excess;
};

DEVICE Exponential exponential(double x) {
  x = x < -200 ? -200 : x; // both are far outside the range of a float
  x = x > 200 ? 200 : x;
  double rounded = multiply_add(x, 1 / M_LN2, ROUNDER), r = multiply_add(ROUNDER - rounded, M_LN2, x);
  double excess = r * series(r, 1, 1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040, 1. / 40320);
  return {same_bits<double>((same_bits<uint64_t>(rounded) << 52) + BITS_OF_ONE), excess};
}

DEVICE double exp(double x) {
  Exponential e = exponential(x);
  return multiply_add(e.scale, e.excess, e.scale);
}

DEVICE double expm1(double x) {
  Exponential e = exponential(x);
  return copysign(e.scale - 1 + e.scale * e.excess, x);
}

// x is 2^e * m with m near 1, and log(m) is 2 atanh((m - 1) / (m + 1)). It takes 0 for 2^-1023, and an
// infinity for 2^1024.
DEVICE double log_of_positive(double x) {
  const uint64_t least = same_bits<uint64_t>(M_SQRT1_2),
                 bits = same_bits<uint64_t>(x) + (BITS_OF_ONE - least);
  double e = same_bits<double>(same_bits<uint64_t>(ROUNDER) + (bits >> 52)) - (ROUNDER + 1023);
  double m = same_bits<double>((bits << 12 >> 12) + least), s = (m - 1) / (m + 1);
  return multiply_add(e, M_LN2, s * series(s * s, 2, 2. / 3, 2. / 5, 2. / 7, 2. / 9, 2. / 11, 2. / 13));
}

DEVICE double log(double x) {
  double beyond = x == 0 ? -HUGE_VAL : x;
  beyond = x < 0 ? double(NAN) : beyond;
  return (x > 0) & (x < HUGE_VAL) ? log_of_positive(x) : beyond;
}

DEVICE double log1p(double x) {
  double near_zero = x * (1 - x / 2), elsewhere = log(1 + x);
  return fabs(x) < 1e-5 ? near_zero : elsewhere;
}

// x / 2pi, less whole turns. A float times 29 bits of 1 / 2pi is exact, so this holds for any float.
DEVICE double turns(double x) {
  constexpr double pieces[] = {0x1.45f306dp-3, 0x1.9391054p-32, 0x1.4fe13abp-61, 0x1.d1f534dp-90,
                               0x1.b81b6c5p-119};
  auto piece = [&](int i) { return x * pieces[i] - rint(x * pieces[i]); };
  return piece(0) + piece(1) + piece(2) + piece(3) + piece(4) + x * 0x1.5993c439041fep-150;
}

DEVICE double sine_of_turns(double t) {
  double halves = rint(2 * t) / 2, r = (t - halves) * (2 * M_PI);
  double sine =
      r * series(r * r, 1, -1. / 6, 1. / 120, -1. / 5040, 1. / 362880, -1. / 39916800, 1. / 6227020800);
  return halves == rint(halves) ? sine : -sine;
}

DEVICE double sin(double x) {
  double sine = sine_of_turns(turns(x));
  return x == 0 ? x : sine;
}
DEVICE double cos(double x) { return sine_of_turns(turns(x) + 0.25); }

// The angle is folded into the first eighth of a turn, and past pi / 8 is measured from its end.
DEVICE double atan2(double y, double x) {
  bool steep = fabs(y) > fabs(x);
  double low = steep ? fabs(x) : fabs(y), high = steep ? fabs(y) : fabs(x);
  bool past = low > high * (M_SQRT2 - 1);
  double t = (past ? low - high : low) / (past ? low + high : high);
  double angle =
      t * series(t * t, 1, -1. / 3, 1. / 5, -1. / 7, 1. / 9, -1. / 11, 1. / 13, -1. / 15, 1. / 17, -1. / 19);
  angle += past ? M_PI_4 : 0;
  angle = low == high ? (high == 0 ? 0 : M_PI_4) : angle;
  angle = steep ? M_PI_2 - angle : angle;
  return copysign(copysign(1.0, x) < 0 ? M_PI - angle : angle, y);
}

DEVICE double sinh(double x) {
  double e = expm1(fabs(x));
  return copysign((e + e / (e + 1)) / 2, x);
}

DEVICE double tanh(double x) {
  double e = expm1(2 * fabs(x));
  return copysign(e / (e + 2), x);
}

DEVICE double asinh(double x) {
  double size = log(fabs(x) + sqrt(x * x + 1));
  return fabs(x) < 1e-5 ? x : copysign(size, x);
}

DEVICE double acosh(double x) { return log(x < 1 ? -1 : x + sqrt(x * x - 1)); }
DEVICE double atanh(double x) { return copysign(log1p(2 * fabs(x) / (1 - fabs(x))) / 2, x); }
} // namespace wide

// Each hides the global function from the operators, so it passes doubles on.
#define LUA_CUDA_FLOAT(name, in_double)              \
  DEVICE double name(double x) { return ::name(x); } \
  DEVICE float name(float narrow) {                  \
    double x = narrow;                               \
    return float(in_double);                         \
  }
// clang-format off
LUA_CUDA_FLOAT(exp, wide::exp(x))
LUA_CUDA_FLOAT(expm1, wide::expm1(x))
LUA_CUDA_FLOAT(log, wide::log(x))
LUA_CUDA_FLOAT(log1p, wide::log1p(x))
LUA_CUDA_FLOAT(log2, wide::log(x) * (1 / M_LN2))
LUA_CUDA_FLOAT(log10, wide::log(x) * (1 / M_LN10))
LUA_CUDA_FLOAT(sin, wide::sin(x))
LUA_CUDA_FLOAT(cos, wide::cos(x))
LUA_CUDA_FLOAT(tan, wide::sin(x) / wide::cos(x))
LUA_CUDA_FLOAT(asin, wide::atan2(x, sqrt(1 - x * x)))
LUA_CUDA_FLOAT(acos, wide::atan2(sqrt(1 - x * x), x))
LUA_CUDA_FLOAT(atan, wide::atan2(x, 1))
LUA_CUDA_FLOAT(sinh, wide::sinh(x))
LUA_CUDA_FLOAT(cosh, (wide::exp(fabs(x)) + 1 / wide::exp(fabs(x))) / 2)
LUA_CUDA_FLOAT(tanh, wide::tanh(x))
LUA_CUDA_FLOAT(asinh, wide::asinh(x))
LUA_CUDA_FLOAT(acosh, wide::acosh(x))
LUA_CUDA_FLOAT(atanh, wide::atanh(x))
// clang-format on

DEVICE double atan2(double y, double x) { return ::atan2(y, x); }
DEVICE float atan2(float y, float x) { return float(wide::atan2(y, x)); }

DEVICE double hypot(double x, double y) { return ::hypot(x, y); }
DEVICE float hypot(float x, float y) {
  float size = float(sqrt(double(x) * x + double(y) * y));
  return (fabs(x) == INFINITY) | (fabs(y) == INFINITY) ? INFINITY : size;
}

// The first tests are of `b` alone, so that for a Lua number the compiler can take them out of the loop.
DEVICE float power(float a, float b) {
  if (b == 2) return a * a;
  if (b == 0.5f) return a == -INFINITY ? INFINITY : fabs(sqrt(a));
  float size = float(wide::exp(b * wide::log_of_positive(fabs(a))));
  float at_end = (a == 0) == (b > 0) ? 0 : INFINITY;
  size = (a == 0) | (fabs(a) == INFINITY) ? at_end : size;
  bool is_whole = b == rint(b), is_odd = is_whole & (b / 2 != rint(b / 2));
  size = is_odd ? copysign(size, a) : size;
  size = (a != a) | (b != b) | ((a < 0) & (a > -INFINITY) & !is_whole) ? NAN : size;
  return (b == 0) | (a == 1) | ((a == -1) & (fabs(b) == INFINITY)) ? 1 : size;
}
} // namespace lua_cuda
