// What filters, resizing and warping share: stacks of volumes, and what lies beyond their edges.
// numerics/volumes.lua packs the numbers.
#pragma once

#include "complex.h"
#include "warps.h"

namespace lua_cuda {
enum Axis { DEPTH, HEIGHT, WIDTH };
enum Edge { SYMMETRIC, MIRROR, NEAREST, WRAP, CONSTANT };

// Out of line, since it is long and seldom runs.
static __device__ __noinline__ int64_t far_place(int64_t place, int64_t period) {
  return modulo(place, period);
}

// The place in [0, extent) that stands in for any other; or -1 for a constant.
DEVICE int64_t place_within(int64_t place, int64_t extent, int edge) {
  if (uint64_t(place) < uint64_t(extent)) return place;
  if (edge == CONSTANT) return -1;
  if (edge == NEAREST || extent == 1) return place < 0 ? 0 : extent - 1;
  int64_t period = edge == WRAP ? extent : edge == MIRROR ? 2 * extent - 2 : 2 * extent;
  place += place < 0 ? period : 0;
  if (uint64_t(place) >= uint64_t(period)) place = far_place(place, period);
  return place < extent ? place : period - place - (edge == SYMMETRIC);
}

// Rows are dense, with their lanes side by side. A column is one lane of one element, and steps count
// scalars.
struct Volumes {
  int64_t count, extents[3];
  int64_t volume_step, slice_step, row_step;
  int lanes, edge;

  DEVICE int64_t columns() const { return extents[WIDTH] * lanes; }

  DEVICE int64_t row_offset(int64_t volume, int64_t z, int64_t y) const {
    return volume * volume_step + z * slice_step + y * row_step;
  }

  // Of any place. `constant` has a value for each lane, or is null for zeros.
  template <class T, class Stored>
  DEVICE T read(const Stored *data, const T *constant, int64_t volume, int64_t z, int64_t y, int64_t x,
                int lane) const {
    z = place_within(z, extents[DEPTH], edge);
    y = place_within(y, extents[HEIGHT], edge);
    x = place_within(x, extents[WIDTH], edge);
    if ((z | y | x) < 0) return constant ? constant[lane] : T(0);
    return T(data[row_offset(volume, z, y) + x * lanes + lane].value());
  }
};

// An element that is only moved or ordered.
template <int Bytes>
struct Raw {
  Bits<Bytes> bits;
  DEVICE Bits<Bytes> value() const { return bits; }
};

// Whole numbers are rounded to the nearest, and saturate.
template <class Format, class T>
DEVICE Element<Format> nearest_element(T value) {
  if constexpr (!is_complex<T>) {
    if constexpr (is_real<T> && !is_real<decltype(Element<Format>().value())>) value = rint(value);
  }
  return Element<Format>::of(canonical(value));
}

// Our kernels are compiled without contraction.
template <class T>
DEVICE T multiply_add(T a, T b, T sum) {
  if constexpr (is_complex<T>) return a * b + sum;
  if constexpr (!is_complex<T>) return fma(a, b, sum);
}
} // namespace lua_cuda
