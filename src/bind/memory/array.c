// The userdata of CUDA arrays, their slices and their runs.
#include <inttypes.h>

#include "bind/memory/buffer.h"

static Buffer *self_array(lua_State *L) {
  Buffer *array = check_self(L, TYPE_ARRAY);
  live(L, &array->object);
  return array;
}

static int read_levels(lua_State *L, int options, const ArrayFormat *format) {
  int most = array_most_levels(format);
  if (!push_option(L, options, "levels")) return 0;
  if (lua_isboolean(L, -1)) return lua_toboolean(L, -1) ? most : 0;
  int64_t levels = 0;
  if (!to_integer(L, -1, &levels) || levels < 1 || levels > most)
    raise_expected(L, -1, "levels", text_of("true, or from 1 to %d for this shape", most).text);
  return (int)levels;
}

static int new_array(lua_State *L) {
  static const char *const names[] = {"dtype", "layered", "cubemap", "levels", "surface", "device", NULL};
  const Buffer *source = test_type(L, 1, TYPE_BUFFER);
  Shape shape = source ? source->layout.shape : check_shape(L, 1, false);
  DType dtype = source ? source->layout.dtype : dtype_of(F32, 1);
  int options = check_dtype_and_options(L, 2, names, &dtype);
  ArrayFormat format = {.dtype = dtype,
                        .cubemap = boolean_option(L, options, "cubemap", false),
                        .surface = boolean_option(L, options, "surface", false)};
  format.layered = boolean_option(L, options, "layered", format.cubemap && shape.ndim > 3);
  check(L, array_describe(&shape, &format));
  format.levels = read_levels(L, options, &format);
  Device *device = source && !push_option(L, options, "device") ? device_of(L, &source->object)
                                                                : device_option(L, options);

  relieve_pressure(L);
  Buffer *made = push_owner(L, TYPE_ARRAY, sizeof *made, 0);
  Array *array = NULL;
  WITH_RETRIES(L, array_create(device, &format, source ? stream_for(L, device, NULL) : NULL, &array));
  handle_adopt(made->object.handle, &array->resource);
  made->layout = array_level_layout(array, 0);
  if (source) copy_from(L, made, 1, NULL);
  return 1;
}

static int slice(lua_State *L) {
  Buffer part = *self_array(L);
  slice_layout(L, &part.layout, 2, lua_gettop(L) - 1, false);
  if (part.layout.shape.ndim == 0)
    push_only_element(L, &part);
  else
    push_view(L, &part.layout);
  return 1;
}

static int flat(lua_State *L) {
  Layout layout = self_array(L)->layout;
  if (!layout_is_contiguous(&layout))
    raise_error(L, "a run is taken from a whole array, or from a slice of whole rows");
  check(L, layout_reshape(&layout, &(Shape){1, {shape_count(&layout.shape)}}));
  lua_settop(L, 3);
  lua_createtable(L, 2, 0);
  for (int i = 1; i <= 2; i++) {
    lua_pushinteger(L, lua_isnil(L, 1 + i) ? 3 - 2 * i : check_integer(L, 1 + i, "an end of a run"));
    lua_rawseti(L, -2, i);
  }
  slice_layout(L, &layout, 4, 1, false);
  push_view(L, &layout);
  return 1;
}

static int count_levels(lua_State *L, const Buffer *array) {
  return array->object.owns ? array_level_count(&((const Array *)describe(L, &array->object))->format) : 1;
}

static int get_levels(lua_State *L, void *self) {
  describe(L, self);
  lua_pushinteger(L, count_levels(L, self));
  return 1;
}

static int has_mipmaps(lua_State *L) {
  const Buffer *array = self_array(L);
  lua_pushboolean(L, array->object.owns && ((const Array *)describe(L, &array->object))->format.levels);
  return 1;
}

static int level(lua_State *L) {
  const Buffer *array = self_array(L);
  int number = (int)check_position(L, 2, count_levels(L, array), "a level");
  Layout layout = array->object.owns ? array_level_layout(live(L, &array->object), number) : array->layout;
  push_view(L, &layout);
  return 1;
}

void open_arrays(lua_State *L) {
  static const Property properties[] = {
      {"shape", get_shape},   {"dtype", get_dtype_name}, {"size", get_size},
      {"nbytes", get_nbytes}, {"levels", get_levels},    {NULL, NULL},
  };
  static const luaL_Reg methods[] = {{"slice", slice}, {"flat", flat}, {"level", level}, {NULL, NULL}};
  static const luaL_Reg functions[] = {
      {"texture_array", new_array}, {"has_mipmaps", has_mipmaps}, {NULL, NULL}};
  define_class(L, &(Class){"array", TYPE_ARRAY, .is_object = true, .has_views = true,
                           .methods = {methods, TRANSFER_METHODS}, .properties = properties});
  define_functions(L, functions);
}
