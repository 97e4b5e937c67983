// The arguments of most launches are packed buffers and numbers. This takes those in one pass, with the
// fewest calls of Lua, and leaves all else, and every error, to arguments.c.
#include <math.h>
#include <string.h>

#include "bind/kernels/arguments.h"

static bool pack_number(lua_State *L, int index, Scalar scalar, char *out) {
  if (lua_type(L, index) != LUA_TNUMBER) return false;
  double value = lua_tonumber(L, index);
  if (!(fabs(value) < 0x1p53)) return false; // a larger integer has been rounded
  int64_t whole = (int64_t)value;
  if (scalar == F32)
    memcpy(out, &(float){(float)value}, sizeof(float));
  else if (scalar == F64)
    memcpy(out, &value, sizeof value);
  else if ((double)whole != value)
    return false;
  else if (scalar == I64 || scalar == U64)
    memcpy(out, &whole, sizeof whole);
  else if ((scalar == I32 && whole == (int32_t)whole) || (scalar == U32 && whole == (uint32_t)whole))
    memcpy(out, &(uint32_t){(uint32_t)whole}, sizeof(uint32_t));
  else
    return false;
  return true;
}

// Leaves the value's metatable on the stack.
static const Buffer *to_buffer(const State *state, lua_State *L, int index) {
  if (!lua_getmetatable(L, index)) return NULL;
  const void *metatable = lua_topointer(L, -1);
  bool is_buffer =
      metatable == state->metatables[TYPE_BUFFER] || metatable == state->metatables[TYPE_BUFFER_VIEW];
  return is_buffer ? lua_touserdata(L, index) : NULL;
}

static bool pack_pointer(const Buffer *buffer, const Parameter *parameter, const Device *device, char *out,
                         Access *access) {
  if (!buffer || object_is_freed(&buffer->object) || buffer->object.is_unallocated) return false;
  Storage *storage = (Storage *)buffer->object.handle->resource;
  const Layout *layout = &buffer->layout;
  uintptr_t address = (uintptr_t)layout->data;
  if (storage->memory != MEMORY_DEVICE || storage->resource.device != device) return false;
  if (parameter->dtype.lanes && !dtype_equal(parameter->dtype, layout->dtype)) return false;
  if (address & (uintptr_t)(parameter->alignment - 1)) return false;
  int64_t bytes = dtype_size(layout->dtype);
  for (int axis = layout->shape.ndim - 1; axis >= 0; axis--) {
    if (layout->strides[axis] != bytes) return false;
    bytes *= layout->shape.extents[axis];
  }
  Use use = parameter->is_const || buffer->readonly ? USE_READ : USE_WRITE;
  *access = (Access){&storage->resource, {address, address + (uintptr_t)bytes}, use};
  memcpy(out, &address, sizeof address);
  return bytes > 0;
}

int pack_plain_arguments(lua_State *L, const LuaObject *kernel, int first, char *arguments,
                         Access *accesses) {
  const State *state = state_of(L);
  const Entry *entry = kernel->entry;
  if (state->has_deferred || state->checks_kernels) return 0;
  int access_count = 0;
  for (int i = 0; i < entry->count; i++) {
    const Parameter *parameter = &entry->parameters[i];
    char *out = arguments + parameter->offset;
    bool is_packed = false;
    if (parameter->role == ROLE_POINTER)
      is_packed = pack_pointer(to_buffer(state, L, first + i), parameter, kernel->device, out,
                               &accesses[access_count++]);
    else if (parameter->role == ROLE_VALUE && parameter->dtype.lanes == 1)
      is_packed = pack_number(L, first + i, parameter->dtype.scalar, out);
    if (!is_packed) return 0;
  }
  return access_count;
}
