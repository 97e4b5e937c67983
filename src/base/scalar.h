// The scalar types, as both host code and the prebuilt kernels number them.
#pragma once

#define FOR_EACH_SCALAR(X) \
  X(BOOL) X(I8) X(U8) X(I16) X(U16) X(I32) X(U32) X(I64) X(U64) X(F16) X(BF16) X(F32) X(F64)

typedef enum { BOOL, I8, U8, I16, U16, I32, U32, I64, U64, F16, BF16, F32, F64, SCALAR_COUNT } Scalar;
