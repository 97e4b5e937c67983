// Lua values to and from elements.
#pragma once

#include "bind/support/arguments.h"

typedef struct {
  DType dtype;
  Element value;
} Vector;

typedef struct {
  double re, im;
} Complex;

// With `exact`, an integer that f32 would round is refused: the user did not choose the dtype.
Status to_scalar(lua_State *L, int index, Scalar scalar, bool exact, void *out);
// Takes a number, a boolean, a complex number, a vector or a list of lanes. A list's metamethods may run.
Status to_element(lua_State *L, int index, DType dtype, bool exact, void *out);
// f32, or the type of a vector, a complex number or a boolean.
DType natural_dtype(lua_State *L, int index);

void push_complex(lua_State *L, Complex value);
void push_scalar(lua_State *L, Scalar scalar, const void *in);
// `in` must outlive a collection.
void push_element(lua_State *L, DType dtype, const void *in);

// table.c

// The shape of nested tables, from their first entries. With 0 lanes, `*dtype` is found too.
Shape table_shape(lua_State *L, int index, DType *dtype);
// Packs nested tables into scratch memory, left on the stack.
Layout pack_table(lua_State *L, int index, DType dtype, bool exact);
// Scratch memory, left on the stack, for values that are to become tables.
Layout push_scratch(lua_State *L, const Shape *shape, DType dtype);
void push_table(lua_State *L, const Layout *packed);
