// Arithmetic on CUDA's vector types, lane by lane, with vectors and with numbers:
//   + - * /, their assignments, unary -, == and !=
//   dot cross length normalize lerp clamp minimum maximum abs floor floor_divide
//   min max fminf fmaxf fabs floorf fracf fmodf reflect smoothstep, and make_float4 and its kin for
//   conversions
// Integer lanes wrap. `/` on them truncates, as in C; floor_divide is Lua's `//`.
// It follows the user's macros, hence the prefix on its names.
#pragma once

#include "floor_quotient.h"

namespace lua_cuda {
template <class lc_V>
struct vector_of {};

template <class lc_V, class lc_F>
__device__ inline lc_V each_lane(lc_F lc_f) {
  lc_V lc_result;
  for (int lc_i = 0; lc_i < vector_of<lc_V>::lc_lanes; lc_i++)
    (&lc_result.x)[lc_i] = typename vector_of<lc_V>::lc_lane(lc_f(lc_i));
  return lc_result;
}
} // namespace lua_cuda

#define LUA_CUDA_LANE(lc_V) typename lua_cuda::vector_of<lc_V>::lc_lane
#define LUA_CUDA_LANES(lc_V, expression) lua_cuda::each_lane<lc_V>([&](int lc_i) { return expression; })
#define LUA_CUDA_AT(v) (&v.x)[lc_i]
#define LUA_CUDA_FOR_VECTORS                         \
  template <class lc_V, class = LUA_CUDA_LANE(lc_V)> \
  __device__ inline

#define LUA_CUDA_OPERATOR(op)                                                                      \
  LUA_CUDA_FOR_VECTORS lc_V operator op(lc_V lc_a, lc_V lc_b) {                                    \
    return LUA_CUDA_LANES(lc_V, LUA_CUDA_AT(lc_a) op LUA_CUDA_AT(lc_b));                           \
  }                                                                                                \
  LUA_CUDA_FOR_VECTORS lc_V operator op(lc_V lc_a, LUA_CUDA_LANE(lc_V) lc_b) {                     \
    return LUA_CUDA_LANES(lc_V, LUA_CUDA_AT(lc_a) op lc_b);                                        \
  }                                                                                                \
  LUA_CUDA_FOR_VECTORS lc_V operator op(LUA_CUDA_LANE(lc_V) lc_a, lc_V lc_b) {                     \
    return LUA_CUDA_LANES(lc_V, lc_a op LUA_CUDA_AT(lc_b));                                        \
  }                                                                                                \
  LUA_CUDA_FOR_VECTORS lc_V &operator op##=(lc_V &lc_a, lc_V lc_b) { return lc_a = lc_a op lc_b; } \
  LUA_CUDA_FOR_VECTORS lc_V &operator op##=(lc_V &lc_a, LUA_CUDA_LANE(lc_V) lc_b) {                \
    return lc_a = lc_a op lc_b;                                                                    \
  }
LUA_CUDA_OPERATOR(+)
LUA_CUDA_OPERATOR(-)
LUA_CUDA_OPERATOR(*)
LUA_CUDA_OPERATOR(/)

LUA_CUDA_FOR_VECTORS lc_V operator-(lc_V lc_a) { return LUA_CUDA_LANES(lc_V, -LUA_CUDA_AT(lc_a)); }

LUA_CUDA_FOR_VECTORS bool operator==(lc_V lc_a, lc_V lc_b) {
  for (int lc_i = 0; lc_i < lua_cuda::vector_of<lc_V>::lc_lanes; lc_i++)
    if (LUA_CUDA_AT(lc_a) != LUA_CUDA_AT(lc_b)) return false;
  return true;
}

LUA_CUDA_FOR_VECTORS bool operator!=(lc_V lc_a, lc_V lc_b) { return !(lc_a == lc_b); }

// The named functions are not templates, so that a kernel may share a name with one.
#define LUA_CUDA_PICK(name, lc_V, T, op)                                                                   \
  __device__ inline lc_V name(lc_V lc_a, lc_V lc_b) {                                                      \
    return LUA_CUDA_LANES(lc_V,                                                                            \
                          LUA_CUDA_AT(lc_b) != LUA_CUDA_AT(lc_b) || LUA_CUDA_AT(lc_b) op LUA_CUDA_AT(lc_a) \
                              ? LUA_CUDA_AT(lc_b)                                                          \
                              : LUA_CUDA_AT(lc_a));                                                        \
  }                                                                                                        \
  __device__ inline lc_V name(lc_V lc_a, T lc_b) { return name(lc_a, lc_V{} + lc_b); }

#define LUA_CUDA_VECTOR(lc_V, T, Sum, n)                                                               \
  template <>                                                                                          \
  struct lua_cuda::vector_of<lc_V> {                                                                   \
    typedef T lc_lane;                                                                                 \
    enum { lc_lanes = n };                                                                             \
  };                                                                                                   \
  LUA_CUDA_PICK(minimum, lc_V, T, <)                                                                   \
  LUA_CUDA_PICK(maximum, lc_V, T, >)                                                                   \
  __device__ inline lc_V clamp(lc_V lc_a, lc_V lc_low, lc_V lc_high) {                                 \
    return minimum(maximum(lc_a, lc_low), lc_high);                                                    \
  }                                                                                                    \
  __device__ inline lc_V clamp(lc_V lc_a, T lc_low, T lc_high) {                                       \
    return minimum(maximum(lc_a, lc_low), lc_high);                                                    \
  }                                                                                                    \
  __device__ inline lc_V abs(lc_V lc_a) {                                                              \
    return LUA_CUDA_LANES(lc_V, LUA_CUDA_AT(lc_a) > T(0) ? +LUA_CUDA_AT(lc_a)                          \
                                : T(-1) < T(0)           ? T(0) - LUA_CUDA_AT(lc_a)                    \
                                                         : 0);                                                   \
  }                                                                                                    \
  __device__ inline lc_V floor_divide(lc_V lc_a, lc_V lc_b) {                                          \
    return LUA_CUDA_LANES(lc_V, lua_cuda::floor_quotient(LUA_CUDA_AT(lc_a), LUA_CUDA_AT(lc_b)));       \
  }                                                                                                    \
  __device__ inline lc_V floor_divide(lc_V lc_a, T lc_b) { return floor_divide(lc_a, lc_V{} + lc_b); } \
  __device__ inline lc_V floor(lc_V lc_a) { return floor_divide(lc_a, T(1)); }                         \
  __device__ inline Sum dot(lc_V lc_a, lc_V lc_b) {                                                    \
    Sum lc_sum = 0;                                                                                    \
    for (int lc_i = 0; lc_i < n; lc_i++) lc_sum += Sum(LUA_CUDA_AT(lc_a)) * Sum(LUA_CUDA_AT(lc_b));    \
    return lc_sum;                                                                                     \
  }                                                                                                    \
  __device__ inline auto length(lc_V lc_a)->decltype(Sum() + 0.0f) { return sqrt(dot(lc_a, lc_a) + 0.0f); }

#define LUA_CUDA_VECTOR_FAMILY(stem, Lane, Sum) \
  namespace lua_cuda {                          \
  typedef Lane stem##_lane;                     \
  typedef Sum stem##_sum;                       \
  }                                             \
  LUA_CUDA_LANE_COUNTS(stem##1, stem##2, stem##3, stem##4, lua_cuda::stem##_lane, lua_cuda::stem##_sum)
#define LUA_CUDA_LANE_COUNTS(V1, V2, V3, V4, T, Sum)                                    \
  LUA_CUDA_VECTOR(V1, T, Sum, 1)                                                        \
  LUA_CUDA_VECTOR(V2, T, Sum, 2)                                                        \
  LUA_CUDA_VECTOR(V3, T, Sum, 3)                                                        \
  LUA_CUDA_VECTOR(V4, T, Sum, 4)                                                        \
  __device__ inline V3 cross(V3 lc_a, V3 lc_b) {                                        \
    return {T(lc_a.y * lc_b.z - lc_a.z * lc_b.y), T(lc_a.z * lc_b.x - lc_a.x * lc_b.z), \
            T(lc_a.x * lc_b.y - lc_a.y * lc_b.x)};                                      \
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

#define LUA_CUDA_REAL_VECTOR(lc_V, T)                                         \
  __device__ inline lc_V normalize(lc_V lc_a) { return lc_a / length(lc_a); } \
  __device__ inline lc_V lerp(lc_V lc_a, lc_V lc_b, T lc_t) { return lc_a + (lc_b - lc_a) * lc_t; }
#define LUA_CUDA_REAL_FAMILY(T)                                                            \
  LUA_CUDA_REAL_VECTOR(T##1, T)                                                            \
  LUA_CUDA_REAL_VECTOR(T##2, T)                                                            \
  LUA_CUDA_REAL_VECTOR(T##3, T)                                                            \
  LUA_CUDA_REAL_VECTOR(T##4, T)                                                            \
  __device__ inline T lerp(T lc_a, T lc_b, T lc_t) { return lc_a + (lc_b - lc_a) * lc_t; } \
  __device__ inline T clamp(T lc_a, T lc_low, T lc_high) {                                 \
    return lc_a < lc_low ? lc_low : lc_a > lc_high ? lc_high : lc_a;                       \
  }
LUA_CUDA_REAL_FAMILY(float)
LUA_CUDA_REAL_FAMILY(double)
__device__ inline int clamp(int lc_a, int lc_low, int lc_high) {
  return lc_a < lc_low ? lc_low : lc_a > lc_high ? lc_high : lc_a;
}

// The names of helper_math.h. They are templates in a namespace, so that a user's own function or kernel of
// the same name wins.
namespace lua_cuda_helpers {
#define LUA_CUDA_FOR_NUMBERS \
  template <class = void>    \
  __device__ inline
#define LUA_CUDA_LANEWISE_1(name, function) \
  LUA_CUDA_FOR_VECTORS lc_V name(lc_V lc_a) { return LUA_CUDA_LANES(lc_V, function(LUA_CUDA_AT(lc_a))); }
#define LUA_CUDA_LANEWISE_2(name, function)                                      \
  LUA_CUDA_FOR_VECTORS lc_V name(lc_V lc_a, lc_V lc_b) {                         \
    return LUA_CUDA_LANES(lc_V, function(LUA_CUDA_AT(lc_a), LUA_CUDA_AT(lc_b))); \
  }

LUA_CUDA_FOR_NUMBERS float fracf(float lc_a) { return lc_a - ::floorf(lc_a); }
LUA_CUDA_LANEWISE_1(fracf, fracf)
LUA_CUDA_LANEWISE_1(floorf, ::floorf)
LUA_CUDA_LANEWISE_1(fabs, ::fabs)
LUA_CUDA_LANEWISE_1(fabsf, ::fabsf)
LUA_CUDA_LANEWISE_2(fminf, ::fminf)
LUA_CUDA_LANEWISE_2(fmaxf, ::fmaxf)
LUA_CUDA_LANEWISE_2(fmodf, ::fmodf)
LUA_CUDA_LANEWISE_2(min, ::min)
LUA_CUDA_LANEWISE_2(max, ::max)

// It takes only three unsigned numbers, so that it makes no other call ambiguous.
template <class lc_T, class = char[lc_T(-1) == 0xffffffffULL ? 1 : -1]>
__device__ inline lc_T clamp(lc_T lc_a, lc_T lc_low, lc_T lc_high) {
  return ::min(::max(lc_a, lc_low), lc_high);
}

LUA_CUDA_FOR_VECTORS lc_V reflect(lc_V lc_ray, lc_V lc_normal) {
  return lc_ray - lc_normal * (2 * ::dot(lc_normal, lc_ray));
}

LUA_CUDA_FOR_NUMBERS float smoothstep(float lc_low, float lc_high, float lc_a) {
  const float lc_t = ::clamp((lc_a - lc_low) / (lc_high - lc_low), 0.0f, 1.0f);
  return lc_t * lc_t * (3 - 2 * lc_t);
}
LUA_CUDA_FOR_VECTORS lc_V smoothstep(lc_V lc_low, lc_V lc_high, lc_V lc_a) {
  return LUA_CUDA_LANES(lc_V, smoothstep(LUA_CUDA_AT(lc_low), LUA_CUDA_AT(lc_high), LUA_CUDA_AT(lc_a)));
}

// From one number for all lanes; or from another vector, with zeros or one more number for the lanes that it
// lacks.
#define LUA_CUDA_MAKERS(lc_To, lc_T)                                                                       \
  LUA_CUDA_FOR_NUMBERS lc_To make_##lc_To(lc_T lc_a) { return LUA_CUDA_LANES(lc_To, ((void)lc_i, lc_a)); } \
  LUA_CUDA_FOR_NUMBERS lc_To make_##lc_To(dim3 lc_a) {                                                     \
    return LUA_CUDA_LANES(lc_To, lc_i < 3 ? LUA_CUDA_AT(lc_a) : 0);                                        \
  }                                                                                                        \
  LUA_CUDA_FOR_VECTORS lc_To make_##lc_To(lc_V lc_a, lc_T lc_next = 0) {                                   \
    constexpr int lc_count = lua_cuda::vector_of<lc_V>::lc_lanes;                                          \
    return LUA_CUDA_LANES(lc_To, lc_i < lc_count    ? lc_T(LUA_CUDA_AT(lc_a))                              \
                                 : lc_i == lc_count ? lc_next                                              \
                                                    : 0);                                                  \
  }
#define LUA_CUDA_MAKER_FAMILY(stem) LUA_CUDA_MAKER_COUNTS(stem##2, stem##3, stem##4, lua_cuda::stem##_lane)
#define LUA_CUDA_MAKER_COUNTS(V2, V3, V4, lc_T) \
  LUA_CUDA_MAKERS(V2, lc_T) LUA_CUDA_MAKERS(V3, lc_T) LUA_CUDA_MAKERS(V4, lc_T)
LUA_CUDA_MAKER_FAMILY(float)
LUA_CUDA_MAKER_FAMILY(double)
LUA_CUDA_MAKER_FAMILY(int)
LUA_CUDA_MAKER_FAMILY(uint)
LUA_CUDA_MAKER_FAMILY(uchar)
} // namespace lua_cuda_helpers
using namespace lua_cuda_helpers;
