// Tells Lua's collector about memory and files that it cannot see.
#include <fcntl.h>
#include <unistd.h>

#include "bind/bind.h"
#include "core/call_plan.h"

#define LEAST_PRESSURE (256 * MIB)
#define MOST_PRESSURE (2 * GIB)

// A whole collection takes time in proportion to Lua's heap. It waits for so many times the heap's bytes in
// new buffers, since computing those takes about as long.
enum { GPU_BYTES_PER_HEAP_BYTE = 1024, HOST_BYTES_PER_HEAP_BYTE = 16 };

// lua_gc is variadic, and the versions read different types.
#if LUA_VERSION_NUM >= 505
#define BASIC_STEP ((size_t)0)
#else
#define BASIC_STEP 0
#endif

enum { FILES_NEEDED = 8 }; // the most that one call opens, a compiler's included

// False inside a finalizer, too.
bool collector_runs(lua_State *L) { return lua_gc(L, LUA_GCISRUNNING) == 1; }

static int64_t bytes_on_gpus(const Runtime *runtime) {
  int64_t bytes = 0;
  for (const Device *device = runtime->devices; device; device = device->next)
    if (!device_is_cpu(device)) bytes += device->pool.used;
  return bytes;
}

// On the fullest GPU that is in use.
static int64_t bytes_to_spare(const Runtime *runtime) {
  int64_t least = INT64_MAX;
  for (Device *device = runtime->devices; device; device = device->next) {
    int64_t free_bytes = 0, cached = 0;
    if (device_is_cpu(device) || !device_is_usable(device)) continue;
    if (device_memory(device, &free_bytes, &cached) != OK) return 0;
    least = min64(least, min64(free_bytes + cached, device->pool.limit - device->pool.used));
  }
  return least;
}

// What may be garbage takes at most half of a GPU's free memory, and an eighth of the host's.
static bool is_whole_collection_due(lua_State *L, State *state) {
  const Runtime *runtime = &state->runtime;
  int64_t heap = lua_gc(L, LUA_GCCOUNT) * KIB, on_gpus = bytes_on_gpus(runtime);
  state->kept_on_gpus = min64(state->kept_on_gpus, on_gpus);
  state->kept_on_host = min64(state->kept_on_host, runtime->live_bytes - on_gpus);
  int64_t new_on_gpus = on_gpus - state->kept_on_gpus;
  int64_t new_on_host = runtime->live_bytes - on_gpus - state->kept_on_host;
  return new_on_host > min64(heap * HOST_BYTES_PER_HEAP_BYTE, host_memory_size() / 8) ||
         new_on_gpus > heap * GPU_BYTES_PER_HEAP_BYTE || new_on_gpus > bytes_to_spare(runtime);
}

static void collect(lua_State *L, State *state) {
  if (collector_runs(L)) lua_gc(L, LUA_GCCOLLECT);
  state->kept_on_gpus = bytes_on_gpus(&state->runtime);
  state->kept_on_host = state->runtime.live_bytes - state->kept_on_gpus;
}

void relieve_pressure(lua_State *L) {
  State *state = state_of(L);
  const Runtime *runtime = &state->runtime;
  // Freed bytes do not count as new when they come back, or a loop that frees its temporaries
  // would collect in each turn.
  int64_t before = state->collected_at_bytes =
      min64(state->collected_at_bytes, runtime->live_bytes + MOST_PRESSURE);
  int64_t allowed = min64(max64(before / 2, LEAST_PRESSURE), MOST_PRESSURE);
  if (runtime->live_bytes - before <= allowed || !collector_runs(L)) return;
  // A step is cheap, but in generational mode it frees nothing old.
  lua_gc(L, LUA_GCSTEP, BASIC_STEP);
  if (runtime->live_bytes - before > allowed / 2 && is_whole_collection_due(L, state)) collect(L, state);
  state->collected_at_bytes = runtime->live_bytes;
}

void make_room_for_files(lua_State *L) {
  int descriptors[FILES_NEEDED], count = 0;
  while (count < FILES_NEEDED && (descriptors[count] = open("/", O_PATH | O_CLOEXEC)) >= 0) count++;
  for (int i = 0; i < count; i++) close(descriptors[i]);
  if (count < FILES_NEEDED && collector_runs(L)) lua_gc(L, LUA_GCCOLLECT);
}

bool should_retry(lua_State *L, Status status, int attempt) {
  if (status == OK) return false;
  if (status != ERR_NO_MEMORY || attempt == 2) check(L, status);
  State *state = state_of(L);
  // The plan may hold a part of the work that failed, which the next attempt would add again.
  if (state->runtime.call_plan) state->runtime.call_plan->is_abandoned = true;
  collect(L, state);
  state->collected_at_bytes = state->runtime.live_bytes;
  for (Device *device = state->runtime.devices; device && attempt == 1; device = device->next)
    if (device->context && device_use(device) == OK) device_trim(device);
  return true;
}
