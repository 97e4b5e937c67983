// The module cuda.libzip: the members of an archive, as strings. Each function gives nil and a reason on
// failure.
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include <zip.h>

#include "base/util.h"
#include "bind/files/file.h"

#define ARCHIVE "cuda.libzip.archive"
enum { DATE_OF_1980 = 315619200 }; // every member's, so that equal buffers give equal files

// A userdata, so that a Lua error between libzip's calls leaks nothing.
typedef struct {
  zip_t *zip;
  zip_file_t *member;
  int descriptor; // that is being written
  zip_error_t error;
} Archive;

static void close_member(Archive *archive) {
  if (archive->member) zip_fclose(archive->member);
  archive->member = NULL;
}

static int close_archive(lua_State *L) {
  Archive *archive = luaL_checkudata(L, 1, ARCHIVE);
  close_member(archive);
  if (archive->zip) zip_discard(archive->zip);
  archive->zip = NULL;
  zip_error_fini(&archive->error);
  zip_error_init(&archive->error);
  return 0;
}

static Archive *push_archive(lua_State *L) {
  Archive *archive = lua_newuserdatauv(L, sizeof *archive, 0);
  *archive = (Archive){0};
  luaL_setmetatable(L, ARCHIVE);
  return archive;
}

static Archive *self_archive(lua_State *L) {
  Archive *archive = luaL_checkudata(L, 1, ARCHIVE);
  if (!archive->zip) luaL_error(L, "the file is closed");
  return archive;
}

static int push_failure(lua_State *L, zip_error_t *error) {
  lua_pushnil(L);
  int code = zip_error_code_zip(error);
  bool is_damage = code == ZIP_ER_CRC || code == ZIP_ER_ZLIB || code == ZIP_ER_COMPRESSED_DATA ||
                   code == ZIP_ER_INCONS || code == ZIP_ER_NOZIP || code == ZIP_ER_EOF;
  lua_pushfstring(L, "%s%s", is_damage ? "it is damaged or cut short: " : "", zip_error_strerror(error));
  return 2;
}

// (file): gives the archive, and a list of its members' names, sizes, stored sizes and methods.
static int open_archive(lua_State *L) {
  Archive *archive = push_archive(L);
  int descriptor = fcntl(descriptor_at(L, 1), F_DUPFD_CLOEXEC, 0), code = 0;
  archive->zip = zip_fdopen(descriptor, 0, &code);
  if (!archive->zip) {
    zip_error_set(&archive->error, code, errno);
    if (descriptor >= 0) close(descriptor);
    return push_failure(L, &archive->error);
  }
  lua_newtable(L);
  for (zip_int64_t index = 0; index < zip_get_num_entries(archive->zip, 0); index++) {
    zip_stat_t facts;
    if (zip_stat_index(archive->zip, index, 0, &facts)) return push_failure(L, zip_get_error(archive->zip));
    lua_createtable(L, 0, 4);
    lua_pushstring(L, facts.name);
    lua_setfield(L, -2, "name");
    lua_pushinteger(L, (lua_Integer)facts.size);
    lua_setfield(L, -2, "size");
    lua_pushinteger(L, (lua_Integer)facts.comp_size);
    lua_setfield(L, -2, "stored");
    lua_pushinteger(L, facts.comp_method);
    lua_setfield(L, -2, "method");
    lua_rawseti(L, -2, index + 1);
  }
  return 2;
}

// (archive, a member's number): goes to its start.
static int enter_member(lua_State *L) {
  Archive *archive = self_archive(L);
  close_member(archive);
  archive->member = zip_fopen_index(archive->zip, luaL_checkinteger(L, 2) - 1, 0);
  if (!archive->member) return push_failure(L, zip_get_error(archive->zip));
  lua_pushboolean(L, true);
  return 1;
}

// (archive, count): gives up to so many of the member's next bytes. Reading past its end checks its checksum.
static int read_member(lua_State *L) {
  luaL_Buffer buffer;
  size_t count = (size_t)luaL_checkinteger(L, 2);
  char *room = luaL_buffinitsize(L, &buffer, count);
  Archive *archive = self_archive(L);
  luaL_argcheck(L, archive->member, 1, "no member is open");
  zip_int64_t found = zip_fread(archive->member, room, count);
  if (found < 0) return push_failure(L, zip_file_get_error(archive->member));
  luaL_pushresultsize(&buffer, (size_t)found);
  return 1;
}

static zip_int64_t or_errno(Archive *archive, zip_int64_t result) {
  if (result < 0) zip_error_set(&archive->error, ZIP_ER_WRITE, errno);
  return result;
}

// A new archive, as libzip's source. By itself libzip writes only to paths.
static zip_int64_t serve_descriptor(void *state, void *data, zip_uint64_t length, zip_source_cmd_t command) {
  Archive *archive = state;
  const zip_source_args_seek_t *seek = data;
  switch (command) {
    case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_WRITABLE;
    case ZIP_SOURCE_ERROR: return zip_error_to_data(&archive->error, data, length);
    case ZIP_SOURCE_TELL_WRITE: return or_errno(archive, lseek(archive->descriptor, 0, SEEK_CUR));
    case ZIP_SOURCE_SEEK_WRITE:
      return min64(or_errno(archive, lseek(archive->descriptor, seek->offset, seek->whence)), 0);
    case ZIP_SOURCE_WRITE:
      for (zip_int64_t done = 0, moved; done < (zip_int64_t)length; done += moved)
        if ((moved = or_errno(archive, write(archive->descriptor, (char *)data + done, length - done))) < 0)
          return -1;
      return (zip_int64_t)length;
    default: return 0;
  }
}

// Takes the member on top of the stack, whose strings must outlive the archive.
static bool add_member(lua_State *L, zip_t *zip) {
  zip_buffer_fragment_t parts[2];
  for (int i = 0; i < 2; i++) {
    size_t length;
    lua_rawgeti(L, -1, i + 2);
    parts[i].data = (zip_uint8_t *)lua_tolstring(L, -1, &length);
    parts[i].length = length;
    lua_pop(L, 1);
  }
  lua_rawgeti(L, -1, 1);
  zip_source_t *source = zip_source_buffer_fragment(zip, parts, 2, false);
  zip_int64_t index = source ? zip_file_add(zip, lua_tostring(L, -1), source, ZIP_FL_ENC_UTF_8) : -1;
  lua_pop(L, 2);
  if (index < 0) zip_source_free(source);
  return index >= 0 && !zip_set_file_compression(zip, index, ZIP_CM_STORE, 0) &&
         !zip_file_set_mtime(zip, index, DATE_OF_1980, 0);
}

// (file, a list of {name, header, data})
static int write_archive(lua_State *L) {
  Archive *archive = push_archive(L);
  lua_toclose(L, -1);
  archive->descriptor = descriptor_at(L, 1);
  zip_source_t *source = zip_source_function_create(serve_descriptor, archive, &archive->error);
  if (source) archive->zip = zip_open_from_source(source, ZIP_TRUNCATE, &archive->error);
  if (!archive->zip) {
    zip_source_free(source);
    return push_failure(L, &archive->error);
  }
  for (lua_Integer number = 1; lua_rawgeti(L, 2, number) != LUA_TNIL; number++)
    if (!add_member(L, archive->zip)) return push_failure(L, zip_get_error(archive->zip));
  if (zip_close(archive->zip)) return push_failure(L, zip_get_error(archive->zip));
  archive->zip = NULL;
  lua_pushboolean(L, true);
  return 1;
}

__attribute__((visibility("default"))) int luaopen_cuda_libzip(lua_State *L);

int luaopen_cuda_libzip(lua_State *L) {
  static const luaL_Reg functions[] = {{"open", open_archive},
                                       {"enter", enter_member},
                                       {"read", read_member},
                                       {"write", write_archive},
                                       {NULL, NULL}};
  static const luaL_Reg metamethods[] = {{"__close", close_archive}, {"__gc", close_archive}, {NULL, NULL}};
  luaL_newmetatable(L, ARCHIVE);
  luaL_setfuncs(L, metamethods, 0);
  luaL_newlib(L, functions);
  return 1;
}
