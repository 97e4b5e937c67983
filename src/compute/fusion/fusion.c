// Grows a fusion from its roots, latest node first, so that every reader of a step is known before the step.
// Each input of a step is either computed in the kernel, as another step, or read from memory, as a leaf. A
// node that cannot be computed at the elements that its reader wants is a cut.
//
// For example, the root of `(x - 4):diff():exp()` reads two views of one subtraction, an element apart. That
// node becomes two steps with different index maps, and x becomes two leaves.
#include "compute/fusion/fusion.h"

#include "compute/teams.h"

enum {
  NO_STEP = -1,
  // A node that has been computed this often is put in memory. Otherwise a loop that reads a value in each
  // turn would redo all its earlier turns.
  MOST_TIMES_COMPUTED = 3,
  // On few elements, more launches than this take longer than putting a join in memory.
  FEW_BOXES = 3,
  FEW_ELEMENTS = 1 << 22,
  FEW_ELEMENTS_IN_LOOPS = 1 << 14,
};

typedef struct {
  Fusion *fusion;
  const Node *nodes;
  int first_pending;
  Space root_space; // without axes that were added for a reduction
  int64_t root_size;
  int box;
  bool has_reduction;
  bool starts_again; // It has found the reduced axes, or has split the box.
  int expanded;
} Builder;

static const Node *node_of(const Builder *builder, const Step *step) { return &builder->nodes[step->node]; }
static unsigned all_axes(const Space *space) { return (1U << space->count) - 1; }

static int64_t size_of_axes(const Space *space, unsigned axes) {
  int64_t size = 1;
  for (int axis = 0; axis < space->count; axis++) size *= axes >> axis & 1 ? space->extents[axis] : 1;
  return size;
}

static bool add_axes(Space *space, const Shape *shape, int first, int end) {
  for (int axis = first; axis < end; axis++) {
    if (shape->extents[axis] == 1) continue;
    if (space->count == MAX_AXES) return false;
    space->extents[space->count++] = shape->extents[axis];
  }
  return true;
}

static void cut(Builder *builder, int node) {
  Fusion *fusion = builder->fusion;
  if (fusion->cut_count < MAX_CUTS) fusion->cuts[fusion->cut_count++] = node;
}

// What only follows from a reduction is better computed by its kernel than again for each element here.
static void cut_reduction(Builder *builder, const Step *step) {
  int64_t count = node_of(builder, step)->count;
  while (step->reader != NO_STEP && node_of(builder, step)->readers == 1) {
    const Step *reader = &builder->fusion->steps[step->reader];
    const Node *node = node_of(builder, reader);
    if (reader->reader == NO_STEP || node->kind != NODE_MAP || node->count != count) break;
    step = reader;
  }
  cut(builder, step->node);
}

static int add_step(Builder *builder, int node, Level level, const IndexMap *at, int reader) {
  Fusion *fusion = builder->fusion;
  bool is_of_row = !(index_map_axes(at) & (fusion->reduced_axes | 1U << INNER_AXIS));
  if (builder->has_reduction && builder->nodes[node].kind == NODE_REDUCTION && is_of_row) {
    if (level != LEVEL_ROW) fusion->kind = FUSION_ROWS;
    level = LEVEL_ROW;
  }
  for (int index = 0; index < fusion->step_count; index++) {
    const Step *step = &fusion->steps[index];
    if (step->node == node && step->level == level && index_maps_equal(&step->at, at)) return index;
  }
  fusion->steps[fusion->step_count] = (Step){.node = node, .level = level, .at = *at, .reader = reader};
  return fusion->step_count++;
}

static int add_leaf(Fusion *fusion, const Input *input, Level level, const IndexMap *bytes) {
  const Layout *layout = &input->view.layout;
  for (int index = 0; input->kind == INPUT_MEMORY && index < fusion->leaf_count; index++) {
    const Leaf *leaf = &fusion->leaves[index];
    const Layout *other = &leaf->input->view.layout;
    if (leaf->input->kind == INPUT_MEMORY && other->data == layout->data && leaf->level == level &&
        dtype_equal(other->dtype, layout->dtype) && index_maps_equal(&leaf->bytes, bytes))
      return index;
  }
  fusion->leaves[fusion->leaf_count] = (Leaf){input, level, *bytes, 0};
  return fusion->leaf_count++;
}

// `at` has the flat indices in the shape of the step's node.
static void add_source(Builder *builder, int index, const Input *input, Level level, const IndexMap *at) {
  Fusion *fusion = builder->fusion;
  Step *step = &fusion->steps[index];
  int i = step->source_count++;
  IndexMap where = {0};
  if (input->kind == INPUT_SQUARE) {
    step->sources[i].kind = SOURCE_SQUARE;
  } else if (input->kind != INPUT_CONSTANT && !map_into(&fusion->space, at, &input->view.layout, &where)) {
    cut(builder, step->node);
  } else if (input->kind != INPUT_NODE) {
    int leaf = add_leaf(fusion, input, level, &where);
    fusion->leaves[leaf].roots |= step->roots;
    step->sources[i] = (StepSource){SOURCE_LEAF, (uint8_t)leaf};
  } else {
    DType dtype = builder->nodes[input->node].dtype;
    where.offset += (int64_t)((uintptr_t)input->view.layout.data - (uintptr_t)UNALLOCATED);
    if (!dtype_equal(dtype, input->view.layout.dtype) || !index_map_divide(&where, dtype_size(dtype))) {
      cut(builder, input->node);
      return;
    }
    int source = add_step(builder, input->node, level, &where, index);
    fusion->steps[source].roots |= step->roots;
    step->sources[i] = (StepSource){SOURCE_STEP, (uint8_t)source};
  }
}

static bool roots_have_lanes(const Builder *builder, int lanes) {
  for (int i = 0; i < builder->fusion->root_count; i++)
    if (builder->nodes[builder->fusion->roots[i]].dtype.lanes != lanes) return false;
  return true;
}

static bool rows_fit(const Builder *builder, const Node *reduction, int64_t rows) {
  return roots_have_lanes(builder, 1) &&
         rows_fit_blocks(rows, reduction->items, reduction->ends_rows, builder->fusion->in_loops);
}

// The first reduction gives the kernel its reduced axes: those along which its result is broadcast, or new
// ones.
static bool choose_reduced_axes(Builder *builder, const Step *step) {
  Fusion *fusion = builder->fusion;
  const Node *node = node_of(builder, step);
  Space space = fusion->space;
  unsigned axes = all_axes(&space) & ~index_map_axes(&step->at);
  if (axes) {
    if (size_of_axes(&space, axes) != node->items ||
        !rows_fit(builder, node, builder->root_size / node->items))
      return false;
  } else {
    if (!roots_have_lanes(builder, node->dtype.lanes)) return false;
    if (!add_axes(&space, &node->shape, node->kept_axes, node->shape.ndim)) return false;
    axes = all_axes(&space) & ~all_axes(&fusion->space);
  }
  fusion->space = space;
  fusion->reduced_axes = axes;
  fusion->ends_rows = node->ends_rows;
  return true;
}

static IndexMap spread_over_items(const Step *step, int64_t items, IndexMap at) {
  at.offset = step->at.offset * items;
  for (int axis = 0; axis < SPACE_AXES; axis++) at.steps[axis] += step->at.steps[axis] * items;
  return at;
}

static bool is_used_along_rows(const Builder *builder, const Step *step) {
  if (step->reader == NO_STEP) return false;
  const Step *reader = &builder->fusion->steps[step->reader];
  return reader->level != LEVEL_ROW || node_of(builder, reader)->kind == NODE_REDUCTION;
}

static bool joins_reducers(const Builder *builder, const Step *step) {
  const Fusion *fusion = builder->fusion;
  const Node *node = node_of(builder, step);
  unsigned kept = all_axes(&fusion->space) & ~fusion->reduced_axes;
  if (index_map_axes(&step->at) != kept || node->items != size_of_axes(&fusion->space, fusion->reduced_axes))
    return false;
  if (node->ends_rows != fusion->ends_rows || fusion->reducer_count == MAX_REDUCERS) return false;
  if (fusion->kind == FUSION_ROWS && !rows_fit(builder, node, size_of_axes(&fusion->space, kept)))
    return false;
  // As a root it is kept, so that its other readers need no second pass over the data.
  if (step->reader != NO_STEP && node->readers > 1 && !is_used_along_rows(builder, step)) return false;
  return roots_have_lanes(builder, node->dtype.lanes);
}

static bool can_be_inner(const Builder *builder, const Step *step) {
  const Space *space = &builder->fusion->space;
  int64_t items = node_of(builder, step)->items, length = space->extents[INNER_AXIS];
  return step->level == LEVEL_ITEM && index_map_axes(&step->at) == all_axes(space) && items > 1 &&
         items <= LONGEST_INNER && (length == 1 || length == items);
}

// Gives the level of its inputs and their indices, or cuts it.
static bool enter_reduction(Builder *builder, const Step *step, Level *level, IndexMap *at) {
  Fusion *fusion = builder->fusion;
  const Node *node = node_of(builder, step);
  if (fusion->box_count > 1) {
    cut_reduction(builder, step);
    return false;
  }
  if (!builder->has_reduction) {
    builder->has_reduction = builder->starts_again = choose_reduced_axes(builder, step);
  } else if (step->level == LEVEL_ROW && joins_reducers(builder, step)) {
    fusion->reducer_count++;
    fusion->in_order = fusion->in_order || node->in_order;
    *level = LEVEL_ITEM;
    *at = spread_over_items(step, node->items, index_map_over(&fusion->space, fusion->reduced_axes));
    return true;
  } else if (can_be_inner(builder, step)) {
    fusion->space.extents[INNER_AXIS] = node->items;
    *level = LEVEL_INNER;
    *at = spread_over_items(step, node->items, (IndexMap){.steps[INNER_AXIS] = 1});
    return true;
  }
  if (!builder->starts_again) cut_reduction(builder, step);
  return false;
}

// Splits the box where a position, which moves along only one of its axes, passes `end`.
static bool split_box(Builder *builder, const Step *step, const IndexMap *position, int64_t end) {
  Fusion *fusion = builder->fusion;
  unsigned axes = index_map_axes(position);
  bool is_small = builder->root_size < (fusion->in_loops ? FEW_ELEMENTS_IN_LOOPS : FEW_ELEMENTS);
  int most = is_small ? FEW_BOXES : MOST_BOXES;
  if (step->reader == NO_STEP && fusion->root_count == 1) most = COUNT_OF(fusion->boxes);
  if (builder->has_reduction || axes & (axes - 1) || fusion->box_count >= most) return false;
  int axis = __builtin_ctz(axes);
  int64_t stride = position->steps[axis];
  int64_t before =
      stride > 0 ? ceil_div(end - position->offset, stride) : (position->offset - end) / -stride + 1;
  FusionBox *head = &fusion->boxes[builder->box], *tail = &fusion->boxes[fusion->box_count++];
  *tail = *head;
  head->extents[axis] = before;
  tail->first[axis] += before;
  tail->extents[axis] -= before;
  builder->starts_again = true;
  return true;
}

// Gives the input that holds all that the box reads of a join. Otherwise it splits the box, or cuts the join.
static const Input *enter_join(Builder *builder, const Step *step) {
  const Space *space = &builder->fusion->space;
  const Node *node = node_of(builder, step);
  Layout positions = {.shape = node->shape};
  positions.strides[node->join_axis] = 1;
  IndexMap position;
  if (map_into(space, &step->at, &positions, &position)) {
    int64_t low = position.offset, high = low;
    for (int axis = 0; axis < SPACE_AXES; axis++)
      *(position.steps[axis] < 0 ? &low : &high) += position.steps[axis] * (space->extents[axis] - 1);
    int piece = 0;
    while (low >= node->ends[piece]) piece++;
    if (high < node->ends[piece]) return &node->inputs[piece];
    if (split_box(builder, step, &position, node->ends[piece])) return NULL;
  }
  cut(builder, step->node);
  return NULL;
}

// Each step that is not expanded may yet be cut, and become a leaf.
static bool has_room_for(const Builder *builder, const Node *node) {
  const Fusion *fusion = builder->fusion;
  int open = fusion->step_count - builder->expanded - 1;
  return fusion->step_count + node->input_count <= MAX_STEPS &&
         fusion->leaf_count + open + node->input_count <= MAX_INPUTS;
}

static bool is_root(const Fusion *fusion, int node) {
  for (int i = 0; i < fusion->root_count; i++)
    if (fusion->roots[i] == node) return true;
  return false;
}

static bool waits_for_stores(Builder *builder, const Node *node) {
  int cuts = builder->fusion->cut_count;
  for (int store = node->follows; store >= builder->first_pending;
       store = builder->nodes[store].previous_store)
    if (builder->nodes[store].is_pending) cut(builder, store);
  return builder->fusion->cut_count > cuts;
}

static void expand(Builder *builder, int index) {
  Fusion *fusion = builder->fusion;
  Step *step = &fusion->steps[index];
  const Node *node = node_of(builder, step);
  step->is_expanded = true;
  bool belongs_in_memory = node->is_needed || node->times_computed >= MOST_TIMES_COMPUTED;
  if (!has_room_for(builder, node) || (belongs_in_memory && !is_root(fusion, step->node))) {
    cut(builder, step->node);
    return;
  }
  Level level = step->level;
  IndexMap at = step->at;
  if (waits_for_stores(builder, node)) return;
  if (node->kind == NODE_REDUCTION && !enter_reduction(builder, step, &level, &at)) return;
  const Input *inputs = node->kind == NODE_JOIN ? enter_join(builder, step) : node->inputs;
  if (!inputs) return;
  fusion->order[builder->expanded++] = (uint8_t)index;
  int count = node->kind == NODE_JOIN ? 1 : node->input_count;
  for (int i = 0; i < count; i++) add_source(builder, index, &inputs[i], level, &at);
}

static int latest_open_step(const Fusion *fusion) {
  int latest = NO_STEP;
  for (int index = 0; index < fusion->step_count; index++)
    if (!fusion->steps[index].is_expanded &&
        (latest == NO_STEP || fusion->steps[index].node > fusion->steps[latest].node))
      latest = index;
  return latest;
}

// A root has a result for each point of the largest root, or for each of its rows.
static bool add_root(Builder *builder, int i) {
  Fusion *fusion = builder->fusion;
  const Node *node = &builder->nodes[fusion->roots[i]];
  unsigned axes = all_axes(&builder->root_space);
  if (node->count != builder->root_size) axes &= ~fusion->reduced_axes;
  if (node->count != size_of_axes(&builder->root_space, axes)) return false;
  IndexMap at = index_map_over(&builder->root_space, axes);
  const FusionBox *box = &fusion->boxes[builder->box];
  for (int axis = 0; axis < builder->root_space.count; axis++) {
    at.offset += box->first[axis] * at.steps[axis];
    if (box->extents[axis] == 1) at.steps[axis] = 0;
  }
  Layout target = node->target.layout;
  if (node->kind != NODE_STORE) target = layout_packed(NULL, &(Shape){1, {node->count}}, node->dtype);
  Level level = builder->has_reduction && !(axes & fusion->reduced_axes) ? LEVEL_ROW : LEVEL_ITEM;
  fusion->root_steps[i] = add_step(builder, fusion->roots[i], level, &at, NO_STEP);
  fusion->steps[fusion->root_steps[i]].roots |= 1U << i;
  if (builder->has_reduction && level == LEVEL_ITEM) fusion->kind = FUSION_ROWS;
  return map_into(&fusion->space, &at, &target, &fusion->targets[i]);
}

// It stops early if it finds the reduced axes, since they decide the level of every step, or splits the box.
static bool grow(Builder *builder) {
  Fusion *fusion = builder->fusion;
  fusion->kind = builder->has_reduction ? FUSION_REDUCE : FUSION_MAP;
  fusion->step_count = fusion->leaf_count = fusion->reducer_count = fusion->cut_count = builder->expanded = 0;
  builder->starts_again = false;
  for (int axis = 0; axis < builder->root_space.count; axis++)
    fusion->space.extents[axis] = fusion->boxes[builder->box].extents[axis];
  bool has_all_roots = true;
  for (int i = 0; i < fusion->root_count; i++) has_all_roots = add_root(builder, i) && has_all_roots;
  for (int index = latest_open_step(fusion); index != NO_STEP && !builder->starts_again;
       index = latest_open_step(fusion))
    expand(builder, index);
  return has_all_roots && fusion->cut_count == 0;
}

static Builder start_building(Fusion *fusion, const PendingGraph *pending) {
  const Node *largest = &pending->nodes[fusion->roots[0]];
  for (int i = 0; i < fusion->root_count; i++)
    if (pending->nodes[fusion->roots[i]].count > largest->count) largest = &pending->nodes[fusion->roots[i]];
  Builder builder = {fusion, pending->nodes, pending->first_pending, .root_size = largest->count};
  for (int axis = 0; axis < SPACE_AXES; axis++) builder.root_space.extents[axis] = 1;
  add_axes(&builder.root_space, &largest->shape, 0, largest->kept_axes);
  fusion->space = builder.root_space;
  fusion->reduced_axes = 0;
  fusion->in_order = false;
  return builder;
}

bool fusion_build(Fusion *fusion, const PendingGraph *pending, const int *roots, int root_count) {
  for (int i = 0; i < root_count; i++) fusion->roots[i] = roots[i];
  fusion->root_count = root_count;
  Builder builder = start_building(fusion, pending);
  fusion->box_count = 1;
  for (int axis = 0; axis < MAX_AXES; axis++) {
    fusion->boxes[0].first[axis] = 0;
    fusion->boxes[0].extents[axis] = builder.root_space.extents[axis];
  }
  while (builder.box < fusion->box_count) {
    bool is_whole = grow(&builder);
    if (builder.starts_again) continue;
    if (!is_whole) return false;
    builder.box++;
  }
  return true;
}

void fusion_choose_box(Fusion *fusion, const PendingGraph *pending, int box) {
  if (fusion->box_count == 1) return;
  Builder builder = start_building(fusion, pending);
  builder.box = box;
  grow(&builder);
}

bool fusion_shares_work(const Fusion *fusion) {
  unsigned last = 1U << (fusion->root_count - 1);
  for (int index = 0; index < fusion->step_count; index++)
    if (fusion->steps[index].roots > last) return true;
  for (int index = 0; index < fusion->leaf_count; index++)
    if (fusion->leaves[index].roots > last) return true;
  return false;
}
