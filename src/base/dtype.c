#include "base/dtype.h"

#include <stdio.h>

#define SCALAR_INFO(unused, id, size, Format, name, kind, ...) \
  [id] = {size, KIND_##kind, #Format, {name, name "x2", name "x3", name "x4"}, __VA_ARGS__},

const ScalarInfo SCALARS[SCALAR_COUNT] = {FOR_EACH_SCALAR(SCALAR_INFO, )};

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
