// Lua numbers and lists as the operands of an operation.
#pragma once

#include "bind/memory/value.h"

// What it takes to hold a finite number that its usual dtype would turn into an infinity or 0.
typedef enum { FITS, NEEDS_F32, NEEDS_F64 } Fit;
Fit constant_fit(lua_State *L, int index, DType usual);

// A bound that lies past the range of an integer dtype, on its harmless side, is that range's end. The
// exponent of an integer may not be negative. A compared number is limited at both ends.
typedef enum { NO_BOUND, LOWER_BOUND, UPPER_BOUND, EXPONENT_BOUND, COMPARED_BOUND } Bound;
extern const char *const BOUND_NAMES[];
Status to_constant(lua_State *L, int index, DType dtype, Bound bound, Element *out);
