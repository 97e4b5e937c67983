// The userdata of tensor maps.
#include "core/tensor_map.h"

#include "bind/kernels/kernel.h"

static int read_swizzle(lua_State *L, int options) {
  if (!push_option(L, options, "swizzle") || !lua_toboolean(L, -1)) return 0;
  int64_t bytes = 0;
  if (!to_integer(L, -1, &bytes) || (bytes != 0 && bytes != 32 && bytes != 64 && bytes != 128))
    raise_expected(L, -1, "swizzle", "32, 64 or 128 bytes");
  return (int)bytes;
}

static Status try_create(lua_State *L, const Buffer *buffer, const Shape *box, const TensorMapFormat *format,
                         TensorMap **map) {
  View view = view_for(L, buffer, USE_READ);
  return tensor_map_create(&view, box, *format, map);
}

static int new_tensor_map(lua_State *L) {
  static const char *const names[] = {"swizzle", "fill", NULL}, *const fills[] = {"zero", "nan", NULL};
  const Buffer *buffer = check_type(L, 1, TYPE_BUFFER, "the source of a tensor map");
  Shape box = check_shape(L, 2, false);
  int options = check_options(L, 3, names);
  TensorMapFormat format = {.fills_with_nan = choice_option(L, options, "fill", fills),
                            .swizzle_bytes = read_swizzle(L, options)};
  keep_results_in(L, 1);
  TensorMapObject *made = push_owner(L, TYPE_TENSOR_MAP, sizeof *made, 1);
  made->object.source = buffer->object.handle;
  made->buffer = buffer;
  made->box = box;
  lua_pushvalue(L, 1);
  lua_setiuservalue(L, -2, 1);
  TensorMap *map = NULL;
  WITH_RETRIES(L, try_create(L, buffer, &box, &format, &map));
  handle_adopt(made->object.handle, &map->resource);
  return 1;
}

static int get_source(lua_State *L, void *self) {
  describe(L, self);
  lua_getiuservalue(L, 1, 1);
  return 1;
}

static int get_box(lua_State *L, void *self) {
  const Shape *box = &((const TensorMapObject *)self)->box;
  describe(L, self);
  push_list(L, box->extents, box->ndim);
  return 1;
}

void open_tensor_maps(lua_State *L) {
  static const Property properties[] = {{"source", get_source}, {"box", get_box}, {NULL, NULL}};
  static const luaL_Reg functions[] = {{"tensor_map", new_tensor_map}, {NULL, NULL}};
  define_class(L, &(Class){"tensor_map", TYPE_TENSOR_MAP, .is_object = true, .properties = properties});
  define_functions(L, functions);
}
