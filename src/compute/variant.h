// The operands of a generated kernel, and the kind of their layout, which is all that it is specialised on.
#pragma once

#include "core/storage.h"
#include "kernels/runtime/arguments.h"

enum { MAX_INPUTS = 16, MAX_RESULTS = 4, MAX_OPERANDS = MAX_INPUTS + MAX_RESULTS };

// A constant has no layout; the others are broadcast to one shape.
typedef struct {
  bool is_constant;
  Element constant;
  View view;
} Operand;

// The inputs, and then the results.
typedef struct {
  int inputs, count;
  Operand list[MAX_OPERANDS];
} Operands;

typedef struct {
  int count;
  int64_t size, extents[MAX_AXES], strides[MAX_AXES][MAX_OPERANDS]; // fastest first
} AxisGroup;

typedef struct {
  bool in_loops; // for the CPU device; then only `across`, and which modes are constant, matter
  int packet;    // elements for each access
  bool wide;     // indices need 64 bits
  bool across;   // neighbouring elements belong to neighbouring outputs of a reduction
  bool tiled;    // an input runs along the result's second fastest axis
  Mode modes[MAX_OPERANDS];
  AxisGroup kept, reduced; // an elementwise kernel has no reduced axes
} Variant;

void variant_of_elementwise(Variant *variant, const Operands *operands, bool in_loops);
// Bit k of `reduced_axes` stands for axis k. `in_order` keeps the reduced elements in row-major order.
void variant_of_reduction(Variant *variant, const Operands *operands, bool in_loops, unsigned reduced_axes,
                          bool in_order);

// Variants with equal keys share their kernels.
typedef struct {
  uint64_t modes;
  uint32_t rest;
} VariantKey;
VariantKey variant_key(const Variant *variant, const Operands *operands);

// Whether the input runs along another axis than the result, in a way that a copy reads faster.
bool input_is_better_copied(const Layout *input, const Layout *result, bool in_loops);
