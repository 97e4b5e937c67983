// New buffers.
#include "bind/tables/column.h"
#include "core/copy.h"
#include "core/graph_memory.h"

static const char *const PLACE_OPTIONS[] = {"dtype", "device", "memory", "pitched", NULL};

Buffer *push_buffer(lua_State *L, Device *device, Memory memory, const Shape *shape, DType dtype,
                    bool pitched) {
  check(L, shape_check_size(shape, dtype));
  pitched = pitched && shape->ndim > 1;
  Shape padded = *shape;
  if (pitched) {
    padded.extents[shape->ndim - 1] =
        round_up(shape->extents[shape->ndim - 1] * dtype_size(dtype), BLOCK_ALIGNMENT);
    check(L, shape_check_size(&padded, dtype_of(U8, 1)));
  }
  int64_t bytes = shape_count(&padded) * (pitched ? 1 : dtype_size(dtype));
  relieve_pressure(L);
  Buffer *buffer = push_owner(L, TYPE_BUFFER, sizeof *buffer, 1); // It may become a column.
  Storage *storage = NULL;
  WITH_RETRIES(L, storage_allocate(stream_for(L, device, NULL), memory, bytes, &storage));
  handle_adopt(buffer->object.handle, &storage->resource);
  buffer->layout = layout_rows(storage->data, shape, dtype, pitched ? BLOCK_ALIGNMENT : 1);
  return buffer;
}

// Reads a shape at index 1 and `dtype?, opts?` from `rest` on. `value` is filled in first, if there is one,
// so that a bad value allocates nothing.
static Buffer *push_described(lua_State *L, int rest, int value, Element *element) {
  Shape shape = check_shape(L, 1, false);
  DType dtype = {0};
  int options = check_dtype_and_options(L, rest, PLACE_OPTIONS, &dtype);
  bool chosen = dtype.lanes != 0;
  if (!chosen) dtype = value ? natural_dtype(L, value) : dtype_of(F32, 1);
  if (value) check(L, to_element(L, value, dtype, !chosen, element));
  Memory memory = (Memory)choice_option(L, options, "memory", MEMORY_NAMES);
  bool pitched = boolean_option(L, options, "pitched", false);
  return push_buffer(L, device_option(L, options), memory, &shape, dtype, pitched);
}

static int empty(lua_State *L) {
  push_described(L, 2, 0, NULL);
  return 1;
}

// As `empty`, for the script, which may leave the buffer unwritten until a graph has been recorded.
static int unwritten(lua_State *L) {
  const Buffer *buffer = push_described(L, 2, 0, NULL);
  Graph *recording = state_of(L)->runtime.recording;
  if (recording) {
    Storage *storage = live(L, &buffer->object);
    check(L, graph_preserve(recording, stream_for(L, storage->resource.device, NULL), storage));
  }
  return 1;
}

static int full(lua_State *L) {
  Element value = {{0}};
  lua_settop(L, 4);
  fill_with(L, push_described(L, 3, 2, &value), &value, NULL);
  return 1;
}

static int full_of(lua_State *L, int value) {
  lua_settop(L, 3);
  lua_pushinteger(L, value);
  lua_insert(L, 2);
  return full(L);
}

static int zeros(lua_State *L) { return full_of(L, 0); }
static int ones(lua_State *L) { return full_of(L, 1); }

static int push_copy(lua_State *L, const Buffer *src, DType dtype, int options) {
  const Storage *storage = describe(L, &src->object);
  Device *device = storage->resource.device;
  Memory memory = storage->memory;
  if (push_option(L, options, "memory")) memory = (Memory)check_choice(L, -1, "memory", MEMORY_NAMES);
  if (push_option(L, options, "device")) device = check_device(L, -1);
  bool pitched = boolean_option(L, options, "pitched", false);
  check(L, device_use(device));
  copy_between(L, push_buffer(L, device, memory, &src->layout.shape, dtype, pitched), src, NULL);
  return 1;
}

static int clone_buffer(lua_State *L) {
  const Buffer *src = self_buffer(L);
  DType dtype = src->layout.dtype;
  int options = check_options(L, 2, PLACE_OPTIONS);
  if (push_option(L, options, "dtype")) dtype = check_dtype(L, -1);
  if (!dtype_equal(dtype, src->layout.dtype)) refuse_conversion(L, src);
  push_copy(L, src, dtype, options);
  if (!dtype_equal(dtype, src->layout.dtype)) return 1;
  if (src->object.column) inherit_column_type(L);
  ((Object *)lua_touserdata(L, -1))->file_type = src->object.file_type;
  return 1;
}

static int astype(lua_State *L) {
  const Buffer *src = self_buffer(L);
  DType dtype = check_dtype(L, 2);
  refuse_conversion(L, src);
  return defer_conversion(L, src, dtype) ? 1 : push_copy(L, src, dtype, 0);
}

const luaL_Reg COPYING_METHODS[] = {{"clone", clone_buffer}, {"astype", astype}, {NULL, NULL}};

// (table, dtype?): the shape and dtype that the table would have as a buffer.
static int measure_table(lua_State *L) {
  DType dtype = lua_isnoneornil(L, 2) ? (DType){0} : check_dtype(L, 2);
  Shape shape = table_shape(L, 1, &dtype);
  if (shape.ndim == 0) shape = (Shape){1, {1}};
  push_list(L, shape.extents, shape.ndim);
  lua_pushstring(L, dtype_name(dtype));
  return 2;
}

// (buffer, table, exact): copies the table's values in row-major order, whatever its nesting.
static int pour_table(lua_State *L) {
  const Buffer *dst = self_buffer(L);
  Layout host = pack_table(L, 2, dst->layout.dtype, lua_toboolean(L, 3));
  check(L, layout_reshape(&host, &dst->layout.shape));
  copy_from_host(L, dst, &host, NULL);
  return 0;
}

// (contiguous device buffer, first, step, last?): a real sequence if `last` is given.
static int write_sequence(lua_State *L) {
  const Buffer *dst = self_buffer(L);
  Sequence sequence = {.is_real = !lua_isnoneornil(L, 4)};
  if (sequence.is_real) {
    sequence.real_first = lua_tonumber(L, 2);
    sequence.real_step = lua_tonumber(L, 3);
    sequence.real_last = lua_tonumber(L, 4);
  } else {
    sequence.first = lua_tointeger(L, 2);
    sequence.step = lua_tointeger(L, 3);
  }
  View view = view_of(L, dst);
  check(L, view_sequence(&view, sequence, stream_for(L, view.storage->resource.device, NULL)));
  return 0;
}

static void read_strides(lua_State *L, int index, Layout *layout) {
  if (!lua_istable(L, index) || length_of(L, index) != layout->shape.ndim)
    raise_error(L, "strides must be a list of one number for each axis of shape %s",
                shape_text(&layout->shape).text);
  for (int axis = 0; axis < layout->shape.ndim; axis++) {
    lua_geti(L, index, axis + 1);
    layout->strides[axis] = check_integer(L, -1, "a stride");
    lua_pop(L, 1);
  }
}

static int wrap(lua_State *L) {
  static const char *const names[] = {"dtype", "strides", "device", "memory", "owner", NULL};
  lua_settop(L, 4);
  char *address = (char *)(uintptr_t)check_address(L, 1, "the pointer");
  Shape shape = check_shape(L, 2, false);
  DType dtype = {0};
  int options = check_dtype_and_options(L, 3, names, &dtype);
  if (!dtype.lanes) raise_error(L, "cuda.wrap needs the dtype of the memory");
  check(L, shape_check_size(&shape, dtype));
  if (!address && shape_count(&shape)) raise_error(L, "cannot wrap a null pointer");
  Layout layout = layout_packed(address, &shape, dtype);
  bool has_strides = push_option(L, options, "strides");
  if (has_strides) read_strides(L, lua_gettop(L), &layout);
  check(L, layout_check_strides(&layout));
  Memory memory = (Memory)choice_option(L, options, "memory", MEMORY_NAMES);
  Device *device = device_option(L, options);
  bool owned = push_option(L, options, "owner");
  if (owned) keep_results_in(L, -1);

  Buffer *buffer = push_owner(L, TYPE_BUFFER, sizeof *buffer, 0);
  buffer->layout = layout;
  buffer->readonly = has_strides && layout_repeats(&layout);
  int anchor = 0;
  if (owned) {
    lua_pushvalue(L, -2);
    anchor = luaL_ref(L, LUA_REGISTRYINDEX);
  }
  Storage *storage = NULL;
  Status status = storage_wrap(device, memory, address, &storage);
  if (status != OK && anchor) luaL_unref(L, LUA_REGISTRYINDEX, anchor);
  check(L, status);
  storage->anchor = anchor;
  handle_adopt(buffer->object.handle, &storage->resource);
  return 1;
}

void open_creation(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"empty", empty},
      {"unwritten", unwritten},
      {"zeros", zeros},
      {"ones", ones},
      {"full", full},
      {"wrap", wrap},
      {"measure_table", measure_table},
      {"pour_table", pour_table},
      {"write_sequence", write_sequence},
      {NULL, NULL},
  };
  define_functions(L, functions);
}
