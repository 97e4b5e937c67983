// How threads share rows in kernels/runtime/rows.h. A row runs along the reduced axes, and `are_last` says
// whether those are the data's last.
#pragma once

#include "compute/variant.h"

bool rows_fit_blocks(int64_t rows, int64_t length, bool are_last, bool in_loops);
// Such work is all launch, so one kernel serves every shape of it.
bool rows_are_few(const Variant *variant);
// Whether a reduction has many rows so short that a general one would spend too much on each.
bool has_short_rows(const Operands *operands, const Variant *variant);
// Sets `team` and `turns`. A whole packet has as many elements as the widest access could reach.
void choose_team(Variant *variant, int whole_packet, bool are_last);
// The same for short rows that are only reduced. An item takes so many bytes in all the inputs.
void choose_reducing_team(Variant *variant, int element_bytes);
