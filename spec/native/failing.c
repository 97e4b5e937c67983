// Linked over the module with --wrap, so that each call of the CPU back end, and each C allocation, can be
// made to fail. The Lua module `cuda.failing` sets which.
#include <lauxlib.h>
#include <lua.h>

#include "backend/backend.h"

static lua_Integer calls_left = -1;
static bool fails_now(void) { return calls_left >= 0 && calls_left-- == 0; }

void *__real_malloc(size_t size), *__real_calloc(size_t count, size_t size),
    *__real_realloc(void *block, size_t size);
void *__wrap_malloc(size_t size) { return fails_now() ? NULL : __real_malloc(size); }
void *__wrap_calloc(size_t count, size_t size) { return fails_now() ? NULL : __real_calloc(count, size); }
void *__wrap_realloc(void *block, size_t size) { return fails_now() ? NULL : __real_realloc(block, size); }

extern const Backend __real_cpu_backend;
Backend __wrap_cpu_backend;

#define FOR_EACH_OPERATION(X)                                                                             \
  X(allocate, (Context * c, NativeStream * s, int64_t n, char **m), (c, s, n, m))                         \
  X(allocate_pinned, (Context * c, int64_t n, char **m), (c, n, m))                                       \
  X(stream_create, (Context * c, int p, NativeStream **s), (c, p, s))                                     \
  X(run, (Context * c, NativeStream * s, const Command *k), (c, s, k))                                    \
  X(stream_synchronize, (Context * c, NativeStream * s), (c, s))                                          \
  X(stream_query, (Context * c, NativeStream * s, bool *d), (c, s, d))                                    \
  X(event_synchronize, (Context * c, NativeEvent * e), (c, e))                                            \
  X(event_query, (Context * c, NativeEvent * e, bool *d), (c, e, d))                                      \
  X(event_create, (Context * c, bool t, NativeEvent **e), (c, t, e))                                      \
  X(array_create, (Context * c, const ArrayFormat *f, NativeArray **a), (c, f, a))                        \
  X(texture_create, (Context * c, const TextureFormat *f, TextureHandle *t), (c, f, t))                   \
  X(module_load, (Context * c, const char *i, size_t n, NativeModule **m), (c, i, n, m))                  \
  X(module_function, (Context * c, NativeModule * m, const char *s, NativeFunction **f, FunctionInfo *i), \
    (c, m, s, f, i))                                                                                      \
  X(module_global, (Context * c, NativeModule * m, const char *s, char **a, int64_t *n), (c, m, s, a, n)) \
  X(graph_create, (Context * c, const GraphNode *nodes, int n, NativeGraph **g), (c, nodes, n, g))

#define DEFINE(name, parameters, arguments)                                                       \
  static Status failing_##name parameters {                                                       \
    return fails_now() ? fail(ERR_DEVICE, "planned failure") : __real_cpu_backend.name arguments; \
  }
FOR_EACH_OPERATION(DEFINE)

__attribute__((constructor)) static void install(void) {
  __wrap_cpu_backend = __real_cpu_backend;
#define INSTALL(name, parameters, arguments) __wrap_cpu_backend.name = failing_##name;
  FOR_EACH_OPERATION(INSTALL)
}

// (n or -1): call number n will fail. Gives whether the last planned failure happened.
static int plan_failure(lua_State *L) {
  bool happened = calls_left < 0;
  calls_left = luaL_checkinteger(L, 1);
  lua_pushboolean(L, happened);
  return 1;
}

__attribute__((visibility("default"))) int luaopen_cuda_failing(lua_State *L) {
  lua_pushcfunction(L, plan_failure);
  return 1;
}
