#include <assert.h>
#include <cuda.h>
#include <cuda_runtime.h>
#include <cuda_runtime_api.h>
#include <device_functions.h>
#include <device_launch_parameters.h>
#include <inttypes.h>
#include <stdbool.h>
#include <time.h>

#include <cassert>
#include <cfloat>
#include <climits>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "check.h"

struct Padded {
  char first;
  double second;
};
static_assert(offsetof(Padded, second) == 8, "");

template <class T>
__device__ bool spans(long long low, unsigned long long high) {
  bool is_signed = T(-1) < T(0);
  return high == ~0ULL >> (64 - 8 * sizeof(T) + is_signed) && low == (is_signed ? -(long long)high - 1 : 0);
}

__global__ void check(int *failed_line) {
  CHECK(spans<int8_t>(INT8_MIN, INT8_MAX) && spans<uint8_t>(0, UINT8_MAX));
  CHECK(spans<int16_t>(INT16_MIN, INT16_MAX) && spans<uint16_t>(0, UINT16_MAX));
  CHECK(spans<int32_t>(INT32_MIN, INT32_MAX) && spans<uint32_t>(0, UINT32_MAX));
  CHECK(spans<int64_t>(INT64_MIN, INT64_MAX) && spans<uint64_t>(0, UINT64_MAX));
  CHECK(spans<std::int_fast16_t>(INT_FAST16_MIN, INT_FAST16_MAX) && spans<uint_least8_t>(0, UINT_LEAST8_MAX));
  CHECK(spans<intptr_t>(INTPTR_MIN, INTPTR_MAX) && spans<std::uintmax_t>(0, UINTMAX_MAX));
  CHECK(spans<std::ptrdiff_t>(PTRDIFF_MIN, PTRDIFF_MAX) && spans<std::size_t>(0, SIZE_MAX));
  CHECK(spans<char>(CHAR_MIN, CHAR_MAX) && spans<signed char>(SCHAR_MIN, SCHAR_MAX));
  CHECK(spans<long>(LONG_MIN, LONG_MAX) && spans<unsigned long>(0, ULONG_MAX));
  CHECK(UINT64_C(1) << 40 == 1099511627776 && sizeof(PRId64) == sizeof("lld"));
  CHECK(std::ldexp(1.0f, 1 - FLT_MANT_DIG) == FLT_EPSILON && std::ldexp(1.0, DBL_MIN_EXP - 1) == DBL_MIN);
  CHECK(FLT_TRUE_MIN == FLT_MIN * FLT_EPSILON && DBL_TRUE_MIN == DBL_MIN * DBL_EPSILON);
  CHECK(std::fabs(M_LOG2E * M_LN2 - 1) < 1e-15 && std::fabs(M_LOG10E * M_LN10 - 1) < 1e-15);
  CHECK(std::fabs(M_2_PI * M_PI - 2) < 1e-15 && std::fabs(M_2_SQRTPI * std::sqrt(M_PI) - 2) < 1e-15);
  CHECK(std::isnan(NAN) && std::abs(-2) == 2 && std::sqrtf(9) == 3);
}
