// Turns a page's stored samples into grey or RGB in which 0 is black, with alpha that is not premultiplied.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bind/files/formats/tiff_page.h"

static int count_colours(int colours) {
  switch (colours) {
    case PHOTOMETRIC_MINISWHITE:
    case PHOTOMETRIC_MINISBLACK:
    case PHOTOMETRIC_PALETTE: return 1;
    case PHOTOMETRIC_SEPARATED: return 4;
    default: return 3;
  }
}

static bool is_grey_or_rgb(const Page *page) { return page->colours <= PHOTOMETRIC_RGB; }

static bool can_become_rgb(const Page *page) {
  const Pixels *stored = &page->stored;
  if (stored->format != SAMPLEFORMAT_UINT || stored->bits > 16 ||
      stored->samples < count_colours(page->colours))
    return false;
  switch (page->colours) {
    case PHOTOMETRIC_PALETTE:
    case PHOTOMETRIC_CIELAB:
    case PHOTOMETRIC_ICCLAB: return true;
    case PHOTOMETRIC_SEPARATED: return short_field(page->tiff, TIFFTAG_INKSET) == INKSET_CMYK;
    default: return false;
  }
}

bool choose_colours(Page *page) {
  TIFF *tiff = page->tiff;
  uint16_t colours = PHOTOMETRIC_MINISBLACK, extra_count = 0, *extras = NULL;
  TIFFGetField(tiff, TIFFTAG_PHOTOMETRIC, &colours);
  TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &extra_count, &extras);
  page->colours = colours;
  if (extra_count > 0 && page->stored.samples > count_colours(colours)) page->alpha = extras[0];
  if (is_grey_or_rgb(page)) {
    page->shown = page->stored;
    if (page->stored.format == SAMPLEFORMAT_UINT && page->stored.bits < 8) page->shown.bits = 8;
    return true;
  }
  page->is_rendered = !can_become_rgb(page);
  bool has_alpha = page->alpha != EXTRASAMPLE_UNSPECIFIED && !page->is_rendered;
  page->shown = (Pixels){.samples = has_alpha ? 4 : 3, .bytes = 1, .format = SAMPLEFORMAT_UINT, .bits = 8};
  char reason[1024];
  if (page->is_rendered && !TIFFRGBAImageOK(tiff, reason))
    return coding_fail(page->coding, "libtiff cannot read its colours: %.150s", reason);
  return true;
}

static uint64_t greatest_sample(const Pixels *pixels) { return UINT64_MAX >> (64 - pixels->bits); }

static uint64_t sample_at(const char *samples, int64_t index, int64_t bytes) {
  uint64_t sample = 0;
  for (int i = 0; i < bytes; i++) sample |= (uint64_t)(uint8_t)samples[index * bytes + i] << 8 * i;
  return sample;
}

// As in Pillow, a colour under no alpha at all is 0.
static uint64_t unmultiplied(uint64_t colour, uint64_t alpha, uint64_t greatest) {
  if (alpha == 0) return 0;
  return colour >= alpha ? greatest : (uint64_t)((unsigned __int128)colour * greatest / alpha);
}

// Floats and signed integers have no sample that is white, so they stay as they are stored.
static void show_in_place(const Page *page, char *pixel) {
  const Pixels *stored = &page->stored;
  bool is_inverted = page->colours == PHOTOMETRIC_MINISWHITE,
       is_multiplied = page->alpha == EXTRASAMPLE_ASSOCALPHA;
  if (stored->format != SAMPLEFORMAT_UINT || !(is_inverted || is_multiplied || stored->bits < 8)) return;
  const uint64_t greatest = greatest_sample(stored);
  const int colours = count_colours(page->colours);
  for (int64_t left = page->height * page->width; left > 0; left--, pixel += stored->samples * stored->bytes)
    for (int i = 0; i < stored->samples; i++) {
      uint64_t sample = sample_at(pixel, i, stored->bytes);
      if (i < colours && is_multiplied)
        sample = unmultiplied(sample, sample_at(pixel, colours, stored->bytes), greatest);
      if (i < colours && is_inverted) sample = greatest - sample;
      if (stored->bits < 8) sample = (sample * 255 + greatest / 2) / greatest;
      for (int byte = 0; byte < stored->bytes; byte++)
        pixel[i * stored->bytes + byte] = (char)(sample >> 8 * byte);
    }
}

static double cube_of_lab(double t) { return t > 6.0 / 29 ? t * t * t : (t - 4.0 / 29) * 108 / 841; }

// CIE's formulas give XYZ under D50, and the matrix takes that to sRGB, whose white is D65.
static void lab_to_rgb(const Page *page, const uint64_t *samples, double rgb[3]) {
  static const double TO_RGB[3][3] = {{3.1338561, -1.6168667, -0.4906146},
                                      {-0.9787684, 1.9161415, 0.0334540},
                                      {0.0719453, -0.2289914, 1.4052427}};
  const uint64_t greatest = greatest_sample(&page->stored), half = greatest / 2 + 1;
  const uint64_t sign =
      page->colours == PHOTOMETRIC_CIELAB ? half : 0; // ICC's a and b have none, but an offset
  double a = ((double)(samples[1] ^ sign) / (double)half - 1) * 128;
  double b = ((double)(samples[2] ^ sign) / (double)half - 1) * 128;
  double y = (100 * (double)samples[0] / (double)greatest + 16) / 116;
  const double xyz[3] = {0.96422 * cube_of_lab(y + a / 500), cube_of_lab(y),
                         0.82521 * cube_of_lab(y - b / 200)};
  for (int i = 0; i < 3; i++) {
    double linear = TO_RGB[i][0] * xyz[0] + TO_RGB[i][1] * xyz[1] + TO_RGB[i][2] * xyz[2];
    rgb[i] = linear <= 0.0031308 ? 12.92 * linear : 1.055 * pow(linear, 1 / 2.4) - 0.055;
  }
}

static uint8_t byte_of(double share) {
  if (share <= 0) return 0;
  return share >= 1 ? 255 : (uint8_t)(share * 255 + 0.5);
}

// A palette should have 16 bits, but old programs wrote 8.
static int palette_shift(uint16_t *const palette[3], uint64_t greatest) {
  for (uint64_t i = 0; i <= greatest; i++)
    if ((palette[0][i] | palette[1][i] | palette[2][i]) > 255) return 8;
  return 0;
}

static void show_as_rgb(const Page *page, const char *pixel, uint8_t *out) {
  const Pixels *stored = &page->stored;
  const uint64_t greatest = greatest_sample(stored);
  const int colours = count_colours(page->colours), has_alpha = page->shown.samples == 4;
  uint16_t *palette[3] = {0};
  if (page->colours == PHOTOMETRIC_PALETTE &&
      !TIFFGetField(page->tiff, TIFFTAG_COLORMAP, &palette[0], &palette[1], &palette[2])) {
    coding_fail(page->coding, "it is damaged: its palette is missing");
    return;
  }
  const int shift = palette[0] ? palette_shift(palette, greatest) : 0;
  const double unit = 1 / (double)greatest;
  for (int64_t left = page->height * page->width; left > 0;
       left--, pixel += stored->samples * stored->bytes) {
    uint64_t samples[5] = {0};
    for (int i = 0; i < colours + has_alpha; i++) samples[i] = sample_at(pixel, i, stored->bytes);
    if (palette[0]) {
      for (int i = 0; i < 3; i++) *out++ = (uint8_t)(palette[i][samples[0]] >> shift);
    } else if (page->colours == PHOTOMETRIC_SEPARATED) {
      for (int i = 0; i < colours && page->alpha == EXTRASAMPLE_ASSOCALPHA; i++)
        samples[i] = unmultiplied(samples[i], samples[colours], greatest);
      for (int i = 0; i < 3; i++)
        *out++ = byte_of((1 - (double)samples[i] * unit) * (1 - (double)samples[3] * unit));
    } else {
      double rgb[3];
      lab_to_rgb(page, samples, rgb);
      for (int i = 0; i < 3; i++) *out++ = byte_of(rgb[i]);
    }
    if (has_alpha) *out++ = byte_of((double)samples[colours] * unit);
  }
}

// Asking for the page's own orientation keeps its rows as they are stored.
static void render(const Page *page, uint32_t *pixels, char *out) {
  if (!TIFFReadRGBAImageOriented(page->tiff, (uint32_t)page->width, (uint32_t)page->height, pixels,
                                 short_field(page->tiff, TIFFTAG_ORIENTATION), true))
    coding_fail(page->coding, "libtiff could not decode it");
  for (int64_t i = 0; i < page->height * page->width; i++)
    for (int lane = 0; lane < 3; lane++) *out++ = (char)(pixels[i] >> 8 * lane);
}

void read_shown(const Page *page, char *out) {
  if (is_grey_or_rgb(page)) {
    read_stored(page, out);
    if (!page->coding->fault[0]) show_in_place(page, out);
    return;
  }
  void *between = calloc(
      1, (size_t)(page->is_rendered ? 4 * page->height * page->width : page_bytes(page, &page->stored)));
  if (!between) {
    coding_fail(page->coding, "out of memory");
  } else if (page->is_rendered) {
    render(page, between, out);
  } else {
    read_stored(page, between);
    if (!page->coding->fault[0]) show_as_rgb(page, between, (uint8_t *)out);
  }
  free(between);
}
