// What a C host can do and a script cannot: fork, change folder, open other Lua states, and step in at any
// allocation.
#include <lauxlib.h>
#include <lua.h>
#include <lualib.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_THREADS = 16 };

// Gives nothing in the child, and the child's exit status in the parent.
static int fork_and_wait(lua_State *L) {
  fflush(NULL);
  pid_t child = fork();
  if (child == 0) return 0;
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) < 0) return luaL_error(L, "fork failed");
  lua_pushinteger(L, WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
  return 1;
}

static int change_folder(lua_State *L) {
  return luaL_fileresult(L, chdir(luaL_checkstring(L, 1)) == 0, NULL);
}

typedef struct {
  const char *code;
  char error[512];
} Script;

static void *run_script(void *shared) {
  Script *script = shared;
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  if (luaL_dostring(L, script->code))
    snprintf(script->error, sizeof script->error, "%s", lua_tostring(L, -1));
  lua_close(L);
  return NULL;
}

// (code, threads): runs the code in a new state on each thread, and raises the first error.
static int run_states(lua_State *L) {
  const char *code = luaL_checkstring(L, 1);
  lua_Integer count = luaL_checkinteger(L, 2);
  luaL_argcheck(L, count <= MAX_THREADS, 2, "too many threads");
  Script scripts[MAX_THREADS];
  pthread_t threads[MAX_THREADS];
  for (int i = 0; i < count; i++) {
    scripts[i] = (Script){.code = code};
    pthread_create(&threads[i], NULL, run_script, &scripts[i]);
  }
  for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
  for (int i = 0; i < count; i++)
    if (scripts[i].error[0]) return luaL_error(L, "%s", scripts[i].error);
  return 0;
}

// Lua tries again after an emergency collection, so the failure has to last.
static void *allocate(void *shared, void *block, size_t old_size, size_t size) {
  lua_Integer *left = shared;
  if (!block) old_size = 0;
  if (size > old_size && (*left)-- <= 0) return NULL;
  if (size) return realloc(block, size);
  free(block);
  return NULL;
}

// (f, n): calls f with its allocations failing from number n on, and gives whether it finished.
static int starve(lua_State *L) {
  lua_Integer left = luaL_checkinteger(L, 2);
  void *shared;
  lua_Alloc usual = lua_getallocf(L, &shared);
  lua_settop(L, 1);
  lua_setallocf(L, allocate, &left);
  int status = lua_pcall(L, 0, 0, 0);
  lua_setallocf(L, usual, shared);
  lua_pushboolean(L, status == LUA_OK);
  return status == LUA_OK ? 1 : (lua_insert(L, -2), 2);
}

typedef struct {
  lua_State *L;
  lua_Alloc usual;
  void *shared;
  lua_Integer left;
} Countdown;

// Restarting only sets two fields, so it is safe inside an allocation.
static void *count_down(void *shared, void *block, size_t old_size, size_t size) {
  Countdown *countdown = shared;
  if (!block && size && countdown->left-- == 0) lua_gc(countdown->L, LUA_GCRESTART);
  return countdown->usual(countdown->shared, block, old_size, size);
}

// (n, f, ...): calls f, and restarts the collector at its allocation number n. Gives whether it came to that,
// then what pcall would.
static int collect_at(lua_State *L) {
  static Countdown countdown; // in Lua 5.5 a long string keeps the allocator that made it
  countdown = (Countdown){.L = L, .left = luaL_checkinteger(L, 1)};
  countdown.usual = lua_getallocf(L, &countdown.shared);
  lua_setallocf(L, count_down, &countdown);
  int status = lua_pcall(L, lua_gettop(L) - 2, 1, 0);
  lua_setallocf(L, countdown.usual, countdown.shared);
  lua_pushboolean(L, countdown.left < 0);
  lua_pushboolean(L, status == LUA_OK);
  lua_rotate(L, -3, -1);
  return 3;
}

// A sanitizer that was preloaded into this interpreter is not for the shell tools that the specs start.
static int forget_preload(lua_State *L) {
  (void)L;
  unsetenv("LD_PRELOAD");
  return 0;
}

__attribute__((visibility("default"))) int luaopen_spec_native_host(lua_State *L) {
  static const luaL_Reg functions[] = {{"fork", fork_and_wait},
                                       {"chdir", change_folder},
                                       {"run_states", run_states},
                                       {"starve", starve},
                                       {"collect_at", collect_at},
                                       {"forget_preload", forget_preload},
                                       {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
