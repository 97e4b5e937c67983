// The C side of the registry of operations, which is lua/cuda/arrays/registry.lua.
#include "bind/arrays/call.h"

int pass_to_row(lua_State *L, const char *name, const char *field) {
  lua_rawgeti(L, LUA_REGISTRYINDEX, state_of(L)->rows_ref);
  lua_getfield(L, -1, name);
  lua_getfield(L, -1, field);
  lua_insert(L, 1);
  lua_pop(L, 2);
  lua_call(L, lua_gettop(L) - 1, 1);
  return 1;
}

// (a value, what to call it, the device of the other operands or nil): admits an operand of a launcher as
// those of operators are admitted, and gives its device.
static int admit_operand(lua_State *L) {
  const Buffer *buffer = check_type(L, 1, TYPE_BUFFER, luaL_checkstring(L, 2));
  Device *device = lua_isnoneornil(L, 3) ? NULL : check_device(L, 3);
  admit(L, &device, buffer);
  refuse_arithmetic(L, buffer);
  push_device(L, device);
  return 1;
}

enum { LAUNCHER = 2, COLUMN_RULE, SELECTS };

static int call_launcher(lua_State *L) {
  bool has_columns = false;
  for (int i = 1; i <= lua_gettop(L); i++) {
    const Buffer *buffer = test_type(L, i, TYPE_BUFFER);
    has_columns = has_columns || (buffer && buffer->object.column);
  }
  const Buffer *first = lua_toboolean(L, lua_upvalueindex(SELECTS)) ? test_type(L, 1, TYPE_BUFFER) : NULL;
  uint16_t file_type = first ? first->object.file_type : 0;
  lua_pushvalue(L, lua_upvalueindex(LAUNCHER));
  lua_insert(L, 1);
  if (has_columns) {
    lua_pushvalue(L, lua_upvalueindex(COLUMN_RULE));
    lua_insert(L, 1);
  }
  lua_call(L, lua_gettop(L) - 1, LUA_MULTRET);
  Buffer *result = file_type ? test_type(L, 1, TYPE_BUFFER) : NULL;
  if (result) result->object.file_type = file_type;
  return lua_gettop(L);
}

// (a function, a rule for columns, whether it selects): one that goes through the rule if an argument is a
// column.
static int mind_columns(lua_State *L) {
  lua_settop(L, 3);
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_insert(L, 1);
  lua_pushcclosure(L, call_launcher, SELECTS);
  return 1;
}

void open_registry(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"admit", admit_operand}, {"mind_columns", mind_columns}, {NULL, NULL}};
  define_functions(L, functions);
  lua_newtable(L);
  lua_pushvalue(L, -1);
  lua_setfield(L, -3, "rows");
  state_of(L)->rows_ref = luaL_ref(L, LUA_REGISTRYINDEX);
}
