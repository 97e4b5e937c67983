// The one table of scalar types, which host code, kernels and Lua all read. ScalarInfo explains the columns.
#pragma once

// clang-format off
//        id    bytes format          name    kind      C++ type              vector stem      NumPy's name  npy    works in  part  digits top   shown
#define FOR_EACH_REAL_SCALAR(X, with) \
  X(with, BOOL, 1,  Boolean,           "bool", BOOL,     "bool",               NULL,            "bool_",      "b1",  BOOL,     BOOL, 0,     0,    0)  \
  X(with, I8,   1,  Integer<int8_t>,   "i8",   SIGNED,   "signed char",        "char",          "int8",       "i1",  I8,       I8,   0,     0,    0)  \
  X(with, U8,   1,  Integer<uint8_t>,  "u8",   UNSIGNED, "unsigned char",      "uchar",         "uint8",      "u1",  U8,       U8,   0,     0,    0)  \
  X(with, I16,  2,  Integer<int16_t>,  "i16",  SIGNED,   "short",              "short",         "int16",      "i2",  I16,      I16,  0,     0,    0)  \
  X(with, U16,  2,  Integer<uint16_t>, "u16",  UNSIGNED, "unsigned short",     "ushort",        "uint16",     "u2",  U16,      U16,  0,     0,    0)  \
  X(with, I32,  4,  Integer<int32_t>,  "i32",  SIGNED,   "int",                "int",           "int32",      "i4",  I32,      I32,  0,     0,    0)  \
  X(with, U32,  4,  Integer<uint32_t>, "u32",  UNSIGNED, "unsigned int",       "uint",          "uint32",     "u4",  U32,      U32,  0,     0,    0)  \
  X(with, I64,  8,  Integer<int64_t>,  "i64",  SIGNED,   "long long",          "longlong",      "int64",      "i8",  I64,      I64,  0,     0,    0)  \
  X(with, U64,  8,  Integer<uint64_t>, "u64",  UNSIGNED, "unsigned long long", "ulonglong",     "uint64",     "u8",  U64,      U64,  0,     0,    0)  \
  X(with, F16,  2,  Half<false>,       "f16",  FLOAT,    "__half",             "__half",        "float16",    "f2",  F32,      F16,  11,    16,   4)  \
  X(with, BF16, 2,  Half<true>,        "bf16", FLOAT,    "__nv_bfloat16",      "__nv_bfloat16", "bfloat16",   NULL,  F32,      BF16, 8,     128,  3)  \
  X(with, F32,  4,  Real<float>,       "f32",  FLOAT,    "float",              "float",         "float32",    "f4",  F32,      F32,  24,    128,  7)  \
  X(with, F64,  8,  Real<double>,      "f64",  FLOAT,    "double",             "double",        "float64",    "f8",  F64,      F64,  53,    1024, 14) \
  X(with, E4M3, 1,  Float8<3>,         "f8e4m3", FLOAT,  "__nv_fp8_e4m3",      NULL,            "float8_e4m3fn", NULL, F32,    E4M3, 4,     9,    2)  \
  X(with, E5M2, 1,  Float8<2>,         "f8e5m2", FLOAT,  "__nv_fp8_e5m2",      NULL,            "float8_e5m2", NULL, F32,      E5M2, 3,     16,   2)

#define FOR_EACH_SCALAR(X, with) FOR_EACH_REAL_SCALAR(X, with) \
  X(with, C64,  8,  Pair<float>,       "c64",  COMPLEX,  "cuFloatComplex",     NULL,            "complex64",  "c8",  C64,      F32,  24,    128,  7)  \
  X(with, C128, 16, Pair<double>,      "c128", COMPLEX,  "cuDoubleComplex",    NULL,            "complex128", "c16", C128,     F64,  53,    1024, 14)
// clang-format on

#define SCALAR_ID(unused, id, ...) id,
typedef enum { FOR_EACH_SCALAR(SCALAR_ID, ) SCALAR_COUNT } Scalar;
#undef SCALAR_ID
