// The buffer userdata and its fields.
#include "bind/memory/buffer.h"

#include "bind/tables/column.h"

const char *const MEMORY_NAMES[] = {"device", "pinned", "pageable", NULL};

static Buffer *not_freed(lua_State *L, Buffer *buffer) {
  if (object_is_freed(&buffer->object)) raise_freed(L, &buffer->object);
  return buffer;
}

Buffer *self_buffer(lua_State *L) { return not_freed(L, check_self(L, TYPE_BUFFER)); }

Buffer *test_buffer_or_array(lua_State *L, int index) {
  Buffer *buffer = test_type(L, index, TYPE_BUFFER);
  return buffer ? buffer : test_type(L, index, TYPE_ARRAY);
}

Buffer *self_buffer_or_array(lua_State *L) {
  Buffer *buffer = test_buffer_or_array(L, 1);
  return buffer ? not_freed(L, buffer) : self_buffer(L);
}

void check_writable(lua_State *L, const Buffer *buffer) {
  if (buffer->readonly) raise_error(L, "the buffer is read-only: it is a broadcast, or a :readonly() view");
}

static const Layout *layout_of(lua_State *L, void *self) { return &not_freed(L, self)->layout; }

static int push_integer(lua_State *L, int64_t value) {
  lua_pushinteger(L, value);
  return 1;
}

int get_shape(lua_State *L, void *self) {
  const Shape *shape = &layout_of(L, self)->shape;
  push_list(L, shape->extents, shape->ndim);
  return 1;
}

int get_dtype_name(lua_State *L, void *self) {
  lua_pushstring(L, dtype_name(layout_of(L, self)->dtype));
  return 1;
}

int get_size(lua_State *L, void *self) { return push_integer(L, shape_count(&layout_of(L, self)->shape)); }
int get_nbytes(lua_State *L, void *self) { return push_integer(L, layout_bytes(layout_of(L, self))); }
static int get_ndim(lua_State *L, void *self) { return push_integer(L, layout_of(L, self)->shape.ndim); }

static int push_address(lua_State *L, const Buffer *buffer) {
  if (buffer->object.is_unallocated) live(L, &buffer->object);
  return push_integer(L, (int64_t)(uintptr_t)buffer->layout.data);
}

// Nothing is known of what will use the address, so checked kernels may touch the memory from now on.
static int get_ptr(lua_State *L, void *self) {
  const Buffer *buffer = not_freed(L, self);
  queue_all_deferred(L);
  push_address(L, buffer);
  Handle *handle = buffer->object.handle;
  const Storage *storage = (Storage *)handle->resource;
  if (storage && (storage->memory != MEMORY_PAGEABLE || device_is_cpu(storage->resource.device)))
    handle->exposed = span_union(handle->exposed, layout_span(&buffer->layout));
  return 1;
}

// (buffer): its `ptr`, for code that only looks at it.
static int address(lua_State *L) { return push_address(L, self_buffer(L)); }

static int get_strides(lua_State *L, void *self) {
  const Layout *layout = layout_of(L, self);
  push_list(L, layout->strides, layout->shape.ndim);
  return 1;
}

// The stride `up` axes above the last, as if missing axes had been packed on top.
static int64_t pitch_above(const Layout *layout, int up) {
  int axis = layout->shape.ndim - 1 - up;
  return axis >= 0 ? layout->strides[axis] : abs64(layout->strides[0]) * layout->shape.extents[0];
}

static int get_pitch(lua_State *L, void *self) { return push_integer(L, pitch_above(layout_of(L, self), 1)); }
static int get_slice_pitch(lua_State *L, void *self) {
  return push_integer(L, pitch_above(layout_of(L, self), 2));
}

static int get_texture_offset(lua_State *L, void *self) {
  return push_integer(L, (int64_t)((uintptr_t)layout_of(L, self)->data % BLOCK_ALIGNMENT));
}

static int get_contiguous(lua_State *L, void *self) {
  lua_pushboolean(L, layout_is_contiguous(layout_of(L, self)));
  return 1;
}

static int get_memory(lua_State *L, void *self) {
  lua_pushstring(L, MEMORY_NAMES[((Storage *)not_freed(L, self)->object.handle->resource)->memory]);
  return 1;
}

static int get_base(lua_State *L, void *self) {
  if (not_freed(L, self)->object.owns)
    lua_pushvalue(L, 1);
  else
    lua_getiuservalue(L, 1, 1);
  return 1;
}

static int length(lua_State *L) {
  return push_integer(L, layout_of(L, lua_touserdata(L, 1))->shape.extents[0]);
}

static int synchronize(lua_State *L) {
  check_not_recording(L, "wait for results");
  View view = view_of(L, self_buffer(L));
  check(L, order_wait(&view.storage->resource, layout_span(&view.layout), USE_WRITE));
  lua_settop(L, 1);
  return 1;
}

// (buffer): a later wait for its queued uses then waits for no work that is queued after this.
static int fence(lua_State *L) {
  order_fence(&view_of(L, self_buffer(L)).storage->resource);
  return 0;
}

static int set_bytes(lua_State *L) {
  Buffer bytes = *self_buffer(L);
  int64_t byte = check_integer(L, 2, "the byte");
  if (byte < 0 || byte > UINT8_MAX) raise_expected(L, 2, "the byte", "from 0 to 255");
  Element value;
  for (int i = 0; i < COUNT_OF(value.words); i++) value.words[i] = (uint64_t)byte * 0x0101010101010101;
  fill_with(L, &bytes, &value, only_stream_option(L, 3));
  lua_settop(L, 1);
  return 1;
}

void open_buffers(lua_State *L) {
  static const Property properties[] = {
      {"shape", get_shape},
      {"strides", get_strides},
      {"ndim", get_ndim},
      {"size", get_size},
      {"nbytes", get_nbytes},
      {"dtype", get_dtype_name},
      {"memory", get_memory},
      {"ptr", get_ptr},
      {"pitch", get_pitch},
      {"slice_pitch", get_slice_pitch},
      {"contiguous", get_contiguous},
      {"base", get_base},
      {"labels", get_labels},
      {"time", get_time},
      {"texture_offset", get_texture_offset},
      {NULL, NULL},
  };
  static const luaL_Reg methods[] = {
      {"slice", buffer_slice},      {"get", buffer_get},   {"set", buffer_set}, {"memset", set_bytes},
      {"synchronize", synchronize}, {"keep", buffer_keep}, {NULL, NULL},
  };
  static const luaL_Reg metamethods[] = {
      {"__index", buffer_index}, {"__newindex", buffer_newindex}, {"__len", length}, {NULL, NULL}};
  define_class(L, &(Class){"buffer", TYPE_BUFFER, .is_object = true, .has_views = true,
                           .methods = {methods, VIEW_METHODS, TRANSFER_METHODS, COPYING_METHODS,
                                       READINESS_METHODS, DLPACK_METHODS},
                           .metamethods = metamethods, .properties = properties});
  define_functions(L, VIEW_FUNCTIONS);
  define_functions(L, (const luaL_Reg[]){{"fence", fence}, {"address", address}, {NULL, NULL}});
}
