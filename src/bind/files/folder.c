// What the Lua files need of the file system. Failures give nil.
#include <glob.h>
#include <limits.h>
#include <stdlib.h>

#include "bind/support/arguments.h"
#include "compiler/files.h"

// (path): gives "file", "program", "folder" or "other".
static int kind_of_path(lua_State *L) {
  struct stat info;
  if (stat(check_string(L, 1, "a path"), &info)) return 0;
  if (S_ISREG(info.st_mode))
    lua_pushstring(L, info.st_mode & S_IXUSR ? "program" : "file");
  else
    lua_pushstring(L, S_ISDIR(info.st_mode) ? "folder" : "other");
  return 1;
}

static int real_path(lua_State *L) {
  char resolved[PATH_MAX];
  lua_pushstring(L, realpath(check_string(L, 1, "a path"), resolved));
  return 1;
}

static int lua_make_folders(lua_State *L) {
  make_folders(check_string(L, 1, "a path"));
  return 0;
}

static int list_matches(lua_State *L) {
  const glob_t *found = lua_touserdata(L, 1);
  lua_createtable(L, (int)found->gl_pathc, 0);
  for (size_t i = 0; i < found->gl_pathc; i++) {
    lua_pushstring(L, found->gl_pathv[i]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 1;
}

// (pattern): the paths that match, sorted.
static int find_paths(lua_State *L) {
  glob_t found = {0};
  glob(check_string(L, 1, "a pattern"), GLOB_BRACE, NULL, &found);
  lua_pushcfunction(L, list_matches);
  lua_pushlightuserdata(L, &found);
  int status = lua_pcall(L, 1, 1, 0);
  globfree(&found);
  return status == LUA_OK ? 1 : lua_error(L);
}

static int hash(lua_State *L) {
  size_t size;
  const char *data = luaL_checklstring(L, 1, &size);
  lua_pushstring(L, hash_of(data, size).digits);
  return 1;
}

void open_folders(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"kind_of_path", kind_of_path}, {"real_path", real_path}, {"make_folders", lua_make_folders},
      {"find_paths", find_paths},     {"hash", hash},           {NULL, NULL},
  };
  define_functions(L, functions);
}
