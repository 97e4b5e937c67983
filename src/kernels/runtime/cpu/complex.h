// <cuComplex.h> on the CPU device. It follows the user's macros, hence the prefix on its names.
#pragma once

typedef float2 cuFloatComplex;
typedef double2 cuDoubleComplex;
typedef cuFloatComplex cuComplex;

// Division scales the divisor first, so that its squares stay in range.
#define LUA_CUDA_COMPLEX(C, T, f)                                                               \
  inline C make_##C(T lc_x, T lc_y) { return {lc_x, lc_y}; }                                    \
  inline T cuCreal##f(C lc_a) { return lc_a.x; }                                                \
  inline T cuCimag##f(C lc_a) { return lc_a.y; }                                                \
  inline T cuCabs##f(C lc_a) { return hypot(lc_a.x, lc_a.y); }                                  \
  inline C cuConj##f(C lc_a) { return {lc_a.x, -lc_a.y}; }                                      \
  inline C cuCadd##f(C lc_a, C lc_b) { return {lc_a.x + lc_b.x, lc_a.y + lc_b.y}; }             \
  inline C cuCsub##f(C lc_a, C lc_b) { return {lc_a.x - lc_b.x, lc_a.y - lc_b.y}; }             \
  inline C cuCmul##f(C lc_a, C lc_b) {                                                          \
    return {lc_a.x * lc_b.x - lc_a.y * lc_b.y, lc_a.x * lc_b.y + lc_a.y * lc_b.x};              \
  }                                                                                             \
  inline C cuCfma##f(C lc_a, C lc_b, C lc_c) { return cuCadd##f(cuCmul##f(lc_a, lc_b), lc_c); } \
  inline C cuCdiv##f(C lc_a, C lc_b) {                                                          \
    T lc_size = fabs(lc_b.x) + fabs(lc_b.y);                                                    \
    C lc_unit = {lc_b.x / lc_size, -lc_b.y / lc_size};                                          \
    C lc_product = cuCmul##f({lc_a.x / lc_size, lc_a.y / lc_size}, lc_unit);                    \
    T lc_norm = lc_unit.x * lc_unit.x + lc_unit.y * lc_unit.y;                                  \
    return {lc_product.x / lc_norm, lc_product.y / lc_norm};                                    \
  }
LUA_CUDA_COMPLEX(cuFloatComplex, float, f)
LUA_CUDA_COMPLEX(cuDoubleComplex, double, )

inline cuComplex make_cuComplex(float lc_x, float lc_y) { return {lc_x, lc_y}; }
inline cuDoubleComplex cuComplexFloatToDouble(cuFloatComplex lc_a) { return {lc_a.x, lc_a.y}; }
inline cuFloatComplex cuComplexDoubleToFloat(cuDoubleComplex lc_a) { return {float(lc_a.x), float(lc_a.y)}; }
