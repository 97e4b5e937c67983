#include "compute/fusion/schedule.h"

enum { MOST_CANDIDATES = 2 * MAX_RESULTS }; // for the other results of a kernel

bool need_all(Backlog *backlog) {
  for (int index = backlog->first_pending; index < backlog->count; index++) {
    Node *node = &backlog->nodes[index];
    if (node->is_pending && node_is_wanted(node)) node->is_needed = true;
  }
  return backlog->pending > 0;
}

void need_nothing(Backlog *backlog) {
  for (int index = backlog->first_pending; index < backlog->count; index++)
    backlog->nodes[index].is_needed = false;
}

int64_t unasked_bytes(const Backlog *backlog) {
  int64_t bytes = 0;
  for (int index = backlog->first_pending; index < backlog->count; index++) {
    const Node *node = &backlog->nodes[index];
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

// Marks the wanted nodes below `end` that come of the region, and those that are read from `end` on.
static bool need_readers(Backlog *backlog, Region region, int end) {
  bool is_tainted[MAX_NODES], found = false;
  int readers_below[MAX_NODES];
  for (int index = backlog->first_pending; index < end; index++) {
    const Node *node = &backlog->nodes[index];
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
  for (int index = backlog->first_pending; index < end; index++) {
    Node *node = &backlog->nodes[index];
    if (is_tainted[index] && (node_is_wanted(node) || node->readers > readers_below[index]))
      node->is_needed = found = true;
  }
  return found;
}

bool need_before_use(Backlog *backlog, const Resource *resource, const Layout *part, Use use) {
  Region region = {resource, part};
  bool found = use == USE_WRITE && need_readers(backlog, region, backlog->count);
  for (int index = backlog->first_pending; index < backlog->count; index++) {
    Node *node = &backlog->nodes[index];
    if (node->is_pending && node->kind == NODE_STORE && meets(&node->target, region))
      node->is_needed = found = true;
  }
  return found;
}

// Whether a thread would overwrite what another has yet to read.
static bool overwrites_leaf(const Fusion *fusion, int root, const Layout *target) {
  Level level = fusion->steps[fusion->root_steps[root]].level;
  for (const Leaf *leaf = fusion->leaves; leaf < fusion->leaves + fusion->leaf_count; leaf++) {
    const Layout *layout = &leaf->input->view.layout;
    if (leaf->input->kind != INPUT_MEMORY || !layouts_may_overlap(layout, target)) continue;
    bool is_in_place = layout->data == target->data && dtype_equal(layout->dtype, target->dtype) &&
                       projections_equal(&leaf->bytes, &fusion->targets[root]);
    if (!is_in_place || leaf->level != LEVEL_ITEM || level != LEVEL_ITEM) return true;
  }
  return false;
}

// Whether a node before the store would still be pending after the kernel, and read its target too late.
static bool outruns_reader(const Backlog *backlog, const Fusion *fusion, int store) {
  int readers_gone[MAX_NODES], root = fusion->root_count - 1;
  for (int index = backlog->first_pending; index <= fusion->roots[root]; index++) readers_gone[index] = 0;
  for (int index = fusion->roots[root]; index >= backlog->first_pending; index--) {
    const Node *node = &backlog->nodes[index];
    if (!node->is_pending) continue;
    if (root >= 0 && index == fusion->roots[root]) {
      root--;
    } else if (node_is_wanted(node) || node->readers > readers_gone[index]) {
      if (index < store && node_reads(node, &backlog->nodes[store].target.layout)) return true;
      continue;
    }
    for (int i = 0; i < node->input_count; i++)
      if (node->inputs[i].kind == INPUT_NODE) readers_gone[node->inputs[i].node]++;
  }
  return false;
}

static bool overwrites_leaves(const Backlog *backlog, const Fusion *fusion) {
  for (int root = 0; root < fusion->root_count; root++) {
    const Node *node = &backlog->nodes[fusion->roots[root]];
    if (node->kind == NODE_STORE && overwrites_leaf(fusion, root, &node->target.layout)) return true;
  }
  return false;
}

static bool outruns_readers(const Backlog *backlog, const Fusion *fusion) {
  for (int root = 0; root < fusion->root_count; root++) {
    int index = fusion->roots[root];
    if (backlog->nodes[index].kind == NODE_STORE && outruns_reader(backlog, fusion, index)) return true;
  }
  return false;
}

static int next_needed(const Backlog *backlog, int from) {
  for (int index = from; index < backlog->count; index++)
    if (backlog->nodes[index].is_needed) return index;
  return NO_NODE;
}

static bool is_plain_store(const Node *node) { return node->kind == NODE_STORE && node_is_plain(node); }

// Reductions of different data may want different orders of reading, so they gain nothing from one kernel.
static bool build_together(Fusion *fusion, const Backlog *backlog, const int *roots, int count) {
  if (is_plain_store(&backlog->nodes[roots[0]]) || is_plain_store(&backlog->nodes[roots[count - 1]]))
    return false;
  return fusion_build(fusion, backlog, roots, count) && !overwrites_leaves(backlog, fusion) &&
         (fusion->kind == FUSION_MAP || fusion_shares_work(fusion));
}

// Gives whether later needed nodes have joined the first. Otherwise the fusion is as it was.
static bool add_companions(const Backlog *backlog, Fusion *fusion) {
  int roots[MAX_RESULTS] = {fusion->roots[0]}, count = 1, candidate = next_needed(backlog, roots[0] + 1);
  if (candidate == NO_NODE) return false;
  for (int tried = 0; candidate != NO_NODE && count < MAX_RESULTS && tried < MOST_CANDIDATES; tried++) {
    roots[count] = candidate;
    if (build_together(fusion, backlog, roots, count + 1)) count++;
    candidate = next_needed(backlog, candidate + 1);
  }
  for (; count > 1; count--)
    if (build_together(fusion, backlog, roots, count) && !outruns_readers(backlog, fusion)) return true;
  fusion_build(fusion, backlog, roots, 1);
  return false;
}

// What it marks is always earlier than the first needed node, so this ends.
bool schedule_next(Backlog *backlog, Fusion *fusion) {
  for (;;) {
    int first = next_needed(backlog, backlog->first_pending);
    if (first == NO_NODE) return false;
    const Node *node = &backlog->nodes[first];
    if (!fusion_build(fusion, backlog, &first, 1)) {
      for (int i = 0; i < fusion->cut_count; i++) backlog->nodes[fusion->cuts[i]].is_needed = true;
    } else if (!node_is_plain(node) && overwrites_leaves(backlog, fusion)) {
      backlog->nodes[node->inputs[0].node].is_needed = true; // the store becomes a copy, which may overlap
    } else if (add_companions(backlog, fusion) || !outruns_readers(backlog, fusion)) {
      return true;
    } else {
      need_readers(backlog, (Region){NULL, &node->target.layout}, first + 1);
    }
  }
}

void schedule_finish(Backlog *backlog, const Fusion *fusion, Storage *const *made) {
  for (int i = 0, last = NO_NODE; i < fusion->step_count; i++) {
    int index = fusion->steps[fusion->order[i]].node;
    if (index != last) backlog->nodes[index].times_computed++;
    last = index;
  }
  for (int root = 0; root < fusion->root_count; root++)
    backlog_finish(backlog, fusion->roots[root], made[root]);
}
