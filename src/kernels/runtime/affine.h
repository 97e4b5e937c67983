// Affine warps, as SciPy makes them. A thread takes one result, and finds its place in the input in doubles.
#pragma once

#include "volumes.h"

namespace lua_cuda {
struct Affine {
  Volumes in;
  int64_t results[3];
  double matrix[3][4]; // by axis; the last column is the offset
};

// The last `Dimensions` axes are warped. For the nearest element, T is the type of the elements' own values.
// The general form has 0 for Lanes.
template <class Format, class T, int Dimensions, int Lanes, bool IsLinear>
__global__ void warp_affine(void *results, const void *data, const void *constant, const Affine a) {
  constexpr int FIRST = 3 - Dimensions, CORNERS = IsLinear ? 1 << Dimensions : 1;
  const int lanes = Lanes ? Lanes : a.in.lanes;
  const int64_t steps[3] = {a.in.slice_step, a.in.row_step, lanes};
  for_each_index(a.in.count * a.results[DEPTH] * a.results[HEIGHT] * a.results[WIDTH], [&](int64_t index) {
    int64_t row = index / a.results[WIDTH], slice = row / a.results[HEIGHT];
    int64_t at[3] = {slice % a.results[DEPTH], row % a.results[HEIGHT], index % a.results[WIDTH]};
    int64_t origin = slice / a.results[DEPTH] * a.in.volume_step, offsets[3][2];
    T shares[3];
    bool is_outside = false;
#pragma unroll
    for (int axis = 0; axis < 3; axis++) {
      if (axis < FIRST) {
        origin += at[axis] * steps[axis];
        continue;
      }
      double place = 0;
#pragma unroll
      for (int other = FIRST; other < 3; other++) place += at[other] * a.matrix[axis][other];
      place += a.matrix[axis][3];
      int64_t extent = a.in.extents[axis];
      is_outside |= a.in.edge == CONSTANT && !(place >= 0 && place <= extent - 1);
      double whole = floor(IsLinear ? place : place + 0.5);
      if constexpr (IsLinear) shares[axis] = T(place - whole);
      int edge = a.in.edge == CONSTANT ? NEAREST : a.in.edge;
      offsets[axis][0] = place_within(int64_t(whole), extent, edge) * steps[axis];
      offsets[axis][1] = place_within(int64_t(whole) + 1, extent, edge) * steps[axis];
    }
#pragma unroll(Lanes ? Lanes : 1)
    for (int lane = 0; lane < lanes; lane++) {
      T corners[CORNERS];
#pragma unroll
      for (int corner = 0; corner < CORNERS; corner++) {
        int64_t offset = origin + lane;
#pragma unroll
        for (int axis = FIRST; axis < 3; axis++) offset += offsets[axis][corner >> (axis - FIRST) & 1];
        corners[corner] = T(((const Element<Format> *)data)[offset].value());
      }
      if constexpr (IsLinear) {
#pragma unroll
        for (int axis = 2, half = CORNERS / 2; axis >= FIRST; axis--, half /= 2)
#pragma unroll
          for (int k = 0; k < half; k++)
            if (shares[axis] != 0) // or a neighbour's NaN would spread
              corners[k] = fma(shares[axis], corners[k + half], (1 - shares[axis]) * corners[k]);
      }
      T value = !is_outside ? corners[0] : constant ? ((const T *)constant)[lane] : T(0);
      ((Element<Format> *)results)[index * lanes + lane] = nearest_element<Format>(value);
    }
  });
}
} // namespace lua_cuda
