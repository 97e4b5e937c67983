// The userdata of the types that are written in Lua.
#include "bind/kernels/kernel.h"

static const char *const CLASS_NAMES[] = {"module",  "kernel", "gl_resource", "writer", "groups", "frame",
                                          "profile", "world",  "plot",        "sparse", "saver",  NULL};

// (type name, private table)
static int new_object(lua_State *L) {
  Type type = (Type)(TYPE_MODULE + luaL_checkoption(L, 1, NULL, CLASS_NAMES));
  *(LuaObject *)lua_newuserdatauv(L, sizeof(LuaObject), 2) = (LuaObject){0};
  lua_pushvalue(L, 2);
  lua_setiuservalue(L, -2, OBJECT_STATE);
  set_type(L, type);
  return 1;
}

// (receiver, type name): its private table.
static int state_of_object(lua_State *L) {
  check_self(L, (Type)(TYPE_MODULE + luaL_checkoption(L, 2, NULL, CLASS_NAMES)));
  lua_getiuservalue(L, 1, OBJECT_STATE);
  return 1;
}

void open_lua_classes(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"new_object", new_object}, {"state_of_object", state_of_object}, {NULL, NULL}};
  define_class(L, &(Class){.name = "groups", .type = TYPE_GROUPS});
  define_class(L, &(Class){.name = "frame", .type = TYPE_FRAME});
  define_class(L, &(Class){.name = "plot", .type = TYPE_PLOT});
  define_class(L, &(Class){.name = "sparse", .type = TYPE_SPARSE});
  define_class(L, &(Class){.name = "saver", .type = TYPE_SAVER});
  define_functions(L, functions);
}
