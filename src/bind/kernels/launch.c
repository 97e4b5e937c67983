// Launching a kernel: its configuration, its device and its entry there.
#include <inttypes.h>
#include <string.h>

#include "bind/kernels/arguments.h"

typedef struct {
  Geometry geometry;
  const Object *stream, *over; // kept alive on the stack, or as upvalues
  int stream_index;
} Config;

static void read_size(lua_State *L, int index, const char *what, int64_t least, int64_t size[3]) {
  index = lua_absindex(L, index);
  bool listed = lua_istable(L, index) || test_type(L, index, TYPE_VECTOR);
  int64_t count = listed ? length_of(L, index) : 1;
  if (count < 1 || count > 3) raise_error(L, "%s takes 1 to 3 sizes, as x, y, z; not %" PRId64, what, count);
  size[1] = size[2] = 1;
  for (int i = 0; i < count; i++) {
    if (listed) lua_geti(L, index, i + 1);
    size[i] = check_integer(L, listed ? -1 : index, what);
    if (size[i] < least) raise_error(L, "%s must be %" PRId64 " or more, not %" PRId64, what, least, size[i]);
    lua_pop(L, listed);
  }
}

static int64_t read_shared(lua_State *L, int index) {
  int64_t bytes = check_integer(L, index, "shared");
  if (bytes < 0) raise_expected(L, index, "shared", "0 or more bytes");
  return bytes;
}

static void read_rare_options(lua_State *L, int index, Geometry *geometry) {
  geometry->cooperative = boolean_option(L, index, "cooperative", false);
  if (!push_option(L, index, "cluster")) return;
  int64_t cluster[3];
  read_size(L, -1, "cluster", 1, cluster);
  if ((double)cluster[0] * (double)cluster[1] * (double)cluster[2] > MAX_CLUSTER_BLOCKS)
    raise_error(L, "a cluster has a limit of %d blocks", MAX_CLUSTER_BLOCKS);
  for (int i = 0; i < 3; i++) geometry->cluster[i] = (uint8_t)cluster[i];
}

// A table leaves its fields on the stack.
static Config read_config(lua_State *L, int index) {
  static const char *const names[] = {"threads", "over",        "grid",    "block", "shared",
                                      "stream",  "cooperative", "cluster", NULL};
  enum { FIRST_RARE = 6 };
  Config config = {.geometry.size = {0, 1, 1}};
  Geometry *geometry = &config.geometry;
  if (to_integer(L, index, &geometry->size[0]) && geometry->size[0] >= 0) return config;
  if (!lua_istable(L, index))
    raise_expected(L, index, "a launch's first argument",
                   "a number of threads, or a table with threads, over or grid");
  // A plain launch does not look for the rare options, unless its table may inherit them.
  if (last_option_given(L, index, names) >= FIRST_RARE || lua_getmetatable(L, index))
    read_rare_options(L, index, geometry);
  int given = 0;
  for (int i = 0; i < 3; i++) {
    if (!push_option(L, index, names[i])) continue;
    given++;
    geometry->counts_blocks = i == 2;
    if (i != 1) {
      read_size(L, -1, names[i], 0, geometry->size);
      continue;
    }
    const Buffer *over = test_buffer_or_array(L, -1);
    if (!over) raise_expected(L, -1, "over", "a buffer or an array");
    size_over(L, &over->layout.shape, geometry->size);
    config.over = &over->object;
  }
  if (given != 1) raise_error(L, "a launch takes exactly one of threads, over and grid, not %d", given);
  if (push_option(L, index, "block")) read_size(L, -1, "block", 1, geometry->block);
  if (push_option(L, index, "shared")) geometry->shared_bytes = read_shared(L, -1);
  config.stream = stream_option(L, index);
  config.stream_index = lua_gettop(L);
  return config;
}

// Leaves the entry's userdata on the stack. Only the first launch on a device runs Lua.
static Entry *push_entry(lua_State *L, int kernel, Device *device) {
  LuaObject *object = lua_touserdata(L, kernel);
  if (object->device == device) {
    lua_getiuservalue(L, kernel, OBJECT_ENTRY);
    return object->entry;
  }
  lua_getiuservalue(L, kernel, OBJECT_STATE);
  lua_getfield(L, -1, "entry_on");
  lua_insert(L, -2);
  push_device(L, device);
  lua_call(L, 2, 1);
  lua_pushvalue(L, -1);
  lua_setiuservalue(L, kernel, OBJECT_ENTRY);
  *object = (LuaObject){device, lua_touserdata(L, -1)};
  return object->entry;
}

// That of the first argument that has one.
static Device *choose_device(lua_State *L, const Config *config, int first, int count) {
  for (int i = first; i < first + count; i++) {
    Type type = lua_type(L, i) == LUA_TUSERDATA ? type_of(L, i) : TYPE_COUNT;
    if (type == TYPE_BUFFER || type == TYPE_TEXTURE || type == TYPE_SURFACE || type == TYPE_TENSOR_MAP)
      return device_of(L, lua_touserdata(L, i));
  }
  const Object *other = config->stream ? config->stream : config->over;
  return other ? device_of(L, other) : device_option(L, 0);
}

static bool is_same_geometry(const Geometry *a, const Geometry *b) {
  return memcmp(a->size, b->size, sizeof a->size) == 0 && memcmp(a->block, b->block, sizeof a->block) == 0 &&
         a->shared_bytes == b->shared_bytes && a->counts_blocks == b->counts_blocks &&
         a->cooperative == b->cooperative && memcmp(a->cluster, b->cluster, sizeof a->cluster) == 0;
}

static Launch *prepare_launch(lua_State *L, Entry *entry, const Geometry *geometry) {
  if (is_same_geometry(geometry, &entry->last_geometry)) return &entry->last_launch;
  Launch prepared = {.argument_bytes = (size_t)entry->argument_bytes};
  check(L, function_prepare(&entry->function, geometry, &prepared));
  entry->last_geometry = *geometry;
  entry->last_launch = prepared;
  return &entry->last_launch;
}

enum { MAX_PLANNED_PARAMETERS = 32 };

// Only our own kernels are recorded in a call plan, and they take no address inside a struct.
static int list_pointers(const Entry *entry, uint16_t offsets[MAX_PLANNED_PARAMETERS]) {
  int count = 0;
  for (int i = 0; i < entry->count && entry->count <= MAX_PLANNED_PARAMETERS; i++)
    if (entry->parameters[i].role == ROLE_POINTER) offsets[count++] = (uint16_t)entry->parameters[i].offset;
  return count;
}

static void submit_launch(lua_State *L, const Config *config, Entry *entry, Device *device, char *arguments,
                          Access *accesses, int access_count) {
  live(L, &entry->code->object);
  if (config->over) describe(L, config->over);
  Launch *prepared = prepare_launch(L, entry, &config->geometry);
  prepared->arguments = arguments;
  uint16_t offsets[MAX_PLANNED_PARAMETERS];
  prepared->address_offsets = offsets;
  prepared->address_count = device->runtime->call_plan ? list_pointers(entry, offsets) : 0;
  check(L, function_launch(&entry->function, prepared, accesses, access_count,
                           stream_for(L, device, config->stream)));
}

// Lua launches the kernel from its instrumented module, with the threads that this one would have had. A
// cooperative grid is not checked: its barrier uses the driver's memory, and with checks it might not be
// resident.
static bool launch_checked(const Call *call, int kernel, const Config *config, int first, int count) {
  lua_State *L = call->L;
  if (config->geometry.cooperative || !push_checked_launcher(L, kernel)) return false;
  if (config->over) describe(L, config->over);
  stream_for(L, call->device, config->stream);
  push_device(L, call->device);
  Launch prepared = *prepare_launch(L, lua_touserdata(L, call->entry_index), &config->geometry);
  push_geometry(L, &prepared);
  luaL_checkstack(L, count + 1, NULL);
  if (config->stream)
    lua_pushvalue(L, config->stream_index);
  else
    lua_pushnil(L);
  for (int i = 0; i < count; i++) lua_pushvalue(L, first + i);
  lua_call(L, 4 + count, 0);
  return true;
}

// Kept apart, so that a plain launch does not pay for its frame.
__attribute__((noinline)) static void launch_anything(lua_State *L, int kernel, const Config *config,
                                                      int first, int count) {
  if (count > MAX_ARGUMENT_BYTES) raise_error(L, "no kernel takes as many as %d arguments", count);
  Call call = {.L = L, .device = choose_device(L, config, first, count)};
  Entry *entry = push_entry(L, kernel, call.device);
  call.entry = entry;
  call.entry_index = lua_gettop(L);

  _Alignas(max_align_t) char arguments[entry->argument_bytes + 1];
  memset(arguments, 0, sizeof arguments);
  pack_values(&call, first, count, arguments);

  Access accesses[2 * (count + entry->code->texture_count) + 1];
  call.accesses = accesses;
  pack_resources(&call, first, arguments);
  if (launch_checked(&call, kernel, config, first, count)) return;
  submit_launch(L, config, entry, call.device, arguments, accesses, call.access_count);
}

static int launch(lua_State *L, int kernel, const Config *config, int first, int count) {
  const LuaObject *object = lua_touserdata(L, kernel);
  Entry *entry = object->entry;
  if (entry && count == entry->count && count <= MAX_PLAIN_ARGUMENTS && entry->code->texture_count == 0) {
    _Alignas(max_align_t) char arguments[MAX_PLAIN_ARGUMENTS * sizeof(int64_t)] = {0};
    Access accesses[MAX_PLAIN_ARGUMENTS + 1];
    int top = lua_gettop(L), access_count = pack_plain_arguments(L, object, first, arguments, accesses);
    lua_settop(L, top);
    if (access_count > 0) {
      submit_launch(L, config, entry, object->device, arguments, accesses, access_count);
      return 0;
    }
  }
  launch_anything(L, kernel, config, first, count);
  return 0;
}

int launch_kernel(lua_State *L) {
  int count = lua_gettop(L) - 2;
  if (count < 0) lua_settop(L, 2);
  Config config = read_config(L, 2);
  return launch(L, 1, &config, 3, count < 0 ? 0 : count);
}

static int launch_configured(lua_State *L) {
  return launch(L, lua_upvalueindex(2), lua_touserdata(L, lua_upvalueindex(3)), 1, lua_gettop(L));
}

int configure_kernel(lua_State *L) {
  check_self(L, TYPE_KERNEL);
  lua_settop(L, 2);
  Config config = read_config(L, 2);
  lua_remove(L, 2);
  for (int field = 2; field <= lua_gettop(L); field++) keep_results_in(L, field);
  config.stream_index = lua_upvalueindex(lua_gettop(L) + 2); // the last, after the state and the config
  *(Config *)lua_newuserdatauv(L, sizeof config, 0) = config;
  lua_insert(L, 2);
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_insert(L, 1);
  lua_pushcclosure(L, launch_configured, lua_gettop(L));
  return 1;
}

// (kernel, block, shared or nil): prepares such a launch on the current device.
static const Function *prepare_block(lua_State *L, Launch *prepared) {
  check_self(L, TYPE_KERNEL);
  Geometry geometry = {.shared_bytes = lua_isnoneornil(L, 3) ? 0 : read_shared(L, 3)};
  read_size(L, 2, "block", 1, geometry.block);
  const Entry *entry = push_entry(L, 1, device_option(L, 0));
  live(L, &entry->code->object);
  check(L, function_prepare(&entry->function, &geometry, prepared));
  return &entry->function;
}

int kernel_occupancy(lua_State *L) {
  Launch prepared = {0};
  const Function *function = prepare_block(L, &prepared);
  int threads = (int)(prepared.block[0] * prepared.block[1] * prepared.block[2]), blocks = 0;
  check(L, function_occupancy(function, &prepared, &blocks));
  lua_pushinteger(L, blocks);
  lua_pushnumber(
      L, (double)(blocks * round_up(threads, 32)) /
             device_attribute(function->module->storage.resource.device, "max_threads_per_multiprocessor"));
  return 2;
}

int kernel_max_grid(lua_State *L) {
  Launch prepared = {0};
  const Function *function = prepare_block(L, &prepared);
  int blocks = 0;
  check(L, function_resident_blocks(function, &prepared, &blocks));
  lua_pushinteger(L, blocks);
  return 1;
}
