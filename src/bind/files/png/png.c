// The private module cuda.libpng: pixels to and from PNG, in memory. Samples are in the host's byte order.
// Each function gives nil and libpng's reason on failure.
#include <lauxlib.h>
#include <lua.h>
#include <png.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CODEC "cuda.libpng.codec"

// A userdata, so that a Lua error between libpng's calls leaks nothing.
typedef struct {
  png_structp png;
  png_infop info;
  bool writing;
  const char *input;
  char *output;
  size_t size, position;
  char message[200];
} Codec;

static int close_codec(lua_State *L) {
  Codec *codec = lua_touserdata(L, 1);
  if (codec->writing)
    png_destroy_write_struct(&codec->png, &codec->info);
  else
    png_destroy_read_struct(&codec->png, &codec->info, NULL);
  free(codec->output);
  codec->output = NULL;
  return 0;
}

static void on_error(png_structp png, const char *message) {
  Codec *codec = png_get_error_ptr(png);
  snprintf(codec->message, sizeof codec->message, "%s", message);
  png_longjmp(png, 1);
}

static void on_warning(png_structp png, const char *message) {
  (void)png;
  (void)message;
}

static Codec *push_codec(lua_State *L, bool writing) {
  Codec *codec = lua_newuserdatauv(L, sizeof *codec, 0);
  *codec = (Codec){.writing = writing};
  luaL_setmetatable(L, CODEC);
  lua_toclose(L, -1);
  codec->png = (writing ? png_create_write_struct : png_create_read_struct)(PNG_LIBPNG_VER_STRING, codec,
                                                                            on_error, on_warning);
  if (codec->png) codec->info = png_create_info_struct(codec->png);
  if (!codec->info) luaL_error(L, "libpng could not start");
  png_set_user_limits(codec->png, PNG_UINT_31_MAX,
                      PNG_UINT_31_MAX); // the caller checks the size against the file's
  return codec;
}

static int push_failure(lua_State *L, const Codec *codec) {
  lua_pushnil(L);
  lua_pushstring(L, codec->message);
  return 2;
}

static void read_input(png_structp png, png_bytep data, size_t length) {
  Codec *codec = png_get_io_ptr(png);
  if (length > codec->size - codec->position) png_error(png, "the file is cut short");
  memcpy(data, codec->input + codec->position, length);
  codec->position += length;
}

static void write_output(png_structp png, png_bytep data, size_t length) {
  Codec *codec = png_get_io_ptr(png);
  if (length > codec->size - codec->position) {
    char *grown = realloc(codec->output, 2 * (codec->size + length));
    if (!grown) png_error(png, "out of memory");
    codec->output = grown;
    codec->size = 2 * (codec->size + length);
  }
  memcpy(codec->output + codec->position, data, length);
  codec->position += length;
}

static void flush_output(png_structp png) { (void)png; }

static void request_channels(png_structp png, lua_Integer channels) {
  if (channels >= 3)
    png_set_gray_to_rgb(png);
  else
    png_set_rgb_to_gray_fixed(png, PNG_ERROR_ACTION_NONE, -1, -1);
  if (channels % 2 == 0)
    png_set_add_alpha(png, 0xffff, PNG_FILLER_AFTER);
  else
    png_set_strip_alpha(png);
}

// (file's bytes, channels or nil, with pixels): gives height, width, channels, bits and the pixels.
static int decode(lua_State *L) {
  size_t size;
  const char *input = luaL_checklstring(L, 1, &size);
  lua_settop(L, 3);
  Codec *volatile codec = push_codec(L, false);
  codec->input = input;
  codec->size = size;
  if (setjmp(png_jmpbuf(codec->png))) return push_failure(L, codec);
  png_structp png = codec->png;
  png_set_read_fn(png, codec, read_input);
  // Pixels are the stored samples. With gAMA, sRGB, cHRM or iCCP, libpng would weigh colours otherwise for
  // grey.
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
  png_read_info(png, codec->info);
  png_set_expand(png);
  png_set_swap(png);
  if (!lua_isnil(L, 2)) request_channels(png, lua_tointeger(L, 2));
  int passes = png_set_interlace_handling(png);
  png_read_update_info(png, codec->info);
  size_t height = png_get_image_height(png, codec->info), row_bytes = png_get_rowbytes(png, codec->info);
  lua_pushinteger(L, (lua_Integer)height);
  lua_pushinteger(L, png_get_image_width(png, codec->info));
  lua_pushinteger(L, png_get_channels(png, codec->info));
  lua_pushinteger(L, png_get_bit_depth(png, codec->info));
  if (!lua_toboolean(L, 3)) return 4;

  luaL_Buffer buffer;
  png_bytep pixels = (png_bytep)luaL_buffinitsize(L, &buffer, height * row_bytes);
  for (int pass = 0; pass < passes; pass++)
    for (size_t y = 0; y < height; y++) png_read_row(png, pixels + y * row_bytes, NULL);
  png_read_end(png, NULL);
  luaL_pushresultsize(&buffer, height * row_bytes);
  return 5;
}

// (f32 bytes): gives a byte for each, with 0 to 1 spread over 0 to 255. NaN gives 0.
static int quantize(lua_State *L) {
  size_t size;
  const char *floats = luaL_checklstring(L, 1, &size);
  luaL_Buffer buffer;
  png_bytep out = (png_bytep)luaL_buffinitsize(L, &buffer, size / sizeof(float));
  for (size_t i = 0; i < size / sizeof(float); i++) {
    float value;
    memcpy(&value, floats + i * sizeof value, sizeof value);
    out[i] = value >= 1 ? 255 : value > 0 ? (png_byte)(value * 255.0 + 0.5) : 0;
  }
  luaL_pushresultsize(&buffer, size / sizeof(float));
  return 1;
}

// (pixels, height, width, channels, bits): gives the file's bytes.
static int encode(lua_State *L) {
  static const int colour_types[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                     PNG_COLOR_TYPE_RGB_ALPHA};
  Codec *volatile codec = push_codec(L, true);
  if (setjmp(png_jmpbuf(codec->png))) return push_failure(L, codec);
  png_structp png = codec->png;
  size_t size, height = (size_t)luaL_checkinteger(L, 2);
  const char *pixels = luaL_checklstring(L, 1, &size);
  png_set_write_fn(png, codec, write_output, flush_output);
  png_set_IHDR(png, codec->info, (png_uint_32)luaL_checkinteger(L, 3), (png_uint_32)height,
               (int)luaL_checkinteger(L, 5), colour_types[(luaL_checkinteger(L, 4) - 1) & 3],
               PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  png_write_info(png, codec->info);
  png_set_swap(png);
  size_t row_bytes = png_get_rowbytes(png, codec->info);
  if (row_bytes * height != size) png_error(png, "the pixels do not match the size");
  for (size_t y = 0; y < height; y++) png_write_row(png, (png_const_bytep)pixels + y * row_bytes);
  png_write_end(png, NULL);
  lua_pushlstring(L, codec->output, codec->position);
  return 1;
}

__attribute__((visibility("default"))) int luaopen_cuda_libpng(lua_State *L);

int luaopen_cuda_libpng(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"decode", decode}, {"encode", encode}, {"quantize", quantize}, {NULL, NULL}};
  static const luaL_Reg metamethods[] = {{"__close", close_codec}, {"__gc", close_codec}, {NULL, NULL}};
  luaL_newmetatable(L, CODEC);
  luaL_setfuncs(L, metamethods, 0);
  luaL_newlib(L, functions);
  return 1;
}
