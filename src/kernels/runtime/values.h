// Conversions between the values of an expression and the bits of an element.
#pragma once

#include "integers.h"

namespace lua_cuda {
#include "kernels/convert.cuh"

template <class T>
DEVICE T plain(T value) {
  return value;
}
DEVICE int plain(bool value) { return value; }
DEVICE int plain(char value) { return value; }
DEVICE int64_t plain(long value) { return value; }
DEVICE uint64_t plain(unsigned long value) { return value; }

// Converts as a copy between buffers does.
template <class Format, class T>
DEVICE auto cast(T value) {
  return Format::read(Format::write(plain(value)));
}

template <class T>
DEVICE auto lane_of(const T &vector, int lane, int) -> decltype(plain(vector.x)) {
  return plain((&vector.x)[lane]);
}
template <class T>
DEVICE auto lane_of(const T &scalar, int, ...) {
  return lua_cuda::plain(scalar);
}

template <class T>
constexpr auto lanes_in(int) -> decltype(int(sizeof(T::x))) {
  return sizeof(T) / sizeof(T::x);
}
template <class T>
constexpr int lanes_in(...) {
  return 1;
}

// A C++ conversion, except that a number fills every lane of a vector.
template <class T, class Value>
DEVICE T as(const Value &value) {
  if constexpr (lanes_in<T>(0) > 1) {
    T vector;
    for (int l = 0; l < lanes_in<T>(0); l++)
      (&vector.x)[l] = lua_cuda::lane_of(value, lanes_in<Value>(0) == 1 ? 0 : l, 0);
    return vector;
  } else {
    return T(value);
  }
}

template <class T>
constexpr bool is_complex = false;

// How an element is stored: as `parts` scalars of `size` bytes. One lane serves as every lane.
template <class Format, int Lanes>
struct Stored {
  static constexpr int size = Format::size, parts = Lanes;

  static DEVICE auto lane(const Bits<size> *bits, int l) { return Format::read(bits[l % Lanes]); }

  template <class Value>
  static DEVICE void put_lane(Bits<size> *bits, int l, Value value) {
    static_assert(!is_complex<Value>,
                  "the result is complex, and its dtype is not: take its .real(), or abs()");
    if constexpr (!is_complex<Value>) bits[l % Lanes] = Format::write(lua_cuda::plain(value));
  }

  template <class Value>
  static DEVICE Value whole(const Bits<size> *bits) {
    Value value;
    if constexpr (Lanes == 1) {
      value = lane(bits, 0);
    } else {
      for (int l = 0; l < Lanes; l++) (&value.x)[l] = lane(bits, l);
    }
    return value;
  }

  template <class Value>
  static DEVICE void put_whole(Bits<size> *bits, const Value &value) {
    static_assert(lanes_in<Value>(0) == 1 || lanes_in<Value>(0) == Lanes,
                  "the result has another number of lanes: give its dtype");
    for (int l = 0; l < Lanes; l++)
      put_lane(bits, l, lua_cuda::lane_of(value, lanes_in<Value>(0) == 1 ? 0 : l, 0));
  }
};
} // namespace lua_cuda
