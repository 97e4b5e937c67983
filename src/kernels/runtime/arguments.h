// The one parameter of a generated kernel, which compute/launch.c writes. Valid as C and as C++.
#pragma once

#include <stdint.h>

// How a thread reaches a packet, which is a few neighbouring elements of an operand.
typedef enum {
  MODE_CONSTANT,   // a Lua value
  MODE_FLAT,       // the whole operand is dense and aligned
  MODE_DENSE,      // the packet lies in one row, which is dense and aligned
  MODE_SAME,       // it lies in one row, which is a broadcast of one element
  MODE_STEPPED,    // it lies in one row
  MODE_SHIFTED,    // rows are long and dense, and it may start anywhere in one
  MODE_GATHERED,   // it may lie in several rows
  MODE_TRANSPOSED, // it runs along the rows of a tile, and comes through shared memory
  MODE_COUNT,
} Mode;

enum {
  CONSTANT_WORDS = 4,
  TOTAL_BYTES = 40, // the largest running total of one reduction
};

// A thread's share of a row comes in steps of this many packets, so that there are few kernels.
#define TURN_STEP(packet) ((packet) < 4 ? 4 / (packet) : 1)

// A block's share of a tiled kernel: the fastest of each packet's shapes on an H100.
#define TILE_ROWS(packet) ((packet) == 4 ? 64 : 32)
#define TILE_COLUMNS(packet) ((packet) >= 4 ? 64 : 32)
// Padding spreads a column's neighbours over the banks of shared memory.
#define TILE_PITCH(packet, element_bytes) (TILE_ROWS(packet) + ((element_bytes) == 2 ? 2 : 1))

// One pass of a reduction. Each block reduces `chunk` of the `length` items of some outputs; with several
// splits it leaves partial results for the next pass.
typedef struct {
  int64_t length, chunk, splits;
  void *from, *to;
} Pass;

typedef struct {
  int64_t extent;
  uint32_t multiplier, shift; // as a Divider has them
} KernelAxis;

// The blocks of a kernel in strips go across each band of rows, down the bands, and then through slower axes.
typedef struct {
  KernelAxis across, down;
} Strips;

typedef struct {
  union {
    Pass pass;
    Strips strips;
  };
  int64_t outputs, items; // the sizes of the kept axes and of the reduced ones
} ArgumentsHead;

// After the head come the kept axes and the reduced ones, each fastest first, and any inner axis. Then each
// operand has a constant, or its address and a stride for each axis. Larger parameters would make every
// launch slower.
#define OPERAND_WORDS(axes) ((axes) < CONSTANT_WORDS ? CONSTANT_WORDS : 1 + (axes))
#define ARGUMENT_BYTES(axes, operands) \
  (sizeof(ArgumentsHead) + sizeof(KernelAxis) * (axes) + sizeof(int64_t) * OPERAND_WORDS(axes) * (operands))

// A general kernel reads from its parameter all that a tuned one has compiled in. compute/general.c writes
// it.
enum {
  GENERAL_INPUTS = 4,
  GENERAL_AXES = 9, // those of a layout, and one more if a group of them is empty
  GENERAL_PACKET = 4,
};

typedef struct {
  char *data;
  uint8_t scalar, size;
  uint8_t held; // the scalar that the case takes it as
  uint8_t mode; // for a packet of GENERAL_PACKET elements
  union {
    int64_t strides[GENERAL_AXES];
    uint64_t constant[2]; // as it is held
  };
} GeneralOperand;

typedef struct {
  ArgumentsHead head;
  uint8_t number, inputs; // of the case
  uint8_t kept, reduced;  // counts of axes
  uint8_t packet_bits;    // of the tuned kernel's packet, which decides the order of a reduction
  uint8_t wide, across, by_rows, in_words;
  KernelAxis axes[GENERAL_AXES];
  GeneralOperand result;
  GeneralOperand operands[GENERAL_INPUTS]; // With `in_words`, the last is the input that is read so.
} GeneralArguments;
