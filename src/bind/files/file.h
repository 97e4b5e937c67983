// Lua's open files, for the bindings and the format modules.
#pragma once

#include <lauxlib.h>
#include <lua.h>
#include <stdio.h>

static inline int descriptor_at(lua_State *L, int index) {
  const luaL_Stream *file = luaL_checkudata(L, index, LUA_FILEHANDLE);
  if (!file->closef) luaL_error(L, "the file is closed");
  return fileno(file->f);
}
