// The module cuda.libtiff. Pages of one size and type lie one after another, with their samples interleaved.
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <tiffio.h>
#include <unistd.h>

#include "base/util.h"
#include "bind/files/formats/codecs.h"

enum { SAMPLES, HEIGHT, WIDTH, BITS, FORMAT, PAGES };
#define MOST_BYTES 0x1p56
#define LARGEST_CLASSIC_FILE (3 * GIB) // which leaves room for the directories within 32 bits

typedef struct {
  int64_t samples, height, width, bits, format; // as decoded
  bool is_rendered;                             // libtiff turns what it stores into 8-bit colours
  bool has_planes;
} Page;

static int on_error(TIFF *tiff, void *coding, const char *module, const char *format, va_list args) {
  (void)tiff, (void)module;
  char message[160];
  vsnprintf(message, sizeof message, format, args);
  if (errno == ENOSPC || errno == EFBIG || errno == EDQUOT) coding_fail(coding, "%s", strerror(errno));
  coding_fail(coding, "it is damaged or cut short: %s", message);
  return true;
}

static int on_warning(TIFF *tiff, void *coding, const char *module, const char *format, va_list args) {
  // It would go on, with made-up pixels or without the later pages.
  bool loses_data = strstr(format, "cannot be read") || strstr(format, "IFD looping") ||
                    (module && strcmp(module, "JPEGLib") == 0);
  return loses_data ? on_error(tiff, coding, module, format, args) : true;
}

// It is not mapped, because a file that shrinks would then end the process.
static TIFF *open_tiff(Coding *coding, const char *mode) {
  TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
  TIFF *tiff = NULL;
  errno = 0;
  if (options) {
    TIFFOpenOptionsSetErrorHandlerExtR(options, on_error, coding);
    TIFFOpenOptionsSetWarningHandlerExtR(options, on_warning, coding);
    tiff = TIFFFdOpenExt(fileno(coding->file), "TIFF", mode, options);
    TIFFOpenOptionsFree(options);
  }
  if (!tiff) coding_fail(coding, "libtiff could not start");
  return tiff;
}

static int short_field(TIFF *tiff, uint32_t tag) {
  uint16_t value = 0;
  TIFFGetFieldDefaulted(tiff, tag, &value);
  return value;
}

static int64_t long_field(TIFF *tiff, uint32_t tag) {
  uint32_t value = 0;
  TIFFGetFieldDefaulted(tiff, tag, &value);
  return value;
}

static Page describe_page(TIFF *tiff) {
  Page page = {.samples = short_field(tiff, TIFFTAG_SAMPLESPERPIXEL),
               .height = long_field(tiff, TIFFTAG_IMAGELENGTH),
               .width = long_field(tiff, TIFFTAG_IMAGEWIDTH),
               .bits = short_field(tiff, TIFFTAG_BITSPERSAMPLE),
               .format = short_field(tiff, TIFFTAG_SAMPLEFORMAT),
               .has_planes = short_field(tiff, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE};
  int colours = short_field(tiff, TIFFTAG_PHOTOMETRIC);
  if (colours > PHOTOMETRIC_RGB || page.bits < 8) {
    page.is_rendered = true;
    page.samples = colours < PHOTOMETRIC_RGB ? 1 : 3;
    page.bits = 8;
    page.format = SAMPLEFORMAT_UINT;
  }
  return page;
}

static int64_t page_bytes(const Page *page) {
  return page->height * page->width * page->samples * (page->bits / 8);
}

static double best_ratio(int compression) {
  switch (compression) {
    case COMPRESSION_NONE: return 1;
    case COMPRESSION_PACKBITS: return 64;
    case COMPRESSION_DEFLATE:
    case COMPRESSION_ADOBE_DEFLATE: return 1032;
    case COMPRESSION_LZW: return 4096;
    default: return 65536;
  }
}

// Refuses a cut page, and a size that its data could not fill. A block is a strip or a tile.
static bool check_blocks(Coding *coding, TIFF *tiff, const Page *page, uint64_t file_bytes) {
  bool is_tiled = TIFFIsTiled(tiff);
  uint32_t count = is_tiled ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
  double held = 0,
         claimed = (double)page->height * (double)page->width * short_field(tiff, TIFFTAG_BITSPERSAMPLE) / 8;
  if (!page->is_rendered) claimed *= (double)page->samples;
  if (is_tiled && (double)TIFFTileSize64(tiff) > claimed) claimed = (double)TIFFTileSize64(tiff);
  for (uint32_t block = 0; block < count; block++) {
    uint64_t offset = TIFFGetStrileOffset(tiff, block), bytes = TIFFGetStrileByteCount(tiff, block);
    if (offset > file_bytes || bytes > file_bytes - offset) return coding_fail(coding, "it is cut short");
    if (bytes == 0) return coding_fail(coding, "its header claims a strip or tile that has no data");
    held += (double)bytes;
  }
  if (claimed > held * best_ratio(short_field(tiff, TIFFTAG_COMPRESSION)) || claimed > MOST_BYTES / 32)
    return coding_fail(coding, "its header claims %lld by %lld pixels, more than its %.0f bytes of data hold",
                       (long long)page->width, (long long)page->height, held);
  return true;
}

static bool check_kind(Coding *coding, TIFF *tiff, const Page *page) {
  char reason[1024];
  int compression = short_field(tiff, TIFFTAG_COMPRESSION);
  if (!TIFFIsCODECConfigured((uint16_t)compression))
    return coding_fail(coding, "libtiff lacks its compression, number %d", compression);
  if (page->is_rendered && !TIFFRGBAImageOK(tiff, reason))
    return coding_fail(coding, "libtiff cannot read its colours: %.150s", reason);
  if (page->bits % 8)
    return coding_fail(coding, "its samples have %d bits, not 8, 16, 32 or 64", (int)page->bits);
  if (long_field(tiff, TIFFTAG_IMAGEDEPTH) > 1)
    return coding_fail(coding, "its tiles have depth; save it as pages");
  return true;
}

static void render_page(Coding *coding, TIFF *tiff, const Page *page, char *out) {
  int64_t count = page->height * page->width;
  uint32_t *pixels = calloc((size_t)count, sizeof *pixels);
  if (!pixels || !TIFFReadRGBAImageOriented(tiff, (uint32_t)page->width, (uint32_t)page->height, pixels,
                                            short_field(tiff, TIFFTAG_ORIENTATION), true))
    coding_fail(coding, "libtiff could not decode it");
  for (int64_t i = 0; pixels && i < count; i++)
    for (int lane = 0; lane < page->samples; lane++) *out++ = (char)(pixels[i] >> 8 * lane);
  free(pixels);
}

// Spreads a row of a block over a row of the page, whose pixels may hold more samples.
static void place_row(char *out, int64_t out_step, const char *in, int64_t in_step, int64_t pixels) {
  if (in_step == out_step) memcpy(out, in, (size_t)(pixels * in_step));
  for (int64_t x = 0; in_step != out_step && x < pixels; x++)
    memcpy(out + x * out_step, in + x * in_step, (size_t)in_step);
}

static void read_blocks(Coding *coding, TIFF *tiff, const Page *page, char *out) {
  bool is_tiled = TIFFIsTiled(tiff);
  int64_t rows = is_tiled ? long_field(tiff, TIFFTAG_TILELENGTH)
                          : min64(long_field(tiff, TIFFTAG_ROWSPERSTRIP), page->height);
  int64_t columns = is_tiled ? long_field(tiff, TIFFTAG_TILEWIDTH) : page->width;
  int64_t planes = page->has_planes ? page->samples : 1, pixel = page->samples * (page->bits / 8),
          step = pixel / planes;
  char *block = malloc((size_t)(rows * columns * step));
  if (!block) coding_fail(coding, "out of memory");
  uint32_t number = 0;
  for (int64_t plane = 0; block && plane < planes; plane++)
    for (int64_t top = 0; top < page->height; top += rows)
      for (int64_t left = 0; left < page->width && !coding->fault[0]; left += columns) {
        int64_t height = min64(rows, page->height - top), bytes = (is_tiled ? rows : height) * columns * step;
        if ((is_tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(tiff, number++, block, bytes) != bytes)
          coding_fail(coding, "it is damaged or cut short");
        for (int64_t y = 0; y < height; y++)
          place_row(out + ((top + y) * page->width + left) * pixel + plane * step, pixel,
                    block + y * columns * step, step, min64(columns, page->width - left));
      }
  free(block);
}

// Takes the page as the next of the volume.
static bool add_page(Coding *coding, const Page *page) {
  int64_t *numbers = coding->numbers,
          facts[PAGES] = {page->samples, page->height, page->width, page->bits, page->format};
  if (numbers[PAGES]++ > 0 && memcmp(numbers, facts, sizeof facts) != 0)
    return coding_fail(coding, "page %lld differs from the first in size or type, so they make no volume",
                       (long long)numbers[PAGES]);
  memcpy(numbers, facts, sizeof facts);
  return true;
}

// libtiff takes a file that ends inside the pointer to the next directory to have no more pages.
static bool is_directory_whole(Coding *coding, TIFF *tiff, uint64_t file_bytes) {
  uint64_t start = TIFFCurrentDirOffset(tiff), entries = 0, width = TIFFIsBigTIFF(tiff) ? 8 : 2;
  uint8_t count[8] = {0};
  if (pread(fileno(coding->file), count, width, (off_t)start) < 0) return false;
  for (uint64_t i = 0; i < width; i++)
    entries = entries << 8 | count[TIFFIsBigEndian(tiff) ? i : width - 1 - i];
  return start + (TIFFIsBigTIFF(tiff) ? 16 + 20 * entries : 6 + 12 * entries) <= file_bytes;
}

// ImageJ gives a stack past 4 GB only one directory.
static int64_t pages_that_imagej_claims(TIFF *tiff) {
  const char *description = NULL;
  if (!TIFFGetField(tiff, TIFFTAG_IMAGEDESCRIPTION, &description) || strncmp(description, "ImageJ=", 7) != 0)
    return 0;
  const char *count = strstr(description, "\nimages=");
  return count ? strtoll(count + 8, NULL, 10) : 0;
}

static void read_pages(Coding *coding, TIFF *tiff) {
  struct stat info = {0};
  fstat(fileno(coding->file), &info);
  int64_t claimed = pages_that_imagej_claims(tiff), done = 0;
  do {
    bool is_thumbnail_or_mask =
        long_field(tiff, TIFFTAG_SUBFILETYPE) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK);
    if (is_thumbnail_or_mask) continue;
    Page page = describe_page(tiff);
    if (!check_kind(coding, tiff, &page) || !check_blocks(coding, tiff, &page, info.st_size)) return;
    if (!add_page(coding, &page) || !coding->data) continue;
    if (done + page_bytes(&page) <= coding->bytes)
      (page.is_rendered ? render_page : read_blocks)(coding, tiff, &page, coding->data + done);
    done += page_bytes(&page);
  } while (!coding->fault[0] && !TIFFLastDirectory(tiff) &&
           (TIFFReadDirectory(tiff) || coding_fail(coding, "it is damaged or cut short")));
  if (!is_directory_whole(coding, tiff, info.st_size)) coding_fail(coding, "it is cut short");
  if (coding->numbers[PAGES] == 0) coding_fail(coding, "it holds only thumbnails");
  if (coding->numbers[PAGES] < claimed)
    coding_fail(coding, "ImageJ says that it has %lld pages, and it lists fewer; save it as BigTIFF",
                (long long)claimed);
  coding_expects(coding, done);
}

static void decode(Coding *coding) {
  TIFF *tiff = open_tiff(coding, "rm");
  if (!tiff) return;
  read_pages(coding, tiff);
  TIFFCleanup(tiff);
}

static bool write_page(Coding *coding, TIFF *tiff, char *data, int64_t row_bytes) {
  static const uint16_t alpha = EXTRASAMPLE_UNASSALPHA;
  const int64_t *numbers = coding->numbers, rows = min64(max64(MIB / row_bytes, 1), numbers[HEIGHT]);
  TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, (uint32_t)numbers[HEIGHT]);
  TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, (uint32_t)numbers[WIDTH]);
  TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, (uint32_t)rows);
  TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, (int)numbers[SAMPLES]);
  TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, (int)numbers[BITS]);
  TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT, (int)numbers[FORMAT]);
  TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
  TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, numbers[SAMPLES] < 3 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB);
  if (numbers[SAMPLES] % 2 == 0) TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, &alpha);
  for (int64_t top = 0; top < numbers[HEIGHT]; top += rows)
    if (TIFFWriteRawStrip(tiff, (uint32_t)(top / rows), data + top * row_bytes,
                          min64(rows, numbers[HEIGHT] - top) * row_bytes) < 0)
      return false;
  return TIFFWriteDirectory(tiff);
}

static void encode(Coding *coding) {
  int64_t pages = coding->numbers[PAGES], bytes = coding->bytes / pages;
  TIFF *tiff = open_tiff(coding, coding->bytes + 256 * pages > LARGEST_CLASSIC_FILE ? "w8" : "w");
  if (!tiff) return;
  for (int64_t page = 0; page < pages && !coding->fault[0]; page++)
    if (!write_page(coding, tiff, coding->data + page * bytes, bytes / coding->numbers[HEIGHT]))
      coding_fail(coding, "libtiff could not write it");
  TIFFCleanup(tiff);
}

CODEC_MODULE(libtiff, decode, decode, encode)
