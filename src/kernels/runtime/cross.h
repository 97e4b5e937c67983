// Cross products. A thread takes one pair of vectors.
#pragma once

#include "algorithm.h"
#include "complex.h"

namespace lua_cuda {
// Steps count elements: from one vector to the next, and from one of its components to the next.
template <class T>
__global__ void cross_vectors(void *results, const void *first, const void *second, int64_t count,
                              int64_t first_step, int64_t first_component, int64_t second_step,
                              int64_t second_component) {
  for_each_index(count, [=](int64_t index) {
    T a[3], b[3];
#pragma unroll
    for (int k = 0; k < 3; k++) {
      a[k] = ((const T *)first)[index * first_step + k * first_component];
      b[k] = ((const T *)second)[index * second_step + k * second_component];
    }
#pragma unroll
    for (int k = 0; k < 3; k++) {
      const int after = (k + 1) % 3, before = (k + 2) % 3;
      ((T *)results)[3 * index + k] = canonical(T(a[after] * b[before] - a[before] * b[after]));
    }
  });
}
} // namespace lua_cuda
