// What Lua cannot ask of a terminal.
#include <stdio.h>
#include <sys/ioctl.h>

#include "bind/bind.h"

// (file): gives its columns and rows if it is a terminal.
static int terminal_size(lua_State *L) {
  const luaL_Stream *file = luaL_testudata(L, 1, LUA_FILEHANDLE);
  struct winsize size;
  if (!file || !file->closef || ioctl(fileno(file->f), TIOCGWINSZ, &size)) return 0;
  lua_pushinteger(L, size.ws_col ? size.ws_col : 80);
  lua_pushinteger(L, size.ws_row ? size.ws_row : 24);
  return 2;
}

void open_terminal(lua_State *L) {
  static const luaL_Reg functions[] = {{"terminal_size", terminal_size}, {NULL, NULL}};
  define_functions(L, functions);
}
