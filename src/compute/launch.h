// Launches generated kernels. kernels/runtime/map.h, reduce.h and rows.h are their side.
#pragma once

#include "compute/general.h"

// A reduction that is not in loops has a second function, which reads partial results.
typedef struct {
  const Function *first, *later;
} Kernels;

Status compute_launch(Kernels kernels, const Variant *variant, const Operands *operands, Stream *stream);
// The operands have one result, and no inner axis.
Status compute_launch_general(const General *general, const Variant *variant, const Operands *operands,
                              Stream *stream);

// What a launch reads and writes. A broadcast operand counts once, and a strided one without its gaps.
int64_t operands_bytes(const Operands *operands);
// Gives the end of what it has written.
KernelAxis *put_axes(KernelAxis *at, const AxisGroup *group, bool wide);
