// Cuts a large copy into pieces of bounded size.
#pragma once

#include "base/layout.h"

typedef struct {
  Layout lead, other; // axes sorted so that a piece of `lead` is as compact as it can be
  int axis;           // the one that is cut; slower axes give a piece one position
  int64_t step, count;
} Pieces;

// The layouts have the same shape and are not empty. A piece holds at most `bytes` of `lead`.
void pieces_plan(Pieces *pieces, const Layout *lead, const Layout *other, int64_t bytes);
void pieces_get(const Pieces *pieces, int64_t index, Layout *lead, Layout *other);
