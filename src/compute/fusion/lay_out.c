// The operands of a fusion's kernel, and their variant.
#include "compute/fusion/fusion.h"
#include "compute/teams.h"

static void lay_out(Operand *operand, const Space *space, const View *view, const IndexMap *bytes) {
  Layout *layout = &operand->view.layout;
  operand->is_constant = false;
  operand->view.storage = view->storage;
  operand->inner_stride = bytes->steps[INNER_AXIS];
  layout->data = view->layout.data + bytes->offset;
  layout->dtype = view->layout.dtype;
  layout->shape.ndim = space->count;
  for (int axis = 0; axis < space->count; axis++) {
    layout->shape.extents[axis] = space->extents[axis];
    layout->strides[axis] = bytes->steps[axis];
  }
}

static void lay_out_leaf(Operand *operand, const Space *space, const Leaf *leaf) {
  const Input *input = leaf->input;
  operand->level = leaf->level;
  operand->is_constant = input->kind == INPUT_CONSTANT;
  operand->constant = operand->is_constant ? input->constant : (Element){{0}};
  operand->view.layout.dtype = input->view.layout.dtype;
  if (!operand->is_constant) lay_out(operand, space, &input->view, &leaf->bytes);
}

// The largest input decides the order of the axes, because most of the time goes into reading it.
static int largest_input(const Operands *operands) {
  int largest = 0;
  uintptr_t most = 0;
  for (int i = 0; i < operands->inputs; i++) {
    const Operand *operand = &operands->list[i];
    if (operand->is_constant || operand->level == LEVEL_ROW) continue;
    Span span = layout_span(&operand->view.layout);
    if (span.high - span.low <= most) continue;
    most = span.high - span.low;
    largest = i;
  }
  return largest;
}

void fusion_lay_out(const Fusion *fusion, const PendingGraph *pending, Storage *const *made,
                    Operands *operands, Variant *variant) {
  const Space *space = &fusion->space;
  bool in_loops = fusion->in_loops;
  operands->inputs = fusion->leaf_count;
  operands->count = fusion->leaf_count + fusion->root_count;
  operands->inner_length = space->extents[INNER_AXIS];
  for (int i = 0; i < fusion->leaf_count; i++) lay_out_leaf(&operands->list[i], space, &fusion->leaves[i]);
  for (int i = 0; i < fusion->root_count; i++) {
    const Node *node = &pending->nodes[fusion->roots[i]];
    Operand *result = &operands->list[operands->inputs + i];
    if (node->kind == NODE_STORE)
      lay_out(result, space, &node->target, &fusion->targets[i]);
    else
      lay_out(result, space, &(View){made[i], {made[i]->data, .dtype = node->dtype}}, &fusion->targets[i]);
    result->level = fusion->steps[fusion->root_steps[i]].level;
    result->constant = (Element){{0}};
  }
  if (fusion->kind == FUSION_MAP) {
    variant_of_elementwise(variant, operands, in_loops);
  } else if (fusion->kind == FUSION_ROWS) {
    variant_of_rows(variant, operands, in_loops, fusion->reduced_axes, fusion->ends_rows);
  } else {
    Reduction reduction = {fusion->reduced_axes, fusion->in_order, largest_input(operands),
                           fusion->reducer_count};
    variant_of_reduction(variant, operands, in_loops, reduction);
    if (has_short_rows(operands, variant)) variant_of_short_rows(variant, operands, reduction.axes);
  }
}
