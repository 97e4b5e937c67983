#include "bind/arrays/operand.h"

static OperandType weak_operand(Source source, int64_t lanes) {
  return (OperandType){dtype_of(0, (int)lanes), (uint8_t)source, FITS};
}

OperandType value_operand(lua_State *L, int index) {
  int type = lua_type(L, index);
  if (type == LUA_TNUMBER) return weak_operand(lua_isinteger(L, index) ? FROM_INTEGER : FROM_FLOAT, 1);
  if (type == LUA_TBOOLEAN) return weak_operand(FROM_BOOLEAN, 1);
  if (test_type(L, index, TYPE_COMPLEX)) return weak_operand(FROM_COMPLEX, 1);
  const Vector *vector = test_type(L, index, TYPE_VECTOR);
  if (vector) return (OperandType){vector->dtype, FROM_VECTOR, FITS};

  // Where it is not taken for a buffer, a list stands for a vector.
  int64_t lanes = type == LUA_TTABLE ? (int64_t)lua_rawlen(L, index) : 0;
  if (lanes < 2 || lanes > MAX_LANES)
    raise_expected(L, index, "an operand", "a buffer, a list, a number or a vector");
  Source source = FROM_INTEGER;
  for (int lane = 1; lane <= lanes; lane++) {
    lua_rawgeti(L, index, lane);
    if (!lua_isinteger(L, -1)) source = FROM_FLOAT;
    lua_pop(L, 1);
  }
  return weak_operand(source, lanes);
}

void push_operand_type(lua_State *L, OperandType type) {
  static const char *const weak[] = {[FROM_BOOLEAN] = "boolean", "integer", "float", "complex"};
  static const char *const needs[] = {[NEEDS_F32] = "f32", [NEEDS_F64] = "f64"};
  lua_createtable(L, 0, 4);
  set_string_field(L, "weak", weak[type.source]);
  set_string_field(L, "scalar", weak[type.source] ? NULL : SCALARS[type.dtype.scalar].names[0]);
  set_string_field(L, "needs", needs[type.fit]);
  set_integer_field(L, "lanes", type.dtype.lanes);
  set_boolean_field(L, "is_buffer", type.source == FROM_BUFFER);
}
