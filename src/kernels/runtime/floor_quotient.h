// Lua's `//`, for the operators and for vector_math.h. An integer divided by 0 gives 0.
#pragma once

namespace lua_cuda {
template <class T>
__device__ inline T floor_quotient(T a, T b) {
  if (T(0.5) != T(0)) return sizeof(T) == 4 ? T(::floorf(float(a / b))) : T(::floor(double(a / b)));
  if (b == T(0)) return T(0);
  if (T(-1) < T(0) && b == T(-1)) return T(0 - (unsigned long long)a);
  T quotient = a / b;
  return T(quotient - (quotient * b != a && (a < T(0)) != (b < T(0))));
}
} // namespace lua_cuda
