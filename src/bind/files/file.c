// What Lua's io library lacks: files that replace another atomically, and reading and writing host buffers.
#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/draft.h"
#include "bind/files/file.h"
#include "bind/memory/buffer.h"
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
  if (S_ISREG(info->st_mode)) return NULL;
  return S_ISDIR(info->st_mode) ? "it is a folder" : "it is not a regular file";
}

// (path): gives the file and its size.
static int open_file(lua_State *L) {
  const char *path = check_string(L, 1, "the path");
  make_room_for_files(L);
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

// (path): gives a new file beside the one at `path`, and the draft that commits or discards it.
static int create_beside(lua_State *L) {
  const char *path = check_string(L, 1, "the path");
  struct stat old;
  if (stat(path, &old) == 0 && irregularity(&old))
    raise_error(L, "cannot write %s: %s", path, irregularity(&old));
  make_room_for_files(L);
  luaL_Stream *file = push_closed_file(L);
  Draft *draft = lua_newuserdatauv(L, sizeof *draft, 0);
  draft->is_open = false;
  set_type(L, TYPE_DRAFT);
  int fault = draft_open(draft, path);
  if (!fault && !attach(file, fcntl(draft->file, F_DUPFD_CLOEXEC, 0), "wb")) fault = errno;
  if (!fault) return 2;
  draft_discard(draft);
  raise_error(L, "cannot write %.900s: %s", path, strerror(fault));
}

// (draft, whether to sync): gives true, or nil and the reason.
static int commit_draft(lua_State *L) {
  errno = draft_commit(check_self(L, TYPE_DRAFT), lua_toboolean(L, 2));
  return luaL_fileresult(L, errno == 0, NULL);
}

static int discard_draft(lua_State *L) {
  draft_discard(lua_touserdata(L, 1));
  return 0;
}

static int descriptor_of(lua_State *L) {
  check_not_recording(L, "read or write a file");
  return descriptor_at(L, 1);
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

static Status try_upload(lua_State *L, DType stored, const Buffer *dst) {
  int descriptor = descriptor_of(L);
  Stream *stream = stream_for(L, device_of(L, &dst->object), NULL);
  View view = view_of(L, dst);
  return file_upload(descriptor, luaL_checkinteger(L, 2), stored, &view, stream);
}

// (file, offset, the file's dtype, buffer in device memory)
static int upload_elements(lua_State *L) {
  DType stored = check_dtype(L, 3);
  const Buffer *dst = check_type(L, 4, TYPE_BUFFER, "the data");
  check_writable(L, dst);
  Status status = try_upload(L, stored, dst);
  for (int attempt = 0; status != ERR_INVALID && should_retry(L, status, attempt); attempt++)
    status = try_upload(L, stored, dst);
  return push_fault(L, status);
}

// Gives a new file in memory, or nil and the reason.
static int memory_file(lua_State *L) {
  make_room_for_files(L);
  luaL_Stream *file = push_closed_file(L);
  return attach(file, memfd_create("lua-cuda", MFD_CLOEXEC), "r+b") ? 1 : luaL_fileresult(L, false, NULL);
}

// Gives 0 or an errno, and how many bytes it converted.
static int convert_text(iconv_t converter, FILE *from, FILE *to, lua_Integer *done) {
  char in[16 * KIB], out[4 * sizeof in];
  for (size_t left = 0, fresh; (fresh = fread(in + left, 1, sizeof in - left, from)) > 0 || left > 0;) {
    char *next = in, *end = out;
    size_t room = sizeof out;
    left += fresh;
    bool is_stuck =
        iconv(converter, &next, &left, &end, &room) == (size_t)-1 && (errno == EILSEQ || next == in);
    *done += next - in;
    if (is_stuck) return EILSEQ;
    if (fwrite(out, 1, (size_t)(end - out), to) != (size_t)(end - out)) return errno;
    memmove(in, next, left);
  }
  return ferror(from) || fflush(to) != 0 ? errno : 0;
}

// (a file at its start, an empty file, an encoding): writes the first to the second as UTF-8. It gives nil or
// the fault.
static int write_as_utf8(lua_State *L) {
  FILE *from = ((luaL_Stream *)luaL_checkudata(L, 1, LUA_FILEHANDLE))->f;
  FILE *to = ((luaL_Stream *)luaL_checkudata(L, 2, LUA_FILEHANDLE))->f;
  const char *encoding = check_string(L, 3, "encoding");
  iconv_t converter = iconv_open("UTF-8", encoding);
  if ((intptr_t)converter == -1)
    raise_error(L, "unknown encoding '%.100s'; the command `iconv -l` lists them", encoding);
  lua_Integer done = 0;
  int fault = convert_text(converter, from, to, &done);
  iconv_close(converter);
  if (fault == EILSEQ)
    lua_pushfstring(L, "byte %I is not %s; give another encoding", done + 1, encoding);
  else
    lua_pushstring(L, fault ? strerror(fault) : NULL);
  return 1;
}

void open_files(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"open_file", open_file},         {"create_beside", create_beside},
      {"commit_draft", commit_draft},   {"read_bytes", read_bytes},
      {"memory_file", memory_file},     {"upload_elements", upload_elements},
      {"write_as_utf8", write_as_utf8}, {NULL, NULL},
  };
  static const luaL_Reg draft_metamethods[] = {
      {"__gc", discard_draft}, {"__close", discard_draft}, {NULL, NULL}};
  define_class(L, &(Class){.name = "draft", .type = TYPE_DRAFT, .metamethods = draft_metamethods});
  define_class(L, &(Class){.name = "writer", .type = TYPE_WRITER});
  define_functions(L, functions);
}
