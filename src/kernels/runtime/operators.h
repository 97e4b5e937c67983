// What the rows of arrays/functions.lua and arrays/reductions.lua call, for real numbers.
#pragma once

#include "floor_quotient.h"
#include "values.h"
#ifdef LUA_CUDA_CPU
#include "cpu/floats.h"
#endif

namespace lua_cuda {
template <class T>
constexpr bool is_real = T(0.5) != T(0);
template <class T>
constexpr bool is_signed = T(-1) < T(0);

// Integers wrap, which C++ promises only for unsigned ones.
template <class T>
DEVICE auto wrapping(T x) {
  if constexpr (is_real<T>) return x;
  if constexpr (!is_real<T>) return Bits < sizeof(T) == 8 ? 8 : 4 > (x);
}

// IEEE 754 leaves the sign and payload of a NaN result open, and they follow the compiler's order of
// operands. So that they do not depend on which kernel ran, every computed NaN is replaced by the same one.
template <class T>
DEVICE T canonical(T x) {
  return x;
}
DEVICE float canonical(float x) { return x != x ? NAN : x; }
DEVICE double canonical(double x) { return x != x ? same_bits<double>(uint64_t(0x7ff8) << 48) : x; }

template <class T>
DEVICE T modulo(T a, T b) {
  T rest;
  if constexpr (is_real<T>) rest = fmod(a, b);
  if constexpr (!is_real<T>) rest = b == 0 || (is_signed<T> && b == T(-1)) ? 0 : a % b;
  return (rest > 0 ? b < 0 : rest < 0 && b > 0) ? rest + b : rest;
}

// For operands and a result that are f16. A float has so many more bits that one correction rounds to the
// same half as the exact quotient. This has no branch, and the elements that share a divisor share its
// reciprocal.
DEVICE float quotient_of_halves(float a, float b) {
#ifdef LUA_CUDA_CPU
  return a / b;
#else
  float reciprocal = __fdividef(1, b), rough = a * reciprocal, rest = fmaf(-rough, b, a);
  return fabsf(rest) > 0 ? fmaf(rest, reciprocal, rough) : rough;
#endif
}

template <class T>
DEVICE bool is_product(T a, T b, T product) {
  return fma(a, b, -product) == 0;
}

// Gives false as soon as a step rounds, which for most bases is the first.
template <class T>
DEVICE bool raise_exactly(T base, int exponent, T &result) {
  for (result = 1;; base *= base) {
    if (exponent & 1) {
      if (!is_product(result, base, result * base)) return false;
      result *= base;
    }
    exponent >>= 1;
    if (exponent == 0) return true;
    if (!is_product(base, base, base * base)) return false;
  }
}

// A GPU's pow can miss even 3 ^ 1, so a result that T can hold comes from exact roots and products.
template <class T>
DEVICE T power(T a, T b) {
  constexpr int GREATEST_EXPONENT = 1100; // past it, only the powers of 0 and 1 are in range
  if (b == 2) return a * a;
  if (b == T(0.5) && a > 0) return sqrt(a);
  if (a != 0 && fabs(b) <= GREATEST_EXPONENT) {
    T base = a, exponent = b, result;
    for (; exponent != trunc(exponent) && base > 0 && base != 1; exponent *= 2) {
      T root = sqrt(base);
      if (!is_product(root, root, base)) break;
      base = root;
    }
    if (exponent < 0 && is_product(base, 1 / base, T(1))) base = 1 / base, exponent = -exponent;
    if (exponent == trunc(exponent) && raise_exactly(base, int(fabs(exponent)), result))
      return exponent < 0 ? 1 / result : result;
  }
  return pow(a, b);
}

template <class T, class Count>
DEVICE T shift(T a, Count count, bool left) {
  constexpr int width = 8 * sizeof(T);
  bool negative = is_signed<Count> && int64_t(count) < 0;
  uint64_t places = negative ? 0 - uint64_t(count) : uint64_t(count);
  auto bits = wrapping(Bits<sizeof(T)>(a));
  return places >= width ? 0 : left != negative ? T(bits << places) : T(bits >> places);
}

// As `shift` to the right, but the sign fills the places that it leaves.
template <class T, class Count>
DEVICE T shift_keeping_sign(T a, Count count) {
  bool fills = a < 0 && !(count < 0);
  return fills ? T(~shift(T(~a), count, false)) : shift(a, count, false);
}

// It wraps. A negative power is rounded towards 0.
template <class T, class Exponent>
DEVICE T integer_power(T a, Exponent exponent) {
  if (exponent < 0 && a != 1 && !(is_signed<T> && a == T(-1))) return 0;
  auto base = wrapping(a), result = wrapping(T(1));
  for (uint64_t bits = exponent < 0 ? exponent & 1 : exponent; bits; bits >>= 1, base *= base)
    if (bits & 1) result *= base;
  return T(result);
}

template <class T>
DEVICE T sign(T a) {
  return a != a ? a : T((a > 0) - (a < 0));
}

// Unlike signbit, the compilers can vectorise it.
template <class T>
DEVICE bool has_sign(T a) {
  return same_bits<Bits<sizeof(T)>>(a) >> (8 * sizeof(T) - 1);
}

// A GPU's hypot may round the greatest double up to infinity.
template <class T>
DEVICE T hypotenuse(T a, T b) {
  T sum = fabs(a) + fabs(b), size = hypot(a, b);
  return (sum == fabs(a)) | (sum == fabs(b)) ? sum : size;
}

// e^-|x| cannot overflow.
template <class T>
DEVICE T sigmoid(T x) {
  T small = exp(-fabs(x));
  return (x < 0 ? small : 1) / (1 + small);
}

template <class T>
DEVICE T log_of_sum_of_exps(T a, T b) {
  T gap = a == b ? 0 : fabs(a - b); // equal infinities have no difference
  return (a > b ? a : b) + log1p(exp(-gap));
}

// The floats of one sign are in the order of their bits.
template <class Format, class T>
DEVICE T next_after(T from, T towards) {
  if (from != from || towards != towards) return from + towards;
  if (from == towards) return towards;
  if (from == 0) return copysign(T(Format::read(1)), towards);
  return Format::read(Format::write(from) + ((from < towards) == (from > 0) ? 1 : -1));
}

// NaN becomes `instead`, and an infinity the last finite number.
template <class Format, class T>
DEVICE T finite(T a, T instead) {
  T largest = Format::read(Format::write(INFINITY) - 1);
  T limited = fabs(a) > largest ? copysign(largest, a) : a;
  return a != a ? instead : limited;
}

DEVICE bool is_close(double a, double b, double rtol, double atol) {
  return (a == b) | ((fabs(b) < HUGE_VAL) & (fabs(a - b) <= atol + rtol * fabs(b)));
}

template <class T>
DEVICE double average(T total, long long count) {
  return double(total) / count;
}

template <class T>
DEVICE T absolute(T a) {
  if constexpr (is_real<T>) return fabs(a);
  if constexpr (!is_real<T>) return a < 0 ? T(0 - wrapping(a)) : a;
}

// NaN wins.
template <class T>
DEVICE T least(T a, T b) {
  return (b < a) | (b != b) ? b : a;
}
template <class T>
DEVICE T greatest(T a, T b) {
  return (b > a) | (b != b) ? b : a;
}

template <class T>
DEVICE T extreme(bool high) {
  if constexpr (is_real<T>) return high ? T(INFINITY) : -T(INFINITY);
  if constexpr (!is_real<T>)
    return T(T(~uint64_t(0) >> (64 - 8 * sizeof(T) + is_signed<T>)) ^ T(high ? 0 : -1));
}

// Compares integers of any signedness by value: -1, 0 or 1.
template <class A, class B>
DEVICE int compare(A a, B b) {
  bool a_negative = is_signed<A> && int64_t(a) < 0, b_negative = is_signed<B> && int64_t(b) < 0;
  if (a_negative != b_negative) return a_negative ? -1 : 1;
  return (uint64_t(a) > uint64_t(b)) - (uint64_t(a) < uint64_t(b));
}

// The running total of argmin or argmax.
template <class T, bool Greatest>
struct Placed {
  T value;
  uint64_t position;

  static DEVICE Placed nowhere() { return {extreme<T>(!Greatest), ~uint64_t(0)}; }
};

// The better of two, or of equals the first.
template <class T, bool Greatest>
DEVICE Placed<T, Greatest> better(Placed<T, Greatest> a, Placed<T, Greatest> b) {
  bool a_nan = a.value != a.value, b_nan = b.value != b.value;
  if (a.value == b.value || (a_nan && b_nan)) return a.position < b.position ? a : b;
  return a_nan || (Greatest ? a.value > b.value : a.value < b.value) ? a : b;
}

// Whether the order in which such totals are added can matter.
template <class T>
constexpr bool may_round = true;
template <class T, bool Greatest>
constexpr bool may_round<Placed<T, Greatest>> = false;

// The same where NaN loses.
template <class T, bool Greatest>
struct PlacedNumber {
  T value;
  uint64_t position;

  static DEVICE PlacedNumber nowhere() { return {T(NAN), ~uint64_t(0)}; }
};

template <class T, bool Greatest>
DEVICE PlacedNumber<T, Greatest> better(PlacedNumber<T, Greatest> a, PlacedNumber<T, Greatest> b) {
  bool a_nan = a.value != a.value, b_nan = b.value != b.value;
  if (a.value == b.value || (a_nan && b_nan)) return a.position < b.position ? a : b;
  return b_nan || (Greatest ? a.value > b.value : a.value < b.value) ? a : b;
}

// From the nearer end, so that each end is exact.
DEVICE double between(double low, double high, double fraction) {
  if (fraction == 0 || (low == high && fraction == fraction)) return low;
  double gap = high - low;
  if (!(fabs(gap) < HUGE_VAL)) return low * (1 - fraction) + high * fraction;
  return fraction < 0.5 ? low + gap * fraction : high - gap * (1 - fraction);
}

// The running total of a variance: of the distances from some value near the mean, and of their squares.
template <class T>
struct Moments {
  T sum;
  double squares, count;

  DEVICE Moments operator+(const Moments &other) const {
    return {sum + other.sum, squares + other.squares, count + other.count};
  }
};

// A running total that carries a number of the call to its end, so that the number need not be compiled in.
template <class T>
struct WithNumber {
  T total;
  double number;

  DEVICE WithNumber operator+(const WithNumber &other) const {
    return {total + other.total, fmax(number, other.number)};
  }
};

DEVICE double size_of(double x) { return fabs(x); }
DEVICE double squared_size(double x) { return x * x; }

template <class T>
DEVICE Moments<T> moments_of(T distance, bool counts) {
  return counts ? Moments<T>{distance, squared_size(distance), 1} : Moments<T>{};
}

// Distances count in eighths. A centre is not quite the mean, so whole ones could overflow before the
// variance does.
constexpr double DISTANCE_UNIT = 8;

template <class T>
DEVICE T distance_from(T centre, T value) {
  return value * (1 / DISTANCE_UNIT) - centre * (1 / DISTANCE_UNIT);
}

// Squares that have overflowed give an infinity, unless the data itself is not finite.
template <class T>
DEVICE double variance(const Moments<T> &total, double ddof) {
  double size = size_of(total.sum), spread = total.squares - size * (size / total.count);
  if (total.squares == HUGE_VAL && size < HUGE_VAL) spread = HUGE_VAL;
  return (spread < 0 ? 0 : spread) / fmax(total.count - ddof, 0.0) * (DISTANCE_UNIT * DISTANCE_UNIT);
}
} // namespace lua_cuda
