// Runs an expression on the CPU device. Its compiled loops see only packed runs of elements, which the
// compiler can vectorise; a run of any other layout goes through a small buffer.
#pragma once

#include "compute/general.h"
#include "kernels/runtime/cpu/loop_table.h"

typedef struct {
  char *data;
  int bytes;            // of an element; 0 for a constant
  uint8_t scalar, held; // For a general kernel, a run is converted if they differ.
  Level level;
  int64_t inner_stride;
  Element constant;
} SweptOperand;

// It has no pointer into itself, because queues and graphs copy it.
typedef struct {
  SweepHead head;
  int inputs, count, inner_length, depth, widest_input;
  bool is_general;
  bool by_rows; // it adds in the order of kernels/runtime/cpu/rows.h
  AxisGroup kept, reduced;
  SweptOperand operands[MAX_OPERANDS];
} Sweep;

// `general` is NULL for a tuned kernel.
void sweep_describe(Sweep *sweep, const General *general, const Variant *variant, const Operands *operands);
