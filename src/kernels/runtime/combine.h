// The ways to combine two values, in registers or atomically in memory.
#pragma once

#include "algorithm.h"
#include "complex.h"

namespace lua_cuda {
struct Sum {
  // A sum with -0 changes no number, where one with 0 changes -0.
  template <class T>
  static DEVICE T identity() {
    return T(-T(0));
  }
  template <class T>
  DEVICE T operator()(T a, T b) const {
    return T(wrapping(a) + wrapping(b));
  }
};

struct Product {
  template <class T>
  static DEVICE T identity() {
    return T(1);
  }
  template <class T>
  DEVICE T operator()(T a, T b) const {
    return T(wrapping(a) * wrapping(b));
  }
};

template <bool Greatest>
struct Extreme {
  template <class T>
  static DEVICE T identity() {
    return extreme<T>(!Greatest);
  }
  template <class T>
  DEVICE T operator()(T a, T b) const {
    return Greatest ? greatest(a, b) : least(a, b);
  }
};

template <class Format, class Combine, class Value>
DEVICE void combine_at(void *address, Value value, Format, Combine combine) {
  constexpr int SIZE = Format::size;
  auto combined = [&](Bits<SIZE> old) {
    auto held = Format::read(old);
    return Format::write(combine(held, decltype(held)(value)));
  };
#ifdef LUA_CUDA_LOOPS
  *(Bits<SIZE> *)address = combined(*(Bits<SIZE> *)address);
#else
  Bits<SIZE> seen = *(volatile Bits<SIZE> *)address;
  for (;;) {
    Bits<SIZE> expected = seen, wanted = combined(seen);
    if (wanted == expected) return;
    seen = atomicCAS((Bits<SIZE> *)address, expected, wanted);
    if (seen == expected) return;
  }
#endif
}

// The sums that the hardware has.
#define LUA_CUDA_ATOMIC_SUM(Format, T)                              \
  template <class Value>                                            \
  DEVICE void combine_at(void *address, Value value, Format, Sum) { \
    atomicAdd((T *)address, T(value));                              \
  }
LUA_CUDA_ATOMIC_SUM(Integer<int32_t>, uint32_t)
LUA_CUDA_ATOMIC_SUM(Integer<uint32_t>, uint32_t)
LUA_CUDA_ATOMIC_SUM(Integer<int64_t>, uint64_t)
LUA_CUDA_ATOMIC_SUM(Integer<uint64_t>, uint64_t)
LUA_CUDA_ATOMIC_SUM(Real<float>, float)
LUA_CUDA_ATOMIC_SUM(Real<double>, double)
} // namespace lua_cuda
