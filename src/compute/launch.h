// Plans and launches generated elementwise and reduction kernels. kernels/runtime/compute.h is their side.
#pragma once

#include "core/module.h"

enum { MAX_INPUTS = 16, MAX_OPERANDS = MAX_INPUTS + 1 };

typedef enum { MODE_CONSTANT, MODE_FLAT, MODE_DENSE, MODE_SAME, MODE_STEPPED, MODE_GATHERED } Mode;

// The first operand is the result. A constant has no layout; the others are broadcast to one shape.
typedef struct {
  bool is_constant;
  Element constant;
  View view;
} Operand;

typedef struct {
  int count;
  int64_t size, extents[MAX_AXES], strides[MAX_AXES][MAX_OPERANDS]; // fastest first
} AxisGroup;

// The kind of layout, which is all that a kernel is specialised on.
typedef struct {
  int packet; // elements for each access
  bool wide;  // indices need 64 bits
  bool across;
  Mode modes[MAX_OPERANDS];
  AxisGroup kept, reduced; // an elementwise kernel has no reduced axes
} Variant;

// Bit k of `reduced_axes` stands for axis k. `in_order` keeps the reduced elements in row-major order.
void variant_of_elementwise(Variant *variant, const Operand *operands, int count);
void variant_of_reduction(Variant *variant, const Operand *operands, int count, unsigned reduced_axes,
                          bool in_order);
uint64_t variant_key(const Variant *variant, int count);

// Whether the operand runs along another axis than the result, so that it pays to copy it first.
bool operand_is_transposed(const Layout *operand, const Layout *result);

Status compute_elementwise(const Function *function, const Variant *variant, const Operand *operands,
                           int count, Stream *stream);
// The first function reads the operands, and the second reads partial results.
Status compute_reduction(const Function *const functions[2], const Variant *variant, const Operand *operands,
                         int count, Stream *stream);
