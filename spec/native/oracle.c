// The specs' oracle for fills and copies: a naive index loop over host buffers.
#include "base/convert.h"
#include "layouts.h"

static char *element_at(const Layout *layout, int64_t index) {
  char *address = layout->data;
  for (int axis = layout->shape.ndim - 1; axis >= 0; axis--) {
    address += index % layout->shape.extents[axis] * layout->strides[axis];
    index /= layout->shape.extents[axis];
  }
  return address;
}

// (dst, src) of one shape. The conversion of single values has specs of its own, in Lua.
static int copy(lua_State *L) {
  Layout dst = read_layout(L, 1), src = read_layout(L, 2);
  int64_t to = scalar_size(dst.dtype.scalar), from = scalar_size(src.dtype.scalar);
  for (int64_t i = 0, count = shape_count(&dst.shape); i < count; i++) {
    char *out = element_at(&dst, i), *in = element_at(&src, i);
    if (dst.dtype.scalar == src.dtype.scalar)
      memcpy(out, in, (size_t)dtype_size(dst.dtype));
    else
      for (int lane = 0; lane < dst.dtype.lanes; lane++)
        convert_scalar(out + lane * to, dst.dtype.scalar, in + lane * from, src.dtype.scalar);
  }
  return 0;
}

// (count, seed): random bytes, none of which can make a float NaN, whose payload devices may change.
static int noise(lua_State *L) {
  size_t count = (size_t)luaL_checkinteger(L, 1);
  uint64_t state = (uint64_t)luaL_checkinteger(L, 2);
  luaL_Buffer buffer;
  char *bytes = luaL_buffinitsize(L, &buffer, count);
  for (size_t i = 0; i < count; i++) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    unsigned byte = (unsigned)(state >> 56);
    bytes[i] = (char)((byte & 0x7c) == 0x7c ? byte ^ 0x38 : byte);
  }
  luaL_pushresultsize(&buffer, count);
  return 1;
}

__attribute__((visibility("default"))) int luaopen_spec_native_oracle(lua_State *L) {
  static const luaL_Reg functions[] = {{"copy", copy}, {"noise", noise}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
