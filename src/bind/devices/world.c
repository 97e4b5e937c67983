// What lua/cuda/devices/world needs of the core: joining the GPUs of a job, once NCCL is open.
#include <string.h>

#include "bind/support/arguments.h"

static Device *networked_device(lua_State *L) {
  Device *device = check_device(L, 1);
  check(L, device_use(device));
  luaL_argcheck(L, device->backend->network, 1, "not a GPU");
  return device;
}

// (device)
static int make_network_id(lua_State *L) {
  Device *device = networked_device(L);
  NetworkId id;
  check(L, BACKEND(device, network->make_id, &id));
  lua_pushlstring(L, id.bytes, sizeof id.bytes);
  return 1;
}

// (device, id, rank, size): waits for all the ranks, and gives a FindProblem.
static int join_network(lua_State *L) {
  Device *device = networked_device(L);
  size_t length;
  const char *bytes = luaL_checklstring(L, 2, &length);
  NetworkId id;
  luaL_argcheck(L, length == sizeof id.bytes, 2, "not an id");
  memcpy(id.bytes, bytes, length);
  check(L, BACKEND(device, network->join, &id, (int)luaL_checkinteger(L, 3), (int)luaL_checkinteger(L, 4)));
  lua_pushlightuserdata(L, (void *)device->backend->network->find_problem);
  return 1;
}

void open_world(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"make_network_id", make_network_id}, {"join_network", join_network}, {NULL, NULL}};
  define_class(L, &(Class){.name = "world", .type = TYPE_WORLD});
  define_functions(L, functions);
}
