// The device userdata, and finding devices by id.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bind/support/arguments.h"

void push_device(lua_State *L, Device *device) {
  lua_rawgeti(L, LUA_REGISTRYINDEX, state_of(L)->objects_ref);
  if (lua_rawgetp(L, -1, device) == LUA_TNIL) {
    lua_pop(L, 1);
    *(Device **)lua_newuserdatauv(L, sizeof(Device *), 0) = device;
    set_type(L, TYPE_DEVICE);
    lua_pushvalue(L, -1);
    lua_rawsetp(L, -3, device);
  }
  lua_remove(L, -2);
}

static Device *find_device(lua_State *L, const Backend *backend, int64_t id, const char *origin) {
  int count;
  const char *absent;
  check(L, backend->count(&count, &absent));
  if (count == 0)
    raise_error(L, "%sthere is no %s:%" PRId64 ": %s [CUDA_ERROR_NO_DEVICE]", origin, backend->kind, id,
                absent);
  if (id < 0 || id >= count)
    raise_error(L, "%sthere is no %s:%" PRId64 ": the ids run from 0 to %d [CUDA_ERROR_INVALID_DEVICE]",
                origin, backend->kind, id, count - 1);
  Device *device;
  check(L, runtime_device(&state_of(L)->runtime, backend, (int)id, &device));
  return device;
}

static Device *parse_device(lua_State *L, const char *name, const char *origin) {
  const Backend *backend = strncmp(name, "cpu", 3) == 0 ? &cpu_backend : &gpu_backend;
  bool has_kind = strncmp(name, backend->kind, 3) == 0;
  if (has_kind && !name[3]) return find_device(L, backend, 0, origin);
  const char *digits = has_kind && name[3] == ':' ? name + 4 : name;
  size_t count = strspn(digits, "0123456789");
  if (count == 0 || count > 9 || digits[count])
    raise_error(L, "%sunknown device '%.40s': use \"gpu\", \"gpu:N\", \"cpu\" or \"cpu:N\"", origin, name);
  return find_device(L, backend, strtol(digits, NULL, 10), origin);
}

Device *check_device(lua_State *L, int index) {
  Device **device = test_type(L, index, TYPE_DEVICE);
  if (device) return *device;
  if (lua_type(L, index) == LUA_TNUMBER)
    return find_device(L, &gpu_backend, check_integer(L, index, "a GPU's id"), "");
  if (lua_type(L, index) != LUA_TSTRING)
    raise_expected(L, index, "a device", "a device, a name such as \"gpu:0\", or a GPU's id");
  return parse_device(L, check_string(L, index, "a device"), "");
}

Device *first_device(lua_State *L) {
  const char *chosen = getenv("LUA_CUDA_DEVICE");
  if (chosen && chosen[0]) return parse_device(L, chosen, "LUA_CUDA_DEVICE: ");
  int count;
  const char *absent;
  check(L, gpu_backend.count(&count, &absent));
  if (count == 0) fprintf(stderr, "lua-cuda: using the CPU device, because %s\n", absent);
  return find_device(L, count ? &gpu_backend : &cpu_backend, 0, "");
}

Device *device_option(lua_State *L, int options) {
  bool given = push_option(L, options, "device");
  Device *device = given ? check_device(L, -1) : current_device(L);
  lua_pop(L, given);
  check(L, device_use(device));
  return device;
}

static Device *self_device(lua_State *L) { return *(Device **)check_self(L, TYPE_DEVICE); }

static Device *waited_device(lua_State *L) {
  check_not_recording(L, "wait for, trim or reset a device");
  Device *device = self_device(L);
  check(L, device_use(device));
  return device;
}

static int synchronize(lua_State *L) {
  check(L, device_synchronize(waited_device(L)));
  return 0;
}

static int trim(lua_State *L) {
  check(L, device_trim(waited_device(L)));
  return 0;
}

static int reset(lua_State *L) {
  check(L, device_reset(waited_device(L)));
  return 0;
}

static int set_memory_limit(lua_State *L) {
  Device *device = self_device(L);
  int64_t limit = lua_isnoneornil(L, 2) ? INT64_MAX : check_integer(L, 2, "a memory limit");
  if (limit < 0) raise_expected(L, 2, "a memory limit", "0 or more bytes, or nil");
  device->pool.limit = limit;
  return 0;
}

// Gives free, used and cached bytes.
static int measure_memory(lua_State *L) {
  Device *device = self_device(L);
  check(L, device_use(device));
  int64_t free_bytes, cached;
  retired_poll(device);
  check(L, BACKEND(device, memory_info, &free_bytes, &cached));
  lua_pushinteger(L, free_bytes);
  lua_pushinteger(L, device->pool.used);
  lua_pushinteger(L, cached + device->pool.small_bytes);
  return 3;
}

// Gives the kind, id, name, uuid and total memory.
static int identify(lua_State *L) {
  const Device *device = self_device(L);
  lua_pushstring(L, device->backend->kind);
  lua_pushinteger(L, device->id);
  lua_pushstring(L, device->info.name);
  lua_pushstring(L, device->info.uuid[0] ? device->info.uuid : NULL);
  lua_pushinteger(L, device->info.total_memory);
  return 5;
}

static int attributes(lua_State *L) {
  const Device *device = self_device(L);
  const Backend *backend = device->backend;
  lua_newtable(L);
  for (int i = 0, value; backend->attribute_name(i); i++) {
    if (!backend->attribute(device->id, i, &value)) continue;
    lua_pushinteger(L, value);
    lua_setfield(L, -2, backend->attribute_name(i));
  }
  return 1;
}

static int get_device(lua_State *L) {
  push_device(L, lua_isnoneornil(L, 1) ? current_device(L) : check_device(L, 1));
  return 1;
}

static int device_count(lua_State *L) {
  int count;
  const char *absent;
  check(L, gpu_backend.count(&count, &absent));
  lua_pushinteger(L, count);
  return 1;
}

static int versions(lua_State *L) {
  int toolkit, driver;
  gpu_backend.versions(&toolkit, &driver);
  lua_pushinteger(L, toolkit);
  lua_pushinteger(L, driver);
  return 2;
}

void open_devices(lua_State *L) {
  static const luaL_Reg methods[] = {
      {"synchronize", synchronize},           {"trim", trim}, {"reset", reset},
      {"set_memory_limit", set_memory_limit}, {NULL, NULL},
  };
  static const luaL_Reg functions[] = {
      {"device", get_device},
      {"device_count", device_count},
      {"identify", identify},
      {"attributes", attributes},
      {"measure_memory", measure_memory},
      {"versions", versions},
      {NULL, NULL},
  };
  define_class(L, &(Class){.name = "device", .type = TYPE_DEVICE, .methods = {methods}});
  define_functions(L, functions);
}
