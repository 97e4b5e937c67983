// The type of an operand, which is all that Lua is told of it.
#pragma once

#include "bind/arrays/constant.h"

// The last four are weak: they take their scalar from the other operands.
typedef enum { FROM_BUFFER, FROM_VECTOR, FROM_BOOLEAN, FROM_INTEGER, FROM_FLOAT, FROM_COMPLEX } Source;

typedef struct {
  DType dtype;    // only its lanes, if it is weak
  uint8_t source; // a Source
  uint8_t fit;    // a Fit
} OperandType;

static inline OperandType buffer_operand(DType dtype) { return (OperandType){dtype, FROM_BUFFER, FITS}; }
// Of anything but a buffer.
OperandType value_operand(lua_State *L, int index);
// As a cuda.Operand.
void push_operand_type(lua_State *L, OperandType type);
