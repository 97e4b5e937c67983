// CUDA's special functions on the CPU device. Floats are computed as doubles.
#pragma once

namespace lua_cuda {
// These have other names here, since CUDA adds overloads that a C function cannot have.
double libm_jn(int order, double x) noexcept __asm__("jn");
double libm_yn(int order, double x) noexcept __asm__("yn");

constexpr double SQRT_PI = 1.7724538509055160273;

inline double scaled_erfc(double x) {
  if (x < -27) return __builtin_inf();
  // The second factor makes up for the rounding of the square.
  if (x < 25) return exp(x * x) * (1 + fma(x, x, -(x * x))) * erfc(x);
  double sum = 1; // of the asymptotic series
  for (int k = 15; k > 0; k -= 2) sum = 1 - k / (2 * x * x) * sum;
  return sum / SQRT_PI / x;
}

// Newton's method, for a value within 0.5 of 0.
inline double central_inverse_erf(double value) {
  double x = value * (SQRT_PI / 2);
  for (int i = 0; i < 5 && x != 0; i++) x -= (erf(x) - value) * (SQRT_PI / 2) * exp(x * x);
  return x;
}

// In the tails Newton's method works on the logarithm, which is nearly a parabola.
inline double inverse_erfc(double value) {
  if (value > 1.5) return -inverse_erfc(2 - value);
  if (value >= 0.5) return central_inverse_erf(1 - value);
  double x = sqrt(-log(value));
  for (int i = 0; i < 7 && value > 0; i++) {
    const double scaled = scaled_erfc(x);
    x += (log(scaled) - x * x - log(value)) * (SQRT_PI / 2) * scaled;
  }
  return x;
}

// The power series has only positive terms, so it serves until the result overflows.
inline double modified_bessel(int order, double x) {
  if (fabs(x) > 720) return order ? x * __builtin_inf() : __builtin_inf();
  long double term = order ? x / 2 : 1, sum = term;
  for (int k = 1; term / sum > 1e-20; k++) {
    term *= (long double)x * x / (4 * k * (k + order));
    sum += term;
  }
  return double(sum);
}
} // namespace lua_cuda

// clang-format off
LUA_CUDA_DERIVED(erfcx, lua_cuda::scaled_erfc(x))
LUA_CUDA_DERIVED(erfcinv, lua_cuda::inverse_erfc(x))
LUA_CUDA_DERIVED(erfinv, fabs(x) < 0.5 ? lua_cuda::central_inverse_erf(x) : copysign(erfcinv(1 - fabs(x)), x))
LUA_CUDA_DERIVED(normcdf, erfc(-x / sqrt(2.0)) / 2)
LUA_CUDA_DERIVED(normcdfinv, -sqrt(2.0) * erfcinv(2 * x))
LUA_CUDA_DERIVED(cyl_bessel_i0, lua_cuda::modified_bessel(0, x))
LUA_CUDA_DERIVED(cyl_bessel_i1, lua_cuda::modified_bessel(1, x))
LUA_CUDA_DERIVED(j0, lua_cuda::libm_jn(0, x)) LUA_CUDA_DERIVED(j1, lua_cuda::libm_jn(1, x))
LUA_CUDA_DERIVED(y0, lua_cuda::libm_yn(0, x)) LUA_CUDA_DERIVED(y1, lua_cuda::libm_yn(1, x))
LUA_CUDA_BOTH(T, jn, (int n, T x), n < 0 ? nan("") : lua_cuda::libm_jn(n, x))
LUA_CUDA_BOTH(T, yn, (int n, T x), n < 0 ? nan("") : lua_cuda::libm_yn(n, x))
    // clang-format on
