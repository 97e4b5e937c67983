// Lua's arithmetic, and random numbers, for generated kernels.
#pragma once

#include "compute.h"
#include "floor_quotient.h"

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

template <class T>
DEVICE T modulo(T a, T b) {
  T rest;
  if constexpr (is_real<T>) rest = fmod(a, b);
  if constexpr (!is_real<T>) rest = b == 0 || (is_signed<T> && b == T(-1)) ? 0 : a % b;
  return (rest > 0 ? b < 0 : rest < 0 && b > 0) ? rest + b : rest;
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

template <class T>
DEVICE T absolute(T a) {
  if constexpr (is_real<T>) return fabs(a);
  if constexpr (!is_real<T>) return a < 0 ? T(0 - wrapping(a)) : a;
}

// NaN wins.
template <class T>
DEVICE T least(T a, T b) {
  return b < a || b != b ? b : a;
}
template <class T>
DEVICE T greatest(T a, T b) {
  return b > a || b != b ? b : a;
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

template <class T>
struct Placed {
  T value;
  uint64_t position;
};

template <class T>
DEVICE Placed<T> nowhere(T value) {
  return {value, ~uint64_t(0)};
}

// The better of two, or of equals the first.
template <bool Greatest, class T>
DEVICE Placed<T> better(Placed<T> a, Placed<T> b) {
  bool a_nan = a.value != a.value, b_nan = b.value != b.value;
  if (a.value == b.value || (a_nan && b_nan)) return a.position < b.position ? a : b;
  return a_nan || (Greatest ? a.value > b.value : a.value < b.value) ? a : b;
}

// Philox4x32-10, from Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3".
DEVICE uint4 philox(uint4 c, uint32_t key0, uint32_t key1) {
#pragma unroll
  for (int round = 0; round < 10; round++, key0 += 0x9e3779b9, key1 += 0xbb67ae85) {
    uint64_t first = uint64_t(c.x) * 0xd2511f53, second = uint64_t(c.z) * 0xcd9e8d57;
    c = {uint32_t(second >> 32) ^ c.y ^ key0, uint32_t(second), uint32_t(first >> 32) ^ c.w ^ key1,
         uint32_t(first)};
  }
  return c;
}

// Element `i` of the seed's stream of 32-bit words, or of 64-bit ones, as a multiple of 2^-Digits in [0, 1).
template <int Digits>
DEVICE auto uniform(uint64_t seed, uint64_t i) {
  uint64_t block = i / (Digits > 32 ? 2 : 4);
  uint4 words = philox({uint32_t(block), uint32_t(block >> 32), 0, 0}, uint32_t(seed), uint32_t(seed >> 32));
  if constexpr (Digits > 32) {
    uint64_t bits = i % 2 ? uint64_t(words.z) << 32 | words.w : uint64_t(words.x) << 32 | words.y;
    return double(bits >> (64 - Digits)) / double(uint64_t(1) << Digits);
  } else {
    uint32_t bits = i & 2 ? (i & 1 ? words.w : words.z) : (i & 1 ? words.y : words.x);
    return float(bits >> (32 - Digits)) / float(1 << Digits);
  }
}

// Box and Muller's transform of a pair of neighbours.
template <int Digits>
DEVICE auto normal(uint64_t seed, uint64_t i) {
  auto radius = sqrt(-2 * log(1 - uniform<Digits>(seed, i & ~uint64_t(1)))),
       turn = 2 * uniform<Digits>(seed, i | 1);
  decltype(turn) sine, cosine;
  if constexpr (Digits > 32) sincospi(turn, &sine, &cosine);
  if constexpr (Digits <= 32) sincospif(turn, &sine, &cosine);
  return radius * (i & 1 ? sine : cosine);
}
} // namespace lua_cuda
