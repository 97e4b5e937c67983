#include "compiler/service.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <utime.h>

#include "compiler/unit.h"
#include "core/workers.h"

// Raise it with any change to how a request is compiled, or to how its output is stored.
#define CACHE_VERSION "3"

enum {
  MOST_SHARING = 48, // A larger unit saves little more, and each of its kernels must read and load it whole.
  IDENTIFYING_BYTES = 1 << 14,
};

typedef struct {
  Compiler compiler;
  Request *requests;
  int count;
  Unit **unit_of; // each request, or NULL if it was in the cache
  Unit *units;
  int unit_count;
  atomic_int next_unit;
} Batch;

// A program's first pages hold its build ID and its layout. Unlike its path and date, they are the same in
// every installation of it.
const char *service_identify(Arena *arena, const Compiler *compiler) {
  struct stat info = {0};
  stat(compiler->path, &info);
  Bytes start = read_file(arena, compiler->path, IDENTIFYING_BYTES);
  return arena_print(arena, CACHE_VERSION " %s %s %jd %d %s", headers_hash(),
                     hash_of(start.data, start.size).digits, (intmax_t)info.st_size,
                     compiler->system_folders.count, compiler->target);
}

// The lengths keep two different lists from giving the same text.
static void add_to_key(Arena *arena, Strings *key, Strings list) {
  strings_add(arena, key, arena_print(arena, "%d", list.count));
  FOR_EACH_STRING (item, list) strings_add(arena, key, arena_print(arena, "%zu %s", strlen(item), item));
}

// Everything that requests must have in common to share a unit.
static const char *describe_settings(Arena *arena, const char *identity, const Request *request) {
  Strings key = {0};
  strings_add(arena, &key,
              arena_print(arena, "%s\n%d %d %d %d %s", identity, request->architecture, request->is_minimal,
                          request->wants_binary, request->wants_ptx, request->name));
  const Strings lists[] = {request->options, request->folders, request->header_names, request->header_texts,
                           request->prelude};
  for (int i = 0; i < COUNT_OF(lists); i++) add_to_key(arena, &key, lists[i]);
  return strings_join(arena, key, "\n");
}

static const char *key_of(Arena *arena, const char *settings, const Request *request) {
  Strings key = {0};
  strings_add(arena, &key, settings);
  add_to_key(arena, &key, request->expressions);
  strings_add(arena, &key, request->source);
  return strings_join(arena, key, "\n");
}

// Puts request `first` in a new unit, with up to `most` in all of the later ones that can share it.
static void gather_unit(Arena *arena, Batch *batch, int first, int most, const char **settings,
                        const char **keys) {
  Unit *unit = &batch->units[batch->unit_count++];
  *unit = (Unit){&batch->compiler, .request = batch->requests[first]};
  unit->request.expressions = (Strings){0};
  Strings sources = {0};
  for (int i = first; i < batch->count && sources.count < most; i++) {
    const Request *request = &batch->requests[i];
    if (request->output.is_cached || batch->unit_of[i]) continue;
    bool can_share = request->may_share_unit && unit->request.may_share_unit;
    if (i != first && !(can_share && strcmp(settings[i], settings[first]) == 0)) continue;
    batch->unit_of[i] = unit;
    if (strings_have(unit->keys, keys[i])) continue;
    strings_add(arena, &unit->keys, keys[i]);
    strings_add(arena, &sources, request->source);
    strings_extend(arena, &unit->request.expressions, request->expressions);
  }
  unit->request.source = strings_join(arena, sources, "\n");
}

static Status compile_unit(Arena *arena, void *argument) {
  (void)arena;
  Unit *unit = argument;
  struct timespec started;
  clock_gettime(CLOCK_REALTIME, &started);
  TRY(unit->compiler->is_nvrtc ? compile_with_nvrtc(unit) : compile_on_host(unit));
  if (unit->request.output.log || !unit->knows_files || !unit->compiler->cache) return OK;
  const char *record = dependencies_record(unit, nanoseconds_of(started));
  if (record) cache_store(unit, record);
  return OK;
}

static void compile_units(void *argument) {
  Batch *batch = argument;
  for (int i = batch->next_unit++; i < batch->unit_count; i = batch->next_unit++) {
    Unit *unit = &batch->units[i];
    unit->status = arena_run(&unit->arena, compile_unit, unit);
    if (unit->status != OK) snprintf(unit->failure, sizeof unit->failure, "%s", failure_message());
  }
}

// The host's compiler reads headers only from files. They are kept in the cache, like any other entry.
static const char *unpack_in_cache(Arena *arena, const Compiler *compiler) {
  if (compiler->is_nvrtc || !compiler->cache) return NULL;
  const char *folder = arena_print(arena, "%s/%s", compiler->cache, headers_hash());
  utime(folder, NULL);
  return headers_unpack(arena, folder) ? folder : NULL;
}

static Status compile_batch(Arena *arena, void *argument) {
  Batch *batch = argument;
  Compiler *compiler = &batch->compiler;
  size_t count = (size_t)batch->count;
  if (compiler->cache && !cache_open(compiler->cache)) compiler->cache = NULL;
  const char *identity = service_identify(arena, compiler);
  const char **settings = arena_allocate(arena, 2 * count * sizeof *settings), **keys = settings + count;
  int missing = 0;
  for (int i = 0; i < batch->count; i++) {
    Request *request = &batch->requests[i];
    settings[i] = describe_settings(arena, identity, request);
    keys[i] = key_of(arena, settings[i], request);
    request->output = (Output){0};
    if (!compiler->cache || !cache_find(arena, compiler, keys[i], &request->output)) missing++;
  }
  if (missing == 0 || compiler->only_looks) return OK;

  batch->unit_of = arena_allocate(arena, count * sizeof(Unit *));
  batch->units = arena_allocate(arena, (size_t)missing * sizeof(Unit));
  int most = (int)min64(ceil_div(missing, usable_cores()), MOST_SHARING);
  for (int i = 0; i < batch->count; i++)
    if (!batch->requests[i].output.is_cached && !batch->unit_of[i])
      gather_unit(arena, batch, i, most, settings, keys);
  const char *headers = unpack_in_cache(arena, compiler);
  for (int i = 0; i < batch->unit_count; i++) batch->units[i].headers = headers;

  Workers *workers = batch->unit_count > 1 ? workers_create() : NULL;
  if (workers) workers_start(workers, batch->unit_count - 1, compile_units, batch);
  compile_units(batch);
  if (workers) {
    workers_finish(workers);
    workers_destroy(workers);
  }

  Status status = OK;
  for (Unit *unit = batch->units; unit < batch->units + batch->unit_count; unit++) {
    arena_adopt(arena, &unit->arena);
    if (unit->status != OK) status = fail(unit->status, "%s", unit->failure);
  }
  for (int i = 0; i < batch->count; i++)
    if (batch->unit_of[i]) batch->requests[i].output = batch->unit_of[i]->request.output;
  return status;
}

Status service_compile(Arena *arena, const Compiler *compiler, Request *requests, int count) {
  return arena_run(arena, compile_batch,
                   &(Batch){.compiler = *compiler, .requests = requests, .count = count});
}
