// General kernels, which are ready-made. Each serves many operations, for any dtypes and layouts, and gives
// the same bits as the tuned kernel of the same variant. kernels/runtime/cases.h starts their side.
#pragma once

#include "compute/variant.h"
#include "core/module.h"

enum { UNUSED_INPUT = SCALAR_COUNT };

// One case of a general kernel.
typedef struct {
  const Function *function;
  int number;
  int elements;                 // that a GPU's thread takes at once
  uint8_t held[GENERAL_INPUTS]; // the scalar that it takes each input as, or UNUSED_INPUT
} General;

// General kernels take scalars. This gives one lane of the operands, with the constants as they are held.
void general_lane(Operands *scalars, const General *general, const Operands *operands, int lane);
// The operands are those of general_lane.
void general_pack(GeneralArguments *arguments, const General *general, const Variant *variant,
                  const Operands *operands);
