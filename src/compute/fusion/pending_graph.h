// The pending graph holds the calls that cuda.fuse has deferred and not yet queued, as nodes in program
// order. A node reads memory, constants or earlier nodes. It is wanted while the script can still use its
// result, or if it writes existing memory, and it is dropped once nothing wants or reads it.
//
// For example, `(x * 2 + 1):sum(2)` adds three nodes. When the body returns, the script holds only the third,
// so the first two are never given memory: schedule.c computes them inside the third's kernel.
#pragma once

#include "core/storage.h"

enum { MAX_NODES = 1024, MAX_NODE_INPUTS = 4, NO_NODE = -1 };
enum { COPY_SPECIALISATION = 0 }; // of a node that only converts its input

// Until a result has memory, its layouts start from here, which is aligned as memory will be.
#define UNALLOCATED ((char *)(uintptr_t)BLOCK_ALIGNMENT)

static inline char *allocated_address(const Storage *storage, const char *unallocated) {
  return storage->data + ((uintptr_t)unallocated - (uintptr_t)UNALLOCATED);
}

typedef enum {
  INPUT_MEMORY,
  INPUT_NODE,
  INPUT_CONSTANT,
  INPUT_SQUARE, // the exponent 2, which is compiled in
} InputKind;

typedef struct {
  InputKind kind;
  int node;
  View view; // over the shape of the node that reads it. Of a constant, only the dtype; storage is counted
  Element constant;
} Input;

typedef enum {
  NODE_MAP,
  NODE_REDUCTION,
  NODE_STORE, // a copy or a fill of existing memory
  NODE_JOIN,  // its inputs one after another along an axis, as `roll` and `pad` have them
} NodeKind;

typedef struct {
  NodeKind kind;
  int specialisation; // its number, which names the node's code
  DType dtype;
  Shape shape;          // what it runs over; a reduction's own axes have been moved to the end
  int64_t count, items; // of its results, and of the elements behind each
  int kept_axes;
  bool in_order;  // as an Operation has it
  bool ends_rows; // the reduced axes were the last already
  int input_count;
  Input inputs[MAX_NODE_INPUTS];
  View target; // of a store; storage is counted
  // Of a join: where each input ends along its axis. An input's view is extended to the node's whole shape,
  // and is read only within its own piece.
  int join_axis;
  int64_t ends[MAX_NODE_INPUTS];

  bool is_pending;
  bool is_needed;     // in memory, by the next kernels
  void *holder;       // the buffer through which the script may yet use it, or NULL
  int readers;        // inputs of pending nodes
  int follows;        // the last earlier store that touches its memory, or NO_NODE
  int previous_store; // or NO_NODE
  int times_computed; // by kernels that kept only what came of it
} Node;

typedef struct {
  Stream *stream;  // counted, while any node is pending
  uint64_t passed; // nodes before the first in the list
  int count, pending_count, first_pending, last_store;
  Node nodes[MAX_NODES];
} PendingGraph;

static inline bool node_is_wanted(const Node *node) { return node->holder || node->kind == NODE_STORE; }
// A copy or a fill, which the prebuilt kernels do, bit for bit and whatever overlaps.
static inline bool node_is_plain(const Node *node) {
  return node->specialisation == COPY_SPECIALISATION && node->kind != NODE_JOIN &&
         node->inputs[0].kind != INPUT_NODE;
}
// Whether it reads memory that the layout may share.
bool node_reads(const Node *node, const Layout *layout);

// The caller fills in the node up to its target, and then adds it. The list has room, and is on this stream.
static inline Node *pending_next(PendingGraph *pending) { return &pending->nodes[pending->count]; }
int pending_add(PendingGraph *pending, Stream *stream, void *holder);

// The script can no longer use the result. What nothing else reads is dropped.
void pending_let_go(PendingGraph *pending, int index);
// A kernel has been queued that carries out the node. Its readers now read `storage`; a store has none.
void pending_finish(PendingGraph *pending, int index, Storage *storage);
void pending_drop_all(PendingGraph *pending);
// Starts the list again if nothing is pending. Until then, an index keeps its meaning.
void pending_rewind(PendingGraph *pending);
