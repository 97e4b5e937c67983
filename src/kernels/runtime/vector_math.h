// Arithmetic on CUDA's vector types, lane by lane, with vectors and with numbers:
//   + - * /, their assignments, unary -, == and !=
//   dot cross length normalize lerp clamp minimum maximum abs floor floor_divide
// Integer lanes wrap. `/` on them truncates, as in C; floor_divide is Lua's `//`.
#pragma once

#include "floor_quotient.h"

namespace lua_cuda {
template <class V>
struct vector_of {};

template <class V, class F>
__device__ inline V each_lane(F f) {
  V result;
  for (int i = 0; i < vector_of<V>::lanes; i++) (&result.x)[i] = typename vector_of<V>::lane(f(i));
  return result;
}
} // namespace lua_cuda

#define LUA_CUDA_LANE(V) typename lua_cuda::vector_of<V>::lane
#define LUA_CUDA_LANES(V, expression) lua_cuda::each_lane<V>([&](int i) { return expression; })
#define LUA_CUDA_AT(v) (&v.x)[i]
#define LUA_CUDA_FOR_VECTORS                   \
  template <class V, class = LUA_CUDA_LANE(V)> \
  __device__ inline

#define LUA_CUDA_OPERATOR(op)                                              \
  LUA_CUDA_FOR_VECTORS V operator op(V a, V b) {                           \
    return LUA_CUDA_LANES(V, LUA_CUDA_AT(a) op LUA_CUDA_AT(b));            \
  }                                                                        \
  LUA_CUDA_FOR_VECTORS V operator op(V a, LUA_CUDA_LANE(V) b) {            \
    return LUA_CUDA_LANES(V, LUA_CUDA_AT(a) op b);                         \
  }                                                                        \
  LUA_CUDA_FOR_VECTORS V operator op(LUA_CUDA_LANE(V) a, V b) {            \
    return LUA_CUDA_LANES(V, a op LUA_CUDA_AT(b));                         \
  }                                                                        \
  LUA_CUDA_FOR_VECTORS V &operator op##=(V &a, V b) { return a = a op b; } \
  LUA_CUDA_FOR_VECTORS V &operator op##=(V &a, LUA_CUDA_LANE(V) b) { return a = a op b; }
LUA_CUDA_OPERATOR(+)
LUA_CUDA_OPERATOR(-)
LUA_CUDA_OPERATOR(*)
LUA_CUDA_OPERATOR(/)

LUA_CUDA_FOR_VECTORS V operator-(V a) { return LUA_CUDA_LANES(V, -LUA_CUDA_AT(a)); }

LUA_CUDA_FOR_VECTORS bool operator==(V a, V b) {
  for (int i = 0; i < lua_cuda::vector_of<V>::lanes; i++)
    if (LUA_CUDA_AT(a) != LUA_CUDA_AT(b)) return false;
  return true;
}

LUA_CUDA_FOR_VECTORS bool operator!=(V a, V b) { return !(a == b); }

// The named functions are not templates, so that a kernel may share a name with one.
#define LUA_CUDA_PICK(name, V, T, op)                                                             \
  __device__ inline V name(V a, V b) {                                                            \
    return LUA_CUDA_LANES(V, LUA_CUDA_AT(b) != LUA_CUDA_AT(b) || LUA_CUDA_AT(b) op LUA_CUDA_AT(a) \
                                 ? LUA_CUDA_AT(b)                                                 \
                                 : LUA_CUDA_AT(a));                                               \
  }                                                                                               \
  __device__ inline V name(V a, T b) { return name(a, V{} + b); }

#define LUA_CUDA_VECTOR(V, T, Sum, n)                                                      \
  template <>                                                                              \
  struct lua_cuda::vector_of<V> {                                                          \
    typedef T lane;                                                                        \
    enum { lanes = n };                                                                    \
  };                                                                                       \
  LUA_CUDA_PICK(minimum, V, T, <)                                                          \
  LUA_CUDA_PICK(maximum, V, T, >)                                                          \
  __device__ inline V clamp(V a, V low, V high) { return minimum(maximum(a, low), high); } \
  __device__ inline V clamp(V a, T low, T high) { return minimum(maximum(a, low), high); } \
  __device__ inline V abs(V a) {                                                           \
    return LUA_CUDA_LANES(V, LUA_CUDA_AT(a) > T(0) ? +LUA_CUDA_AT(a)                       \
                             : T(-1) < T(0)        ? T(0) - LUA_CUDA_AT(a)                 \
                                                   : 0);                                          \
  }                                                                                        \
  __device__ inline V floor_divide(V a, V b) {                                             \
    return LUA_CUDA_LANES(V, lua_cuda::floor_quotient(LUA_CUDA_AT(a), LUA_CUDA_AT(b)));    \
  }                                                                                        \
  __device__ inline V floor_divide(V a, T b) { return floor_divide(a, V{} + b); }          \
  __device__ inline V floor(V a) { return floor_divide(a, T(1)); }                         \
  __device__ inline Sum dot(V a, V b) {                                                    \
    Sum sum = 0;                                                                           \
    for (int i = 0; i < n; i++) sum += Sum(LUA_CUDA_AT(a)) * Sum(LUA_CUDA_AT(b));          \
    return sum;                                                                            \
  }                                                                                        \
  __device__ inline auto length(V a)->decltype(Sum() + 0.0f) { return sqrt(dot(a, a) + 0.0f); }

#define LUA_CUDA_VECTOR_FAMILY(stem, Lane, Sum) \
  namespace lua_cuda {                          \
  typedef Lane stem##_lane;                     \
  typedef Sum stem##_sum;                       \
  }                                             \
  LUA_CUDA_LANE_COUNTS(stem, lua_cuda::stem##_lane, lua_cuda::stem##_sum)
#define LUA_CUDA_LANE_COUNTS(stem, T, Sum)                                                 \
  LUA_CUDA_VECTOR(stem##1, T, Sum, 1)                                                      \
  LUA_CUDA_VECTOR(stem##2, T, Sum, 2)                                                      \
  LUA_CUDA_VECTOR(stem##3, T, Sum, 3)                                                      \
  LUA_CUDA_VECTOR(stem##4, T, Sum, 4)                                                      \
  __device__ inline stem##3 cross(stem##3 a, stem##3 b) {                                  \
    return {T(a.y * b.z - a.z * b.y), T(a.z * b.x - a.x * b.z), T(a.x * b.y - a.y * b.x)}; \
  }
LUA_CUDA_VECTOR_FAMILY(char, signed char, int)
LUA_CUDA_VECTOR_FAMILY(uchar, unsigned char, int)
LUA_CUDA_VECTOR_FAMILY(short, short, long long)
LUA_CUDA_VECTOR_FAMILY(ushort, unsigned short, long long)
LUA_CUDA_VECTOR_FAMILY(int, int, long long)
LUA_CUDA_VECTOR_FAMILY(uint, unsigned int, unsigned long long)
LUA_CUDA_VECTOR_FAMILY(long, long, long long)
LUA_CUDA_VECTOR_FAMILY(ulong, unsigned long, unsigned long long)
LUA_CUDA_VECTOR_FAMILY(longlong, long long, long long)
LUA_CUDA_VECTOR_FAMILY(ulonglong, unsigned long long, unsigned long long)
LUA_CUDA_VECTOR_FAMILY(float, float, float)
LUA_CUDA_VECTOR_FAMILY(double, double, double)

#define LUA_CUDA_REAL_VECTOR(V, T)                             \
  __device__ inline V normalize(V a) { return a / length(a); } \
  __device__ inline V lerp(V a, V b, T t) { return a + (b - a) * t; }
#define LUA_CUDA_REAL_FAMILY(T)                                       \
  LUA_CUDA_REAL_VECTOR(T##1, T)                                       \
  LUA_CUDA_REAL_VECTOR(T##2, T)                                       \
  LUA_CUDA_REAL_VECTOR(T##3, T)                                       \
  LUA_CUDA_REAL_VECTOR(T##4, T)                                       \
  __device__ inline T lerp(T a, T b, T t) { return a + (b - a) * t; } \
  __device__ inline T clamp(T a, T low, T high) { return a < low ? low : a > high ? high : a; }
LUA_CUDA_REAL_FAMILY(float)
LUA_CUDA_REAL_FAMILY(double)
__device__ inline int clamp(int a, int low, int high) { return a < low ? low : a > high ? high : a; }
