// A list of numbers as an operand, beside operands that have no lanes. It stands for a buffer, and its
// numbers take their type from the other operands as a single Lua number does.
#pragma once

#include "bind/arrays/operand.h"
#include "bind/memory/buffer.h"

// Replaces the nested lists at `index` with one private list of their values, and gives their shape.
Shape list_flatten(lua_State *L, int index);
// The functions below take the list that list_flatten leaves.
OperandType list_operand(lua_State *L, int index);
Fit list_fit(lua_State *L, int index, DType usual);
const Buffer *push_list_buffer(lua_State *L, int index, const Shape *shape, DType dtype, Bound bound,
                               Device *device);
