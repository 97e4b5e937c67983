// The other side of DLPack. It declares the structs by itself, as dlpack.h nests them.
#include <lauxlib.h>
#include <lua.h>
#include <pthread.h>
#include <stdint.h>

enum { MOST_AXES = 12 };

typedef struct Managed {
  struct {
    uint32_t major, minor;
  } version;
  void *manager_ctx;
  void (*deleter)(struct Managed *);
  uint64_t flags;
  struct {
    void *data;
    struct {
      int32_t type, id;
    } device;
    int32_t ndim;
    struct {
      uint8_t code, bits;
      uint16_t lanes;
    } dtype;
    int64_t *shape, *strides;
    uint64_t byte_offset;
  } tensor;
} Managed;

static int deletions;
static Managed *held;

static void count_deletion(Managed *managed) {
  (void)managed;
  deletions++;
}

static lua_Integer field(lua_State *L, const char *name, lua_Integer otherwise) {
  lua_getfield(L, 1, name);
  return luaL_optinteger(L, -1, otherwise);
}

static int read_list(lua_State *L, const char *name, int64_t *list) {
  int count = lua_getfield(L, 1, name) == LUA_TTABLE ? (int)lua_rawlen(L, -1) : 0;
  for (int i = 0; i < count && i < MOST_AXES; i++, lua_pop(L, 1)) {
    lua_rawgeti(L, -1, i + 1);
    list[i] = lua_tointeger(L, -1);
  }
  return count;
}

// (fields): the one tensor that there is, over the floats 1 to 24.
static int make(lua_State *L) {
  static Managed managed;
  static int64_t shape[MOST_AXES], strides[MOST_AXES];
  static float values[24];
  for (int i = 0; i < 24; i++) values[i] = (float)i + 1;
  managed = (Managed){.version.major = (uint32_t)field(L, "major", 1),
                      .deleter = count_deletion,
                      .flags = (uint64_t)field(L, "flags", 0)};
  managed.tensor.data = (void *)(uintptr_t)field(L, "data", (lua_Integer)(uintptr_t)values);
  managed.tensor.device.type = (int32_t)field(L, "device", 1);
  managed.tensor.device.id = (int32_t)field(L, "id", 0);
  managed.tensor.dtype.code = (uint8_t)field(L, "code", 2);
  managed.tensor.dtype.bits = (uint8_t)field(L, "bits", 32);
  managed.tensor.dtype.lanes = (uint16_t)field(L, "lanes", 1);
  managed.tensor.byte_offset = (uint64_t)field(L, "offset", 0);
  managed.tensor.ndim = read_list(L, "shape", shape);
  managed.tensor.shape = shape;
  managed.tensor.strides = read_list(L, "strides", strides) ? strides : NULL;
  lua_pushlightuserdata(L, &managed);
  return 1;
}

static void set_integer(lua_State *L, const char *name, lua_Integer value) {
  lua_pushinteger(L, value);
  lua_setfield(L, -2, name);
}

static void set_list(lua_State *L, const char *name, const int64_t *list, int count) {
  lua_newtable(L);
  for (int i = 0; i < count; i++) {
    lua_pushinteger(L, list[i]);
    lua_rawseti(L, -2, i + 1);
  }
  lua_setfield(L, -2, name);
}

static int describe(lua_State *L) {
  const Managed *managed = lua_touserdata(L, 1);
  lua_newtable(L);
  set_integer(L, "major", managed->version.major);
  set_integer(L, "flags", (lua_Integer)managed->flags);
  set_integer(L, "data",
              (lua_Integer)(uintptr_t)managed->tensor.data + (lua_Integer)managed->tensor.byte_offset);
  set_integer(L, "device", managed->tensor.device.type);
  set_integer(L, "code", managed->tensor.dtype.code);
  set_integer(L, "bits", managed->tensor.dtype.bits);
  set_integer(L, "lanes", managed->tensor.dtype.lanes);
  set_list(L, "shape", managed->tensor.shape, managed->tensor.ndim);
  set_list(L, "strides", managed->tensor.strides, managed->tensor.ndim);
  return 1;
}

// (tensor in host memory, count)
static int read_bytes(lua_State *L) {
  lua_pushlstring(L, ((Managed *)lua_touserdata(L, 1))->tensor.data, (size_t)luaL_checkinteger(L, 2));
  return 1;
}

static void *call_deleter(void *managed) {
  ((Managed *)managed)->deleter(managed);
  return NULL;
}

// (value): deletes it, on another thread, if it is a tensor. Any other value is given back.
static int delete_tensor(lua_State *L) {
  lua_settop(L, 1);
  if (!lua_islightuserdata(L, 1)) return 1;
  pthread_t thread;
  pthread_create(&thread, NULL, call_deleter, lua_touserdata(L, 1));
  pthread_join(thread, NULL);
  return 0;
}

// (tensor?): gives the one that was held before, so that it can pass between Lua states.
static int hold(lua_State *L) {
  Managed *before = held;
  held = lua_touserdata(L, 1);
  lua_pushlightuserdata(L, before);
  return 1;
}

// Since the last call.
static int count_deletions(lua_State *L) {
  lua_pushinteger(L, deletions);
  deletions = 0;
  return 1;
}

__attribute__((visibility("default"))) int luaopen_spec_native_dlpack(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"make", make}, {"describe", describe},         {"read", read_bytes}, {"delete", delete_tensor},
      {"hold", hold}, {"deletions", count_deletions}, {NULL, NULL},
  };
  luaL_newlib(L, functions);
  return 1;
}
