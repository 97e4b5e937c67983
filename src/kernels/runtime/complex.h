// Complex numbers in expressions: their arithmetic, and how they are stored.
#pragma once

#include "operators.h"

namespace lua_cuda {
// In a namespace of their own, the functions are found by their arguments and hide no real ones.
namespace complex {
template <class T>
struct Complex {
  T re, im;

  Complex() = default;
  DEVICE Complex(T re, T im = 0) : re(re), im(im) {}
  template <class Other>
  DEVICE Complex(const Complex<Other> &z) : re(T(z.re)), im(T(z.im)) {}
  // So that <cuComplex.h> takes and gives them.
  template <class Vector, class = decltype(Vector::y)>
  DEVICE Complex(const Vector &v) : re(T(v.x)), im(T(v.y)) {}
  DEVICE operator float2() const { return {float(re), float(im)}; }
  DEVICE operator double2() const { return {re, im}; }

  DEVICE T real() const { return re; }
  DEVICE T imag() const { return im; }
};

#define LUA_CUDA_COMPLEX_1 \
  template <class T>       \
  DEVICE
#define LUA_CUDA_COMPLEX_2                                   \
  template <class A, class B, class T = decltype(A() + B())> \
  DEVICE

// GCC 12 fuses products into a sum and a difference that stand side by side, whatever -ffp-contract says,
// and only in some loops. The bits would then depend on the code around them.
LUA_CUDA_COMPLEX_1 T rounded(T product) {
#if defined(LUA_CUDA_CPU) && __GNUC__ >= 12
  return __builtin_assoc_barrier(product);
#else
  return product;
#endif
}

LUA_CUDA_COMPLEX_1 Complex<T> operator-(Complex<T> z) { return {-z.re, -z.im}; }
LUA_CUDA_COMPLEX_2 Complex<T> operator+(Complex<A> a, Complex<B> b) { return {a.re + b.re, a.im + b.im}; }
LUA_CUDA_COMPLEX_2 Complex<T> operator-(Complex<A> a, Complex<B> b) { return {a.re - b.re, a.im - b.im}; }
LUA_CUDA_COMPLEX_2 Complex<T> operator*(Complex<A> a, Complex<B> b) {
  return {rounded(a.re * b.re) - rounded(a.im * b.im), rounded(a.re * b.im) + rounded(a.im * b.re)};
}

// Smith's method squares nothing, so it does not overflow early.
LUA_CUDA_COMPLEX_2 Complex<T> operator/(Complex<A> a, Complex<B> b) {
  if (b.re == 0 && b.im == 0) return {a.re / ::fabs(b.re), a.im / ::fabs(b.re)};
  if (::fabs(b.re) >= ::fabs(b.im)) {
    T ratio = b.im / b.re, size = b.re + b.im * ratio;
    return {(a.re + rounded(a.im * ratio)) / size, (a.im - rounded(a.re * ratio)) / size};
  }
  T ratio = b.re / b.im, size = b.im + b.re * ratio;
  return {(rounded(a.re * ratio) + a.im) / size, (rounded(a.im * ratio) - a.re) / size};
}

template <class A, class B>
DEVICE bool operator==(Complex<A> a, Complex<B> b) {
  return (a.re == b.re) & (a.im == b.im);
}
template <class A, class B>
DEVICE bool operator!=(Complex<A> a, Complex<B> b) {
  return !(a == b);
}

// A real operand takes the complex one's precision, as a Lua number does.
#define LUA_CUDA_WITH_REAL(symbol)                                                                           \
  LUA_CUDA_COMPLEX_1 auto operator symbol(Complex<T> a, decltype(a.re) b) { return a symbol Complex<T>(b); } \
  LUA_CUDA_COMPLEX_1 auto operator symbol(decltype(Complex<T>::re) a, Complex<T> b) {                        \
    return Complex<T>(a) symbol b;                                                                           \
  }
// clang-format off
LUA_CUDA_WITH_REAL(+) LUA_CUDA_WITH_REAL(-) LUA_CUDA_WITH_REAL(*) LUA_CUDA_WITH_REAL(/)
LUA_CUDA_WITH_REAL(==) LUA_CUDA_WITH_REAL(!=)

LUA_CUDA_COMPLEX_1 T real(Complex<T> z) { return z.re; }
// clang-format on
LUA_CUDA_COMPLEX_1 T imag(Complex<T> z) { return z.im; }
LUA_CUDA_COMPLEX_1 T abs(Complex<T> z) { return hypotenuse(z.re, z.im); }
LUA_CUDA_COMPLEX_1 T arg(Complex<T> z) { return ::atan2(z.im, z.re); }
LUA_CUDA_COMPLEX_1 T norm(Complex<T> z) { return z.re * z.re + z.im * z.im; }
LUA_CUDA_COMPLEX_1 T size_of(Complex<T> z) { return abs(z); }
LUA_CUDA_COMPLEX_1 T squared_size(Complex<T> z) { return norm(z); }
LUA_CUDA_COMPLEX_1 Complex<T> conj(Complex<T> z) { return {z.re, -z.im}; }
LUA_CUDA_COMPLEX_1 bool isnan(Complex<T> z) { return ::isnan(z.re) || ::isnan(z.im); }
LUA_CUDA_COMPLEX_1 bool isinf(Complex<T> z) { return ::isinf(z.re) || ::isinf(z.im); }
LUA_CUDA_COMPLEX_1 bool isfinite(Complex<T> z) { return ::isfinite(z.re) && ::isfinite(z.im); }
} // namespace complex

using complex::Complex;

template <class T>
struct Pair {
  template <class Value>
  static DEVICE Complex<T> write(Value value) {
    return Complex<T>(value);
  }
  static DEVICE Complex<T> read(Complex<T> z) { return z; }
};

template <class T>
struct Stored<Pair<T>, 1> {
  static constexpr int size = sizeof(T), parts = 2;

  static DEVICE Complex<T> lane(const Bits<size> *bits, int) {
    return {Real<T>::read(bits[0]), Real<T>::read(bits[1])};
  }

  template <class Value>
  static DEVICE Value whole(const Bits<size> *bits) {
    return lane(bits, 0);
  }

  template <class Value>
  static DEVICE void put_whole(Bits<size> *bits, const Value &value) {
    Complex<T> z(value);
    bits[0] = Real<T>::write(z.re);
    bits[1] = Real<T>::write(z.im);
  }

  template <class Value>
  static DEVICE void put_lane(Bits<size> *bits, int, const Value &value) {
    put_whole(bits, value);
  }
};

template <class T>
constexpr bool is_complex<Complex<T>> = true;

// The complex cases of operators.h.
LUA_CUDA_COMPLEX_1 Complex<T> wrapping(Complex<T> z) { return z; }
LUA_CUDA_COMPLEX_1 Complex<T> canonical(Complex<T> z) { return {canonical(z.re), canonical(z.im)}; }
LUA_CUDA_COMPLEX_1 Complex<T> complex_of(T re, T im) { return {re, im}; }

LUA_CUDA_COMPLEX_1 Complex<double> average(Complex<T> total, long long count) {
  return {average(total.re, count), average(total.im, count)};
}

template <class Format, class T>
DEVICE Complex<T> finite(Complex<T> z, Complex<T> instead) {
  return {finite<Real<T>>(z.re, instead.re), finite<Real<T>>(z.im, instead.re)};
}

LUA_CUDA_COMPLEX_1 bool is_close(Complex<T> first, Complex<T> second, double rtol, double atol) {
  Complex<double> a = first, b = second;
  return a == b || (isfinite(b) && abs(a - b) <= atol + rtol * abs(b));
}
} // namespace lua_cuda

#include "complex_functions.h"
