// What Lua's io library lacks: files that replace another atomically, and reading and writing host buffers.
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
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

static int descriptor_of(lua_State *L) {
  check_not_recording(L, "read or write a file");
  const luaL_Stream *file = luaL_checkudata(L, 1, LUA_FILEHANDLE);
  if (!file->closef) raise_error(L, "the file is closed");
  return fileno(file->f);
}

// Gives nil, or the file's fault.
static int push_fault(lua_State *L, Status status) {
  if (status != ERR_INVALID) check(L, status);
  lua_pushstring(L, status == OK ? NULL : failure_message());
  return 1;
}

// (file, offset, contiguous host buffer)
static int read_bytes(lua_State *L) {
  int descriptor = descriptor_of(L);
  View view = view_of(L, check_type(L, 3, TYPE_BUFFER, "the data"));
  return push_fault(L, file_read(descriptor, luaL_checkinteger(L, 2), &view));
}

// (file, offset, contiguous host buffer): gives what finish_write takes.
static int start_write(lua_State *L) {
  Object *object = push_owner(L, TYPE_WRITE, sizeof *object, 0);
  int descriptor = descriptor_of(L);
  View view = view_of(L, check_type(L, 3, TYPE_BUFFER, "the data"));
  Resource *write = NULL;
  check(L, file_start_write(descriptor, luaL_checkinteger(L, 2), &view, &write));
  handle_adopt(object->handle, write);
  return 1;
}

static int finish_write(lua_State *L) {
  return push_fault(L, file_finish_write(live(L, check_self(L, TYPE_WRITE))));
}

// (file): gives its columns and rows if it is a terminal.
static int terminal_size(lua_State *L) {
  const luaL_Stream *file = luaL_testudata(L, 1, LUA_FILEHANDLE);
  struct winsize size;
  if (!file || !file->closef || ioctl(fileno(file->f), TIOCGWINSZ, &size)) return 0;
  lua_pushinteger(L, size.ws_col ? size.ws_col : 80);
  lua_pushinteger(L, size.ws_row ? size.ws_row : 24);
  return 2;
}

void open_files(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"open_file", open_file},
      {"create_beside", create_beside},
      {"read_bytes", read_bytes},
      {"start_write", start_write},
      {"finish_write", finish_write},
      {"terminal_size", terminal_size},
      {NULL, NULL},
  };
  define_class(L, &(Class){"writer's memory", TYPE_WRITE, .is_object = true});
  define_class(L, &(Class){.name = "writer", .type = TYPE_WRITER});
  define_functions(L, functions);
}
