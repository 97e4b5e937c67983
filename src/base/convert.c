#include "base/convert.h"

#include "base/float16.h"
#include "base/float8.h"

typedef uint8_t BOOL_t, U8_t, E4M3_t, E5M2_t;
typedef int8_t I8_t;
typedef int16_t I16_t;
typedef uint16_t U16_t, F16_t, BF16_t;
typedef int32_t I32_t;
typedef uint32_t U32_t;
typedef int64_t I64_t;
typedef uint64_t U64_t;
typedef float F32_t;
typedef double F64_t;

// A source is first read as the narrowest of five C types that holds it exactly.
#define READ_BOOL(x) ((int32_t)((x) != 0))
#define READ_I8(x) ((int32_t)(x))
#define READ_U8(x) ((int32_t)(x))
#define READ_I16(x) ((int32_t)(x))
#define READ_U16(x) ((int32_t)(x))
#define READ_I32(x) (x)
#define READ_U32(x) ((int64_t)(x))
#define READ_I64(x) (x)
#define READ_U64(x) (x)
#define READ_F16(x) f16_to_float(x)
#define READ_BF16(x) bf16_to_float(x)
#define READ_E4M3(x) float8_to_float(x, 3)
#define READ_E5M2(x) float8_to_float(x, 2)
#define READ_F32(x) (x)
#define READ_F64(x) (x)

#define SATURATE(T, low, high)                                                                \
  static inline T##_t saturate_##T(double x) {                                                \
    return x != x ? 0 : x <= (double)(low) ? (low) : x >= (double)(high) ? (high) : (T##_t)x; \
  }
SATURATE(I8, INT8_MIN, INT8_MAX)
SATURATE(U8, 0, UINT8_MAX)
SATURATE(I16, INT16_MIN, INT16_MAX)
SATURATE(U16, 0, UINT16_MAX)
SATURATE(I32, INT32_MIN, INT32_MAX)
SATURATE(U32, 0, UINT32_MAX)
SATURATE(I64, INT64_MIN, INT64_MAX)
SATURATE(U64, 0, UINT64_MAX)

// clang-format off
#define INTEGER(T, x) _Generic((x), float: saturate_##T((double)(x)), double: saturate_##T((double)(x)), default: (T##_t)(x))
#define ODD_FLOAT(x) _Generic((x), float: (float)(x), uint64_t: unsigned_to_odd_float((uint64_t)(x)), \
  int64_t: signed_to_odd_float((int64_t)(x)), default: double_to_odd_float((double)(x)))
// clang-format on

#define WRITE_BOOL(x) ((x) != 0)
#define WRITE_I8(x) INTEGER(I8, x)
#define WRITE_U8(x) INTEGER(U8, x)
#define WRITE_I16(x) INTEGER(I16, x)
#define WRITE_U16(x) INTEGER(U16, x)
#define WRITE_I32(x) INTEGER(I32, x)
#define WRITE_U32(x) INTEGER(U32, x)
#define WRITE_I64(x) INTEGER(I64, x)
#define WRITE_U64(x) INTEGER(U64, x)
#define WRITE_F16(x) float_to_f16(ODD_FLOAT(x))
#define WRITE_BF16(x) float_to_bf16(ODD_FLOAT(x))
#define WRITE_E4M3(x) float_to_float8(ODD_FLOAT(x), 3)
#define WRITE_E5M2(x) float_to_float8(ODD_FLOAT(x), 2)
#define WRITE_F32(x) ((float)(x))
#define WRITE_F64(x) ((double)(x))

// Lua strings need not be aligned, hence memcpy. The dense loop is there to be vectorised.
#define CONVERT_LOOP(D, S, dst_step, src_step)      \
  for (int64_t i = 0; i < count; i++) {             \
    S##_t in;                                       \
    memcpy(&in, src + i * (src_step), sizeof in);   \
    D##_t out = WRITE_##D(READ_##S(in));            \
    memcpy(dst + i * (dst_step), &out, sizeof out); \
  }

#define DEFINE_RUN(D, S, ...)                                                                              \
  static void S##_to_##D(char *restrict dst, int64_t dst_step, const char *restrict src, int64_t src_step, \
                         int64_t count) {                                                                  \
    if (dst_step == sizeof(D##_t) && src_step == sizeof(S##_t)) {                                          \
      CONVERT_LOOP(D, S, (int64_t)sizeof(D##_t), (int64_t)sizeof(S##_t))                                   \
    } else {                                                                                               \
      CONVERT_LOOP(D, S, dst_step, src_step)                                                               \
    }                                                                                                      \
  }

// A macro cannot expand inside itself, so the inner loop over the table waits for a second scan.
#define NOTHING()
#define REAL_SCALARS() FOR_EACH_REAL_SCALAR
#define FOR_EACH_SOURCE(X, D) REAL_SCALARS NOTHING()()(X, D)
#define SCAN_AGAIN(...) __VA_ARGS__

#define DEFINE_RUNS(unused, D, ...) FOR_EACH_SOURCE(DEFINE_RUN, D)
SCAN_AGAIN(FOR_EACH_REAL_SCALAR(DEFINE_RUNS, ))

#define RUN_ENTRY(D, S, ...) [S] = S##_to_##D,
#define RUN_ROW(unused, D, ...) [D] = {FOR_EACH_SOURCE(RUN_ENTRY, D)},

ConvertRun *converter(int dst_scalar, int src_scalar) {
  static ConvertRun *const runs[SCALAR_COUNT][SCALAR_COUNT] = {SCAN_AGAIN(FOR_EACH_REAL_SCALAR(RUN_ROW, ))};
  return runs[dst_scalar][src_scalar];
}

void convert_numbers(char *dst, int dst_scalar, int64_t dst_step, const char *src, int src_scalar,
                     int64_t src_step, int64_t count) {
  int dst_part = SCALARS[dst_scalar].part, src_part = SCALARS[src_scalar].part;
  converter(dst_part, src_part)(dst, dst_step, src, src_step, count);
  if (!scalar_is_complex(dst_scalar)) return;
  dst += scalar_size(dst_part);
  if (scalar_is_complex(src_scalar))
    converter(dst_part, src_part)(dst, dst_step, src + scalar_size(src_part), src_step, count);
  else
    converter(dst_part, U8)(dst, dst_step, "", 0, count);
}
