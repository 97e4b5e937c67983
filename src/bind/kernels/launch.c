// Launching a kernel: its configuration, and every argument checked against its parameter.
#include <inttypes.h>
#include <string.h>

#include "bind/kernels/kernel.h"
#include "core/texture.h"

typedef struct {
  Geometry geometry;
  const Object *stream, *over; // kept alive on the stack, or as upvalues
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

static void size_over(lua_State *L, const Shape *shape, int64_t size[3]) {
  if (shape->ndim > 3)
    raise_error(L, "a launch or an extent covers at most 3 axes, not shape %s", shape_text(shape).text);
  for (int i = 0; i < 3; i++) size[i] = i < shape->ndim ? shape->extents[shape->ndim - 1 - i] : 1;
}

// A table leaves its fields on the stack.
static Config read_config(lua_State *L, int index) {
  static const char *const names[] = {"threads", "over", "grid", "block", "shared", "stream", NULL};
  Config config = {.geometry.size = {0, 1, 1}};
  Geometry *geometry = &config.geometry;
  if (to_integer(L, index, &geometry->size[0]) && geometry->size[0] >= 0) return config;
  if (!lua_istable(L, index))
    raise_expected(L, index, "a launch's first argument",
                   "a number of threads, or a table with threads, over or grid");
  check_options(L, index, names);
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
  return config;
}

// Leaves the entry's userdata on the stack. Only the first launch on a device runs Lua.
static Entry *push_entry(lua_State *L, int kernel, Device *device) {
  Shell *shell = lua_touserdata(L, kernel);
  if (shell->device == device) {
    lua_getiuservalue(L, kernel, SHELL_ENTRY);
    return shell->entry;
  }
  lua_getiuservalue(L, kernel, SHELL_INSIDE);
  lua_getfield(L, -1, "entry_on");
  lua_insert(L, -2);
  push_device(L, device);
  lua_call(L, 2, 1);
  lua_pushvalue(L, -1);
  lua_setiuservalue(L, kernel, SHELL_ENTRY);
  *shell = (Shell){device, lua_touserdata(L, -1)};
  return shell->entry;
}

typedef struct {
  lua_State *L;
  int entry; // on the stack
  Device *device;
  Access *accesses;
  int access_count;
} Call;

// The kernel's name for 0; its signature for -1; else the type of that parameter.
static const char *name_of(const Call *call, int number) {
  lua_getiuservalue(call->L, call->entry, ENTRY_NAMES);
  lua_rawgeti(call->L, -1, number);
  return lua_tostring(call->L, -1);
}

static void check_argument(const Call *call, int i, Status status) {
  if (status != OK)
    raise_error(call->L, "argument %d of %s is %s: %s", i + 1, name_of(call, 0), name_of(call, i + 1),
                failure_message());
}

static Status expected(lua_State *L, int index, const char *wanted) {
  return invalid("it takes %s, not %s", wanted, describe_value(L, index).text);
}

static Status pack_extent(lua_State *L, int index, char *out) {
  static const char *const names[] = {"width", "height", "depth", NULL};
  int64_t size[3];
  const Buffer *shaped = test_buffer_or_array(L, index);
  if (shaped) {
    live(L, &shaped->object);
    size_over(L, &shaped->layout.shape, size);
  } else {
    if (!lua_istable(L, index)) return expected(L, index, "a buffer, or {width =, height =, depth =}");
    check_options(L, index, names);
    for (int i = 0; i < 3; i++) {
      size[i] = lua_getfield(L, index, names[i]) == LUA_TNIL && i > 0 ? 1 : check_integer(L, -1, names[i]);
      lua_pop(L, 1);
      if (size[i] < 0) return invalid("its %s cannot be negative", names[i]);
    }
  }
  memcpy(out, size, sizeof size);
  return OK;
}

// cuComplex is float2, so the value decides which of the two a parameter is.
static DType as_complex(DType declared) {
  for (int scalar = 0; scalar < SCALAR_COUNT; scalar++)
    if (dtype_equal(dtype_as_reals(dtype_of(scalar, 1)), declared)) return dtype_of(scalar, 1);
  return declared;
}

// Asked of Lua only once: its calls are a third of a launch's own time.
typedef struct {
  int index;
  Type type;
  void *object; // NULL unless it is a userdata
} Argument;

// The arguments that are plain values. Lists may run metamethods, so these come before any resource.
static Status pack_value(lua_State *L, const Argument *argument, const Parameter *parameter, char *out) {
  int index = argument->index;
  DType dtype = parameter->dtype;
  switch (parameter->role) {
    case ROLE_VALUE:
      if (dtype.lanes == 1 && !argument->object) return to_scalar(L, index, dtype.scalar, false, out);
      return to_element(L, index, argument->type == TYPE_COMPLEX ? as_complex(dtype) : dtype, false, out);
    case ROLE_HANDLE: return lua_type(L, index) == LUA_TNUMBER ? to_scalar(L, index, U64, false, out) : OK;
    case ROLE_EXTENT: return pack_extent(L, index, out);
    case ROLE_STRUCT:
      if (lua_type(L, index) != LUA_TSTRING)
        return expected(L, index, "a string of its bytes, as string.pack gives");
      if (lua_rawlen(L, index) != (size_t)parameter->size)
        return invalid("it takes a string of %d bytes, padding included, not of %llu", parameter->size,
                       lua_rawlen(L, index));
      memcpy(out, lua_tostring(L, index), (size_t)parameter->size);
      return OK;
    default: return OK;
  }
}

static Status check_device_of(const Call *call, const Resource *resource, const char *what) {
  if (resource->device == call->device) return OK;
  return invalid("the %s is on %s, and the launch is on %s", what, resource->device->label,
                 call->device->label);
}

static Status use_buffer(Call *call, const Buffer *buffer, bool reads) {
  if (object_is_freed(&buffer->object)) raise_freed(call->L, &buffer->object);
  Storage *storage = (Storage *)buffer->object.handle->resource; // the launch's device is usable
  if (storage->memory != MEMORY_DEVICE)
    return invalid("the buffer is in %s memory; move it with :to(device)", MEMORY_NAMES[storage->memory]);
  call->accesses[call->access_count++] = (Access){&storage->resource, layout_span(&buffer->layout),
                                                  reads || buffer->readonly ? USE_READ : USE_WRITE};
  return check_device_of(call, &storage->resource, "buffer");
}

static Status use_texture(Call *call, const Object *object, TextureHandle *handle) {
  Texture *texture = live(call->L, object);
  call->accesses[call->access_count++] = (Access){&texture->resource, EVERYTHING, USE_READ};
  call->accesses[call->access_count++] = texture->source;
  *handle = texture->native;
  return check_device_of(call, &texture->resource, texture->format.surface ? "surface" : "texture");
}

static Status check_pointer(const Buffer *buffer, const Parameter *parameter) {
  const Layout *layout = &buffer->layout;
  DType wanted = parameter->dtype, given = dtype_as_reals(layout->dtype);
  if (wanted.lanes && (given.scalar != wanted.scalar || (wanted.lanes > 1 && given.lanes != wanted.lanes)))
    return invalid("it takes a buffer of %s, not of %s (see :astype and :view)", dtype_name(wanted),
                   dtype_name(layout->dtype));
  if (!buffer->unchecked && !layout_is_contiguous(layout))
    return invalid(
        "the buffer is not contiguous; pass its :clone(), or its :unchecked() if the kernel knows the "
        "strides");
  if ((uintptr_t)layout->data & (uintptr_t)(parameter->alignment - 1))
    return invalid("the buffer's address is not aligned to %d bytes; pass its :clone()",
                   parameter->alignment);
  return OK;
}

static Status pack_pitched(const Layout *layout, char *out) {
  int last = layout->shape.ndim - 1;
  const int64_t *extents = layout->shape.extents, *strides = layout->strides;
  if (last < 1 || last > 2)
    return invalid("it takes a 2-D or 3-D buffer, not shape %s", shape_text(&layout->shape).text);
  int64_t width = extents[last] * dtype_size(layout->dtype), pitch = strides[last - 1],
          rows = extents[last - 1];
  bool dense = (extents[last] <= 1 || strides[last] == dtype_size(layout->dtype)) && pitch >= max64(width, 1);
  if (dense && last == 2 && strides[0] > 0 && strides[0] % pitch == 0)
    rows = strides[0] / pitch;
  else if (last == 2 && extents[0] > 1)
    dense = false;
  if (!dense || rows < extents[last - 1])
    return invalid("it takes dense rows in order, and evenly spaced slices; pass the buffer's :clone()");
  memcpy(out, (int64_t[]){(int64_t)(uintptr_t)layout->data, pitch, width, rows}, 4 * sizeof(int64_t));
  return OK;
}

static Status pack_resource(Call *call, const Argument *argument, const Parameter *parameter, char *out) {
  lua_State *L = call->L;
  int index = argument->index;
  Role role = parameter->role;
  if (role != ROLE_POINTER && role != ROLE_PITCHED &&
      (role != ROLE_HANDLE || lua_type(L, index) == LUA_TNUMBER))
    return OK;
  Type type = argument->type;
  uint64_t word = 0;
  if (role == ROLE_HANDLE && type != TYPE_NULL) {
    if (type != TYPE_TEXTURE && type != TYPE_SURFACE)
      return expected(L, index, "an integer, a texture or a surface");
    TRY(use_texture(call, argument->object, &word));
  } else if (type != TYPE_NULL || role == ROLE_PITCHED) {
    if (type != TYPE_BUFFER)
      return expected(L, index, role == ROLE_POINTER ? "a buffer or cuda.null" : "a buffer");
    const Buffer *buffer = argument->object;
    TRY(use_buffer(call, buffer, parameter->is_const));
    if (role == ROLE_PITCHED) return pack_pitched(&buffer->layout, out);
    TRY(check_pointer(buffer, parameter));
    word = (uintptr_t)buffer->layout.data;
  }
  memcpy(out, &word, sizeof word);
  return OK;
}

// That of the first argument that has one.
static Device *choose_device(lua_State *L, const Config *config, const Argument *given, int count) {
  for (int i = 0; i < count; i++)
    if (given[i].type == TYPE_BUFFER || given[i].type == TYPE_TEXTURE || given[i].type == TYPE_SURFACE)
      return device_of(L, given[i].object);
  const Object *other = config->stream ? config->stream : config->over;
  return other ? device_of(L, other) : device_option(L, 0);
}

static bool is_same_geometry(const Geometry *a, const Geometry *b) {
  return memcmp(a->size, b->size, sizeof a->size) == 0 && memcmp(a->block, b->block, sizeof a->block) == 0 &&
         a->shared_bytes == b->shared_bytes && a->counts_blocks == b->counts_blocks;
}

static Launch *prepare_launch(lua_State *L, Entry *entry, const Geometry *geometry) {
  if (is_same_geometry(geometry, &entry->last_geometry)) return &entry->last_launch;
  Launch prepared = {.argument_bytes = (size_t)entry->argument_bytes};
  check(L, function_prepare(&entry->function, geometry, &prepared));
  entry->last_geometry = *geometry;
  entry->last_launch = prepared;
  return &entry->last_launch;
}

static void submit_launch(lua_State *L, const Config *config, Entry *entry, Device *device, char *arguments,
                          Access *accesses, int access_count) {
  live(L, &entry->code->object);
  if (config->over) live(L, config->over);
  Launch *prepared = prepare_launch(L, entry, &config->geometry);
  prepared->arguments = arguments;
  check(L, function_launch(&entry->function, prepared, accesses, access_count,
                           stream_for(L, device, config->stream)));
}

// Kept apart, so that a plain launch does not pay for its frame.
__attribute__((noinline)) static void launch_anything(lua_State *L, int kernel, const Config *config,
                                                      int first, int count) {
  if (count > MAX_ARGUMENT_BYTES) raise_error(L, "no kernel takes as many as %d arguments", count);
  const State *state = state_of(L);
  Argument given[count + 1];
  for (int i = 0; i < count; i++) {
    void *object = lua_touserdata(L, first + i);
    given[i] = (Argument){first + i, object ? type_in(state, L, first + i) : TYPE_COUNT, object};
  }
  Call call = {.L = L, .device = choose_device(L, config, given, count)};
  Entry *entry = push_entry(L, kernel, call.device);
  call.entry = lua_gettop(L);
  if (count < entry->count)
    check_argument(
        &call, count,
        invalid("it is missing; the kernel takes %d arguments (%s)", entry->count, name_of(&call, -1)));
  if (count > entry->count)
    raise_error(L, "%s takes %d arguments (%s), not %d", name_of(&call, 0), entry->count, name_of(&call, -1),
                count);

  _Alignas(max_align_t) char arguments[entry->argument_bytes + 1];
  memset(arguments, 0, sizeof arguments);
  const Parameter *parameters = entry->parameters;
  for (int i = 0; i < count; i++)
    check_argument(&call, i, pack_value(L, &given[i], &parameters[i], arguments + parameters[i].offset));

  const Code *code = entry->code;
  live(L, &code->object); // which also proves the device usable
  Access accesses[2 * (count + code->texture_count) + 1];
  call.accesses = accesses;
  for (int i = 0; i < count; i++)
    check_argument(&call, i,
                   pack_resource(&call, &given[i], &parameters[i], arguments + parameters[i].offset));
  for (int i = 0; i < code->texture_count; i++) {
    if (object_is_freed(code->textures[i]))
      raise_error(L, "a texture bound to the module has been freed; bind another, or cuda.null");
    check(L, use_texture(&call, code->textures[i], &(TextureHandle){0}));
  }
  submit_launch(L, config, entry, call.device, arguments, accesses, call.access_count);
}

static int launch(lua_State *L, int kernel, const Config *config, int first, int count) {
  const Shell *shell = lua_touserdata(L, kernel);
  Entry *entry = shell->entry;
  if (entry && count == entry->count && count <= MAX_PLAIN_ARGUMENTS && entry->code->texture_count == 0) {
    _Alignas(max_align_t) char arguments[MAX_PLAIN_ARGUMENTS * sizeof(int64_t)] = {0};
    Access accesses[MAX_PLAIN_ARGUMENTS + 1];
    int top = lua_gettop(L), access_count = pack_plain_arguments(L, shell, first, arguments, accesses);
    lua_settop(L, top);
    if (access_count > 0) {
      submit_launch(L, config, entry, shell->device, arguments, accesses, access_count);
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
  *(Config *)lua_newuserdatauv(L, sizeof config, 0) = config;
  lua_insert(L, 2);
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_insert(L, 1);
  lua_pushcclosure(L, launch_configured, lua_gettop(L));
  return 1;
}

int kernel_occupancy(lua_State *L) {
  check_self(L, TYPE_KERNEL);
  Geometry geometry = {.shared_bytes = lua_isnoneornil(L, 3) ? 0 : read_shared(L, 3)};
  read_size(L, 2, "block", 1, geometry.block);
  Device *device = device_option(L, 0);
  const Entry *entry = push_entry(L, 1, device);
  live(L, &entry->code->object);
  Launch prepared;
  check(L, function_prepare(&entry->function, &geometry, &prepared));
  int threads = (int)(prepared.block[0] * prepared.block[1] * prepared.block[2]), blocks = 0;
  check(L, function_occupancy(&entry->function, &prepared, &blocks));
  lua_pushinteger(L, blocks);
  lua_pushnumber(L, (double)(blocks * round_up(threads, 32)) /
                        device_attribute(device, "max_threads_per_multiprocessor"));
  return 2;
}
