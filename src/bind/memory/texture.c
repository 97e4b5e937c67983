// The texture and surface userdata.
#include "core/texture.h"

#include <math.h>

#include "base/convert.h"
#include "bind/memory/buffer.h"

static const char *const FILTERS[] = {"nearest", "linear", NULL};
static const char *const READS[] = {"element", "normalized", NULL};
static const char *const ADDRESSES[] = {"clamp", "wrap", "mirror", "border", NULL};

static void read_addresses(lua_State *L, int index, int dimensions, TextureFormat *format) {
  bool listed = lua_istable(L, index);
  lua_Integer count = listed ? length_of(L, index) : dimensions;
  if (count < 1 || count > dimensions)
    raise_error(L, "address lists %lld modes, and the texture has %d axes", count, dimensions);
  for (int i = 0; i < count; i++) {
    if (listed) lua_geti(L, index, i + 1);
    format->address[i] = (AddressMode)check_choice(L, listed ? -1 : index, "address", ADDRESSES);
  }
}

// The colour is in the units that a read gives. The hardware keeps it as a texel, and so does this.
static void read_border(lua_State *L, int index, TextureFormat *format) {
  bool used = false;
  for (int i = 0; i < 3; i++) used = used || format->address[i] == ADDRESS_BORDER;
  if (!used) raise_error(L, "a border colour would be ignored without address = \"border\"");
  DType dtype = format->normalized_read ? texture_result(format) : dtype_as_reals(format->format.dtype);
  Element colour;
  check(L, to_element(L, index, dtype, false, &colour));
  converter(F64, dtype.scalar)((char *)format->border, sizeof(double), (char *)&colour,
                               scalar_size(dtype.scalar), dtype.lanes);
  Scalar stored = format->format.dtype.scalar;
  for (int i = 0;
       i < dtype.lanes && format->normalized_read && scalar_is_integer(stored) && scalar_size(stored) <= 2;
       i++) {
    int least = SCALARS[stored].kind == KIND_SIGNED ? -1 : 0;
    if (!(format->border[i] >= least && format->border[i] <= 1))
      raise_error(L, "with read = \"normalized\", a border colour runs from %d to 1, not %g", least,
                  format->border[i]);
    format->border[i] = round(format->border[i] * normalized_one(stored)) / normalized_one(stored);
  }
}

static int read_anisotropy(lua_State *L, int options) {
  enum { MOST = 16 };
  int64_t ratio = push_option(L, options, "anisotropy") ? check_integer(L, -1, "anisotropy") : 1;
  if (ratio < 1 || ratio > MOST) raise_expected(L, -1, "anisotropy", "from 1 to 16");
  return (int)ratio;
}

// An array stands for all its levels, and a view for the one that it covers.
static int level_of(lua_State *L, const Buffer *source) {
  if (source->object.owns) return ALL_LEVELS;
  ArrayView part = {live(L, &source->object), source->layout};
  int level = array_level_of(&part);
  Layout whole = array_level_layout(part.array, level);
  if (!shape_equal(&whole.shape, &part.layout.shape))
    raise_error(L, "a texture or a surface covers a whole array or a whole level, not a slice of one");
  return level;
}

static Status try_create(lua_State *L, const Buffer *source, const TextureFormat *format, Texture **texture) {
  if (!format)
    return surface_over_array(live(L, &source->object), (int)max64(level_of(L, source), 0), texture);
  if (source->object.type == TYPE_ARRAY)
    return texture_over_array(live(L, &source->object), level_of(L, source), *format, texture);
  View view = view_for(L, source, USE_READ);
  return texture_over_view(&view, *format, texture);
}

// Over the source at index 1. Without a format it is a surface.
static int push_over_source(lua_State *L, const TextureFormat *format) {
  const Buffer *source = lua_touserdata(L, 1);
  keep_results_in(L, 1);
  Object *object = push_owner(L, format ? TYPE_TEXTURE : TYPE_SURFACE, sizeof *object, 1);
  object->source = source->object.handle;
  lua_pushvalue(L, 1);
  lua_setiuservalue(L, -2, 1);
  Texture *texture = NULL;
  WITH_RETRIES(L, try_create(L, source, format, &texture));
  handle_adopt(object->handle, &texture->resource);
  return 1;
}

static int new_texture(lua_State *L) {
  static const char *const names[] = {"filter",     "address",    "normalized", "read",     "border",
                                      "mip_filter", "anisotropy", "srgb",       "seamless", NULL};
  Type type = type_of(L, 1);
  if (type != TYPE_ARRAY && type != TYPE_BUFFER)
    raise_expected(L, 1, "the source of a texture", "an array or a buffer");
  const Buffer *source = lua_touserdata(L, 1);
  ArrayFormat array = {.dimensions = (int)min64(source->layout.shape.ndim, 3)};
  if (type == TYPE_ARRAY) array = ((Array *)live(L, &source->object))->format;
  int dimensions = array.dimensions;
  bool must_normalize = array.cubemap || (array.levels && source->object.owns);

  int options = check_options(L, 2, names);
  TextureFormat format = {.format.dtype = source->layout.dtype,
                          .linear_filter = choice_option(L, options, "filter", FILTERS),
                          .linear_mip_filter = choice_option(L, options, "mip_filter", FILTERS),
                          .anisotropy = read_anisotropy(L, options),
                          .srgb = boolean_option(L, options, "srgb", false),
                          .seamless = boolean_option(L, options, "seamless", false),
                          .normalized_coordinates = boolean_option(L, options, "normalized", must_normalize)};
  format.normalized_read =
      push_option(L, options, "read") ? choice_option(L, options, "read", READS) : format.srgb;
  if (push_option(L, options, "address")) {
    if (type == TYPE_BUFFER && dimensions == 1)
      raise_error(L,
                  "a texture over a 1-D buffer ignores address, and reads 0 outside; copy the buffer to a "
                  "cuda.texture_array");
    read_addresses(L, lua_gettop(L), dimensions, &format);
  }
  if (push_option(L, options, "border")) read_border(L, lua_gettop(L), &format);

  return push_over_source(L, &format);
}

static int new_surface(lua_State *L) {
  check_type(L, 1, TYPE_ARRAY, "the source of a surface");
  return push_over_source(L, NULL);
}

static int get_source(lua_State *L, void *self) {
  live(L, self);
  lua_getiuservalue(L, 1, 1);
  return 1;
}

static int get_handle(lua_State *L, void *self) {
  lua_pushinteger(L, (lua_Integer)((Texture *)live(L, self))->native);
  return 1;
}

// Gives the number of coordinates, the number of layers or nil, the dtype of results, and whether it has
// mipmaps.
static int describe_texture(lua_State *L) {
  const TextureFormat texture = ((Texture *)live(L, check_self(L, TYPE_TEXTURE)))->format;
  const ArrayFormat *format = &texture.format;
  lua_pushinteger(L, format->dimensions + format->cubemap);
  if (format->layered)
    lua_pushinteger(L, format->size[2] / (format->cubemap ? CUBE_FACES : 1));
  else
    lua_pushnil(L);
  lua_pushstring(L, dtype_name(texture_result(&texture)));
  lua_pushboolean(L, format->levels);
  return 4;
}

// Gives those that apply to its source, with a mode for each axis and a border colour.
static int texture_options(lua_State *L) {
  const TextureFormat format = ((Texture *)live(L, check_self(L, TYPE_TEXTURE)))->format;
  lua_newtable(L);
  set_string_field(L, "filter", FILTERS[format.linear_filter]);
  set_string_field(L, "read", READS[format.normalized_read]);
  set_boolean_field(L, "normalized", format.normalized_coordinates);
  if (format.srgb) set_boolean_field(L, "srgb", true);
  if (format.format.cubemap) set_boolean_field(L, "seamless", format.seamless);
  if (format.format.levels) {
    set_string_field(L, "mip_filter", FILTERS[format.linear_mip_filter]);
    set_integer_field(L, "anisotropy", format.anisotropy);
  }
  if (texture_is_linear_memory(&format)) return 1;
  lua_newtable(L);
  for (int i = 0; i < format.format.dimensions; i++) {
    lua_pushstring(L, ADDRESSES[format.address[i]]);
    lua_rawseti(L, -2, i + 1);
  }
  DType result = texture_result(&format);
  Element colour;
  converter(result.scalar, F64)((char *)&colour, scalar_size(result.scalar), (const char *)format.border,
                                sizeof(double), result.lanes);
  push_element(L, result, &colour);
  return 3;
}

// (texture, results, points, layer from 0, lods or nil): the buffers are packed, and on the texture's device.
static int sample_texture(lua_State *L) {
  Texture *texture = live(L, check_self(L, TYPE_TEXTURE));
  View dst = view_of(L, check_type(L, 2, TYPE_BUFFER, "the results"));
  View points = view_for(L, check_type(L, 3, TYPE_BUFFER, "the points"), USE_READ), lods = {0};
  if (lua_toboolean(L, 5)) lods = view_for(L, check_type(L, 5, TYPE_BUFFER, "lod"), USE_READ);
  check(L, texture_sample(texture, &dst, &points, lods.storage ? &lods : NULL, (int)lua_tointeger(L, 4),
                          stream_for(L, texture->resource.device, NULL)));
  return 0;
}

void open_textures(lua_State *L) {
  static const Property properties[] = {{"source", get_source}, {"handle", get_handle}, {NULL, NULL}};
  static const luaL_Reg functions[] = {
      {"texture", new_texture},
      {"surface", new_surface},
      {"describe_texture", describe_texture},
      {"texture_options", texture_options},
      {"sample_texture", sample_texture},
      {NULL, NULL},
  };
  define_class(L, &(Class){"texture", TYPE_TEXTURE, .is_object = true, .properties = properties});
  define_class(L, &(Class){"surface", TYPE_SURFACE, .is_object = true, .properties = properties});
  define_functions(L, functions);
}
