// A variant is the kind of a call's layout, which is all that a generated kernel is specialised on. Sizes and
// strides are arguments, so a few kernels serve every shape. Axes that all operands can step through together
// are merged, and each operand then gets the quickest mode of access that its strides and alignment allow.
//
// For example, adding a dense 1000 by 64 matrix of f32 and a row of 64 has two axes and packets of 4
// elements. The matrix and the result are MODE_FLAT, and the row is MODE_DENSE.
#pragma once

#include "core/storage.h"
#include "kernels/runtime/arguments.h"

enum { MAX_INPUTS = 32, MAX_RESULTS = 8, MAX_OPERANDS = MAX_INPUTS + MAX_RESULTS };
enum { LONGEST_INNER = 32, WARP_THREADS = 32, LARGEST_TEAM = 1024 };

// How often a fused kernel reaches an operand. An operation's operands are all of the first level.
typedef enum {
  LEVEL_ITEM,  // for each point of its axes
  LEVEL_ROW,   // once for each result of its reductions
  LEVEL_INNER, // for each point, all along one more short axis
} Level;

// A constant has no layout; the others are broadcast to one shape.
typedef struct {
  bool is_constant;
  Level level;
  Element constant;
  View view;
  int64_t inner_stride; // at LEVEL_INNER
} Operand;

// The inputs, and then the results.
typedef struct {
  int inputs, count;
  int64_t inner_length; // 1 without an inner axis
  Operand list[MAX_OPERANDS];
} Operands;

typedef struct {
  int count;
  int64_t size, extents[MAX_AXES], strides[MAX_AXES][MAX_OPERANDS]; // fastest first
} AxisGroup;

typedef struct {
  bool in_loops;  // for the CPU device
  int packet;     // elements for each access
  bool wide;      // indices need 64 bits
  bool across;    // neighbouring elements belong to neighbouring outputs of a reduction
  bool tiled;     // an input runs along the result's second fastest axis
  bool in_strips; // several operands have long, dense rows that are not aligned
  int reducers;   // the running totals of each output
  int depth;      // room for the inner axis, or 1
  int team;       // the threads that share a row, in a kernel of rows.h; otherwise 0
  int turns;      // the rows of a strip that a thread takes; or the packets of a row that it holds, if any
  int word_input; // is read in the aligned words that hold its rows, which start anywhere; or -1
  uintptr_t word_start; // that input's address within a word
  int widest_input;     // in loops: the bytes that an item takes, which decide how many are added as one run
  uint32_t steady;      // a bit for each input at LEVEL_INNER that is the same for all items of an output
  Mode modes[MAX_OPERANDS]; // at LEVEL_INNER, along that axis
  AxisGroup kept, reduced;  // an elementwise kernel has no reduced axes
} Variant;

// Whether sweep.c feeds its kernel. Then the layout does not matter, apart from which modes are constant.
static inline bool variant_is_swept(const Variant *variant) { return variant->in_loops && !variant->team; }

// The axes in a kernel's arguments.
static inline int variant_axes(const Variant *variant) {
  return variant->kept.count + variant->reduced.count + (variant->depth > 1);
}

typedef struct {
  unsigned axes; // bit k stands for axis k
  bool in_order; // the reduced elements stay in row-major order
  int lead;      // the input whose layout decides the order of the axes
  int reducers;
} Reduction;

void variant_of_elementwise(Variant *variant, const Operands *operands, bool in_loops);
void variant_of_reduction(Variant *variant, const Operands *operands, bool in_loops, Reduction reduction);
// For kernels that come back to each row after they have reduced it; see teams.h.
void variant_of_rows(Variant *variant, const Operands *operands, bool in_loops, unsigned axes, bool are_last);
// For those of them that only reduce many short rows, on a GPU.
void variant_of_short_rows(Variant *variant, const Operands *operands, unsigned axes);

// Variants with equal keys, modes and steady inputs share their kernels.
uint32_t variant_key(const Variant *variant);
// Writes the C++ struct Layout, from which the templates of kernels/runtime take the variant.
enum { VARIANT_SOURCE_BYTES = 1024 };
void variant_source(const Variant *variant, int operand_count, char source[VARIANT_SOURCE_BYTES]);

// Whether the input runs along another axis than the result, in a way that a copy reads faster.
bool input_is_better_copied(const Layout *input, const Layout *result, bool in_loops);
