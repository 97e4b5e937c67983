// Element types: a scalar and 1 to 4 lanes.
#pragma once

#include "base/scalar.h"
#include "base/util.h"

typedef struct {
  uint8_t scalar, lanes;
} DType;

enum { MAX_LANES = 4, MAX_ELEMENT_BYTES = 32 };

// One element of any dtype.
typedef struct {
  uint64_t words[MAX_ELEMENT_BYTES / 8];
} Element;

typedef enum { KIND_BOOL, KIND_SIGNED, KIND_UNSIGNED, KIND_FLOAT, KIND_COMPLEX } ScalarKind;

typedef struct {
  int size;
  ScalarKind kind;
  const char *format;              // the class that reads and writes it in a kernel
  const char *names[MAX_LANES];    // by lanes
  const char *ctype, *vector_stem; // without a stem, it has one lane
  const char *numpy_name, *npy_code;
  Scalar works_in;          // the type of its values in an expression
  Scalar part;              // of a complex number; any other is its own
  int digits, top_exponent; // of a float: its significant bits, and the power of 2 that it stays below
  int shown_digits;         // printing starts from this many
} ScalarInfo;

extern const ScalarInfo SCALARS[SCALAR_COUNT];

static inline DType dtype_of(int scalar, int lanes) { return (DType){(uint8_t)scalar, (uint8_t)lanes}; }
static inline int scalar_size(int scalar) { return SCALARS[scalar].size; }
static inline int scalar_most_lanes(int scalar) { return SCALARS[scalar].vector_stem ? MAX_LANES : 1; }
static inline bool scalar_is_float(int scalar) { return SCALARS[scalar].kind == KIND_FLOAT; }
static inline bool scalar_is_complex(int scalar) { return SCALARS[scalar].kind == KIND_COMPLEX; }
static inline bool scalar_is_integer(int scalar) {
  return SCALARS[scalar].kind == KIND_SIGNED || SCALARS[scalar].kind == KIND_UNSIGNED;
}
static inline int dtype_size(DType type) { return scalar_size(type.scalar) * type.lanes; }
static inline bool dtype_equal(DType a, DType b) { return a.scalar == b.scalar && a.lanes == b.lanes; }
static inline const char *dtype_name(DType type) { return SCALARS[type.scalar].names[(type.lanes - 1) & 3]; }

// A complex number is stored, copied and passed to kernels as two lanes of its parts.
static inline DType dtype_as_reals(DType type) {
  return scalar_is_complex(type.scalar) ? dtype_of(SCALARS[type.scalar].part, 2) : type;
}

// Numbers the dtypes from 0, for tables.
enum { DTYPE_CODES = SCALAR_COUNT * MAX_LANES };
static inline int dtype_code(DType type) { return type.scalar * MAX_LANES + type.lanes - 1; }
static inline DType dtype_from_code(int code) { return dtype_of(code / MAX_LANES, code % MAX_LANES + 1); }

// What CUDA C++ demands of a pointer to the type. Buffers themselves need only scalar alignment.
int dtype_alignment(DType type);
Text dtype_ctype(DType type);
bool integer_fits(int scalar, int64_t value);
