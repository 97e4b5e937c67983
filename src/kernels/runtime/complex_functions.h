// The elementary functions of complex numbers, which complex.h includes. The inverse ones follow Kahan,
// "Branch cuts for complex elementary functions", so the sign of a zero picks the side of a cut.
#pragma once

namespace lua_cuda::complex {
LUA_CUDA_COMPLEX_1 Complex<T> times_i(Complex<T> z) { return {-z.im, z.re}; }
LUA_CUDA_COMPLEX_1 Complex<T> over_i(Complex<T> z) { return {z.im, -z.re}; }
// An exact 0 stays one, even beside an infinity.
LUA_CUDA_COMPLEX_1 T scaled(T size, T factor) {
  return factor == 0 ? ::copysign(T(1), size) * factor : size * factor;
}

// Squares of numbers past it may overflow, and 1 is lost beside them.
template <class T>
constexpr T LARGE = T(sizeof(T) == 4 ? 0x1p60 : 0x1p500);

LUA_CUDA_COMPLEX_1 Complex<T> exp(Complex<T> z) {
  T size = ::exp(z.re);
  if (z.re == -INFINITY && !::isfinite(z.im)) return {0, 0};
  return {size * ::cos(z.im), scaled(size, ::sin(z.im))};
}

LUA_CUDA_COMPLEX_1 Complex<T> log(Complex<T> z) {
  T high = ::fmax(::fabs(z.re), ::fabs(z.im)), low = ::fmin(::fabs(z.re), ::fabs(z.im)), size = abs(z);
  if (size > T(0.7) && size < T(1.5)) return {::log1p((high - 1) * (high + 1) + low * low) / 2, arg(z)};
  if (high > LARGE<T>) return {::log(::hypot(z.re / 2, z.im / 2)) + T(M_LN2), arg(z)};
  return {::log(size), arg(z)};
}

LUA_CUDA_COMPLEX_1 Complex<T> log2(Complex<T> z) { return {log(z).re / T(M_LN2), arg(z) / T(M_LN2)}; }
LUA_CUDA_COMPLEX_1 Complex<T> log10(Complex<T> z) { return {log(z).re / T(M_LN10), arg(z) / T(M_LN10)}; }

LUA_CUDA_COMPLEX_1 Complex<T> sqrt(Complex<T> z) {
  if (::isinf(z.im)) return {INFINITY, z.im};
  if (z.re == 0 && z.im == 0) return {0, z.im};
  T scale = ::fmax(::fabs(z.re), ::fabs(z.im)) > LARGE<T> ? T(0.25) : T(4); // clear of both ends of the range
  T root = ::sqrt((::fabs(z.re * scale) + ::hypot(z.re * scale, z.im * scale)) / 2) / ::sqrt(scale);
  T other = z.im / (2 * root);
  if (z.re >= 0) return {root, other};
  return {::fabs(other), ::copysign(root, z.im)};
}

LUA_CUDA_COMPLEX_1 Complex<T> sinh(Complex<T> z) {
  return {::sinh(z.re) * ::cos(z.im), scaled(::cosh(z.re), ::sin(z.im))};
}
LUA_CUDA_COMPLEX_1 Complex<T> cosh(Complex<T> z) {
  return {::cosh(z.re) * ::cos(z.im), scaled(::sinh(z.re), ::sin(z.im))};
}

LUA_CUDA_COMPLEX_1 Complex<T> tanh(Complex<T> z) {
  if (::fabs(z.re) > 20)
    return {::copysign(T(1), z.re), 4 * ::sin(z.im) * ::cos(z.im) * ::exp(-2 * ::fabs(z.re))};
  T t = ::tan(z.im), s = ::sinh(z.re), beta = 1 + t * t, divisor = 1 + beta * s * s;
  return {beta * ::sqrt(1 + s * s) * s / divisor, t / divisor};
}

LUA_CUDA_COMPLEX_1 Complex<T> sin(Complex<T> z) { return over_i(sinh(times_i(z))); }
LUA_CUDA_COMPLEX_1 Complex<T> cos(Complex<T> z) { return cosh(times_i(z)); }
LUA_CUDA_COMPLEX_1 Complex<T> tan(Complex<T> z) { return over_i(tanh(times_i(z))); }

LUA_CUDA_COMPLEX_1 bool is_large(Complex<T> z) { return ::fmax(::fabs(z.re), ::fabs(z.im)) > LARGE<T>; }

LUA_CUDA_COMPLEX_1 Complex<T> acosh(Complex<T> z) {
  if (is_large(z)) return {log(z).re + T(M_LN2), arg(z)};
  Complex<T> below = sqrt(Complex<T>(z.re - 1, z.im)), above = sqrt(Complex<T>(z.re + 1, z.im));
  return {::asinh(below.re * above.re + below.im * above.im), 2 * ::atan2(below.im, above.re)};
}

LUA_CUDA_COMPLEX_1 Complex<T> acos(Complex<T> z) {
  Complex<T> w = acosh(z);
  return {::fabs(w.im), ::copysign(w.re, -z.im)};
}

LUA_CUDA_COMPLEX_1 Complex<T> asin(Complex<T> z) {
  if (is_large(z)) return {::atan2(z.re, ::fabs(z.im)), ::copysign(log(z).re + T(M_LN2), z.im)};
  Complex<T> below = sqrt(Complex<T>(1 - z.re, -z.im)), above = sqrt(Complex<T>(1 + z.re, z.im));
  return {::atan2(z.re, below.re * above.re - below.im * above.im),
          ::asinh(below.re * above.im - below.im * above.re)};
}

LUA_CUDA_COMPLEX_1 Complex<T> atanh(Complex<T> z) {
  if (is_large(z))
    return {isinf(z) ? ::copysign(T(0), z.re) : z.re / abs(z) / abs(z), ::copysign(T(M_PI_2), z.im)};
  T x = ::fabs(z.re), y = z.im, distance = ::hypot(1 - x, y);
  T size =
      distance < 1 / LARGE<T> ? (T(M_LN2) - ::log(distance)) / 2 : ::log1p(4 * x / distance / distance) / 4;
  T angle =
      x == 1 && y != 0 ? ::atan2(::copysign(T(2), y), -::fabs(y)) : ::atan2(2 * y, (1 - x) * (1 + x) - y * y);
  return {::copysign(size, z.re), angle / 2};
}

LUA_CUDA_COMPLEX_1 Complex<T> asinh(Complex<T> z) { return over_i(asin(times_i(z))); }
LUA_CUDA_COMPLEX_1 Complex<T> atan(Complex<T> z) { return over_i(atanh(times_i(z))); }

// Small whole powers are products, which are exact where they can be.
LUA_CUDA_COMPLEX_1 Complex<T> pow(Complex<T> a, Complex<T> b) {
  constexpr int GREATEST_PRODUCT = 100;
  if (b.re == 0 && b.im == 0) return 1;
  if (a.re == 0 && a.im == 0) return b.re > 0 ? Complex<T>(0) : Complex<T>(NAN, NAN);
  if (b.im != 0 || b.re != ::trunc(b.re) || ::fabs(b.re) > GREATEST_PRODUCT) return exp(b * log(a));
  int bits = int(::fabs(b.re));
  for (; bits % 2 == 0; bits /= 2) a = a * a;
  Complex<T> product = a;
  while (bits /= 2) {
    a = a * a;
    if (bits % 2) product = product * a;
  }
  return b.re < 0 ? 1 / product : product;
}
LUA_CUDA_COMPLEX_1 Complex<T> pow(Complex<T> a, decltype(a.re) b) { return pow(a, Complex<T>(b)); }
} // namespace lua_cuda::complex
