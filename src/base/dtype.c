#include "base/dtype.h"

#include <stdio.h>

#define NAMES(stem) \
  { stem, stem "x2", stem "x3", stem "x4" }

const ScalarInfo SCALARS[SCALAR_COUNT] = {
    [BOOL] = {1, KIND_BOOL, {"bool"}, "bool", NULL, "bool_"},
    [I8] = {1, KIND_SIGNED, NAMES("i8"), "signed char", "char", "int8"},
    [U8] = {1, KIND_UNSIGNED, NAMES("u8"), "unsigned char", "uchar", "uint8"},
    [I16] = {2, KIND_SIGNED, NAMES("i16"), "short", "short", "int16"},
    [U16] = {2, KIND_UNSIGNED, NAMES("u16"), "unsigned short", "ushort", "uint16"},
    [I32] = {4, KIND_SIGNED, NAMES("i32"), "int", "int", "int32"},
    [U32] = {4, KIND_UNSIGNED, NAMES("u32"), "unsigned int", "uint", "uint32"},
    [I64] = {8, KIND_SIGNED, NAMES("i64"), "long long", "longlong", "int64"},
    [U64] = {8, KIND_UNSIGNED, NAMES("u64"), "unsigned long long", "ulonglong", "uint64"},
    [F16] = {2, KIND_FLOAT, NAMES("f16"), "__half", "__half", "float16"},
    [BF16] = {2, KIND_FLOAT, NAMES("bf16"), "__nv_bfloat16", "__nv_bfloat16", "bfloat16"},
    [F32] = {4, KIND_FLOAT, NAMES("f32"), "float", "float", "float32"},
    [F64] = {8, KIND_FLOAT, NAMES("f64"), "double", "double", "float64"},
};

int dtype_alignment(DType type) {
  return type.lanes == 3 ? scalar_size(type.scalar) : (int)min64(dtype_size(type), 16);
}

Text dtype_ctype(DType type) {
  const ScalarInfo *info = &SCALARS[type.scalar];
  Text out;
  if (type.lanes == 1)
    snprintf(out.text, sizeof out.text, "%s", info->ctype);
  else
    snprintf(out.text, sizeof out.text, "%s%d", info->vector_stem, type.lanes);
  return out;
}

bool integer_fits(int scalar, int64_t value) {
  int bits = 8 * scalar_size(scalar);
  if (bits == 64) return true; // u64 wraps round, as in Lua
  int64_t range = (int64_t)1 << bits;
  if (SCALARS[scalar].kind == KIND_SIGNED) return value >= -range / 2 && value < range / 2;
  return value >= 0 && value < range;
}
