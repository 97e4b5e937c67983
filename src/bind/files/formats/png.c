// The module cuda.libpng. Samples are in the host's byte order.
#include <errno.h>
#include <png.h>
#include <string.h>

#include "bind/files/formats/codecs.h"

// A picture is read with CHANNELS, or 0 for the file's own.
enum { CHANNELS, HEIGHT, WIDTH, BITS };

static void on_error(png_structp png, const char *message) {
  Coding *coding = png_get_error_ptr(png);
  if (ferror(coding->file)) coding_fail(coding, "%s", strerror(errno));
  coding_fail(coding, "it is damaged: %s", message);
  png_longjmp(png, 1);
}

// libpng passes over a damaged chunk that it can do without. Unless that is plainly a note, it may have held
// the picture's transparency.
static void on_warning(png_structp png, const char *message) {
  static const char NOTES[] = "tEXt zTXt iTXt iCCP sRGB gAMA cHRM pHYs tIME bKGD eXIf";
  if (strstr(message, "CRC error") && !memmem(NOTES, sizeof NOTES, message, 4)) on_error(png, message);
}

static void request_channels(png_structp png, int64_t channels) {
  if (channels >= 3)
    png_set_gray_to_rgb(png);
  else
    png_set_rgb_to_gray_fixed(png, PNG_ERROR_ACTION_NONE, -1, -1);
  if (channels % 2 == 0)
    png_set_add_alpha(png, 0xffff, PNG_FILLER_AFTER);
  else
    png_set_strip_alpha(png);
}

static void read_picture(Coding *coding, png_structp png, png_infop info) {
  int64_t *numbers = coding->numbers;
  // Pixels are the stored samples. With gAMA, sRGB, cHRM or iCCP, libpng would weigh colours otherwise for
  // grey.
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
  png_read_info(png, info);
  png_set_expand(png);
  png_set_swap(png);
  if (numbers[CHANNELS]) request_channels(png, numbers[CHANNELS]);
  int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);
  numbers[CHANNELS] = png_get_channels(png, info);
  numbers[HEIGHT] = png_get_image_height(png, info);
  numbers[WIDTH] = png_get_image_width(png, info);
  numbers[BITS] = png_get_bit_depth(png, info);
  int64_t row_bytes = (int64_t)png_get_rowbytes(png, info);
  if (!coding->data || !coding_expects(coding, numbers[HEIGHT] * row_bytes)) return;
  for (int pass = 0; pass < passes; pass++)
    for (int64_t y = 0; y < numbers[HEIGHT]; y++)
      png_read_row(png, (png_bytep)coding->data + y * row_bytes, NULL);
  png_read_end(png, NULL);
}

static void write_picture(Coding *coding, png_structp png, png_infop info) {
  static const int colour_types[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                     PNG_COLOR_TYPE_RGB_ALPHA};
  const int64_t *numbers = coding->numbers;
  png_set_IHDR(png, info, (png_uint_32)numbers[WIDTH], (png_uint_32)numbers[HEIGHT], (int)numbers[BITS],
               colour_types[numbers[CHANNELS] - 1], PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
               PNG_FILTER_TYPE_DEFAULT);
  png_write_info(png, info);
  png_set_swap(png);
  int64_t row_bytes = coding->bytes / numbers[HEIGHT];
  for (int64_t y = 0; y < numbers[HEIGHT]; y++) png_write_row(png, (png_bytep)coding->data + y * row_bytes);
  png_write_end(png, NULL);
}

static void guard(Coding *coding, png_structp png, png_infop info,
                  void (*work)(Coding *, png_structp, png_infop)) {
  if (!info) {
    coding_fail(coding, "libpng could not start");
  } else if (!setjmp(png_jmpbuf(png))) {
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX); // Lua checks the size against the file's
    png_init_io(png, coding->file);
    work(coding, png, info);
  }
}

static void decode(Coding *coding) {
  png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, coding, on_error, on_warning);
  png_infop info = png_create_info_struct(png);
  guard(coding, png, info, read_picture);
  png_destroy_read_struct(&png, &info, NULL);
}

static void encode(Coding *coding) {
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, coding, on_error, on_warning);
  png_infop info = png_create_info_struct(png);
  guard(coding, png, info, write_picture);
  png_destroy_write_struct(&png, &info);
}

CODEC_MODULE(libpng, {"measure", decode}, {"decode", decode}, {"encode", encode})
