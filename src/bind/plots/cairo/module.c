// The private module cuda.libcairo: a drawing in memory, as a PNG, an SVG or a PDF. cairo remembers its first
// failure and ignores what follows, so only `finish` reports one. A colour is the bytes of red, green and
// blue, and may have a fourth for its opacity.
#include <cairo-pdf.h>
#include <cairo-svg.h>
#include <lauxlib.h>
#include <lua.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define DRAWING "cuda.drawing"

typedef struct {
  cairo_t *context;
  FILE *file;
  char *bytes;
  size_t size;
} Drawing;

static cairo_status_t write_bytes(void *file, const unsigned char *bytes, unsigned size) {
  return fwrite(bytes, 1, size, file) == size ? CAIRO_STATUS_SUCCESS : CAIRO_STATUS_NO_MEMORY;
}

static int close_drawing(lua_State *L) {
  Drawing *drawing = luaL_checkudata(L, 1, DRAWING);
  if (drawing->context) cairo_destroy(drawing->context); // It may still write to the file.
  if (drawing->file) fclose(drawing->file);
  free(drawing->bytes);
  *drawing = (Drawing){0};
  return 0;
}

// (format, width, height, scale)
static int open_drawing(lua_State *L) {
  enum { PNG, SVG, PDF };
  int format = luaL_checkoption(L, 1, NULL, (const char *const[]){"png", "svg", "pdf", NULL});
  int width = (int)luaL_checkinteger(L, 2), height = (int)luaL_checkinteger(L, 3);
  double scale = luaL_checknumber(L, 4);
  Drawing *drawing = lua_newuserdatauv(L, sizeof *drawing, 0);
  *drawing = (Drawing){0};
  luaL_setmetatable(L, DRAWING);
  drawing->file = open_memstream(&drawing->bytes, &drawing->size);
  if (!drawing->file) return luaL_error(L, "out of memory for a drawing");
  cairo_surface_t *surface = NULL;
  if (format == PNG) surface = cairo_image_surface_create(CAIRO_FORMAT_RGB24, width, height);
  if (format == SVG) surface = cairo_svg_surface_create_for_stream(write_bytes, drawing->file, width, height);
  if (format == PDF) surface = cairo_pdf_surface_create_for_stream(write_bytes, drawing->file, width, height);
  if (format == SVG) cairo_svg_surface_set_document_unit(surface, CAIRO_SVG_UNIT_PX);
  drawing->context = cairo_create(surface);
  cairo_surface_destroy(surface);
  cairo_scale(drawing->context, scale, scale);
  cairo_set_line_cap(drawing->context, CAIRO_LINE_CAP_ROUND);
  cairo_set_line_join(drawing->context, CAIRO_LINE_JOIN_ROUND);
  cairo_select_font_face(drawing->context, "sans-serif", CAIRO_FONT_SLANT_NORMAL, CAIRO_FONT_WEIGHT_NORMAL);
  // A desktop's settings could otherwise give the letters coloured fringes.
  cairo_font_options_t *options = cairo_font_options_create();
  cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
  cairo_set_font_options(drawing->context, options);
  cairo_font_options_destroy(options);
  return 1;
}

static cairo_t *context_of(lua_State *L) {
  const Drawing *drawing = luaL_checkudata(L, 1, DRAWING);
  luaL_argcheck(L, drawing->context, 1, "it is closed");
  return drawing->context;
}

static void use_colour(lua_State *L, cairo_t *context, int index) {
  size_t size;
  const uint8_t *colour = (const uint8_t *)luaL_checklstring(L, index, &size);
  luaL_argcheck(L, size >= 3, index, "no colour");
  cairo_set_source_rgba(context, colour[0] / 255.0, colour[1] / 255.0, colour[2] / 255.0,
                        size > 3 ? colour[3] / 255.0 : 1);
}

static double number_in(lua_State *L, int list, lua_Integer at) {
  lua_geti(L, list, at);
  double number = lua_tonumber(L, -1);
  lua_pop(L, 1);
  return number;
}

// (drawing, words, size): gives their width.
static int measure(lua_State *L) {
  cairo_t *context = context_of(L);
  cairo_text_extents_t extents;
  cairo_set_font_size(context, luaL_checknumber(L, 3));
  cairo_text_extents(context, luaL_checkstring(L, 2), &extents);
  lua_pushnumber(L, extents.x_advance);
  return 1;
}

// (drawing, words, size, colour, left, baseline)
static int text(lua_State *L) {
  cairo_t *context = context_of(L);
  cairo_set_font_size(context, luaL_checknumber(L, 3));
  use_colour(L, context, 4);
  cairo_move_to(context, luaL_checknumber(L, 5), luaL_checknumber(L, 6));
  cairo_show_text(context, luaL_checkstring(L, 2));
  cairo_new_path(context);
  return 0;
}

// (drawing, colour, a list with the left, top, width and height of each rectangle)
static int fill(lua_State *L) {
  cairo_t *context = context_of(L);
  use_colour(L, context, 2);
  for (lua_Integer at = 1, count = luaL_len(L, 3); at + 3 <= count; at += 4)
    cairo_rectangle(context, number_in(L, 3, at), number_in(L, 3, at + 1), number_in(L, 3, at + 2),
                    number_in(L, 3, at + 3));
  cairo_fill(context);
  return 0;
}

// (drawing, colour, a list with the x and y of each point, width). A path that crosses itself costs the
// square of its length, so a long one is stroked in parts.
static int stroke(lua_State *L) {
  enum { PART = 2 * 256 };
  cairo_t *context = context_of(L);
  use_colour(L, context, 2);
  cairo_set_line_width(context, luaL_checknumber(L, 4));
  for (lua_Integer first = 1, count = luaL_len(L, 3); first + 3 <= count; first += PART) {
    for (lua_Integer at = first; at <= first + PART && at < count; at += 2)
      cairo_line_to(context, number_in(L, 3, at), number_in(L, 3, at + 1));
    cairo_stroke(context);
  }
  return 0;
}

// (drawing, a byte for each pixel, pixels in a row, 256 colours with opacities, left, top, width, height)
static int image(lua_State *L) {
  cairo_t *context = context_of(L);
  size_t count, palette_size;
  const uint8_t *levels = (const uint8_t *)luaL_checklstring(L, 2, &count);
  const uint8_t *palette = (const uint8_t *)luaL_checklstring(L, 4, &palette_size);
  int columns = (int)luaL_checkinteger(L, 3);
  double box[4];
  for (int i = 0; i < 4; i++) box[i] = luaL_checknumber(L, 5 + i);
  luaL_argcheck(L, columns > 0 && count % columns == 0 && palette_size == 1024, 2, "no picture");
  int rows = (int)(count / columns);
  cairo_surface_t *picture = cairo_image_surface_create(CAIRO_FORMAT_ARGB32, columns, rows);
  uint32_t *pixels = (uint32_t *)cairo_image_surface_get_data(picture); // Rows of this format are not padded.
  for (size_t at = 0; pixels && at < count; at++) {
    const uint8_t *colour = palette + 4 * (size_t)levels[at];
    pixels[at] = colour[3];
    for (int i = 0; i < 3; i++) pixels[at] = pixels[at] << 8 | colour[i] * colour[3] / 255;
  }
  cairo_surface_mark_dirty(picture);
  cairo_save(context);
  cairo_translate(context, box[0], box[1]);
  cairo_scale(context, box[2] / columns, box[3] / rows);
  cairo_set_source_surface(context, picture, 0, 0);
  cairo_pattern_set_filter(cairo_get_source(context), CAIRO_FILTER_NEAREST);
  cairo_paint(context);
  cairo_restore(context);
  cairo_surface_destroy(picture);
  return 0;
}

// Gives the file's bytes, or nil and the reason.
static int finish(lua_State *L) {
  cairo_t *context = context_of(L);
  Drawing *drawing = lua_touserdata(L, 1);
  cairo_surface_t *surface = cairo_get_target(context);
  cairo_status_t status = cairo_status(context);
  if (!status && cairo_surface_get_type(surface) == CAIRO_SURFACE_TYPE_IMAGE)
    status = cairo_surface_write_to_png_stream(surface, write_bytes, drawing->file);
  cairo_surface_finish(surface);
  if (!status) status = cairo_surface_status(surface);
  if (!status && fflush(drawing->file) != 0) status = CAIRO_STATUS_NO_MEMORY;
  if (status) {
    lua_pushnil(L);
    lua_pushstring(L, cairo_status_to_string(status));
    return 2;
  }
  lua_pushlstring(L, drawing->bytes, drawing->size);
  return 1;
}

__attribute__((visibility("default"))) int luaopen_cuda_libcairo(lua_State *L);
int luaopen_cuda_libcairo(lua_State *L) {
  static const luaL_Reg methods[] = {{"__gc", close_drawing},
                                     {"__close", close_drawing},
                                     {"measure", measure},
                                     {"text", text},
                                     {"fill", fill},
                                     {"stroke", stroke},
                                     {"image", image},
                                     {"finish", finish},
                                     {NULL, NULL}};
  luaL_newmetatable(L, DRAWING);
  luaL_setfuncs(L, methods, 0);
  lua_pushvalue(L, -1);
  lua_setfield(L, -2, "__index");
  static const luaL_Reg functions[] = {{"open", open_drawing}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
