// What Lua cannot ask of its terminal and its process.
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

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

// (a list that starts with a program's path, a variable to set for it): it returns only by an error.
static int replace_process(lua_State *L) {
  size_t count = lua_rawlen(L, 1);
  char **words = (char **)lua_newuserdatauv(L, (count + 1) * sizeof *words, 0);
  for (size_t i = 0; i <= count; i++) {
    lua_rawgeti(L, 1, (lua_Integer)i + 1);
    words[i] = (char *)lua_tostring(L, -1);
    lua_pop(L, 1);
  }
  luaL_argcheck(L, words[0], 1, "no program");
  setenv(luaL_checkstring(L, 2), "1", true);
  execv(words[0], words);
  raise_error(L, "cannot run %s: %s", words[0], strerror(errno));
}

void open_terminal(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"terminal_size", terminal_size}, {"replace_process", replace_process}, {NULL, NULL}};
  define_functions(L, functions);
}
