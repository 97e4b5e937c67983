// The userdata of the types that are written in Lua.
#include "bind/kernels/kernel.h"

static const char *const SHELL_NAMES[] = {"module", "kernel",  "gl_resource", "writer", "groups",
                                          "frame",  "profile", "world",       NULL};

// (type name, private table)
static int new_shell(lua_State *L) {
  Type type = (Type)(TYPE_MODULE + luaL_checkoption(L, 1, NULL, SHELL_NAMES));
  *(Shell *)lua_newuserdatauv(L, sizeof(Shell), 2) = (Shell){0};
  lua_pushvalue(L, 2);
  lua_setiuservalue(L, -2, SHELL_INSIDE);
  set_type(L, type);
  return 1;
}

// (receiver, type name): its private table.
static int open_shell(lua_State *L) {
  check_self(L, (Type)(TYPE_MODULE + luaL_checkoption(L, 2, NULL, SHELL_NAMES)));
  lua_getiuservalue(L, 1, SHELL_INSIDE);
  return 1;
}

void open_shells(lua_State *L) {
  static const luaL_Reg functions[] = {{"new_shell", new_shell}, {"open_shell", open_shell}, {NULL, NULL}};
  define_class(L, &(Class){.name = "groups", .type = TYPE_GROUPS});
  define_class(L, &(Class){.name = "frame", .type = TYPE_FRAME});
  define_functions(L, functions);
}
