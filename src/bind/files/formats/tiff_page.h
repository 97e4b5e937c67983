// One page of a TIFF file. Its samples are read as they are stored, and then become what a viewer would show.
#pragma once

#include <tiffio.h>

#include "base/codec.h"

// Pixels with their samples interleaved, each in whole bytes.
typedef struct {
  int64_t samples, bytes, format;
  int64_t bits; // that are in use, which are the lowest
} Pixels;

typedef struct {
  TIFF *tiff;
  Coding *coding;
  int64_t height, width;
  int64_t distance; // from the directory's own data to this page's, in a stack that has one directory
  int colours;      // the tag PhotometricInterpretation
  int alpha;        // what the first extra sample is, by the tag ExtraSamples
  bool is_rendered; // libtiff turns what it stores into 8-bit colours
  Pixels stored, shown;
} Page;

static inline int short_field(TIFF *tiff, uint32_t tag) {
  uint16_t value = 0;
  TIFFGetFieldDefaulted(tiff, tag, &value);
  return value;
}

static inline int64_t long_field(TIFF *tiff, uint32_t tag) {
  uint32_t value = 0;
  TIFFGetFieldDefaulted(tiff, tag, &value);
  return value;
}

// Gives the values of a tag that libtiff does not know, or NULL.
static inline const void *private_field(TIFF *tiff, uint32_t tag, uint32_t *count) {
  const TIFFField *field = TIFFFindField(tiff, tag, TIFF_ANY);
  const void *values = NULL;
  if (!field) return NULL;
  if (TIFFFieldPassCount(field))
    TIFFGetField(tiff, tag, count, &values);
  else
    TIFFGetField(tiff, tag, &values);
  return values;
}

static inline int64_t page_bytes(const Page *page, const Pixels *pixels) {
  return page->height * page->width * pixels->samples * pixels->bytes;
}

// Refuses a cut page, and a size that its data could not fill.
bool check_blocks(const Page *page);
// The bytes from one page to the next in a stack that has one directory, or 0 if this page cannot start one.
int64_t stack_stride(const Page *page);
void read_stored(const Page *page, char *out);

// Sets how the page is shown, or refuses its colours.
bool choose_colours(Page *page);
void read_shown(const Page *page, char *out);
