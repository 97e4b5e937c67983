// Checks each argument of a launch against its parameter, and packs it.
#include "bind/kernels/arguments.h"

#include <string.h>

#include "core/tensor_map.h"
#include "core/texture.h"

void size_over(lua_State *L, const Shape *shape, int64_t size[3]) {
  if (shape->ndim > 3)
    raise_error(L, "a launch or an extent covers at most 3 axes, not shape %s", shape_text(shape).text);
  for (int i = 0; i < 3; i++) size[i] = i < shape->ndim ? shape->extents[shape->ndim - 1 - i] : 1;
}

// The kernel's name for 0; its signature for -1; else the type of that parameter.
static const char *name_of(const Call *call, int number) {
  lua_getiuservalue(call->L, call->entry_index, ENTRY_NAMES);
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
    describe(L, &shaped->object);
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
static DType value_dtype(lua_State *L, int index, DType declared) {
  if (declared.lanes != 2 || !test_type(L, index, TYPE_COMPLEX)) return declared;
  for (int scalar = 0; scalar < SCALAR_COUNT; scalar++)
    if (dtype_equal(dtype_as_reals(dtype_of(scalar, 1)), declared)) return dtype_of(scalar, 1);
  return declared;
}

static Status pack_value(lua_State *L, int index, const Parameter *parameter, char *out) {
  switch (parameter->role) {
    case ROLE_VALUE: return to_element(L, index, value_dtype(L, index, parameter->dtype), false, out);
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
  Use use = reads || buffer->readonly ? USE_READ : USE_WRITE;
  Storage *storage = live_for(call->L, &buffer->object, use);
  if (storage->memory != MEMORY_DEVICE && !buffer->is_flag)
    return invalid("the buffer is in %s memory; move it with :to(device)", MEMORY_NAMES[storage->memory]);
  call->accesses[call->access_count++] = (Access){&storage->resource, layout_span(&buffer->layout), use};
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

// The parameter does not say whether the kernel writes through the map, so only a readonly() view counts as
// read.
static Status pack_tensor_map(Call *call, int index, char *out) {
  const TensorMapObject *given = test_type(call->L, index, TYPE_TENSOR_MAP);
  if (!given) return expected(call->L, index, "what cuda.tensor_map gives");
  describe(call->L, &given->object);
  TRY(use_buffer(call, given->buffer, false));
  memcpy(out, ((const TensorMap *)describe(call->L, &given->object))->bytes, TENSOR_MAP_BYTES);
  return OK;
}

static Status pack_resource(Call *call, int index, const Parameter *parameter, char *out) {
  lua_State *L = call->L;
  Role role = parameter->role;
  if (role == ROLE_TENSOR_MAP) return pack_tensor_map(call, index, out);
  if (role != ROLE_POINTER && role != ROLE_PITCHED &&
      (role != ROLE_HANDLE || lua_type(L, index) == LUA_TNUMBER))
    return OK;
  Type type = type_of(L, index);
  uint64_t word = 0;
  if (role == ROLE_HANDLE && type != TYPE_NULL) {
    if (type != TYPE_TEXTURE && type != TYPE_SURFACE)
      return expected(L, index, "an integer, a texture or a surface");
    TRY(use_texture(call, lua_touserdata(L, index), &word));
  } else if (type != TYPE_NULL || role == ROLE_PITCHED) {
    if (type != TYPE_BUFFER)
      return expected(L, index, role == ROLE_POINTER ? "a buffer or cuda.null" : "a buffer");
    const Buffer *buffer = lua_touserdata(L, index);
    TRY(use_buffer(call, buffer, parameter->is_const));
    if (role == ROLE_PITCHED) return pack_pitched(&buffer->layout, out);
    TRY(check_pointer(buffer, parameter));
    word = (uintptr_t)buffer->layout.data;
  }
  memcpy(out, &word, sizeof word);
  return OK;
}

void pack_values(const Call *call, int first, int count, char *arguments) {
  lua_State *L = call->L;
  const Entry *entry = call->entry;
  if (count < entry->count)
    check_argument(
        call, count,
        invalid("it is missing; the kernel takes %d arguments (%s)", entry->count, name_of(call, -1)));
  if (count > entry->count)
    raise_error(L, "%s takes %d arguments (%s), not %d", name_of(call, 0), entry->count, name_of(call, -1),
                count);
  const Parameter *parameters = entry->parameters;
  for (int i = 0; i < count; i++)
    check_argument(call, i, pack_value(L, first + i, &parameters[i], arguments + parameters[i].offset));
}

void pack_resources(Call *call, int first, char *arguments) {
  lua_State *L = call->L;
  const Code *code = call->entry->code;
  live(L, &code->object);
  const Parameter *parameters = call->entry->parameters;
  for (int i = 0; i < call->entry->count; i++)
    check_argument(call, i, pack_resource(call, first + i, &parameters[i], arguments + parameters[i].offset));
  for (int i = 0; i < code->texture_count; i++) {
    if (object_is_freed(code->textures[i]))
      raise_error(L, "a texture bound to the module has been freed; bind another, or cuda.null");
    check(L, use_texture(call, code->textures[i], &(TextureHandle){0}));
  }
}
