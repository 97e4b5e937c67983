// The userdata of a complex number. Its arithmetic is in cuda/memory/complex.lua.
#include "bind/memory/value.h"

static int get_re(lua_State *L, void *self) {
  lua_pushnumber(L, ((Complex *)self)->re);
  return 1;
}

static int get_im(lua_State *L, void *self) {
  lua_pushnumber(L, ((Complex *)self)->im);
  return 1;
}

static int make_complex(lua_State *L) {
  push_complex(L, (Complex){luaL_checknumber(L, 1), luaL_checknumber(L, 2)});
  return 1;
}

void open_complex(lua_State *L) {
  static const Property properties[] = {{"re", get_re}, {"im", get_im}, {NULL, NULL}};
  static const luaL_Reg functions[] = {{"complex", make_complex}, {NULL, NULL}};
  define_class(L, &(Class){.name = "complex", .type = TYPE_COMPLEX, .properties = properties});
  define_functions(L, functions);
}
