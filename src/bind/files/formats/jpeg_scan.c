// A block is a code for its DC coefficient, and codes for runs of its 63 others. Each code says how many bits
// of value follow it, so the scan can be walked without decoding a value. A table gives all the codes that
// start in the next 12 bits at once, which makes the walk about twice as quick as libjpeg's.
#include "bind/files/formats/jpeg_scan.h"

#include <string.h>

#include "base/util.h"

enum { INDEX_BITS = 12, LONGEST_CODE = 16, COEFFICIENTS = 64, ZEROS = 0xf0 };
enum { SLACK = 512 };    // more than a block can take, so that the window's end is tested once for each
enum { WINDOW = 16384 }; // It stays in the cache, where a copy of the whole scan would not.

typedef struct {
  uint8_t bits; // 0 for a code that the table lacks
  uint8_t coefficients : 7, ends_block : 1;
} Step;

typedef struct {
  const JHUFF_TBL *codes;
  bool is_dc;
  Step steps[1 << INDEX_BITS];
} Table;

typedef struct {
  const uint8_t *next;
  uint64_t bits; // from the highest on
  int count;     // of those that come before `next`
} Reader;

// The step of the one code at the top of `bits`, if it is no longer than `known`.
static Step first_step(const Table *table, uint64_t bits, int known) {
  const JHUFF_TBL *codes = table->codes;
  int64_t first_code = 0, first_symbol = 0;
  for (int length = 1; length <= known; length++) {
    int64_t index = (int64_t)(bits >> (64 - length)) - first_code;
    if (index < codes->bits[length]) {
      int symbol = codes->huffval[first_symbol + index], size = symbol & 15, run = symbol >> 4;
      if (table->is_dc) return (Step){run == 0 ? (uint8_t)(length + size) : 0, 1, false};
      if (symbol == 0) return (Step){(uint8_t)length, 0, true};
      return (Step){size > 0 || symbol == ZEROS ? (uint8_t)(length + size) : 0, (run + 1) & 31, false};
    }
    first_code = (first_code + codes->bits[length]) << 1;
    first_symbol += codes->bits[length];
  }
  return (Step){0};
}

static const Table *make_table(j_decompress_ptr jpeg, const JHUFF_TBL *codes, bool is_dc) {
  Table *table = jpeg->mem->alloc_large((j_common_ptr)jpeg, JPOOL_IMAGE, sizeof *table);
  table->codes = codes;
  table->is_dc = is_dc;
  for (uint64_t index = 0; index < COUNT_OF(table->steps); index++) {
    uint64_t bits = index << (64 - INDEX_BITS);
    Step all = first_step(table, bits, INDEX_BITS);
    while (!is_dc && all.bits > 0 && !all.ends_block && all.coefficients < COEFFICIENTS) {
      Step next = first_step(table, bits << all.bits, INDEX_BITS - all.bits);
      if (next.bits == 0) break;
      all = (Step){(uint8_t)(all.bits + next.bits), (all.coefficients + next.coefficients) & 127,
                   next.ends_block};
    }
    table->steps[index] = all;
  }
  return table;
}

static inline void refill(Reader *reader) {
  uint64_t word;
  memcpy(&word, reader->next, sizeof word);
  reader->bits |= __builtin_bswap64(word) >> reader->count;
  reader->next += (63 - reader->count) / 8;
  reader->count |= 56;
}

// Takes as many codes as are sure to belong to the block, of which `done` coefficients have been read. A step
// leaves at least 25 bits, so the next lookup need not wait for the refill.
static inline Step take_step(Reader *reader, const Table *table, int done) {
  Step step = table->steps[reader->bits >> (64 - INDEX_BITS)];
  refill(reader);
  if (step.bits == 0 || done + step.coefficients >= COEFFICIENTS)
    step = first_step(table, reader->bits, LONGEST_CODE);
  reader->bits <<= step.bits;
  reader->count -= step.bits;
  return step;
}

static inline bool skip_block(Reader *reader, const Table *dc, const Table *ac) {
  Step step = take_step(reader, dc, 0);
  int done = 1;
  while (step.bits > 0 && !step.ends_block && done < COEFFICIENTS) {
    step = take_step(reader, ac, done);
    done += step.coefficients;
  }
  return step.bits > 0 && done <= COEFFICIENTS;
}

// A part of the bytes before the next marker, without the zero after each 0xff.
typedef struct {
  const uint8_t *in, *in_end;
  bool has_met_marker;
  int64_t count;
  uint8_t bytes[WINDOW + SLACK];
} Window;

// Moves the bytes from `next` on to the window's start, and fills the rest.
static void slide(Window *window, const uint8_t *next) {
  window->count -= next - window->bytes;
  memmove(window->bytes, next, (size_t)window->count);
  while (window->count < WINDOW && !window->has_met_marker) {
    int64_t most = min64(window->in_end - window->in, WINDOW - window->count);
    const uint8_t *mark = memchr(window->in, 0xff, (size_t)most);
    bool is_stuffed = mark && mark + 1 < window->in_end && mark[1] == 0;
    int64_t length = (mark ? mark - window->in : most) + is_stuffed;
    memcpy(window->bytes + window->count, window->in, (size_t)length);
    window->count += length;
    window->in += length + is_stuffed;
    window->has_met_marker = (mark && !is_stuffed) || window->in == window->in_end;
  }
  memset(window->bytes + window->count, 0, SLACK);
}

// Walks the units up to the next marker. Only the bits that fill the last byte may be left over.
static bool is_interval_whole(j_decompress_ptr jpeg, const Table *dc[], const Table *ac[], Window *window,
                              int64_t units) {
  Reader reader = {.next = window->bytes};
  window->count = 0;
  window->has_met_marker = false;
  slide(window, reader.next);
  refill(&reader);
  for (; units > 0; units--)
    for (int block = 0; block < jpeg->blocks_in_MCU; block++) {
      const jpeg_component_info *component = jpeg->cur_comp_info[jpeg->MCU_membership[block]];
      int64_t left = window->bytes + window->count - reader.next;
      if (left < SLACK && !window->has_met_marker) {
        slide(window, reader.next);
        reader.next = window->bytes;
      }
      if (left < -(int64_t)sizeof reader.bits ||
          !skip_block(&reader, dc[component->dc_tbl_no], ac[component->ac_tbl_no]))
        return false;
    }
  int64_t bits_left = 8 * (window->bytes + window->count - reader.next) + reader.count;
  return window->has_met_marker && bits_left >= 0 && bits_left < 8;
}

bool is_scan_whole(j_decompress_ptr jpeg) {
  Window window = {.in = jpeg->src->next_input_byte};
  window.in_end = window.in + jpeg->src->bytes_in_buffer;
  jpeg_start_decompress(jpeg); // which checks the tables, and lays out the units
  const Table *dc[NUM_HUFF_TBLS] = {0}, *ac[NUM_HUFF_TBLS] = {0};
  for (int i = 0; i < jpeg->comps_in_scan; i++) {
    int d = jpeg->cur_comp_info[i]->dc_tbl_no, a = jpeg->cur_comp_info[i]->ac_tbl_no;
    if (!dc[d]) dc[d] = make_table(jpeg, jpeg->dc_huff_tbl_ptrs[d], true);
    if (!ac[a]) ac[a] = make_table(jpeg, jpeg->ac_huff_tbl_ptrs[a], false);
  }
  int64_t left = (int64_t)jpeg->MCUs_per_row * jpeg->MCU_rows_in_scan;
  for (int restarts = 0; left > 0; restarts++, window.in += 2) {
    int64_t units = jpeg->restart_interval ? min64(jpeg->restart_interval, left) : left;
    left -= units;
    if (!is_interval_whole(jpeg, dc, ac, &window, units) || window.in_end - window.in < 2) return false;
    if (window.in[1] != (left > 0 ? JPEG_RST0 + restarts % 8 : JPEG_EOI)) return false;
  }
  return true;
}
