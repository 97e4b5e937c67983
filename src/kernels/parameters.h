// What the host passes to each prebuilt kernel. Valid as C and as CUDA C++.
#pragma once

#include <stdint.h>

enum { KERNEL_THREADS = 256, KERNEL_AXES = 9, CHUNK_BYTES = 16 };

// Division of numbers below 2^31 by a multiplication.
typedef struct {
  uint32_t divisor, multiplier, shift;
} Divider;

typedef struct {
  Divider extent;
  int64_t dst, src;
} Step;

// Turns a flat index into byte offsets. Fastest axis first.
typedef struct {
  int count;
  Step axes[KERNEL_AXES];
} Steps;

// Equal types mean that the bits are kept.
typedef struct {
  uint8_t dst, src;
} Types;

// Each row is dealt out in aligned slots, a thread to a slot. The first slot starts at the address of
// the row with the `alignment_mask` bits cleared, so the slots at the ends may be partly or wholly unused.
typedef struct {
  Divider slots;
  uint32_t total_slots, alignment_mask;
  int length; // of a row, in elements
  Steps outer;
} Rows;

enum { FILL_BURST_SLOTS = 1 << 20 };

typedef struct {
  char *dst;
  Divider period;
  uint32_t pattern[13];           // repeated, to serve a chunk at any phase
  uint32_t burst_rows, row_count; // see prefetch_row_ends
  Rows rows;
} FillParameters;

typedef struct {
  char *dst;
  const char *src;
  int64_t src_step;
  Types types;
  uint8_t prefetches; // the ends of the destination's rows
  Rows rows;
} RowParameters;

enum { GENERAL_UNROLL = 4 };

typedef struct {
  char *dst;
  const char *src;
  uint32_t count;
  Types types;
  uint8_t prefetches; // the destination
  Steps steps;
} GeneralParameters;

// A tile is a box of the copy. At most two axes are cut short at the edge of the data: `cut` names them
// as 1 and 2.

// An axis from one tile to the next.
typedef struct {
  Step step;
  int along_cut[2]; // elements for each step
} GridAxis;

enum { UNROLLED_GRID_AXES = 2 };

// An axis from one run of a tile to the next.
typedef struct {
  Divider extent;
  int cut, shared;
  int64_t global;
} RunAxis;

// One side of a tile, as runs of bytes. A run's address in shared memory equals its global address
// modulo 16, so whole aligned chunks move without shifting.
typedef struct {
  int origin;        // in shared memory: the tile's first element, were its address a multiple of 16
  int low, high;     // the bytes of a full run, from its first element
  int cut, cut_step; // the axis that can shorten a run, and its stride
  Divider chunks;    // for each run
  uint32_t total_chunks;
  int axis_count;
  RunAxis axes[KERNEL_AXES];
} TileSide;

// Within shared memory, a thread takes a position given by the digits, and loops along one axis.
typedef struct {
  Divider extent;
  int dst, src;
} Digit;

typedef struct {
  char *dst;
  const char *src;
  Types types;
  int cut_extent[2], cut_tile[2];
  int reads_ahead; // whether loads should bring their surroundings into the cache
  // Writing part of a sector is slow. So where the destination's runs would end inside one, tiles overlap
  // along the first cut axis, and each stores from one sector boundary to another. Else the mask is 0.
  int sector_mask, advance_bytes;
  uint32_t positions, loop_longer; // threads that start before `loop_longer` take one more turn
  int digit_count, loop_digit, loop_turns, loop_dst, loop_src;
  Digit digits[KERNEL_AXES]; // at least two
  TileSide load, store;
  int grid_count;
  GridAxis grid[KERNEL_AXES + 1]; // one axis may be split in two
} TileParameters;

typedef struct {
  char *dst;
  int64_t count, first, step;
  double real_first, real_step, real_last;
  uint8_t type, is_real;
} SequenceParameters;

typedef struct {
  uint64_t texture;
  char *dst;
  const float *points, *lods;
  int64_t count;
  int dimensions, layer, lanes, lane_size;
  uint8_t layered, cubemap, linear_memory, is_float;
} SampleParameters;

enum { JOIN_PARTS = 128, JOIN_UNROLL = 4 };

// Packed parts with equally many rows, which go side by side in the destination.
typedef struct {
  char *dst;
  int64_t pitch;
  uint32_t rows, unit; // the bytes of each access
  Divider blocks;      // for each part
  struct {
    const char *src;
    uint32_t offset, width; // in units: where it starts in a row of the destination, and its own rows
  } parts[JOIN_PARTS];
} JoinParameters;
