// The table of include/lua_cuda.h. Its functions are called from other modules' functions, which lack our
// upvalue, so each calls a closure of ours.
#include <assert.h>
#include <lua_cuda.h>

#include "bind/memory/buffer.h"

static_assert(LUA_CUDA_MAX_AXES == MAX_AXES, "lua_cuda.h cannot change");
static_assert((int)LUA_CUDA_PINNED_MEMORY == MEMORY_PINNED &&
                  (int)LUA_CUDA_PAGEABLE_MEMORY == MEMORY_PAGEABLE,
              "lua_cuda.h cannot change");

typedef struct {
  LuaCudaBuffer shown;
  Handle storage, stream;
  Access access;
} Borrowing;

// The note made when it began came before the module's work, so another comes after that.
static int end_borrowing(lua_State *L) {
  Borrowing *borrowing = lua_touserdata(L, 1);
  Stream *stream = (Stream *)borrowing->stream.resource;
  if (stream && borrowing->storage.resource && !device_is_inherited(stream_device(stream)) &&
      order_note(stream, &borrowing->access) != OK)
    stream_synchronize(stream);
  handle_release(&borrowing->storage);
  handle_release(&borrowing->stream);
  return 0;
}

static LuaCudaBuffer show(const View *view) {
  const Layout *layout = &view->layout;
  const Device *device = view->storage->resource.device;
  LuaCudaBuffer shown = {.data = layout->data,
                         .dtype = dtype_name(layout->dtype),
                         .element_bytes = dtype_size(layout->dtype),
                         .ndim = layout->shape.ndim,
                         .size = shape_count(&layout->shape),
                         .is_contiguous = layout_is_contiguous(layout),
                         .device_kind = device_is_cpu(device) ? LUA_CUDA_CPU : LUA_CUDA_GPU,
                         .device_id = device->id,
                         .memory = (int)view->storage->memory};
  for (int axis = 0; axis < shown.ndim; axis++) {
    shown.shape[axis] = layout->shape.extents[axis];
    shown.strides[axis] = layout->strides[axis];
  }
  return shown;
}

static void hold(Handle *handle, Resource *resource) {
  resource_retain(resource);
  handle_adopt(handle, resource);
}

// (buffer, whether it is written)
static int begin_borrowing(lua_State *L) {
  const Buffer *buffer = check_type(L, 1, TYPE_BUFFER, "the argument");
  Use use = lua_toboolean(L, 2) ? USE_WRITE : USE_READ;
  if (use == USE_WRITE) check_writable(L, buffer);
  check_not_recording(L, "lend a buffer to a C module");
  Borrowing *borrowing = lua_newuserdatauv(L, sizeof *borrowing, 0);
  *borrowing = (Borrowing){0};
  set_type(L, TYPE_BORROWING);

  View view = view_for(L, buffer, use);
  Device *device = view.storage->resource.device;
  Stream *stream = stream_for(L, device, NULL);
  borrowing->shown = show(&view);
  borrowing->access = view_access(&view, use);
  if (device_is_cpu(device) || view.storage->memory != MEMORY_DEVICE)
    check(L, order_wait(borrowing->access.resource, borrowing->access.span, use));
  if (!device_is_cpu(device)) {
    check(L, order_note(stream, &borrowing->access));
    borrowing->shown.stream = stream->native;
    hold(&borrowing->stream, &stream->resource);
  }
  hold(&borrowing->storage, &view.storage->resource);
  return 1;
}

// (dtype, number of axes, pointer to the extents, pointer to a LuaCudaBuffer or NULL)
static int make_buffer(lua_State *L) {
  DType dtype = check_dtype(L, 1);
  int ndim = (int)lua_tointeger(L, 2);
  if (ndim < 1 || ndim > MAX_AXES) raise_error(L, "a buffer has from 1 to %d axes, not %d", MAX_AXES, ndim);
  push_list(L, lua_touserdata(L, 3), ndim);
  Shape shape = check_shape(L, lua_gettop(L), false);
  const LuaCudaBuffer *beside = lua_touserdata(L, 4);
  Device *device = current_device(L);
  if (beside) {
    DeviceKind kind = beside->device_kind == LUA_CUDA_GPU ? DEVICE_GPU : DEVICE_CPU;
    check(L, runtime_device(&state_of(L)->runtime, kind, beside->device_id, &device));
  }
  check(L, device_use(device));
  push_buffer(L, device, MEMORY_DEVICE, &shape, dtype, false);
  return 1;
}

static int test_buffer(lua_State *L) {
  lua_pushboolean(L, type_of(L, 1) == TYPE_BUFFER);
  return 1;
}

static const luaL_Reg CLOSURES[] = {{"lua_cuda.borrow", begin_borrowing},
                                    {"lua_cuda.new_buffer", make_buffer},
                                    {"lua_cuda.is_buffer", test_buffer},
                                    {NULL, NULL}};
enum { BORROW, NEW_BUFFER, IS_BUFFER };

static void push_closure(lua_State *L, int which) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  if (lua_getfield(L, LUA_REGISTRYINDEX, CLOSURES[which].name) == LUA_TNIL)
    luaL_error(L, "lua-cuda is not loaded in this Lua state: call lua_cuda_api first");
}

// An argument that was left out is nil, and not the closure that now lies at its index.
static void push_closure_and_value(lua_State *L, int which, int index) {
  bool is_given = !lua_isnone(L, index);
  index = lua_absindex(L, index);
  push_closure(L, which);
  if (is_given)
    lua_pushvalue(L, index);
  else
    lua_pushnil(L);
}

static int is_buffer(lua_State *L, int index) {
  push_closure_and_value(L, IS_BUFFER, index);
  lua_call(L, 1, 1);
  int answer = lua_toboolean(L, -1);
  lua_pop(L, 1);
  return answer;
}

static const LuaCudaBuffer *borrow(lua_State *L, int index, int use) {
  push_closure_and_value(L, BORROW, index);
  lua_pushboolean(L, use != LUA_CUDA_READ);
  lua_call(L, 2, 1);
  lua_toclose(L, -1);
  return lua_touserdata(L, -1);
}

static const LuaCudaBuffer *new_buffer(lua_State *L, const char *dtype, int ndim, const int64_t *shape,
                                       const LuaCudaBuffer *beside) {
  push_closure(L, NEW_BUFFER);
  lua_pushstring(L, dtype);
  lua_pushinteger(L, ndim);
  lua_pushlightuserdata(L, (void *)shape);
  lua_pushlightuserdata(L, (void *)beside);
  lua_call(L, 4, 1);
  push_closure_and_value(L, BORROW, -1);
  lua_pushboolean(L, true);
  lua_call(L, 2, 1);
  lua_insert(L, -2);
  lua_toclose(L, -2);
  return lua_touserdata(L, -2);
}

void open_c_api(lua_State *L) {
  static const LuaCudaApi api = {LUA_CUDA_API_VERSION, is_buffer, borrow, new_buffer};
  static const luaL_Reg metamethods[] = {{"__close", end_borrowing}, {"__gc", end_borrowing}, {NULL, NULL}};
  define_class(L, &(Class){.name = "loan", .type = TYPE_BORROWING, .metamethods = metamethods});
  lua_pushvalue(L, LUA_REGISTRYINDEX);
  define_functions(L, CLOSURES);
  lua_pushlightuserdata(L, (void *)&api);
  lua_setfield(L, -2, LUA_CUDA_API_KEY);
  lua_pop(L, 1);
}
