// CUDA's intrinsics on the halves and bytes of a word, on the CPU device.
#pragma once

namespace lua_cuda {
// Applies `operation` to each T in the words. It computes in 64 bits, so nothing overflows before it is
// stored.
template <class T, class Operation>
inline unsigned in_parts(Operation operation, unsigned a, unsigned b = 0, unsigned c = 0) {
  constexpr int BITS = 8 * sizeof(T);
  unsigned result = 0;
  for (int at = 0; at < 32; at += BITS)
    result |= (unsigned(operation(T(a >> at), T(b >> at), T(c >> at))) & ~0U >> (32 - BITS)) << at;
  return result;
}

template <class T>
inline long long saturated(long long value) {
  constexpr long long COUNT = 1LL << 8 * sizeof(T), LOWEST = T(-1) < 0 ? -COUNT / 2 : 0;
  return min(max(value, LOWEST), LOWEST + COUNT - 1);
}

// The sum of the products of each A in `a` with a B from the low end of `b`.
template <class A, class B>
inline unsigned dot_of_parts(unsigned a, unsigned b) {
  unsigned sum = 0;
  for (int i = 0; i < int(4 / sizeof(A)); i++) sum += A(a >> 8 * sizeof(A) * i) * B(b >> 8 * i);
  return sum;
}
} // namespace lua_cuda

// The operations are templates, so that a kernel that uses none does not wait for them to be compiled.
// clang-format off
#define LUA_CUDA_PARTS(Word, name, Part, parameters, arguments, ...) \
  template <class T = Part> inline Word name parameters { \
    return lua_cuda::in_parts<T>([](long long x, long long y, long long z) { return __VA_ARGS__; }, LUA_CUDA_LIST arguments); \
  }
#define LUA_CUDA_SIMD_1(name, ...) \
  LUA_CUDA_PARTS(unsigned, __v##name##2, short, (unsigned a), (a), __VA_ARGS__) \
  LUA_CUDA_PARTS(unsigned, __v##name##4, signed char, (unsigned a), (a), __VA_ARGS__)
#define LUA_CUDA_SIMD_2(name, sign, ...) \
  LUA_CUDA_PARTS(unsigned, __v##name##2, sign short, (unsigned a, unsigned b), (a, b), __VA_ARGS__) \
  LUA_CUDA_PARTS(unsigned, __v##name##4, sign char, (unsigned a, unsigned b), (a, b), __VA_ARGS__)
#define LUA_CUDA_SIGNS(name, ...) LUA_CUDA_SIMD_2(name##s, signed, __VA_ARGS__) LUA_CUDA_SIMD_2(name##u, unsigned, __VA_ARGS__)
#define LUA_CUDA_COMPARISON(name, holds) LUA_CUDA_SIGNS(cmp##name, -(holds)) LUA_CUDA_SIGNS(set##name, holds)
LUA_CUDA_SIMD_1(abs, abs(x)) LUA_CUDA_SIMD_1(absss, lua_cuda::saturated<T>(abs(x)))
LUA_CUDA_SIMD_1(neg, -x) LUA_CUDA_SIMD_1(negss, lua_cuda::saturated<T>(-x))
LUA_CUDA_SIMD_2(add, signed, x + y) LUA_CUDA_SIMD_2(sub, signed, x - y) LUA_CUDA_SIMD_2(haddu, unsigned, (x + y) >> 1)
LUA_CUDA_SIMD_2(addss, signed, lua_cuda::saturated<T>(x + y)) LUA_CUDA_SIMD_2(addus, unsigned, lua_cuda::saturated<T>(x + y))
LUA_CUDA_SIMD_2(subss, signed, lua_cuda::saturated<T>(x - y)) LUA_CUDA_SIMD_2(subus, unsigned, lua_cuda::saturated<T>(x - y))
LUA_CUDA_SIMD_2(cmpeq, signed, -(x == y)) LUA_CUDA_SIMD_2(seteq, signed, x == y)
LUA_CUDA_SIMD_2(cmpne, signed, -(x != y)) LUA_CUDA_SIMD_2(setne, signed, x != y)
LUA_CUDA_COMPARISON(lt, x < y) LUA_CUDA_COMPARISON(le, x <= y) LUA_CUDA_COMPARISON(gt, x > y) LUA_CUDA_COMPARISON(ge, x >= y)
LUA_CUDA_SIGNS(absdiff, abs(x - y)) LUA_CUDA_SIGNS(avg, (x + y + (x + y >= 0)) >> 1)
LUA_CUDA_SIGNS(min, min(x, y)) LUA_CUDA_SIGNS(max, max(x, y))

#define LUA_CUDA_SAD(suffix, Part) \
  template <class T = Part> inline unsigned __vsad##suffix(unsigned a, unsigned b) { \
    unsigned sum = 0; \
    lua_cuda::in_parts<T>([&](long long x, long long y, long long) { return sum += abs(x - y); }, a, b); \
    return sum; \
  }
LUA_CUDA_SAD(s2, short) LUA_CUDA_SAD(u2, unsigned short) LUA_CUDA_SAD(s4, signed char) LUA_CUDA_SAD(u4, unsigned char)

#define LUA_CUDA_DOT(Word, name, A, B, Vector, Bytes, shift) \
  template <class T = A> inline Word name(Word a, Word b, Word c) { return c + lua_cuda::dot_of_parts<T, B>(a, unsigned(b) >> shift); } \
  template <class T = Word> inline Word name(Vector a, Bytes b, Word c) { return name(lua_cuda::bits_as<T>(a), lua_cuda::bits_as<T>(b), c); }
#define LUA_CUDA_DOTS(sign, u) \
  LUA_CUDA_DOT(sign, __dp4a, sign char, sign char, u##char4, u##char4, 0) \
  LUA_CUDA_DOT(sign, __dp2a_lo, sign short, sign char, u##short2, u##char4, 0) \
  LUA_CUDA_DOT(sign, __dp2a_hi, sign short, sign char, u##short2, u##char4, 16)
LUA_CUDA_DOTS(signed, ) LUA_CUDA_DOTS(unsigned, u)

// These are the intrinsics for dynamic programming.
#define LUA_CUDA_OF_THREE(Word, name, Part, extreme, lowest) \
  LUA_CUDA_PARTS(Word, __vi##extreme##3_##name, Part, (Word a, Word b, Word c), (a, b, c), max(extreme(extreme(x, y), z), lowest)) \
  LUA_CUDA_PARTS(Word, __viadd##extreme##_##name, Part, (Word a, Word b, Word c), (a, b, c), max(extreme(0LL + T(x + y), z), lowest))
#define LUA_CUDA_RELU(Word, name, Part, extreme) \
  LUA_CUDA_OF_THREE(Word, name##_relu, Part, extreme, 0LL) \
  LUA_CUDA_PARTS(Word, __vi##extreme##_##name##_relu, Part, (Word a, Word b), (a, b), max(extreme(x, y), 0LL))
#define LUA_CUDA_CHOICES(Word, Half, sign, extreme) \
  LUA_CUDA_OF_THREE(Word, sign##32, Word, extreme, -__LONG_LONG_MAX__) \
  LUA_CUDA_OF_THREE(unsigned, sign##16x2, Half, extreme, -__LONG_LONG_MAX__) \
  inline Word __vib##extreme##_##sign##32(Word a, Word b, bool *is_first) { \
    *is_first = extreme(a, b) == a; \
    return extreme(a, b); \
  } \
  template <class T = Half> inline unsigned __vib##extreme##_##sign##16x2(unsigned a, unsigned b, bool *high, bool *low) { \
    const unsigned chosen = __v##extreme##sign##2<T>(a, b); \
    *high = chosen >> 16 == a >> 16, *low = T(chosen) == T(a); \
    return chosen; \
  }
#define LUA_CUDA_DYNAMIC(extreme) \
  LUA_CUDA_CHOICES(int, short, s, extreme) LUA_CUDA_CHOICES(unsigned, unsigned short, u, extreme) \
  LUA_CUDA_RELU(int, s32, int, extreme) LUA_CUDA_RELU(unsigned, s16x2, short, extreme)
LUA_CUDA_DYNAMIC(min) LUA_CUDA_DYNAMIC(max)
    // clang-format on
