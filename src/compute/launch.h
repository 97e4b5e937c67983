// Launches generated kernels. kernels/runtime/map.h, reduce.h and rows.h are their side.
#pragma once

#include "compute/variant.h"
#include "core/module.h"

// A reduction that is not in loops has a second function, which reads partial results.
typedef struct {
  const Function *first, *later;
} Kernels;

Status compute_launch(Kernels kernels, const Variant *variant, const Operands *operands, Stream *stream);
