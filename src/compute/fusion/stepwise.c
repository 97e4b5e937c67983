#include "compute/fusion/stepwise.h"

#include "compute/launch.h"
#include "core/copy.h"

// Every value is laid out over one shape: the variant's axes, slowest first, and then any inner axis. It has
// a stride of 0 along those that it does not depend on.
typedef struct {
  const Stepwise *stepwise;
  Shape shape;
  int kept[MAX_AXES], reduced[MAX_AXES]; // the place of each of the variant's axes, or -1 if its extent is 1
  unsigned reduced_axes, inner_axis;     // as bits
  unsigned axes[MAX_STEPS];              // that each step depends on
  int last_reader[MAX_STEPS];            // a step, or -1. Stores run after all others
  View values[MAX_STEPS];                // each holds its storage
} Steps;

static bool add_group(Shape *shape, const AxisGroup *group, int *places) {
  for (int axis = group->count - 1; axis >= 0; axis--) {
    places[axis] = group->extents[axis] > 1 ? shape->ndim : -1;
    if (places[axis] < 0) continue;
    if (shape->ndim == MAX_AXES) return false;
    shape->extents[shape->ndim++] = group->extents[axis];
  }
  return true;
}

static const Node *node_at(const Steps *steps, int index) {
  return &steps->stepwise->pending->nodes[steps->stepwise->fusion->steps[index].node];
}

// One of the fusion's own operands.
static Operand operand_at(const Steps *steps, int i) {
  const Variant *variant = steps->stepwise->variant;
  Operand operand = steps->stepwise->operands->list[i];
  int64_t *strides = operand.view.layout.strides;
  operand.view.layout.shape = steps->shape;
  for (int axis = 0; axis < steps->shape.ndim; axis++) strides[axis] = 0;
  for (int axis = 0; axis < variant->kept.count; axis++)
    if (steps->kept[axis] >= 0) strides[steps->kept[axis]] = variant->kept.strides[axis][i];
  for (int axis = 0; axis < variant->reduced.count; axis++)
    if (steps->reduced[axis] >= 0) strides[steps->reduced[axis]] = variant->reduced.strides[axis][i];
  if (operand.level == LEVEL_INNER && !operand.is_constant)
    strides[steps->shape.ndim - 1] = operand.inner_stride;
  operand.level = LEVEL_ITEM;
  return operand;
}

static unsigned axes_of(const Layout *layout) {
  unsigned axes = 0;
  for (int axis = 0; axis < layout->shape.ndim; axis++)
    axes |= (unsigned)(layout->strides[axis] != 0) << axis;
  return axes;
}

static unsigned axes_of_step(Steps *steps, int index) {
  const Step *step = &steps->stepwise->fusion->steps[index];
  const Node *node = node_at(steps, index);
  unsigned axes = 0;
  for (const StepSource *source = step->sources; source < step->sources + step->source_count; source++) {
    if (source->kind == SOURCE_STEP) {
      axes |= steps->axes[source->index];
      int *last = &steps->last_reader[source->index];
      if (*last < 0 || node_at(steps, *last)->kind != NODE_STORE || node->kind == NODE_STORE) *last = index;
    } else if (source->kind == SOURCE_LEAF) {
      Operand leaf = operand_at(steps, source->index);
      axes |= axes_of(&leaf.view.layout);
    }
  }
  if (node->kind != NODE_REDUCTION) return axes;
  // A reduction's launch goes over all the axes that it keeps.
  unsigned kept = ((1U << steps->shape.ndim) - 1) & ~steps->inner_axis;
  return step->level == LEVEL_ROW ? kept & ~steps->reduced_axes : kept;
}

static bool lay_out_steps(Steps *steps, const Stepwise *stepwise) {
  const Variant *variant = stepwise->variant;
  const Fusion *fusion = stepwise->fusion;
  steps->stepwise = stepwise;
  Shape *shape = &steps->shape;
  *shape = (Shape){0};
  if (variant->across && !add_group(shape, &variant->reduced, steps->reduced)) return false;
  if (!add_group(shape, &variant->kept, steps->kept)) return false;
  if (!variant->across && !add_group(shape, &variant->reduced, steps->reduced)) return false;
  steps->reduced_axes = steps->inner_axis = 0;
  for (int axis = 0; axis < variant->reduced.count; axis++)
    if (steps->reduced[axis] >= 0) steps->reduced_axes |= 1U << steps->reduced[axis];
  if (variant->depth > 1 || shape->ndim == 0) {
    if (shape->ndim == MAX_AXES) return false;
    steps->inner_axis = 1U << shape->ndim;
    shape->extents[shape->ndim++] = stepwise->operands->inner_length;
  }
  for (int place = fusion->step_count - 1; place >= 0; place--) {
    int index = fusion->order[place];
    steps->values[index].storage = NULL;
    steps->last_reader[index] = -1;
    steps->axes[index] = axes_of_step(steps, index);
  }
  return true;
}

static Shape shape_along(const Steps *steps, unsigned axes) {
  Shape shape = steps->shape;
  for (int axis = 0; axis < shape.ndim; axis++)
    if (!(axes >> axis & 1)) shape.extents[axis] = 1;
  return shape;
}

int64_t stepwise_bytes(const Stepwise *stepwise) {
  Steps steps;
  if (!lay_out_steps(&steps, stepwise)) return -1;
  int64_t bytes = 0;
  for (int index = 0; index < stepwise->fusion->step_count; index++) {
    Shape shape = shape_along(&steps, steps.axes[index]);
    bytes +=
        min64(shape_count(&shape), MAX_VIEW_BYTES / MAX_STEPS) * dtype_size(node_at(&steps, index)->dtype);
  }
  return bytes;
}

static Operand source_of(const Steps *steps, int index, int i) {
  StepSource source = steps->stepwise->fusion->steps[index].sources[i];
  if (source.kind == SOURCE_LEAF) return operand_at(steps, source.index);
  if (source.kind == SOURCE_STEP) return (Operand){.view = steps->values[source.index]};
  const Input *square = &node_at(steps, index)->inputs[i];
  return (Operand){
      .is_constant = true, .constant = square->constant, .view.layout.dtype = square->view.layout.dtype};
}

// The fusion's variant, with the strides of one reduction's operands.
static void variant_of_row_step(Variant *variant, const Steps *steps, const Operands *operands) {
  *variant = *steps->stepwise->variant;
  variant->depth = variant->reducers = 1;
  if (variant->word_input >= 0) { // Its strides move out of the way of the others.
    for (int axis = 0; axis < variant->kept.count; axis++)
      variant->kept.strides[axis][operands->count] = variant->kept.strides[axis][variant->word_input];
    variant->word_input = operands->count;
  }
  for (int i = 0; i < operands->count; i++) {
    if (operands->list[i].is_constant) continue;
    const int64_t *strides = operands->list[i].view.layout.strides;
    for (int axis = 0; axis < variant->kept.count; axis++)
      variant->kept.strides[axis][i] = steps->kept[axis] < 0 ? 0 : strides[steps->kept[axis]];
    for (int axis = 0; axis < variant->reduced.count; axis++)
      variant->reduced.strides[axis][i] = steps->reduced[axis] < 0 ? 0 : strides[steps->reduced[axis]];
  }
}

// A short reduction inside another takes its items in turn, as does a team of one thread, or a sweep across.
static void variant_of_inner_step(Variant *variant, const Steps *steps, const Operands *operands) {
  bool in_loops = steps->stepwise->variant->in_loops;
  variant_of_reduction(variant, operands, in_loops,
                       (Reduction){steps->inner_axis, true, operands->inputs, 1});
  variant->across = in_loops;
  variant->team = !in_loops;
  variant->packet = 1;
}

static Status launch_step(const Steps *steps, int index, const General *general, Stream *stream) {
  const Node *node = node_at(steps, index);
  bool is_of_row = steps->stepwise->fusion->steps[index].level == LEVEL_ROW;
  unsigned axes = steps->axes[index];
  if (node->kind == NODE_REDUCTION) axes |= is_of_row ? steps->reduced_axes : steps->inner_axis;
  Operands operands;
  operands.inputs = steps->stepwise->fusion->steps[index].source_count;
  operands.count = operands.inputs + 1;
  operands.inner_length = 1;
  for (int i = 0; i < operands.count; i++) {
    operands.list[i] =
        i < operands.inputs ? source_of(steps, index, i) : (Operand){.view = steps->values[index]};
    operands.list[i].view.layout.shape = shape_along(steps, axes);
  }
  if (operands.inputs == 1 && node->specialisation == COPY_SPECIALISATION) {
    const Operand *input = &operands.list[0];
    const View *result = &operands.list[1].view;
    return input->is_constant ? view_fill(result, &input->constant, stream)
                              : view_copy(result, &input->view, stream);
  }
  Variant variant;
  if (node->kind != NODE_REDUCTION)
    variant_of_elementwise(&variant, &operands, steps->stepwise->variant->in_loops);
  else if (is_of_row)
    variant_of_row_step(&variant, steps, &operands);
  else
    variant_of_inner_step(&variant, steps, &operands);
  return compute_launch_general(general, &variant, &operands, stream);
}

// Gives -1 if the step is not a root.
static int root_of(const Fusion *fusion, int index) {
  for (int root = 0; root < fusion->root_count; root++)
    if (fusion->root_steps[root] == index) return root;
  return -1;
}

// A root is computed in its own memory, and any other step in a temporary.
static Status place_value(Steps *steps, int index, Stream *stream) {
  const Fusion *fusion = steps->stepwise->fusion;
  View *value = &steps->values[index];
  int root = root_of(fusion, index);
  if (root >= 0) {
    *value = operand_at(steps, fusion->leaf_count + root).view;
    resource_retain(&value->storage->resource);
    steps->axes[index] = axes_of(&value->layout);
    return OK;
  }
  Shape shape = shape_along(steps, steps->axes[index]);
  TRY(view_allocate(stream, MEMORY_DEVICE, &shape, node_at(steps, index)->dtype, value));
  for (int axis = 0; axis < shape.ndim; axis++)
    if (!(steps->axes[index] >> axis & 1)) value->layout.strides[axis] = 0;
  return OK;
}

static void release_value(Steps *steps, int index) {
  if (steps->values[index].storage) view_release(&steps->values[index]);
  steps->values[index].storage = NULL;
}

static Status run_steps(Steps *steps, bool stores, Stream *stream) {
  const Fusion *fusion = steps->stepwise->fusion;
  for (int place = 0; place < fusion->step_count; place++) {
    int index = fusion->order[fusion->step_count - 1 - place];
    if ((node_at(steps, index)->kind == NODE_STORE) != stores) continue;
    TRY(place_value(steps, index, stream));
    TRY(launch_step(steps, index, &steps->stepwise->generals[place], stream));
    for (int source = 0; source < fusion->step_count; source++)
      if (steps->last_reader[source] == index) release_value(steps, source);
  }
  return OK;
}

Status stepwise_launch(const Stepwise *stepwise, Stream *stream) {
  Steps steps;
  if (!lay_out_steps(&steps, stepwise)) return invalid("the steps have too many axes");
  // A store may overwrite what other steps read, so the stores come last.
  Status status = run_steps(&steps, false, stream);
  if (status == OK) status = run_steps(&steps, true, stream);
  for (int index = 0; index < stepwise->fusion->step_count; index++) release_value(&steps, index);
  return status;
}
