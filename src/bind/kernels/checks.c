// What checked launches need of C. They are made in lua/cuda/kernels/checks.
#include "bind/kernels/kernel.h"
#include "bind/support/arguments.h"

bool push_checked_launcher(lua_State *L, int kernel) {
  const State *state = state_of(L);
  if (!state->checks_kernels || state->runtime.recording) return false;
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  lua_getiuservalue(L, kernel, OBJECT_STATE);
  lua_getfield(L, -1, "launch_checked");
  lua_insert(L, -2);
  return lua_toboolean(L, -2);
}

void push_geometry(lua_State *L, const Launch *launch) {
  lua_createtable(L, 0, 3);
  push_list(L, (int64_t[]){launch->grid[0], launch->grid[1], launch->grid[2]}, 3);
  lua_setfield(L, -2, "grid");
  push_list(L, (int64_t[]){launch->block[0], launch->block[1], launch->block[2]}, 3);
  lua_setfield(L, -2, "block");
  lua_pushinteger(L, launch->shared_bytes);
  lua_setfield(L, -2, "shared");
  if (!launch->cluster[0]) return;
  push_list(L, (int64_t[]){launch->cluster[0], launch->cluster[1], launch->cluster[2]}, 3);
  lua_setfield(L, -2, "cluster");
}

static int set_checks(lua_State *L) {
  state_of(L)->checks_kernels = lua_toboolean(L, 1);
  return 0;
}

static int checks_are_on(lua_State *L) {
  lua_pushboolean(L, state_of(L)->checks_kernels);
  return 1;
}

// Gives how many there are, and writes those that fit. All CPU devices share one memory.
static size_t list_exposed(const Device *user, Span *spans, size_t room) {
  size_t count = 0;
  for (const Device *device = user->runtime->devices; device; device = device->next) {
    if (device != user && !(device_is_cpu(device) && device_is_cpu(user))) continue;
    for (const Handle *handle = device->handles.next; handle != &device->handles; handle = handle->next) {
      if (handle->exposed.low == handle->exposed.high) continue;
      if (count < room) spans[count] = handle->exposed;
      count++;
    }
  }
  return count;
}

// (device): the start and the end of each run of memory whose `ptr` was taken, as a string of 8-byte words.
static int exposed_spans(lua_State *L) {
  const Device *device = check_device(L, 1);
  size_t room = list_exposed(device, NULL, 0);
  Span *spans = lua_newuserdatauv(L, room * sizeof *spans, 0);
  size_t count = list_exposed(device, spans, room); // a finalizer may have changed them
  lua_pushlstring(L, (const char *)spans, (count < room ? count : room) * sizeof *spans);
  return 1;
}

void open_checks(lua_State *L) {
  static const luaL_Reg functions[] = {{"set_checks", set_checks},
                                       {"checks_are_on", checks_are_on},
                                       {"exposed_spans", exposed_spans},
                                       {NULL, NULL}};
  define_functions(L, functions);
}
