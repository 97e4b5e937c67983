// Buffers of matrices, in the terms of column-major libraries.
#pragma once

#include "backend/command.h"

// A packed stack of shape {count, columns, rows}, or of vectors as {count, rows}.
static inline int stack_count(const Layout *stack) { return (int)stack->shape.extents[0]; }
static inline int stack_columns(const Layout *stack) { return (int)stack->shape.extents[1]; }
static inline int stack_rows(const Layout *stack) { return (int)stack->shape.extents[stack->shape.ndim - 1]; }
static inline void *stack_item(const Layout *stack, int index) {
  return stack->data + index * stack->strides[0];
}

// LAPACK's letter for the vectors that are wanted, which is a decomposition's last argument.
static inline char job_of(const RoutineCall *call) { return (char)call->arguments[call->count - 1].integer; }

typedef struct {
  char *data;
  int scalar;
  bool is_transposed;
  int leading;  // elements between its columns, or its rows if it is transposed
  int64_t step; // elements from one matrix to the next
} GemmMatrix;

// `count` products c = a b, of m by k and k by n.
typedef struct {
  GemmMatrix a, b, c;
  int m, n, k, count;
} Gemm;

// The number 0 or 1, real or complex, in the precision that the product is summed in.
static inline const void *gemm_factor(const Gemm *gemm, int value) {
  static const float floats[2][2] = {{0, 0}, {1, 0}};
  static const double doubles[2][2] = {{0, 0}, {1, 0}};
  static const int32_t integers[2] = {0, 1};
  if (gemm->c.scalar == I32) return &integers[value];
  return SCALARS[gemm->c.scalar].part == F64 ? (const void *)doubles[value] : floats[value];
}

// Cuts the product of a call's second and third buffers, which goes to its first, into as few Gemms as it
// can. Leading axes broadcast. Each matrix has dense rows or columns that do not overlap, and sizes that fit
// an int.
typedef Status GemmRunner(void *with, const Gemm *gemm);
Status for_each_gemm(const RoutineCall *call, GemmRunner *run, void *with);
