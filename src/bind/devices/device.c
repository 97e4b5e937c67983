// The device userdata, and finding devices by id.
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

static Device *find_device(lua_State *L, DeviceKind kind, int64_t id, const char *origin) {
  Device *device = NULL;
  Status status = runtime_device(&state_of(L)->runtime, kind, id, &device);
  if (status == ERR_INVALID) raise_error(L, "%s%s", origin, failure_message());
  check(L, status);
  return device;
}

static Device *parse_device(lua_State *L, const char *name, const char *origin) {
  DeviceKind kind = strncmp(name, "cpu", 3) == 0 ? DEVICE_CPU : DEVICE_GPU;
  bool has_kind = kind == DEVICE_CPU || strncmp(name, "gpu", 3) == 0;
  if (has_kind && !name[3]) return find_device(L, kind, 0, origin);
  const char *digits = has_kind && name[3] == ':' ? name + 4 : name;
  size_t count = strspn(digits, "0123456789");
  if (count == 0 || count > 9 || digits[count])
    raise_error(L, "%sunknown device '%.40s': use \"gpu\", \"gpu:N\", \"cpu\" or \"cpu:N\"", origin, name);
  return find_device(L, kind, strtol(digits, NULL, 10), origin);
}

Device *check_device(lua_State *L, int index) {
  Device **device = test_type(L, index, TYPE_DEVICE);
  if (device) return *device;
  if (lua_type(L, index) == LUA_TNUMBER)
    return find_device(L, DEVICE_GPU, check_integer(L, index, "a GPU's id"), "");
  if (lua_type(L, index) != LUA_TSTRING)
    raise_expected(L, index, "a device", "a device, a name such as \"gpu:0\", or a GPU's id");
  return parse_device(L, check_string(L, index, "a device"), "");
}

Device *first_device(lua_State *L) {
  const char *chosen = getenv("LUA_CUDA_DEVICE");
  if (chosen && chosen[0]) return parse_device(L, chosen, "LUA_CUDA_DEVICE: ");
  int count;
  const char *absent;
  check(L, gpus_count(&count, &absent));
  if (count == 0) fprintf(stderr, "lua-cuda: using the CPU device, because %s\n", absent);
  return find_device(L, count ? DEVICE_GPU : DEVICE_CPU, 0, "");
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
  queue_all_deferred(L);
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
  if (state_of(L)->is_queueing) raise_error(L, "a finalizer cannot reset a device inside cuda.fuse");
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

// Gives the most bytes that live objects may use, and how many they do.
static int memory_limit(lua_State *L) {
  const Device *device = self_device(L);
  lua_pushinteger(L, min64(device->pool.limit, device->info.total_memory));
  lua_pushinteger(L, device->pool.used);
  return 2;
}

// Gives free, used and cached bytes.
static int measure_memory(lua_State *L) {
  Device *device = self_device(L);
  check(L, device_use(device));
  int64_t free_bytes, cached;
  check(L, device_memory(device, &free_bytes, &cached));
  lua_pushinteger(L, free_bytes);
  lua_pushinteger(L, device->pool.used);
  lua_pushinteger(L, cached);
  return 3;
}

// Gives the kind, id, name, uuid and total memory.
static int identify(lua_State *L) {
  const Device *device = self_device(L);
  lua_pushstring(L, device_kind_name(device));
  lua_pushinteger(L, device->id);
  lua_pushstring(L, device->info.name);
  lua_pushstring(L, device->info.uuid[0] ? device->info.uuid : NULL);
  lua_pushinteger(L, device->info.total_memory);
  return 5;
}

static int attributes(lua_State *L) {
  const Device *device = self_device(L);
  lua_newtable(L);
  for (int i = 0;; i++) {
    int value;
    bool is_known;
    const char *name = device_attribute_at(device, i, &value, &is_known);
    if (!name) return 1;
    if (!is_known) continue;
    lua_pushinteger(L, value);
    lua_setfield(L, -2, name);
  }
}

static int get_device(lua_State *L) {
  push_device(L, lua_isnoneornil(L, 1) ? current_device(L) : check_device(L, 1));
  return 1;
}

static int device_count(lua_State *L) {
  int count;
  const char *absent;
  check(L, gpus_count(&count, &absent));
  lua_pushinteger(L, count);
  return 1;
}

static int versions(lua_State *L) {
  int toolkit, driver;
  gpu_versions(&toolkit, &driver);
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
      {"memory_limit", memory_limit},
      {"versions", versions},
      {NULL, NULL},
  };
  define_class(L, &(Class){.name = "device", .type = TYPE_DEVICE, .methods = {methods}});
  define_functions(L, functions);
}
