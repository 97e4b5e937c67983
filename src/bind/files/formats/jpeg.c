// The module cuda.libjpeg. Pixels are grey or RGB, and lie as they are stored.
#include "bind/files/formats/codecs.h"
#include "bind/files/formats/jpeg_scan.h"

// After stdio.h, which they need.
#include <errno.h>
#include <jerror.h>
#include <jpeglib.h>
#include <setjmp.h>
#include <string.h>

enum { CHANNELS, HEIGHT, WIDTH, ORIENTATION, IS_BASELINE, QUALITY = ORIENTATION };
enum { EXIF_MARKER = JPEG_APP0 + 1, ORIENTATION_TAG = 0x112 };
enum {
  BASELINE_FRAME = 0xc0,
  HUFFMAN_TABLES = 0xc4,
  SCAN = 0xda,
  QUANTIZERS = 0xdb,
  RESTART_INTERVAL = 0xdd
};

typedef struct {
  struct jpeg_error_mgr manager;
  jmp_buf escape;
  Coding *coding;
} Errors;

static bool is_of_rare_kind(int code) {
  return code == JERR_BAD_PRECISION || code == JERR_SOF_UNSUPPORTED || code == JERR_NOT_COMPILED ||
         code == JERR_FRACT_SAMPLE_NOTIMPL || code == JERR_CONVERSION_NOTIMPL || code == JERR_EMPTY_IMAGE ||
         code == JERR_IMAGE_TOO_BIG;
}

static void on_error(j_common_ptr common) {
  Errors *errors = (Errors *)common->err;
  char message[JMSG_LENGTH_MAX];
  errors->manager.format_message(common, message);
  if (ferror(errors->coding->file)) coding_fail(errors->coding, "%s", strerror(errno));
  if (errors->manager.msg_code == JWRN_JPEG_EOF) coding_fail(errors->coding, "it is cut short");
  if (errors->manager.msg_code == JERR_OUT_OF_MEMORY) coding_fail(errors->coding, "out of memory");
  if (is_of_rare_kind(errors->manager.msg_code))
    coding_fail(errors->coding, "libjpeg cannot read its kind: %s", message);
  coding_fail(errors->coding, "it is damaged: %s", message);
  longjmp(errors->escape, 1);
}

// After these warnings libjpeg would make up pixels. The others are quirks that cameras' files have.
static void on_message(j_common_ptr common, int level) {
  (void)level;
  int code = common->err->msg_code;
  if (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE ||
      code == JWRN_MUST_RESYNC || code == JWRN_BOGUS_PROGRESSION)
    on_error(common);
}

static void guard(Coding *coding, j_common_ptr common, void (*work)(Coding *, j_common_ptr)) {
  Errors errors = {.coding = coding};
  common->err = jpeg_std_error(&errors.manager);
  errors.manager.error_exit = on_error;
  errors.manager.emit_message = on_message;
  if (!setjmp(errors.escape)) work(coding, common);
  jpeg_destroy(common);
  common->err = NULL;
}

// Offsets count from the TIFF header that follows "Exif\0\0". Past the end it gives 0.
static int64_t exif_number(jpeg_saved_marker_ptr exif, int64_t offset, int bytes) {
  const JOCTET *header = exif->data + 6;
  int64_t value = 0;
  if (6 + offset + bytes > exif->data_length) return 0;
  for (int i = 0; i < bytes; i++)
    value = value << 8 | header[offset + (header[0] == 'M' ? i : bytes - 1 - i)];
  return value;
}

static int64_t orientation_of(j_decompress_ptr jpeg) {
  for (jpeg_saved_marker_ptr marker = jpeg->marker_list; marker; marker = marker->next) {
    if (marker->data_length < 6 || memcmp(marker->data, "Exif\0", 6) != 0) continue;
    int64_t directory = exif_number(marker, 4, 4);
    for (int64_t i = 0; i < exif_number(marker, directory, 2); i++)
      if (exif_number(marker, directory + 2 + 12 * i, 2) == ORIENTATION_TAG)
        return exif_number(marker, directory + 10 + 12 * i, 2);
  }
  return 1;
}

// libjpeg does not tell which kind of frame it met, how wide the quantizers were, or whether it had to supply
// the Huffman tables.
static bool has_baseline_markers(FILE *file) {
  bool has_huffman_tables = false;
  for (long at = 2; fseek(file, at, SEEK_SET) == 0 && getc(file) == 0xff;) {
    int marker = getc(file), high = getc(file), length = 256 * high + getc(file);
    if (marker == SCAN) return has_huffman_tables;
    bool is_note = marker == JPEG_COM || (marker & 0xf0) == JPEG_APP0;
    bool is_table = marker == HUFFMAN_TABLES || marker == QUANTIZERS || marker == RESTART_INTERVAL;
    if (length < 2 || !(is_note || is_table || marker == BASELINE_FRAME)) return false;
    for (long table = at + 4; marker == QUANTIZERS && table < at + 2 + length; table += 1 + DCTSIZE2)
      if (fseek(file, table, SEEK_SET) || getc(file) >= NUM_QUANT_TBLS) return false;
    has_huffman_tables |= marker == HUFFMAN_TABLES;
    at += 2 + length;
  }
  return false;
}

// The kinds that a GPU's engines are shown to decode rightly, by spec/files/load_each_spec.lua: one baseline
// scan of grey, or of YCbCr with colours halved at most once each way, and with its tables numbered in the
// usual way.
static bool is_baseline(FILE *file, j_decompress_ptr jpeg) {
  if (jpeg_has_multiple_scans(jpeg)) return false;
  for (int i = 0; i < jpeg->num_components; i++) {
    const jpeg_component_info *component = &jpeg->comp_info[i];
    int most = i == 0 && jpeg->num_components > 1 ? 2 : 1, usual = i > 0;
    if (component->h_samp_factor > most || component->v_samp_factor > most) return false;
    if (component->dc_tbl_no != usual || component->ac_tbl_no != usual || component->quant_tbl_no > i)
      return false;
    if (jpeg->cur_comp_info[i] != component || component->component_id != i + 1) return false;
  }
  if (jpeg->jpeg_color_space != JCS_YCbCr && jpeg->jpeg_color_space != JCS_GRAYSCALE) return false;
  if (jpeg->saw_Adobe_marker && jpeg->Adobe_transform != 1) return false;
  return jpeg->Ss == 0 && jpeg->Se == DCTSIZE2 - 1 && has_baseline_markers(file);
}

// The marker mostly ends the file, but phones put videos and depth maps after it.
static bool has_end_marker(FILE *file, int64_t scan) {
  if (fseek(file, -2, SEEK_END) == 0 && getc(file) == 0xff && getc(file) == JPEG_EOI) return true;
  if (fseek(file, scan, SEEK_SET)) return false;
  for (int before = 0, byte; (byte = getc_unlocked(file)) != EOF; before = byte)
    if (before == 0xff && byte == JPEG_EOI) return true;
  return false;
}

static void read_header(Coding *coding, j_decompress_ptr jpeg) {
  jpeg_create_decompress(jpeg);
  jpeg_stdio_src(jpeg, coding->file);
  jpeg_save_markers(jpeg, EXIF_MARKER, 0xffff);
  jpeg_read_header(jpeg, TRUE);
  coding->numbers[CHANNELS] = jpeg->num_components == 1 ? 1 : 3;
  coding->numbers[HEIGHT] = jpeg->image_height;
  coding->numbers[WIDTH] = jpeg->image_width;
}

static void measure_picture(Coding *coding, j_common_ptr common) {
  j_decompress_ptr jpeg = (j_decompress_ptr)common;
  read_header(coding, jpeg);
  coding->numbers[ORIENTATION] = orientation_of(jpeg);
  int64_t scan = ftell(coding->file) - (int64_t)jpeg->src->bytes_in_buffer,
          held = coding_file_bytes(coding) - scan;
  int64_t blocks = (int64_t)jpeg->comp_info[0].width_in_blocks * jpeg->comp_info[0].height_in_blocks;
  coding->numbers[IS_BASELINE] = is_baseline(coding->file, jpeg);
  if (!has_end_marker(coding->file, scan)) coding_fail(coding, "it is cut short");
  if (!jpeg->arith_code && blocks > 8 * held) // a block takes at least a bit
    coding_fail(coding, "its header claims %u by %u pixels, more than its %lld bytes of data hold",
                jpeg->image_width, jpeg->image_height, (long long)held);
  if (jpeg->out_color_space == JCS_UNKNOWN) coding_fail(coding, "its colours are not grey, RGB or CMYK");
}

// Files hold inks inverted, as Adobe began.
static void inks_to_light(JSAMPROW rgb, const JSAMPLE *cmyk, int64_t width) {
  for (int64_t x = 0; x < width; x++)
    for (int lane = 0; lane < 3; lane++)
      rgb[3 * x + lane] = (JSAMPLE)((cmyk[4 * x + lane] * cmyk[4 * x + 3] + 127) / 255);
}

static void read_picture(Coding *coding, j_common_ptr common) {
  j_decompress_ptr jpeg = (j_decompress_ptr)common;
  read_header(coding, jpeg);
  int64_t width = coding->numbers[WIDTH], row_bytes = width * coding->numbers[CHANNELS];
  if (!coding_expects(coding, coding->numbers[HEIGHT] * row_bytes)) return;
  jpeg_start_decompress(jpeg);
  bool has_inks = jpeg->out_color_space == JCS_CMYK;
  if (!has_inks && !coding_expects(coding, coding->numbers[HEIGHT] * width * jpeg->output_components)) return;
  JSAMPROW inks = has_inks ? jpeg->mem->alloc_large(common, JPOOL_IMAGE, 4 * (size_t)width) : NULL;
  while (jpeg->output_scanline < jpeg->output_height) {
    JSAMPROW row = (JSAMPROW)coding->data + jpeg->output_scanline * row_bytes;
    jpeg_read_scanlines(jpeg, has_inks ? &inks : &row, 1);
    if (has_inks) inks_to_light(row, inks, width);
  }
}

static void write_picture(Coding *coding, j_common_ptr common) {
  j_compress_ptr jpeg = (j_compress_ptr)common;
  const int64_t *numbers = coding->numbers;
  jpeg_create_compress(jpeg);
  jpeg_stdio_dest(jpeg, coding->file);
  jpeg->image_height = (JDIMENSION)numbers[HEIGHT];
  jpeg->image_width = (JDIMENSION)numbers[WIDTH];
  jpeg->input_components = (int)numbers[CHANNELS];
  jpeg->in_color_space = numbers[CHANNELS] == 1 ? JCS_GRAYSCALE : JCS_RGB;
  jpeg_set_defaults(jpeg);
  jpeg_set_quality(jpeg, (int)numbers[QUALITY], TRUE);
  jpeg_start_compress(jpeg, TRUE);
  while (jpeg->next_scanline < jpeg->image_height) {
    JSAMPROW row = (JSAMPROW)coding->data + jpeg->next_scanline * numbers[WIDTH] * numbers[CHANNELS];
    jpeg_write_scanlines(jpeg, &row, 1);
  }
  jpeg_finish_compress(jpeg);
}

// The data is the file's own bytes, which stay as they are.
static void check_picture(Coding *coding, j_common_ptr common) {
  j_decompress_ptr jpeg = (j_decompress_ptr)common;
  jpeg_create_decompress(jpeg);
  jpeg_mem_src(jpeg, (unsigned char *)coding->data, (unsigned long)coding->bytes);
  jpeg_read_header(jpeg, TRUE);
  if (jpeg->arith_code || jpeg_has_multiple_scans(jpeg) || !is_scan_whole(jpeg))
    coding_fail(coding, "its scan is not one whole baseline picture");
}

static void check(Coding *coding) {
  guard(coding, (j_common_ptr) & (struct jpeg_decompress_struct){0}, check_picture);
}

static void measure(Coding *coding) {
  guard(coding, (j_common_ptr) & (struct jpeg_decompress_struct){0}, measure_picture);
}

static void decode(Coding *coding) {
  guard(coding, (j_common_ptr) & (struct jpeg_decompress_struct){0}, read_picture);
}

static void encode(Coding *coding) {
  guard(coding, (j_common_ptr) & (struct jpeg_compress_struct){0}, write_picture);
}

CODEC_MODULE(libjpeg, {"measure", measure}, {"decode", decode}, {"check", check}, {"encode", encode})
