// Runs an expression on the CPU device. Its compiled loops see only packed runs of elements, which the
// compiler can vectorise; a run of any other layout goes through a small buffer.
#pragma once

#include "compute/variant.h"
#include "kernels/runtime/cpu/loop_table.h"

typedef struct {
  char *data;
  int bytes; // of an element; 0 for a constant
  Level level;
  int64_t inner_stride;
  Element constant;
} SweptOperand;

// It has no pointer into itself, because queues and graphs copy it.
typedef struct {
  SweepHead head;
  int inputs, count, inner_length, depth;
  bool across;
  AxisGroup kept, reduced;
  SweptOperand operands[MAX_OPERANDS];
} Sweep;

void sweep_describe(Sweep *sweep, const Variant *variant, const Operands *operands);
