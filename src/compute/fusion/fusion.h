// A fusion is the part of the pending graph that one kernel computes: some roots, and the nodes behind them.
//
// A kernel's accesses are affine, and a join's are so only within each piece. So a fusion with joins is split
// into boxes of its axes, each with a launch of its own. `x:roll(1) + x` has a box for the first element, and
// one for the rest.
#pragma once

#include "compute/fusion/index_map.h"
#include "compute/fusion/pending_graph.h"
#include "compute/variant.h"

enum { MAX_STEPS = 96, MAX_REDUCERS = 4, MAX_CUTS = MAX_STEPS + MAX_INPUTS };
enum { MOST_BOXES = 27 }; // which a stencil on three axes has

typedef enum { SOURCE_STEP, SOURCE_LEAF, SOURCE_SQUARE } SourceKind;

typedef struct {
  uint8_t kind; // a SourceKind
  uint8_t index;
} StepSource;

// A node, at the elements that a kernel wants of it. A stencil has several steps for one node.
typedef struct {
  int node;
  Level level; // where its value is used. That of a reduction is LEVEL_ROW, or if it is short, LEVEL_ITEM
  IndexMap at;
  int source_count; // A join has only the piece that the box lies in.
  StepSource sources[MAX_NODE_INPUTS];
  int reader;     // the first step that reads it; a root has none
  unsigned roots; // a bit for each that it serves
  bool is_expanded;
} Step;

typedef struct {
  const Input *input;
  Level level;
  IndexMap bytes;
  unsigned roots;
} Leaf;

typedef enum {
  FUSION_MAP,
  FUSION_REDUCE, // reductions side by side, with what comes before and after them
  FUSION_ROWS,   // reductions whose results are used along their own axes
} FusionKind;

typedef struct {
  int64_t first[MAX_AXES], extents[MAX_AXES];
} FusionBox;

// From `kind` to the leaves, it describes the box that was built last.
typedef struct {
  bool in_loops; // as a Variant has it; the caller sets it
  FusionKind kind;
  Space space;
  unsigned reduced_axes;
  bool in_order, ends_rows; // as nodes have them
  int root_count, roots[MAX_RESULTS], root_steps[MAX_RESULTS];
  IndexMap targets[MAX_RESULTS]; // bytes, in a store's target or in packed memory
  int step_count, leaf_count, reducer_count;
  Step steps[MAX_STEPS];
  uint8_t order[MAX_STEPS]; // of the steps, with readers before what they read
  Leaf leaves[MAX_INPUTS];
  int cut_count, cuts[MAX_CUTS]; // nodes that other kernels must carry out first
  int box_count;
  FusionBox boxes[MOST_BOXES + MAX_NODE_INPUTS]; // A root that is a join is split even past the limit.
} Fusion;

// Gives whether one kernel can compute the roots now. For a single root, the cuts otherwise say what it
// lacks.
bool fusion_build(Fusion *fusion, const PendingGraph *pending, const int *roots, int root_count);
// Describes another box of a fusion that has been built.
void fusion_choose_box(Fusion *fusion, const PendingGraph *pending, int box);
// Whether the last root has a step or an input in common with another.
bool fusion_shares_work(const Fusion *fusion);
// `made` has the new memory of each root that is not a store.
void fusion_lay_out(const Fusion *fusion, const PendingGraph *pending, Storage *const *made,
                    Operands *operands, Variant *variant);
