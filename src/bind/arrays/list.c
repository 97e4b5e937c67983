#include "bind/arrays/list.h"

#include <string.h>

static bool is_number(lua_State *L, int index) {
  return lua_type(L, index) == LUA_TNUMBER || lua_isboolean(L, index) || test_type(L, index, TYPE_COMPLEX);
}

// Appends the values of the list on top of the stack, and pops it.
static void append_values(lua_State *L, int flat, int64_t *count, const Shape *shape, int axis) {
  if (axis == shape->ndim) {
    if (!is_number(L, -1)) raise_expected(L, -1, "each entry of a list that is an operand", "a number");
    lua_rawseti(L, flat, ++*count);
    return;
  }
  if (!lua_istable(L, -1) || length_of(L, lua_gettop(L)) != shape->extents[axis])
    raise_error(L, "ragged data: a list that is an operand starts as one of shape %s",
                shape_text(shape).text);
  for (int64_t i = 1; i <= shape->extents[axis]; i++) {
    lua_geti(L, -1, i);
    append_values(L, flat, count, shape, axis + 1);
  }
  lua_pop(L, 1);
}

Shape list_flatten(lua_State *L, int index) {
  DType any = dtype_of(F64, 1);
  Shape shape = table_shape(L, index, &any);
  lua_newtable(L);
  lua_pushvalue(L, index);
  append_values(L, lua_gettop(L) - 1, &(int64_t){0}, &shape, 0);
  lua_replace(L, index);
  return shape;
}

OperandType list_operand(lua_State *L, int index) {
  OperandType widest = {dtype_of(0, 1), FROM_BOOLEAN, FITS};
  for (int i = 1; lua_rawgeti(L, index, i) != LUA_TNIL; i++) {
    widest.source = (uint8_t)max64(widest.source, value_operand(L, lua_gettop(L)).source);
    lua_pop(L, 1);
  }
  lua_pop(L, 1);
  return widest;
}

Fit list_fit(lua_State *L, int index, DType usual) {
  Fit worst = FITS;
  for (int i = 1; lua_rawgeti(L, index, i) != LUA_TNIL; i++) {
    worst = (Fit)max64(worst, constant_fit(L, lua_gettop(L), usual));
    lua_pop(L, 1);
  }
  lua_pop(L, 1);
  return worst;
}

const Buffer *push_list_buffer(lua_State *L, int index, const Shape *shape, DType dtype, Bound bound,
                               Device *device) {
  Layout host = push_scratch(L, shape, dtype);
  for (int64_t i = 0; i < shape_count(shape); i++) {
    Element element;
    lua_rawgeti(L, index, i + 1);
    check(L, to_constant(L, lua_gettop(L), dtype, bound, &element));
    memcpy(host.data + i * dtype_size(dtype), &element, (size_t)dtype_size(dtype));
    lua_pop(L, 1);
  }
  const Buffer *buffer = push_buffer(L, device, MEMORY_DEVICE, shape, dtype, false);
  int top = lua_gettop(L);
  copy_from_host(L, buffer, &host, NULL);
  lua_settop(L, top);
  lua_remove(L, -2);
  return buffer;
}
