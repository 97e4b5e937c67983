// What Lua's io library lacks: files that replace another atomically, and reading and writing host buffers.
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bind/buffer.h"
#include "core/file.h"

static int close_file(lua_State *L) {
  luaL_Stream *file = luaL_checkudata(L, 1, LUA_FILEHANDLE);
  return luaL_fileresult(L, fclose(file->f) == 0, NULL);
}

static luaL_Stream *push_closed_file(lua_State *L) {
  luaL_Stream *file = lua_newuserdatauv(L, sizeof *file, 0);
  file->closef = NULL;
  luaL_setmetatable(L, LUA_FILEHANDLE);
  return file;
}

static bool attach(luaL_Stream *file, int descriptor, const char *mode) {
  file->f = descriptor < 0 ? NULL : fdopen(descriptor, mode);
  if (file->f) {
    file->closef = close_file;
    setvbuf(file->f, NULL, _IONBF, 0); // it is also used through its descriptor
  } else if (descriptor >= 0) {
    close(descriptor);
  }
  return file->f;
}

static const char *irregularity(const struct stat *info) {
  return S_ISREG(info->st_mode)   ? NULL
         : S_ISDIR(info->st_mode) ? "it is a folder"
                                  : "it is not a regular file";
}

// (path): gives the file and its size.
static int open_file(lua_State *L) {
  const char *path = check_string(L, 1, "the path");
  luaL_Stream *file = push_closed_file(L);
  struct stat info;
  // O_NONBLOCK, so that a pipe is refused instead of waited for.
  bool opened =
      attach(file, open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), "rb") && fstat(fileno(file->f), &info) == 0;
  const char *fault = opened ? irregularity(&info) : strerror(errno);
  if (!opened || fault) raise_error(L, "cannot read %s: %s", path, fault);
  lua_pushinteger(L, info.st_size);
  return 2;
}

// (path): gives a new file beside the one at `path`, its own path, and the path to rename it to.
static int create_beside(lua_State *L) {
  const char *path = check_string(L, 1, "the path");
  char resolved[PATH_MAX];
  struct stat old;
  bool exists = realpath(path, resolved) && stat(resolved, &old) == 0;
  const char *fault = !exists                  ? NULL
                      : irregularity(&old)     ? irregularity(&old)
                      : access(resolved, W_OK) ? strerror(errno)
                                               : NULL;
  if (fault) raise_error(L, "cannot write %s: %s", path, fault);
  const char *target = exists ? resolved : path, *slash = strrchr(target, '/');

  uint64_t random = 0;
  if (getrandom(&random, sizeof random, 0) < 0) raise_error(L, "cannot write %s: %s", path, strerror(errno));
  luaL_Stream *file = push_closed_file(L);
  lua_pushlstring(L, target, slash ? (size_t)(slash + 1 - target) : 0);
  lua_pushfstring(L, ".lua-cuda-%I.part", (lua_Integer)(random >> 1));
  lua_concat(L, 2);
  lua_pushstring(L, target);
  if (!attach(file, open(lua_tostring(L, -2), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists ? 0600 : 0666),
              "wb"))
    raise_error(L, "cannot write %s: %s", path, strerror(errno));
  if (exists) fchmod(fileno(file->f), old.st_mode & 0777);
  return 3;
}

// (file, offset, contiguous host buffer): gives nothing, or why it failed.
static int move_bytes(lua_State *L, bool writing) {
  check_not_recording(L, "read or write a file");
  const luaL_Stream *file = luaL_checkudata(L, 1, LUA_FILEHANDLE);
  if (!file->closef) raise_error(L, "the file is closed");
  View view = view_of(L, check_type(L, 3, TYPE_BUFFER, "the data"));
  Status status = (writing ? file_write : file_read)(fileno(file->f), luaL_checkinteger(L, 2), &view);
  if (status != ERR_INVALID) check(L, status);
  lua_pushstring(L, status == OK ? NULL : failure_message());
  return 1;
}

static int read_bytes(lua_State *L) { return move_bytes(L, false); }
static int write_bytes(lua_State *L) { return move_bytes(L, true); }

void open_files(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"open_file", open_file},
      {"create_beside", create_beside},
      {"read_bytes", read_bytes},
      {"write_bytes", write_bytes},
      {NULL, NULL},
  };
  define_functions(L, functions);
}
