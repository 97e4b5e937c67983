#include <cuComplex.h>
#include <math_constants.h>

#include "check.h"

__device__ bool is_near(double a, double b) { return fabs(a - b) <= 4e-16 * fabs(b); }
__device__ bool is(cuDoubleComplex a, double x, double y) {
  return is_near(cuCreal(a), x) && is_near(cuCimag(a), y);
}
__device__ bool is(cuComplex a, float x, float y) {
  return fabs(cuCrealf(a) - x) + fabs(cuCimagf(a) - y) < 1e-6f;
}

__device__ float4 cells[2][64];

__global__ void check(int *failed_line) {
  double pi = 4 * atan(1.0);
  CHECK(is_near(CUDART_PI, pi) && is_near(CUDART_PIO2, pi / 2) && is_near(CUDART_3PIO4, 0.75 * pi));
  CHECK(is_near(CUDART_PIO4, pi / 4) && is_near(CUDART_2_OVER_PI, 2 / pi) && is_near(CUDART_LNPI, log(pi)));
  CHECK(is_near(CUDART_SQRT_2PI, sqrt(2 * pi)) && is_near(CUDART_SQRT_2OPI, sqrt(2 / pi)));
  CHECK(is_near(CUDART_SQRT_PIO2, sqrt(pi / 2)) && is_near(CUDART_SQRT_HALF, sqrt(0.5)));
  CHECK(is_near(CUDART_L2E, 1 / log(2.0)) && is_near(CUDART_L2T, log2(10.0)) &&
        is_near(CUDART_LG2, log10(2.0)));
  CHECK(is_near(CUDART_LGE, 1 / log(10.0)) && is_near(CUDART_LN2, log(2.0)) &&
        is_near(CUDART_LNT, log(10.0)));
  CHECK(CUDART_PI_F == float(pi) && CUDART_SQRT_TWO_F == sqrtf(2) && CUDART_THIRD_F == 1.0f / 3);
  CHECK(__float_as_uint(CUDART_INF_F) == 0x7f800000 && __float_as_uint(CUDART_MIN_DENORM_F) == 1);
  CHECK(isnan(CUDART_NAN_F) && isnan(CUDART_NAN) && CUDART_INF > DBL_MAX && CUDART_MAX_NORMAL_F == FLT_MAX);
  CHECK(CUDART_TWO_TO_23_F == 8388608 && CUDART_TWO_TO_M1022 == DBL_MIN && signbit(CUDART_NEG_ZERO));

  cuComplex a = make_cuComplex(1, 2), b = make_cuFloatComplex(3, -4);
  CHECK(is(cuCaddf(a, b), 4, -2) && is(cuCsubf(a, b), -2, 6) && is(cuCmulf(a, b), 11, 2));
  CHECK(is(cuCdivf(a, b), -0.2f, 0.4f) && is(cuConjf(a), 1, -2) && is(cuCfmaf(a, b, a), 12, 4));
  CHECK(fabs(cuCabsf(b) - 5) < 1e-6f && is(cuComplexDoubleToFloat(cuComplexFloatToDouble(b)), 3, -4));
  cuDoubleComplex huge = make_cuDoubleComplex(0x1p1000, 0x1p1000);
  CHECK(is(cuCdiv(make_cuDoubleComplex(0x1p1001, 0), huge), 1, -1) &&
        is_near(cuCabs(huge), 0x1p1000 * sqrt(2.0)));

  float4 *own = &cells[blockIdx.x][threadIdx.y * 16 + threadIdx.x];
  __stcs(own, make_float4(1, 2, 3, 4));
  CHECK(__ldcs(own).y == 2 && __ldca(own).z == 3);
  __stcg(&own->x, 5);
  __stwb(&own->y, 6);
  __stwt(&own->z, 7);
  CHECK(__ldcg(&own->x) == 5 && __ldcv(&own->y) == 6 && __ldlu(&own->z) == 7);
}
