// Reads a page's samples from its blocks, which are strips or tiles.
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/float16.h"
#include "base/util.h"
#include "bind/files/formats/tiff_page.h"

#define MOST_BYTES 0x1p48
enum { GDAL_NODATA = 42113, LARGEST_SAMPLE = 16 };

static uint32_t count_blocks(TIFF *tiff) {
  return TIFFIsTiled(tiff) ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
}

// GDAL and tifffile leave out the blocks of a map that have no data.
static bool is_left_out(TIFF *tiff, uint32_t block) {
  return TIFFGetStrileByteCount(tiff, block) == 0 && TIFFGetStrileOffset(tiff, block) == 0;
}

// How far the data can expand. Other methods can hold any plain page in a few bytes.
static double best_ratio(int compression) {
  switch (compression) {
    case COMPRESSION_NONE: return 1;
    case COMPRESSION_PACKBITS: return 64;
    case COMPRESSION_DEFLATE:
    case COMPRESSION_ADOBE_DEFLATE: return 1032;
    case COMPRESSION_LZW: return 4096;
    case COMPRESSION_JPEG:
    case COMPRESSION_ZSTD: return 65536;
    default: return MOST_BYTES;
  }
}

bool check_blocks(const Page *page) {
  TIFF *tiff = page->tiff;
  const uint64_t file_bytes = coding_file_bytes(page->coding);
  const double block_bytes = (double)(TIFFIsTiled(tiff) ? TIFFTileSize64(tiff) : TIFFStripSize64(tiff));
  double held = 0, left_out = 0;
  for (uint32_t block = 0; block < count_blocks(tiff); block++) {
    int is_unlisted = false;
    uint64_t offset = TIFFGetStrileOffsetWithErr(tiff, block, &is_unlisted) + page->distance;
    uint64_t bytes = TIFFGetStrileByteCount(tiff, block);
    if (offset > file_bytes || bytes > file_bytes - offset)
      return coding_fail(page->coding, "it is cut short");
    if (is_unlisted || (bytes == 0 && !is_left_out(tiff, block)))
      return coding_fail(page->coding, "its header claims a strip or tile that has no data");
    held += (double)bytes;
    if (bytes == 0) left_out += block_bytes;
  }
  // A map may have no data at all, but a plain picture is like that when the program that wrote it has
  // failed.
  uint32_t length;
  if (held == 0 && !TIFFIsTiled(tiff) && !private_field(tiff, GDAL_NODATA, &length))
    return coding_fail(page->coding, "its header claims strips, and none has data");
  double claimed = (double)page->height * (double)page->width * (double)page->stored.bits / 8;
  if (page->colours != PHOTOMETRIC_YCBCR)
    claimed *= (double)page->stored.samples; // else they may be subsampled
  if (block_bytes > claimed) claimed = block_bytes;
  if (claimed - left_out > held * best_ratio(short_field(tiff, TIFFTAG_COMPRESSION)) || claimed > MOST_BYTES)
    return coding_fail(page->coding,
                       "its header claims %lld by %lld pixels, more than its %.0f bytes of data hold",
                       (long long)page->width, (long long)page->height, held);
  return true;
}

int64_t stack_stride(const Page *page) {
  TIFF *tiff = page->tiff;
  uint64_t first = TIFFGetStrileOffset(tiff, 0), end = first;
  if (short_field(tiff, TIFFTAG_COMPRESSION) != COMPRESSION_NONE || page->is_rendered) return 0;
  for (uint32_t block = 0; block < count_blocks(tiff); block++) {
    if (TIFFGetStrileOffset(tiff, block) != end) return 0;
    end += TIFFGetStrileByteCount(tiff, block);
  }
  return (int64_t)(end - first);
}

// What the blocks that are left out hold: 0, unless GDAL's tag gives the value for no data.
static void find_filler(const Page *page, char filler[LARGEST_SAMPLE]) {
  uint32_t length = UINT32_MAX;
  const char *text = private_field(page->tiff, GDAL_NODATA, &length);
  locale_t c_locale = text && memchr(text, 0, length) ? newlocale(LC_ALL_MASK, "C", NULL) : NULL;
  memset(filler, 0, LARGEST_SAMPLE);
  if (!c_locale) return;
  union {
    double f64;
    float f32;
    uint64_t bits;
  } value = {.f64 = strtod_l(text, NULL, c_locale)};
  freelocale(c_locale);
  bool is_complex = page->stored.format == SAMPLEFORMAT_COMPLEXIEEEFP;
  int64_t bytes = is_complex ? page->stored.bytes / 2 : page->stored.bytes;
  if (page->stored.format != SAMPLEFORMAT_IEEEFP && !is_complex)
    value.bits = strtoull(text, NULL, 10);
  else if (bytes == 4)
    value.f32 = (float)value.f64;
  else if (bytes == 2)
    value.bits = float_to_f16((float)value.f64);
  memcpy(filler, &value, (size_t)bytes);
}

// libtiff stops inflating once a block is full, so it does not reach the checksum of data that damage has
// lengthened. Unless a predictor or the byte order has changed the block since, its own checksum settles
// that.
static bool has_right_checksum(uint8_t *raw, int64_t raw_bytes, const char *block, int64_t bytes) {
  uint32_t stored = 0;
  for (int64_t i = max64(raw_bytes - 4, 0); i < raw_bytes; i++) stored = stored << 8 | raw[i];
  if (stored == adler32_z(1, (const Bytef *)block, (size_t)bytes)) return true;
  Bytef discarded[64 * KIB];
  z_stream stream = {.next_in = raw};
  int status = inflateInit(&stream);
  while (status == Z_OK) {
    stream.avail_in = (uInt)min64(raw + raw_bytes - stream.next_in, GIB);
    stream.next_out = discarded;
    stream.avail_out = sizeof discarded;
    status = inflate(&stream, Z_NO_FLUSH);
  }
  inflateEnd(&stream);
  return status == Z_STREAM_END;
}

static bool read_raw(const Page *page, uint32_t number, uint8_t *raw, int64_t bytes) {
  int64_t offset = (int64_t)TIFFGetStrileOffset(page->tiff, number) + page->distance;
  for (int64_t done = 0, found; done < bytes; done += found) {
    found = pread(fileno(page->coding->file), raw + done, (size_t)(bytes - done), offset + done);
    if (found <= 0) return false;
  }
  return true;
}

static void decode_block(const Page *page, uint32_t number, char *block, int64_t bytes) {
  TIFF *tiff = page->tiff;
  int compression = short_field(tiff, TIFFTAG_COMPRESSION);
  int64_t raw_bytes = (int64_t)TIFFGetStrileByteCount(tiff, number);
  if (compression == COMPRESSION_NONE && page->distance == 0) {
    if ((TIFFIsTiled(tiff) ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(tiff, number, block, bytes) != bytes)
      coding_fail(page->coding, "it is damaged or cut short");
    return;
  }
  uint8_t *raw = malloc((size_t)raw_bytes);
  if (!raw) {
    coding_fail(page->coding, "out of memory");
  } else if (!read_raw(page, number, raw, raw_bytes) ||
             !TIFFReadFromUserBuffer(tiff, number, raw, raw_bytes, block, bytes)) {
    coding_fail(page->coding, "it is damaged or cut short");
  } else if (compression == COMPRESSION_DEFLATE || compression == COMPRESSION_ADOBE_DEFLATE) {
    if (short_field(tiff, TIFFTAG_FILLORDER) == FILLORDER_LSB2MSB) TIFFReverseBits(raw, raw_bytes);
    if (!has_right_checksum(raw, raw_bytes, block, bytes))
      coding_fail(page->coding, "it is damaged: a strip or tile fails its checksum");
  }
  free(raw);
}

// Widens samples that have no C type. Those of 24 bits are in the host's byte order, and the others are
// packed with their highest bit first.
static void widen_row(const Pixels *pixels, char *out, const uint8_t *in, int64_t count) {
  const int64_t bits = pixels->bits;
  uint64_t held = 0;
  for (int64_t i = 0, held_bits = 0; i < count; i++, out += pixels->bytes) {
    uint64_t sample = 0;
    if (bits == 24) {
      memcpy(&sample, in + 3 * i, 3);
    } else {
      for (; held_bits < bits; held_bits += 8) held = held << 8 | *in++;
      held_bits -= bits;
      sample = held >> held_bits & ~(UINT64_MAX << bits);
    }
    if (pixels->format == SAMPLEFORMAT_INT && sample >> (bits - 1)) sample |= UINT64_MAX << bits;
    memcpy(out, &sample, (size_t)pixels->bytes);
  }
}

// Spreads a row of a block over a row of the page, whose pixels may hold more samples.
static void place_row(char *out, int64_t out_step, const char *in, int64_t in_step, int64_t pixels) {
  if (in_step == out_step) memcpy(out, in, (size_t)(pixels * in_step));
  for (int64_t x = 0; in_step != out_step && x < pixels; x++)
    memcpy(out + x * out_step, in + x * in_step, (size_t)in_step);
}

void read_stored(const Page *page, char *out) {
  TIFF *tiff = page->tiff;
  const Pixels *stored = &page->stored;
  bool is_tiled = TIFFIsTiled(tiff),
       has_planes = short_field(tiff, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
  int64_t rows = is_tiled ? long_field(tiff, TIFFTAG_TILELENGTH)
                          : min64(long_field(tiff, TIFFTAG_ROWSPERSTRIP), page->height);
  int64_t columns = is_tiled ? long_field(tiff, TIFFTAG_TILEWIDTH) : page->width;
  int64_t planes = has_planes ? stored->samples : 1, pixel = stored->samples * stored->bytes,
          step = pixel / planes;
  int64_t row_samples = columns * stored->samples / planes,
          row_bytes = ceil_div(row_samples * stored->bits, 8);
  char *block = calloc((size_t)rows, (size_t)row_bytes), *wide_row = malloc((size_t)(columns * step));
  char filler[LARGEST_SAMPLE];
  find_filler(page, filler);
  if (!block || !wide_row) coding_fail(page->coding, "out of memory");
  uint32_t number = 0;
  for (int64_t plane = 0; block && wide_row && plane < planes; plane++)
    for (int64_t top = 0; top < page->height; top += rows)
      for (int64_t left = 0; left < page->width && !page->coding->fault[0]; left += columns, number++) {
        int64_t height = min64(rows, page->height - top);
        bool has_data = !is_left_out(tiff, number);
        if (has_data) decode_block(page, number, block, (is_tiled ? rows : height) * row_bytes);
        for (int64_t i = 0; !has_data && i < row_samples; i++)
          memcpy(wide_row + i * stored->bytes, filler, (size_t)stored->bytes);
        for (int64_t y = 0; y < height && !page->coding->fault[0]; y++) {
          const char *row = has_data ? block + y * row_bytes : wide_row;
          if (has_data && stored->bits != 8 * stored->bytes) {
            widen_row(stored, wide_row, (const uint8_t *)row, row_samples);
            row = wide_row;
          }
          place_row(out + ((top + y) * page->width + left) * pixel + plane * step, pixel, row, step,
                    min64(columns, page->width - left));
        }
      }
  free(block);
  free(wide_row);
}
