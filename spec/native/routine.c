// A routine of the CPU device that has a workspace and setups, which it counts.
#include <lauxlib.h>
#include <lua.h>
#include <stdlib.h>

#include "backend/command.h"

enum { Y, X, WORKSPACE_BYTES };

static int live_setups, setups_made;

static Status prepare(Context *context, RoutineCall *call) {
  (void)context;
  int64_t *length = malloc(sizeof *length);
  if (!length) return ERR_NO_MEMORY;
  *length = buffer_at(call, X)->shape.extents[0];
  call->setup = length;
  call->workspace_bytes = call->arguments[WORKSPACE_BYTES].integer;
  live_setups++, setups_made++;
  return OK;
}

static void drop_setup(Context *context, void *setup) {
  (void)context;
  free(setup);
  live_setups--;
}

// y = y + x, by way of the workspace. Without one, it fails.
static Status run(Context *context, NativeStream *stream, const RoutineCall *call) {
  (void)context;
  (void)stream;
  if (!call->workspace) return ERR_INVALID;
  float *y = (void *)buffer_at(call, Y)->data, *x = (void *)buffer_at(call, X)->data,
        *held = (void *)call->workspace;
  for (int64_t i = 0; i < *(int64_t *)call->setup; i++) {
    held[i] = x[i];
    y[i] += held[i];
  }
  return OK;
}

static int count_setups(lua_State *L) {
  lua_pushinteger(L, live_setups);
  lua_pushinteger(L, setups_made);
  return 2;
}

__attribute__((visibility("default"))) int luaopen_spec_native_routine(lua_State *L) {
  static const Routine add = {.name = "add", .run = run, .prepare = prepare, .drop_setup = drop_setup};
  lua_newtable(L);
  lua_pushlightuserdata(L, (void *)&add);
  lua_setfield(L, -2, "add");
  lua_pushcfunction(L, count_setups);
  lua_setfield(L, -2, "count_setups");
  return 1;
}
