// What the Lua files need of the file system. Failures give nil.
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "bind/support/arguments.h"
#include "compiler/files.h"

// (path, whether a link is "other" and not followed): gives "file", "program", "folder" or "other".
static int kind_of_path(lua_State *L) {
  struct stat info;
  if ((lua_toboolean(L, 2) ? lstat : stat)(check_string(L, 1, "a path"), &info)) return 0;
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

// (path): makes a hidden folder whose path starts so. Gives that path, or nil and the reason.
static int make_hidden_folder(lua_State *L) {
  lua_Integer random = 0;
  if (getrandom(&random, sizeof random, 0) < 0) return luaL_fileresult(L, false, NULL);
  const char *path =
      lua_pushfstring(L, "%s.lua-cuda-%I.part", check_string(L, 1, "a path"), random & LUA_MAXINTEGER);
  return mkdir(path, 0777) == 0 ? 1 : luaL_fileresult(L, false, NULL);
}

// (two paths, whether to sync): swaps what they name in one step. Gives true, or nil and the reason.
static int swap_paths(lua_State *L) {
  const char *first = check_string(L, 1, "a path"), *second = check_string(L, 2, "a path");
  int folder = lua_toboolean(L, 3) ? open(first, O_RDONLY | O_CLOEXEC) : -1, fault = 0;
  if (folder >= 0) {
    fault = syncfs(folder) ? errno : 0;
    close(folder);
  }
  errno = fault;
  return luaL_fileresult(L, !fault && renameat2(AT_FDCWD, first, AT_FDCWD, second, RENAME_EXCHANGE) == 0,
                         NULL);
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
      {"kind_of_path", kind_of_path},
      {"real_path", real_path},
      {"make_folders", lua_make_folders},
      {"find_paths", find_paths},
      {"hash", hash},
      {"make_hidden_folder", make_hidden_folder},
      {"swap_paths", swap_paths},
      {NULL, NULL},
  };
  define_functions(L, functions);
}
