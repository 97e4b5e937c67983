// Reads pictures between their elements, as SciPy does. A thread takes one result, whose place in the input
// it gets from a matrix or from buffers of coordinates.
#pragma once

#include "volumes.h"

namespace lua_cuda {
struct Resampled : Volumes {
  // By axis, how many places have a later neighbour; or 0, if the offsets within a part do not fit an int.
  int interior[3];
};

// The two elements that a place lies between, or twice the nearest one.
struct Between {
  int64_t first, second;
  double share;
  bool is_outside;
};

// Out of line, since it is long and serves only the edges.
static __device__ __noinline__ Between find_between(double place, int64_t extent, int edge, bool is_linear) {
  constexpr double FARTHEST = 0x1p60; // A place must fit an integer.
  const bool is_outside = place != place || (edge == CONSTANT && !(place >= 0 && place <= extent - 1));
  place = fmin(fmax(place, -FARTHEST), FARTHEST);
  const double share = place - floor(place);
  const int64_t whole = int64_t(floor(place)) + (!is_linear && share >= 0.5);
  if (edge == CONSTANT) edge = NEAREST;
  return {place_within(whole, extent, edge), place_within(whole + is_linear, extent, edge), share,
          is_outside};
}

// Leaves their weighted mean in the first corner. This is outside the lambda that calls it, because
// NVRTC 12.0 compiles a generic lambda's discarded branches, and integers have no `fma`.
template <int FirstAxis, class T, int Corners>
DEVICE void mix_corners(T (&corners)[Corners], const T (&shares)[3]) {
  if constexpr (Corners > 1) {
#pragma unroll
    for (int axis = 2, half = Corners / 2; axis >= FirstAxis; axis--, half /= 2)
#pragma unroll
      for (int k = 0; k < half; k++)
        if (shares[axis] != 0) // or a neighbour's NaN would spread
          corners[k] = fma(shares[axis], corners[k + half], (1 - shares[axis]) * corners[k]);
  }
}

// Writes the value at a place on the last `Dimensions` axes of a part, whose first element is at the place
// `Base`. For the nearest element, T is the type of the elements' own values. The general form has 0 for
// Lanes.
template <class Format, class T, int Dimensions, int Lanes, bool IsLinear, int Base, class Place>
DEVICE void interpolate(Element<Format> *result, const Element<Format> *part, const void *constant,
                        const Resampled &in, const Place (&places)[3]) {
  constexpr int FIRST = 3 - Dimensions, CORNERS = IsLinear ? 1 << Dimensions : 1;
  const int lanes = Lanes ? Lanes : in.lanes;
  const int64_t steps[3] = {in.slice_step, in.row_step, lanes};
  T shares[3];
  // `offset_of` gives that of the first or the second neighbour along an axis.
  auto blend = [&](auto offset_of, bool is_outside) {
#pragma unroll(Lanes ? Lanes : 1)
    for (int lane = 0; lane < lanes; lane++) {
      T corners[CORNERS];
#pragma unroll
      for (int corner = 0; corner < CORNERS; corner++) {
        decltype(offset_of(0, 0)) offset = lane;
#pragma unroll
        for (int axis = FIRST; axis < 3; axis++) offset += offset_of(axis, corner >> (axis - FIRST) & 1);
        corners[corner] = T(part[offset].value());
      }
      mix_corners<FIRST>(corners, shares);
      if (is_outside) corners[0] = constant ? ((const T *)constant)[lane] : T(0);
      result[lane] = nearest_element<Format>(corners[0]);
    }
  };

  // Arithmetic limits the speed, so places away from the edges keep to 32 bits.
  int wholes[3];
  bool is_interior = true;
#pragma unroll
  for (int axis = FIRST; axis < 3; axis++) {
    const Place place = fmin(fmax(places[axis], Place(-1)), Place(1 << 30)), share = place - floor(place);
    wholes[axis] = int(floor(place)) - Base;
    is_interior &= unsigned(wholes[axis]) < unsigned(in.interior[axis]);
    if constexpr (IsLinear) shares[axis] = T(share);
    if constexpr (!IsLinear) wholes[axis] += 2 * share >= 1;
  }
  if (is_interior)
    return blend([&](int axis, int second) { return (wholes[axis] + second) * int(steps[axis]); }, false);

  Between between[3];
  bool is_outside = false;
#pragma unroll
  for (int axis = FIRST; axis < 3; axis++) {
    between[axis] = find_between(double(places[axis]) - Base, in.extents[axis], in.edge, IsLinear);
    if constexpr (IsLinear) shares[axis] = T(between[axis].share);
    is_outside |= between[axis].is_outside;
  }
  blend([&](int axis,
            int second) { return (second ? between[axis].second : between[axis].first) * steps[axis]; },
        is_outside);
}

// Divides `index` in place, and gives the remainder. Dividing 64 bits costs more than the rest of a result.
DEVICE int64_t take_place(int64_t &index, int64_t extent) {
  const int64_t whole = index;
  index = (whole | extent) >> 32 ? whole / extent : uint32_t(whole) / uint32_t(extent);
  return whole - index * extent;
}

// Where a part starts. The parts are the places on the axes before the last `dimensions`, in row-major order.
DEVICE int64_t origin_of_part(const Volumes &in, int dimensions, int64_t part) {
  const int64_t rows = dimensions < 2 ? in.extents[HEIGHT] : 1,
                slices = dimensions < 3 ? in.extents[DEPTH] : 1;
  const int64_t y = take_place(part, rows), z = take_place(part, slices);
  return in.row_offset(part, z, y);
}

struct Affine {
  Resampled in;
  int64_t results[3];
  double matrix[3][4]; // by axis; the last column is the offset
};

template <class Format, class T, int Dimensions, int Lanes, bool IsLinear>
__global__ void warp_affine(void *results, const void *data, const void *constant, const Affine a) {
  constexpr int FIRST = 3 - Dimensions;
  for_each_index(a.in.count * a.results[DEPTH] * a.results[HEIGHT] * a.results[WIDTH], [&](int64_t index) {
    int64_t part = index, at[3];
    double places[3] = {};
#pragma unroll
    for (int axis = 2; axis >= FIRST; axis--) at[axis] = take_place(part, a.results[axis]);
#pragma unroll
    for (int axis = FIRST; axis < 3; axis++) {
#pragma unroll
      for (int other = FIRST; other < 3; other++) places[axis] += at[other] * a.matrix[axis][other];
      places[axis] += a.matrix[axis][3];
    }
    const int64_t origin = part ? origin_of_part(a.in, Dimensions, part) : 0;
    interpolate<Format, T, Dimensions, Lanes, IsLinear, 0>((Element<Format> *)results + index * a.in.lanes,
                                                           (const Element<Format> *)data + origin, constant,
                                                           a.in, places);
  });
}

// Each part is read at the same `points`, whose coordinates are packed floats or doubles, and start at 1. A
// thread first reads those of all its N results, so that it waits for them once. N is 1 if there are several
// parts.
template <class Format, class T, int Dimensions, int Lanes, bool IsLinear, class Place, int N>
__global__ void sample_points(void *results, const void *data, const void *constant, const Resampled in,
                              const void *zs, const void *ys, const void *xs, bool are_doubles,
                              int64_t points, int64_t size) {
  const void *const coordinates[3] = {zs, ys, xs};
  const int lanes = Lanes ? Lanes : in.lanes;
  for_each_index((size + N * WARP - 1) / (N * WARP) * WARP, [&](int64_t thread) {
    const int64_t first = thread / WARP * (N * WARP) + thread % WARP;
    const int left = int(lesser<int64_t>(size - first, N * WARP));
    int64_t point = first, origin = 0;
    if (N == 1 && first >= points) {
      int64_t part = first;
      point = take_place(part, points), origin = origin_of_part(in, Dimensions, part);
    }
    Place places[N][3] = {};
    auto read_as = [&](auto type) {
#pragma unroll
      for (int k = 0; k < N; k++)
#pragma unroll
        for (int axis = 3 - Dimensions; axis < 3; axis++)
          if (k * WARP < left)
            places[k][axis] = Place(((const decltype(type) *)coordinates[axis] + point)[k * WARP]);
    };
    if (sizeof(Place) == 8 && are_doubles)
      read_as(double());
    else
      read_as(float());
    auto *own = (Element<Format> *)results + first * lanes;
#pragma unroll
    for (int k = 0; k < N && k * WARP < left; k++)
      interpolate<Format, T, Dimensions, Lanes, IsLinear, 1>(
          own + k * WARP * lanes, (const Element<Format> *)data + origin, constant, in, places[k]);
  });
}
} // namespace lua_cuda
