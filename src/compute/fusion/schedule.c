#include "compute/fusion/schedule.h"

enum { MOST_CANDIDATES = 2 * MAX_RESULTS }; // for the other results of a kernel

bool need_all(PendingGraph *pending) {
  for (int index = pending->first_pending; index < pending->count; index++) {
    Node *node = &pending->nodes[index];
    if (node->is_pending && node_is_wanted(node)) node->is_needed = true;
  }
  return pending->pending_count > 0;
}

void need_nothing(PendingGraph *pending) {
  for (int index = pending->first_pending; index < pending->count; index++)
    pending->nodes[index].is_needed = false;
}

int64_t unasked_bytes(const PendingGraph *pending) {
  int64_t bytes = 0;
  for (int index = pending->first_pending; index < pending->count; index++) {
    const Node *node = &pending->nodes[index];
    if (node->is_needed && node->holder) bytes += min64(node->count * dtype_size(node->dtype), GIB);
  }
  return bytes;
}

typedef struct {
  const Resource *resource;
  const Layout *part; // or NULL
} Region;

static bool meets(const View *view, Region region) {
  if (region.part) return layouts_may_overlap(&view->layout, region.part);
  return &view->storage->resource == region.resource;
}

// The region is about to be overwritten, so every result that depends on its present contents must be
// computed first. This marks those among the nodes before `end`: the ones that are wanted, and the ones that
// a node from `end` on reads. The rest are computed inside their kernels. It gives whether it marked any.
static bool need_readers(PendingGraph *pending, Region region, int end) {
  bool is_tainted[MAX_NODES], found = false;
  int readers_below[MAX_NODES];
  for (int index = pending->first_pending; index < end; index++) {
    const Node *node = &pending->nodes[index];
    is_tainted[index] = false;
    readers_below[index] = 0;
    for (int i = 0; node->is_pending && i < node->input_count; i++) {
      const Input *input = &node->inputs[i];
      if (input->kind == INPUT_MEMORY && meets(&input->view, region)) is_tainted[index] = true;
      if (input->kind != INPUT_NODE) continue;
      is_tainted[index] = is_tainted[index] || is_tainted[input->node];
      readers_below[input->node]++;
    }
  }
  for (int index = pending->first_pending; index < end; index++) {
    Node *node = &pending->nodes[index];
    if (is_tainted[index] && (node_is_wanted(node) || node->readers > readers_below[index]))
      node->is_needed = found = true;
  }
  return found;
}

bool need_before_use(PendingGraph *pending, const Resource *resource, const Layout *part, Use use) {
  Region region = {resource, part};
  bool found = use == USE_WRITE && need_readers(pending, region, pending->count);
  for (int index = pending->first_pending; index < pending->count; index++) {
    Node *node = &pending->nodes[index];
    if (node->is_pending && node->kind == NODE_STORE && meets(&node->target, region))
      node->is_needed = found = true;
  }
  return found;
}

// Whether a thread would overwrite what another has yet to read. Boxes do not even work in place: if a later
// one failed, the earlier ones would be done again.
static bool overwrites_leaf(const Fusion *fusion, int root, const Layout *target) {
  Level level = fusion->steps[fusion->root_steps[root]].level;
  for (const Leaf *leaf = fusion->leaves; leaf < fusion->leaves + fusion->leaf_count; leaf++) {
    const Layout *layout = &leaf->input->view.layout;
    if (leaf->input->kind != INPUT_MEMORY || !layouts_may_overlap(layout, target)) continue;
    bool is_in_place = layout->data == target->data && dtype_equal(layout->dtype, target->dtype) &&
                       index_maps_equal(&leaf->bytes, &fusion->targets[root]);
    if (!is_in_place || fusion->box_count > 1 || leaf->level != LEVEL_ITEM || level != LEVEL_ITEM)
      return true;
  }
  return false;
}

// Whether a node before the store would still be pending after the kernel, and read its target too late.
static bool outruns_reader(const PendingGraph *pending, const Fusion *fusion, int store) {
  int readers_gone[MAX_NODES], root = fusion->root_count - 1;
  for (int index = pending->first_pending; index <= fusion->roots[root]; index++) readers_gone[index] = 0;
  for (int index = fusion->roots[root]; index >= pending->first_pending; index--) {
    const Node *node = &pending->nodes[index];
    if (!node->is_pending) continue;
    if (root >= 0 && index == fusion->roots[root]) {
      root--;
    } else if (node_is_wanted(node) || node->readers > readers_gone[index]) {
      if (index < store && node_reads(node, &pending->nodes[store].target.layout)) return true;
      continue;
    }
    for (int i = 0; i < node->input_count; i++)
      if (node->inputs[i].kind == INPUT_NODE) readers_gone[node->inputs[i].node]++;
  }
  return false;
}

static bool overwrites_leaves(const PendingGraph *pending, Fusion *fusion) {
  for (int root = 0; root < fusion->root_count; root++) {
    const Node *node = &pending->nodes[fusion->roots[root]];
    for (int box = 0; node->kind == NODE_STORE && box < fusion->box_count; box++) {
      fusion_choose_box(fusion, pending, box);
      if (overwrites_leaf(fusion, root, &node->target.layout)) return true;
    }
  }
  return false;
}

static bool outruns_readers(const PendingGraph *pending, const Fusion *fusion) {
  for (int root = 0; root < fusion->root_count; root++) {
    int index = fusion->roots[root];
    if (pending->nodes[index].kind == NODE_STORE && outruns_reader(pending, fusion, index)) return true;
  }
  return false;
}

static int next_needed(const PendingGraph *pending, int from) {
  for (int index = from; index < pending->count; index++)
    if (pending->nodes[index].is_needed) return index;
  return NO_NODE;
}

static bool is_plain_store(const Node *node) { return node->kind == NODE_STORE && node_is_plain(node); }

// Reductions of different data may want different orders of reading, so they gain nothing from one kernel.
static bool build_together(Fusion *fusion, const PendingGraph *pending, const int *roots, int count) {
  if (is_plain_store(&pending->nodes[roots[0]]) || is_plain_store(&pending->nodes[roots[count - 1]]))
    return false;
  return fusion_build(fusion, pending, roots, count) && !overwrites_leaves(pending, fusion) &&
         (fusion->kind == FUSION_MAP || fusion_shares_work(fusion));
}

// Gives whether later needed nodes have joined the first. Otherwise the fusion is as it was.
static bool add_companions(const PendingGraph *pending, Fusion *fusion) {
  int roots[MAX_RESULTS] = {fusion->roots[0]}, count = 1, candidate = next_needed(pending, roots[0] + 1);
  if (candidate == NO_NODE) return false;
  for (int tried = 0; candidate != NO_NODE && count < MAX_RESULTS && tried < MOST_CANDIDATES; tried++) {
    roots[count] = candidate;
    if (build_together(fusion, pending, roots, count + 1)) count++;
    candidate = next_needed(pending, candidate + 1);
  }
  for (; count > 1; count--)
    if (build_together(fusion, pending, roots, count) && !outruns_readers(pending, fusion)) return true;
  fusion_build(fusion, pending, roots, 1);
  return false;
}

// Takes the earliest needed node, and tries to build one kernel that computes it from memory. That fails in
// three ways, and each is mended by marking other nodes as needed and starting again:
//
//     1. A node behind it cannot be computed in the same kernel. It is cut off, to be put in memory first.
//     2. It is a store whose threads would overwrite what other threads have yet to read. Its source is put
//        in memory first, and the store becomes a copy, which may overlap.
//     3. It is a store, and an earlier pending node still has to read the old contents. That reader goes
//     first.
//
// The invariant is that whatever is marked here is earlier than the node that was tried. So the loop ends,
// and kernels keep program order wherever it matters. Later needed nodes then join the kernel if they can.
//
// For example, take `old = u * 2` and then `u:copy(u:flip(1) + 1)`, with only the store needed. The store
// reads u at other positions than it writes (2), so the sum is marked, and becomes the first kernel. The
// store is tried again, and would now outrun `old` (3), which becomes the second. The copy comes last.
bool schedule_next(PendingGraph *pending, Fusion *fusion) {
  for (;;) {
    int first = next_needed(pending, pending->first_pending);
    if (first == NO_NODE) return false;
    const Node *node = &pending->nodes[first];
    if (!fusion_build(fusion, pending, &first, 1)) {
      for (int i = 0; i < fusion->cut_count; i++) pending->nodes[fusion->cuts[i]].is_needed = true;
    } else if (!node_is_plain(node) && overwrites_leaves(pending, fusion)) {
      pending->nodes[node->inputs[0].node].is_needed = true; // the store becomes a copy, which may overlap
    } else if (add_companions(pending, fusion) || !outruns_readers(pending, fusion)) {
      return true;
    } else {
      need_readers(pending, (Region){NULL, &node->target.layout}, first + 1);
    }
  }
}

void schedule_finish(PendingGraph *pending, const Fusion *fusion, Storage *const *made) {
  for (int i = 0, last = NO_NODE; i < fusion->step_count; i++) {
    int index = fusion->steps[fusion->order[i]].node;
    if (index != last) pending->nodes[index].times_computed++;
    last = index;
  }
  for (int root = 0; root < fusion->root_count; root++)
    pending_finish(pending, fusion->roots[root], made[root]);
}
