// What kernels expect of helper_math.h, beside functions of the user's own that have the same names.
#include <helper_math.h>

#include "check.h"

__device__ float2 reflect(float2, float2) { return make_float2(7); }
__device__ double3 make_double3(double) { return make_double3(1, 2, 3); }

__global__ void check(int *failed_line) {
  const float3 v = make_float3(1.5f, -2.25f, 4);
  CHECK(make_float4(2) == make_float4(2, 2, 2, 2) && make_int2(3) == make_int2(3, 3) &&
        make_uint3(4u).z == 4);
  CHECK(make_float4(v) == make_float4(1.5f, -2.25f, 4, 0) && make_float4(v, 9).w == 9);
  CHECK(make_float3(make_float4(v, 9)) == v && make_float3(make_float2(v), 4) == v);
  CHECK(make_int3(v) == make_int3(1, -2, 4) && make_float2(make_uint2(1, 2)) == make_float2(1, 2));
  CHECK(make_int3(blockDim) == make_int3(16, 4, 1) && make_uint3(make_int3(5)) == make_uint3(5, 5, 5));
  CHECK(fminf(v, make_float3(2)) == make_float3(1.5f, -2.25f, 2) && fmaxf(v, make_float3(2)).y == 2);
  CHECK(min(make_int2(1, 5), make_int2(3)) == make_int2(1, 3) && max(make_uint2(1, 5), make_uint2(3)).x == 3);
  CHECK(fabs(v).y == 2.25f && abs(make_int2(-3)).x == 3 && floorf(v) == make_float3(1, -3, 4));
  CHECK(fracf(v) == make_float3(0.5f, 0.75f, 0) && fracf(2.5) == 0.5f &&
        fmodf(v, make_float3(2)).y == -0.25f);
  CHECK(reflect(v, make_float3(0, 1, 0)) == make_float3(1.5f, 2.25f, 4));
  CHECK(smoothstep(0, 4, 1) == 0.15625f &&
        smoothstep(make_float3(0), make_float3(3), v) == make_float3(0.5f, 0, 1));
  CHECK(clamp(uint(4000000000), 1u, 3000000000u) == 3000000000u && clamp(uint(9), 0, 5) == 5 &&
        clamp(-1, 0, 5) == 0);
  CHECK(1.0f / make_float2(2, 4) * 2.0 - 1 == make_float2(0, -0.5f) && fminf(1, 2) == 1 &&
        ushort(-1) == 65535);
  CHECK(reflect(make_float2(0), make_float2(0)).x == 7 && make_double3(0).z == 3);
}
