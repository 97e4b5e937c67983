// Lua's `//`, for the operators and for vector_math.h. An integer divided by 0 gives 0.
#pragma once

namespace lua_cuda {
template <class lc_T>
__device__ inline lc_T floor_quotient(lc_T lc_a, lc_T lc_b) {
  if (lc_T(0.5) != lc_T(0))
    return sizeof(lc_T) == 4 ? lc_T(::floorf(float(lc_a / lc_b))) : lc_T(::floor(double(lc_a / lc_b)));
  if (lc_b == lc_T(0)) return lc_T(0);
  if (lc_T(-1) < lc_T(0) && lc_b == lc_T(-1)) return lc_T(0 - (unsigned long long)lc_a);
  lc_T lc_quotient = lc_a / lc_b;
  return lc_T(lc_quotient - (lc_quotient * lc_b != lc_a && (lc_a < lc_T(0)) != (lc_b < lc_T(0))));
}
} // namespace lua_cuda
