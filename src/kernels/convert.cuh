// Conversion between scalar types on the GPU, to the same bits as base/convert.c gives.
// Kernels are specialised on the sizes of the types, and choose among the types of a size at run time.
#pragma once

#include "base/float8.h"
#include "base/scalar.h"
#include "kernels/indexing.cuh"

#if defined(__CUDA_ARCH__) && !defined(LUA_CUDA_CPU)
// libdevice's, since the compiler would not see that two asm statements give the same value.
extern "C" __device__ float __nv_half2float(unsigned short);
extern "C" __device__ unsigned short __nv_float2half_rn(float);
DEVICE float f16_to_float(uint16_t half) { return __nv_half2float(half); }
DEVICE uint16_t float_to_f16(float value) { return __nv_float2half_rn(value); }

DEVICE float bf16_to_float(uint16_t half) { return __uint_as_float(uint32_t(half) << 16); }

DEVICE uint16_t float_to_bf16(float value) {
  uint32_t bits = __float_as_uint(value);
  return value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

// Rounding to odd first lets a later rounding to 16 bits act as the only one.
DEVICE float make_odd(float truncated, bool exact) {
  return __uint_as_float(__float_as_uint(truncated) | !exact);
}
DEVICE float double_to_odd_float(double x) {
  return make_odd(__double2float_rz(x), __double2float_rz(x) == x);
}
DEVICE float signed_to_odd_float(int64_t x) {
  return make_odd(__ll2float_rz(x), int64_t(__ll2float_rz(x)) == x);
}
DEVICE float unsigned_to_odd_float(uint64_t x) {
  return make_odd(__ull2float_rz(x), uint64_t(__ull2float_rz(x)) == x);
}
#else
#include "base/float16.h"
#endif

DEVICE float odd_float(float x) { return x; }
DEVICE float odd_float(int16_t x) { return x; }
DEVICE float odd_float(uint16_t x) { return x; }
DEVICE float odd_float(int8_t x) { return x; }
DEVICE float odd_float(uint8_t x) { return x; }
DEVICE float odd_float(int32_t x) { return signed_to_odd_float(x); }
DEVICE float odd_float(uint32_t x) { return unsigned_to_odd_float(x); }
DEVICE float odd_float(int64_t x) { return signed_to_odd_float(x); }
DEVICE float odd_float(uint64_t x) { return unsigned_to_odd_float(x); }
DEVICE float odd_float(double x) { return double_to_odd_float(x); }

template <typename To, typename From>
DEVICE To same_bits(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

// Each format has its size, `read` for the value of some bits, and `write` for the bits of any value.
template <typename T>
struct Integer {
  static constexpr int size = sizeof(T);
  static DEVICE T read(Bits<size> bits) { return T(bits); }

  template <typename Real>
  static DEVICE T saturate(Real x) {
    constexpr T high = T(~uint64_t(0) >> (64 - 8 * size + (T(-1) < T(1)))), low = T(~high);
    return x != x ? T(0) : x <= Real(low) ? low : x >= Real(high) ? high : T(x);
  }
  static DEVICE Bits<size> write(float x) { return saturate(x); }
  static DEVICE Bits<size> write(double x) { return saturate(x); }
  template <typename Value>
  static DEVICE Bits<size> write(Value x) {
    return Bits<size>(x);
  }
};

template <typename T>
struct Real {
  static constexpr int size = sizeof(T);
  static DEVICE T read(Bits<size> bits) { return same_bits<T>(bits); }
  template <typename Value>
  static DEVICE Bits<size> write(Value x) {
    return same_bits<Bits<size>>(T(x));
  }
};

template <bool Brain>
struct Half {
  static constexpr int size = 2;
  static DEVICE float read(uint16_t bits) { return Brain ? bf16_to_float(bits) : f16_to_float(bits); }
  template <typename Value>
  static DEVICE uint16_t write(Value x) {
    return Brain ? float_to_bf16(odd_float(x)) : float_to_f16(odd_float(x));
  }
};

template <int FractionBits>
struct Float8 {
  static constexpr int size = 1;
  static DEVICE float read(uint8_t bits) { return float8_to_float(bits, FractionBits); }
  template <typename Value>
  static DEVICE uint8_t write(Value x) {
    return float_to_float8(odd_float(x), FractionBits);
  }
};

struct Boolean {
  static constexpr int size = 1;
  static DEVICE uint8_t read(uint8_t bits) { return bits != 0; }
  template <typename Value>
  static DEVICE uint8_t write(Value x) {
    return x != 0;
  }
};

// Calls `use` with the format of `type`, which has `Size` bytes; with a Size of 0, any. Ready-made kernels
// leave out the formats after F64, which are rare.
template <int Size, Scalar Last = E5M2, typename Use>
DEVICE void with_format(int type, Use use) {
#define TRY_FORMAT(unused, id, bytes, Format, ...)            \
  if constexpr (id <= Last && (Size == 0 || Size == bytes)) { \
    if (type == id) return use(Format());                     \
  }
  FOR_EACH_REAL_SCALAR(TRY_FORMAT, )
#undef TRY_FORMAT
  __builtin_unreachable();
}

template <int D, int S, int Count>
DEVICE void convert(Bits<D> (&out)[Count], const Bits<S> (&in)[Count], Types types) {
  with_format<S>(types.src, [&](auto from) {
    with_format<D>(types.dst, [&](auto to) {
#pragma unroll
      for (int i = 0; i < Count; i++) out[i] = decltype(to)::write(decltype(from)::read(in[i]));
    });
  });
}

// clang-format off
#define FOR_EACH_SIZE_PAIR(X) \
  X(1, 1) X(1, 2) X(1, 4) X(1, 8) X(2, 1) X(2, 2) X(2, 4) X(2, 8) \
  X(4, 1) X(4, 2) X(4, 4) X(4, 8) X(8, 1) X(8, 2) X(8, 4) X(8, 8)
// clang-format on
