#include "base/host_copy.h"

#include <string.h>

#include "base/convert.h"

// Counts through the axes of a loop nest from `first` on.
typedef struct {
  int64_t index[MAX_NEST_AXES], dst, src;
} Cursor;

static bool advance(Cursor *at, const LoopNest *nest, int first) {
  for (int i = first; i < nest->ndim; i++) {
    const Axis *axis = &nest->axes[i];
    at->dst += axis->dst;
    at->src += axis->src;
    if (++at->index[i] < axis->extent) return true;
    at->index[i] = 0;
    at->dst -= axis->extent * axis->dst;
    at->src -= axis->extent * axis->src;
  }
  return false;
}

#define DEFINE_MOVER(size)                                                                                 \
  static void move_##size(char *dst, int64_t dst_step, const char *src, int64_t src_step, int64_t count) { \
    if (dst_step == (size) && src_step == (size)) {                                                        \
      memcpy(dst, src, (size_t)(count * (size)));                                                          \
      return;                                                                                              \
    }                                                                                                      \
    _Pragma("GCC unroll 8") for (int64_t i = 0; i < count; i++)                                            \
        memcpy(dst + i * dst_step, src + i * src_step, size);                                              \
  }
DEFINE_MOVER(1)
DEFINE_MOVER(2)
DEFINE_MOVER(4)
DEFINE_MOVER(8)
DEFINE_MOVER(16)

static ConvertRun *mover(int size) {
  static ConvertRun *const movers[] = {move_1, move_2, move_4, move_8, move_16};
  return movers[__builtin_ctz((unsigned)size)];
}

enum { PATTERN_BLOCK = 96 * 128 }; // every period divides 96

void host_fill(const Fill *fill) {
  const LoopNest *nest = &fill->nest;
  int64_t run = nest->axes[0].extent;
  Cursor at = {0};
  char block[PATTERN_BLOCK];
  for (int64_t i = 0; i < min64(run, PATTERN_BLOCK); i += fill->period)
    memcpy(block + i, fill->pattern, (size_t)fill->period);

  if (nest->ndim > 1 && run <= 16 && (run & (run - 1)) == 0) {
    do mover((int)run)(nest->dst + at.dst, nest->axes[1].dst, block, 0, nest->axes[1].extent);
    while (advance(&at, nest, 2));
    return;
  }
  do {
    if (fill->period == 1) {
      memset(nest->dst + at.dst, fill->pattern[0], (size_t)run);
      continue;
    }
    for (int64_t done = 0; done < run; done += PATTERN_BLOCK)
      memcpy(nest->dst + at.dst + done, block, (size_t)min64(PATTERN_BLOCK, run - done));
  } while (advance(&at, nest, 1));
}

enum { SHORT_AXIS = 8, TILE_SIDE = 64, TILE_ELEMENTS = TILE_SIDE * TILE_SIDE };

// Two axes in blocks that stay in the cache, with runs along `along`.
static void copy_tiles(ConvertRun *run, char *dst, const char *src, Axis along, Axis across) {
  int64_t length = TILE_ELEMENTS / min64(across.extent, TILE_SIDE);
  for (int64_t band = 0; band < across.extent; band += TILE_SIDE)
    for (int64_t i = 0; i < along.extent; i += length)
      for (int64_t j = band; j < min64(band + TILE_SIDE, across.extent); j++)
        run(dst + i * along.dst + j * across.dst, along.dst, src + i * along.src + j * across.src, along.src,
            min64(length, along.extent - i));
}

void host_copy(const Copy *described) {
  Copy copy = *described;
  copy_use_widest_unit(&copy);
  ConvertRun *run = copy_converts(&copy) ? converter(copy.dst_type, copy.src_type) : mover(copy.dst_size);
  LoopNest *nest = &copy.nest;
  Axis inner = nest->axes[0];
  int partner = nest_source_axis(nest);
  if (partner == 0 && nest->ndim > 1 && inner.extent < SHORT_AXIS) partner = 1;

  Cursor at = {0};
  if (partner == 0) {
    do run(nest->dst + at.dst, inner.dst, nest->src + at.src, inner.src, inner.extent);
    while (advance(&at, nest, 1));
    return;
  }
  Axis other = nest->axes[partner];
  nest->axes[partner] = nest->axes[1];
  bool turn = inner.extent < SHORT_AXIS && other.extent > inner.extent;
  do copy_tiles(run, nest->dst + at.dst, nest->src + at.src, turn ? other : inner, turn ? inner : other);
  while (advance(&at, nest, 2));
}

void host_copy_layouts(const Layout *dst, const Layout *src) {
  Copy copy;
  copy_describe(&copy, dst, src);
  host_copy(&copy);
}
