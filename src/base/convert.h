// Conversion between real scalar types on the host.
#pragma once

#include "base/dtype.h"

// Converts `count` scalars. Steps are in bytes.
typedef void ConvertRun(char *dst, int64_t dst_step, const char *src, int64_t src_step, int64_t count);

ConvertRun *converter(int dst_scalar, int src_scalar);

static inline void convert_scalar(void *dst, int dst_scalar, const void *src, int src_scalar) {
  converter(dst_scalar, src_scalar)((char *)dst, 0, (const char *)src, 0, 1);
}

// The same for any scalars, but not from a complex one to a real one.
void convert_numbers(char *dst, int dst_scalar, int64_t dst_step, const char *src, int src_scalar,
                     int64_t src_step, int64_t count);
