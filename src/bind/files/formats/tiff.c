// The module cuda.libtiff. Pages of one size and type lie one after another, with their samples interleaved.
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/util.h"
#include "bind/files/formats/codecs.h"
#include "bind/files/formats/tiff_page.h"

// Only the CHOSEN page is read, or all if that is 0. PAGES counts those that were passed on the way.
enum { CHOSEN, PAGES, SAMPLES, HEIGHT, WIDTH, BITS, FORMAT, USED_BITS, ORIENTATION, NUMBERS };
enum { METAMORPH_PLANES = 33629 };
#define LARGEST_CLASSIC_FILE (3 * GIB) // which leaves room for the directories within 32 bits

static bool says_unsupported(const char *message) {
  static const char *const PHRASES[] = {"not supported",  "unsupported",   "not implemented",
                                        "can not handle", "cannot handle", "not configured"};
  for (int i = 0; i < COUNT_OF(PHRASES); i++)
    if (strcasestr(message, PHRASES[i])) return true;
  return false;
}

static void report(Coding *coding, const char *format, va_list args) {
  char message[160];
  vsnprintf(message, sizeof message, format, args);
  if (errno == ENOSPC || errno == EFBIG || errno == EDQUOT) coding_fail(coding, "%s", strerror(errno));
  if (says_unsupported(message)) coding_fail(coding, "libtiff cannot read its kind: %s", message);
  coding_fail(coding, "it is damaged or cut short: %s", message);
}

// libtiff passes over a tag whose value it cannot take, unless the pixels need it. Then reading the directory
// fails.
static int on_error(TIFF *tiff, void *coding, const char *module, const char *format, va_list args) {
  (void)tiff;
  if (!module || strcmp(module, "_TIFFVSetField") != 0) report(coding, format, args);
  return true;
}

// After these it would go on, with made-up pixels or without the later pages.
static int on_warning(TIFF *tiff, void *coding, const char *module, const char *format, va_list args) {
  (void)tiff;
  if (strstr(format, "cannot be read") || strstr(format, "IFD looping") ||
      strstr(format, "%s at line") || // a fax's row of the wrong length
      (module && (strcmp(module, "JPEGLib") == 0 || strcmp(module, "TIFFFetchStripThing") == 0)))
    report(coding, format, args);
  return true;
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
  if (!tiff) coding_fail(coding, options ? "it is damaged: libtiff cannot read its tags" : "out of memory");
  return tiff;
}

static bool describe_page(Coding *coding, TIFF *tiff, Page *page) {
  Pixels stored = {.samples = short_field(tiff, TIFFTAG_SAMPLESPERPIXEL),
                   .bytes = 1,
                   .format = short_field(tiff, TIFFTAG_SAMPLEFORMAT),
                   .bits = short_field(tiff, TIFFTAG_BITSPERSAMPLE)};
  if (stored.format == SAMPLEFORMAT_VOID) stored.format = SAMPLEFORMAT_UINT;
  while (8 * stored.bytes < stored.bits) stored.bytes *= 2;
  *page = (Page){tiff, coding, long_field(tiff, TIFFTAG_IMAGELENGTH), long_field(tiff, TIFFTAG_IMAGEWIDTH),
                 .stored = stored};
  int compression = short_field(tiff, TIFFTAG_COMPRESSION);
  if (!TIFFIsCODECConfigured((uint16_t)compression))
    return coding_fail(coding, "libtiff lacks its compression, number %d", compression);
  bool is_whole = stored.format == SAMPLEFORMAT_UINT || stored.format == SAMPLEFORMAT_INT;
  bool has_type = stored.bits == 8 * stored.bytes &&
                  stored.bits <= (stored.format == SAMPLEFORMAT_COMPLEXIEEEFP ? 128 : 64);
  if (!has_type && !(is_whole && stored.bits > 0 && stored.bits < 32))
    return coding_fail(coding, "no dtype holds its samples, of %d bits in sample format %d", (int)stored.bits,
                       (int)stored.format);
  if (long_field(tiff, TIFFTAG_IMAGEDEPTH) > 1)
    return coding_fail(coding, "its tiles have depth; save it as pages");
  return choose_colours(page);
}

// Takes the page as the next of the volume, after `done` bytes, and gives the bytes with it.
static int64_t add_page(const Page *page, int64_t done) {
  Coding *coding = page->coding;
  const Pixels *shown = &page->shown;
  const int64_t facts[NUMBERS - SAMPLES] = {shown->samples,
                                            page->height,
                                            page->width,
                                            8 * shown->bytes,
                                            shown->format,
                                            shown->bits,
                                            short_field(page->tiff, TIFFTAG_ORIENTATION)};
  if (!check_blocks(page)) return done;
  if (done > 0 && memcmp(coding->numbers + SAMPLES, facts, sizeof facts) != 0)
    coding_fail(
        coding,
        "page %lld differs from the first in size or type, so they make no volume; the option page picks one",
        (long long)coding->numbers[PAGES]);
  memcpy(coding->numbers + SAMPLES, facts, sizeof facts);
  int64_t bytes = page_bytes(page, shown);
  if (coding->data && !coding->fault[0] && bytes <= coding->bytes - done)
    read_shown(page, coding->data + done);
  return min64(done, INT64_MAX - bytes) + bytes;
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

// tifffile gives the shape of all the pages, as in {"shape": [5, 100, 130], "truncated": true}.
static int64_t pages_of_shape(TIFF *tiff, const char *shape) {
  double samples = 1;
  for (char *end = (char *)shape; *end == '[' || *end == ',';) samples *= (double)strtoll(end + 1, &end, 10);
  double pages = samples / (double)long_field(tiff, TIFFTAG_IMAGELENGTH) /
                 (double)long_field(tiff, TIFFTAG_IMAGEWIDTH) / short_field(tiff, TIFFTAG_SAMPLESPERPIXEL);
  return pages >= 1 && pages < INT32_MAX ? (int64_t)pages : 1;
}

// ImageJ, tifffile and MetaMorph can give a whole stack one directory, with its pages' data end to end.
static int64_t pages_that_are_claimed(TIFF *tiff) {
  const char *description = "";
  uint32_t planes = 0;
  TIFFGetField(tiff, TIFFTAG_IMAGEDESCRIPTION, &description);
  const char *images = strstr(description, "\nimages="), *shape = strstr(description, "\"shape\": [");
  if (images && strncmp(description, "ImageJ=", 7) == 0)
    return max64(strtoll(strchr(images, '=') + 1, NULL, 10), 1);
  if (shape && strstr(description, "\"truncated\": true")) return pages_of_shape(tiff, strchr(shape, '['));
  return private_field(tiff, METAMORPH_PLANES, &planes) ? max64(planes, 1) : 1;
}

// Adds those of the directory's `count` pages that are wanted.
static int64_t add_directory(Coding *coding, TIFF *tiff, int64_t count, int64_t done) {
  int64_t *numbers = coding->numbers, before = numbers[PAGES], first = 0, end = count;
  if (numbers[CHOSEN] > 0) {
    first = numbers[CHOSEN] - 1 - before;
    end = min64(first + 1, count);
  }
  Page page;
  if (first < end && describe_page(coding, tiff, &page)) {
    int64_t stride = count > 1 ? stack_stride(&page) : 1;
    if (stride <= 0)
      coding_fail(coding, "it claims %lld pages, and lists fewer", (long long)count);
    else if (count > coding_file_bytes(coding) / stride)
      coding_fail(coding, "it is cut short: it claims %lld pages", (long long)count);
    for (int64_t i = first; i < end && !coding->fault[0]; i++) {
      numbers[PAGES] = before + i + 1;
      page.distance = i * stride;
      done = add_page(&page, done);
    }
  }
  numbers[PAGES] = before + min64(count, INT32_MAX);
  return done;
}

static void read_pages(Coding *coding, TIFF *tiff) {
  const int64_t *numbers = coding->numbers, claimed = pages_that_are_claimed(tiff);
  int64_t done = 0;
  for (;;) {
    bool is_last = TIFFLastDirectory(tiff);
    if (!(long_field(tiff, TIFFTAG_SUBFILETYPE) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)))
      done = add_directory(coding, tiff, is_last && numbers[PAGES] == 0 ? claimed : 1, done);
    if (coding->fault[0] || is_last || (numbers[CHOSEN] > 0 && done > 0)) break;
    if (!TIFFReadDirectory(tiff)) coding_fail(coding, "it is damaged or cut short");
    if (coding->fault[0]) return;
  }
  if (!is_directory_whole(coding, tiff, coding_file_bytes(coding))) coding_fail(coding, "it is cut short");
  if (numbers[PAGES] == 0) coding_fail(coding, "it holds only thumbnails");
  if (numbers[CHOSEN] == 0 && numbers[PAGES] < claimed)
    coding_fail(coding, "it claims %lld pages, and lists fewer", (long long)claimed);
  if (coding->data) coding_expects(coding, done);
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

CODEC_MODULE(libtiff, {"measure", decode}, {"decode", decode}, {"encode", encode})
