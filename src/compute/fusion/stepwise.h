// Carries out a fusion step by step with general kernels, for when its own kernel is not there yet. The steps
// run over the axes of the fusion's variant, and reductions keep its order, so the bits are the same. The
// pending graph cannot tell which way was taken.
//
// For example, `(x - x:mean(2, keep)):exp()` on a matrix takes three launches. The mean goes to a temporary
// with one element for each row, the difference to a whole one, and the last step to the result.
#pragma once

#include "compute/fusion/fusion.h"
#include "compute/general.h"

typedef struct {
  const Fusion *fusion;
  const PendingGraph *pending;
  const Variant *variant;
  const Operands *operands; // as fusion_lay_out gives them
  const General *generals;  // for the steps, in the order in which they run; a copy's is not used
} Stepwise;

// The bytes of all the steps' results, or -1 if the steps have more axes than a layout.
int64_t stepwise_bytes(const Stepwise *stepwise);
// If it runs out of memory, no store has been queued.
Status stepwise_launch(const Stepwise *stepwise, Stream *stream);
