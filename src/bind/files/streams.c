// Compressed files and pipes. A spool copies one into a temporary file as far as it is asked to, and expands
// it on the way, so that readers can seek. Saving compresses blocks side by side, each as a stream of its
// own.
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "base/compression.h"
#include "bind/files/file.h"
#include "bind/support/arguments.h"
#include "core/workers.h"

enum {
  SPOOL_BLOCK = 64 * KIB,
  COMPRESSED_BLOCK = MIB,
  BLOCK_ROOM = COMPRESSED_BLOCK + COMPRESSED_BLOCK / 64
};
enum { SOURCE = 1, TARGET }; // the user values of a spool

typedef struct {
  const Compression *compression; // NULL for plain bytes
  void *decoder;
  const luaL_Stream *source, *target;
  ByteRange in;
  bool is_whole, is_over;
  int64_t size, wanted;
  Text fault;
  char bytes[SPOOL_BLOCK];
} Spool;

typedef struct {
  void (*work)(void *shared, int64_t number);
  void *shared;
  int64_t count;
  _Atomic int64_t claimed;
} Tasks;

static void take_tasks(void *shared) {
  Tasks *tasks = shared;
  for (int64_t number; (number = tasks->claimed++) < tasks->count;) tasks->work(tasks->shared, number);
}

static void run_tasks(Tasks tasks) {
  Workers *workers = tasks.count > 1 ? workers_create() : NULL;
  if (workers) workers_start(workers, workers_count(workers), take_tasks, &tasks);
  take_tasks(&tasks);
  if (!workers) return;
  workers_finish(workers);
  workers_destroy(workers);
}

static void append(Spool *spool, const char *at, const char *end) {
  while (at < end && !spool->fault.text[0]) {
    ssize_t written = pwrite(fileno(spool->target->f), at, (size_t)(end - at), spool->size);
    if (written < 0) {
      spool->fault = text_of("there is no room for its temporary copy: %s", strerror(errno));
      return;
    }
    at += written;
    spool->size += written;
  }
}

static void advance(Spool *spool) {
  if (spool->in.at == spool->in.end) {
    spool->in =
        (ByteRange){spool->bytes, spool->bytes + fread(spool->bytes, 1, SPOOL_BLOCK, spool->source->f)};
    if (ferror(spool->source->f)) spool->fault = text_of("%s", strerror(errno));
  }
  bool has_input = spool->in.at < spool->in.end;
  char expanded[SPOOL_BLOCK];
  ByteRange out = {expanded, expanded + sizeof expanded};
  if (spool->compression) {
    const char *fault = spool->compression->expand(spool->decoder, &spool->in, &out, &spool->is_whole);
    if (fault) spool->fault = text_of("it is damaged: %s", fault);
    append(spool, expanded, out.at);
  } else {
    append(spool, spool->in.at, spool->in.end);
    spool->in.at = spool->in.end;
  }
  spool->is_over = !has_input && out.at == expanded;
  if (spool->is_over && !spool->is_whole && !spool->fault.text[0]) spool->fault = text_of("it is cut short");
}

static void fill_spool(void *shared, int64_t number) {
  Spool *spool = ((Spool **)shared)[number];
  if (!spool->source->closef || !spool->target->closef) spool->fault = text_of("the file is closed");
  while (spool->size < spool->wanted && !spool->is_over && !spool->fault.text[0]) advance(spool);
}

// (a Lua file, an empty one, what has been read of the first, its compression or nil)
static int new_spool(lua_State *L) {
  size_t size;
  const char *start = luaL_checklstring(L, 3, &size);
  const Compression *compression = lua_touserdata(L, 4);
  Spool *spool = lua_newuserdatauv(L, sizeof *spool, TARGET);
  *spool = (Spool){.compression = compression,
                   .source = luaL_checkudata(L, SOURCE, LUA_FILEHANDLE),
                   .target = luaL_checkudata(L, TARGET, LUA_FILEHANDLE),
                   .is_whole = !compression};
  spool->in = (ByteRange){spool->bytes, mempcpy(spool->bytes, start, size)};
  set_type(L, TYPE_SPOOL);
  for (int file = SOURCE; file <= TARGET; file++) {
    lua_pushvalue(L, file);
    lua_setiuservalue(L, -2, file);
  }
  if (compression && !(spool->decoder = compression->start())) raise_error(L, "out of memory");
  return 1;
}

static int close_spool(lua_State *L) {
  Spool *spool = lua_touserdata(L, 1);
  if (spool->decoder) spool->compression->stop(spool->decoder);
  spool->decoder = NULL;
  spool->is_over = true;
  return 0;
}

// (a list of spools, a size): fills each to that size or its end, side by side.
static int fill_spools(lua_State *L) {
  int64_t count = (int64_t)lua_rawlen(L, 1);
  Spool **spools = (Spool **)lua_newuserdatauv(L, (size_t)count * sizeof(Spool *), 0);
  for (int64_t i = 0; i < count; i++) {
    lua_rawgeti(L, 1, i + 1);
    spools[i] = check_type(L, -1, TYPE_SPOOL, "a spool");
    spools[i]->wanted = luaL_checkinteger(L, 2);
    lua_pop(L, 1);
  }
  run_tasks((Tasks){fill_spool, (void *)spools, count, 0});
  return 0;
}

// (spool): gives nil or the fault, its size, and whether that is all.
static int measure_spool(lua_State *L) {
  const Spool *spool = check_self(L, TYPE_SPOOL);
  lua_pushstring(L, spool->fault.text[0] ? spool->fault.text : NULL);
  lua_pushinteger(L, spool->size);
  lua_pushboolean(L, spool->is_over);
  return 3;
}

// (file, two offsets): gives the space between them back, where the file system can, and how many lines ended
// there. Each of LF, CR and CR LF ends one.
static int forget_bytes(lua_State *L) {
  int file = descriptor_at(L, 1);
  int64_t first = luaL_checkinteger(L, 2), end = luaL_checkinteger(L, 3), lines = 0;
  char bytes[SPOOL_BLOCK + 1];
  for (int64_t at = first; at < end; at += SPOOL_BLOCK) {
    int64_t count = min64(SPOOL_BLOCK, end - at), size = pread(file, bytes, (size_t)count + 1, at);
    if (size == count) bytes[size] = 0;
    for (int64_t i = 0; i < min64(count, size); i++)
      lines += (bytes[i] == '\n') | ((bytes[i] == '\r') & (bytes[i + 1] != '\n'));
  }
  fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, first, end - first);
  lua_pushinteger(L, lines);
  return 1;
}

typedef struct {
  const Compression *compression;
  const char *in;
  size_t size, *sizes;
  char *out;
} Compressing;

static void compress_block(void *shared, int64_t number) {
  const Compressing *all = shared;
  int64_t first = number * COMPRESSED_BLOCK;
  all->sizes[number] =
      all->compression->compress(all->out + number * BLOCK_ROOM, BLOCK_ROOM, all->in + first,
                                 (size_t)min64((int64_t)all->size - first, COMPRESSED_BLOCK));
}

// (a compression, a string)
static int compress_string(lua_State *L) {
  Compressing all = {.compression = lua_touserdata(L, 1)};
  all.in = luaL_checklstring(L, 2, &all.size);
  size_t count = all.size == 0 ? 1 : (all.size - 1) / COMPRESSED_BLOCK + 1, total = 0;
  all.sizes = lua_newuserdatauv(L, count * (sizeof *all.sizes + BLOCK_ROOM), 0);
  all.out = (char *)(all.sizes + count);
  run_tasks((Tasks){compress_block, &all, (int64_t)count, 0});
  for (size_t i = 0; i < count; total += all.sizes[i++]) {
    if (all.sizes[i] == 0) raise_error(L, "out of memory");
    memmove(all.out + total, all.out + i * BLOCK_ROOM, all.sizes[i]);
  }
  lua_pushlstring(L, all.out, total);
  return 1;
}

void open_file_streams(lua_State *L) {
  static const luaL_Reg functions[] = {{"new_spool", new_spool},         {"fill_spools", fill_spools},
                                       {"measure_spool", measure_spool}, {"forget_bytes", forget_bytes},
                                       {"compress", compress_string},    {NULL, NULL}};
  static const luaL_Reg metamethods[] = {{"__gc", close_spool}, {"__close", close_spool}, {NULL, NULL}};
  define_class(L, &(Class){.name = "spool", .type = TYPE_SPOOL, .metamethods = metamethods});
  define_functions(L, functions);
}
