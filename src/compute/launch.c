#include "compute/launch.h"

#include <string.h>

#include "base/divider.h"

enum {
  PARTIAL_BYTES = 32,   // the largest running total
  ENOUGH_BLOCKS = 1024, // to fill a GPU
  // How many items a thread adds up in turn. It bounds the rounding error, as pairwise summation does.
  LONGEST_CHAIN_ALONG = 16,
  LONGEST_CHAIN_ACROSS = 64,
  SHORTEST_CHAIN = 4,
};

static void add_axis(AxisGroup *group, const Operand *operands, int count, int axis) {
  int64_t extent = operands[0].view.layout.shape.extents[axis];
  group->size *= extent;
  if (extent <= 1) return;
  int64_t *strides = group->strides[group->count];
  bool merges = group->count > 0;
  for (int i = 0; i < count; i++) {
    strides[i] = operands[i].is_constant ? 0 : operands[i].view.layout.strides[axis];
    merges = merges && strides[i] == group->strides[group->count - 1][i] * group->extents[group->count - 1];
  }
  if (merges)
    group->extents[group->count - 1] *= extent;
  else
    group->extents[group->count++] = extent;
}

static void fill_group(AxisGroup *group, const Operand *operands, int count, const int *axes,
                       int axis_count) {
  group->count = 0;
  group->size = 1;
  for (int i = 0; i < axis_count; i++) add_axis(group, operands, count, axes[i]);
  if (group->count > 0) return;
  group->extents[group->count++] = 1;
  for (int i = 0; i < count; i++) group->strides[0][i] = 0;
}

static int chunk_bytes(const Operand *operand, int packet) {
  return common_alignment((uint64_t)dtype_size(operand->view.layout.dtype) * (uint64_t)packet, 16);
}

static uint64_t stride_bits(const AxisGroup *group, int first_axis, int operand) {
  uint64_t bits = 0;
  for (int axis = first_axis; axis < group->count; axis++) bits |= (uint64_t)group->strides[axis][operand];
  return bits;
}

// Packets run along the first axis of `along`. The operands before `first` do not take part.
static void choose_modes(Variant *variant, const Operand *operands, int first, int count,
                         const AxisGroup *along, const AxisGroup *other) {
  int widest = 1;
  for (int i = first; i < count; i++)
    if (!operands[i].is_constant && (along->strides[0][i] || i == 0))
      widest = (int)max64(widest, chunk_bytes(&operands[i], 1));
  int packet = 16 / widest;
  bool one_row = (along->count == 1 && !variant->across) || along->extents[0] % packet == 0;
  if (!one_row && first > 0) packet = 1, one_row = true;
  variant->packet = packet;
  variant->modes[0] = MODE_STEPPED;
  for (int i = first; i < count; i++) {
    const Layout *layout = &operands[i].view.layout;
    Mode *mode = &variant->modes[i];
    *mode = MODE_CONSTANT;
    if (operands[i].is_constant) continue;
    int64_t step = along->strides[0][i], expected = dtype_size(layout->dtype);
    uint64_t chunk = (uint64_t)chunk_bytes(&operands[i], packet),
             bits = (uintptr_t)layout->data | stride_bits(other, 0, i);
    bool dense = step == expected && bits % chunk == 0, flat = dense;
    for (int axis = 0; axis < along->count; expected *= along->extents[axis++])
      flat = flat && along->strides[axis][i] == expected;
    *mode = flat                                             ? MODE_FLAT
            : !one_row                                       ? MODE_GATHERED
            : dense && stride_bits(along, 1, i) % chunk == 0 ? MODE_DENSE
            : step == 0                                      ? MODE_SAME
                                                             : MODE_STEPPED;
  }
  variant->wide = max64(variant->kept.size, variant->reduced.size) > INT32_MAX - MIB;
}

void variant_of_elementwise(Variant *variant, const Operand *operands, int count) {
  int axes[MAX_AXES], ndim = operands[0].view.layout.shape.ndim;
  for (int i = 0; i < ndim; i++) axes[i] = ndim - 1 - i;
  fill_group(&variant->kept, operands, count, axes, ndim);
  variant->reduced.count = 0;
  variant->reduced.size = 0;
  variant->across = false;
  choose_modes(variant, operands, 0, count, &variant->kept, &variant->reduced);
}

// Broadcast axes count as the slowest.
static uint64_t slowness(const Layout *layout, int axis) {
  return layout->shape.extents[axis] > 1 ? (uint64_t)abs64(layout->strides[axis]) - 1 : UINT64_MAX;
}

static int list_axes(int *axes, const Layout *lead, unsigned chosen, bool sorted) {
  int count = 0;
  for (int axis = lead->shape.ndim - 1; axis >= 0; axis--) {
    if (!(chosen >> axis & 1) || lead->shape.extents[axis] == 1) continue;
    int at = count++;
    for (; sorted && at > 0 && slowness(lead, axes[at - 1]) > slowness(lead, axis); at--)
      axes[at] = axes[at - 1];
    axes[at] = axis;
  }
  return count;
}

void variant_of_reduction(Variant *variant, const Operand *operands, int count, unsigned reduced_axes,
                          bool in_order) {
  const Operand *first = &operands[1];
  while (first->is_constant) first++;
  const Layout *lead = &first->view.layout;
  int kept[MAX_AXES], reduced[MAX_AXES];
  int kept_count = list_axes(kept, lead, ~reduced_axes, true),
      reduced_count = list_axes(reduced, lead, reduced_axes, !in_order);
  fill_group(&variant->kept, operands, count, kept, kept_count);
  fill_group(&variant->reduced, operands, count, reduced, reduced_count);
  variant->across = kept_count && (!reduced_count || slowness(lead, kept[0]) < slowness(lead, reduced[0]));
  choose_modes(variant, operands, 1, count, variant->across ? &variant->kept : &variant->reduced,
               variant->across ? &variant->reduced : &variant->kept);
}

uint64_t variant_key(const Variant *variant, int count) {
  uint64_t key = 0;
  for (int i = 0; i < count; i++) key = key << 3 | variant->modes[i];
  key = key << 4 | (uint64_t)variant->kept.count;
  key = key << 4 | (uint64_t)variant->reduced.count;
  key = key << 3 | (uint64_t)__builtin_ctz((unsigned)variant->packet);
  return key << 2 | (uint64_t)variant->wide << 1 | variant->across;
}

bool operand_is_transposed(const Layout *operand, const Layout *result) {
  int last = operand->shape.ndim - 1;
  if (abs64(operand->strides[last]) < 64 || shape_count(&operand->shape) < 64 * KIB) return false;
  if (result->strides[result->shape.ndim - 1] != dtype_size(result->dtype)) return false;
  for (int axis = 0; axis < last; axis++)
    if (operand->shape.extents[axis] > 1 && abs64(operand->strides[axis]) == dtype_size(operand->dtype))
      return true;
  return false;
}

// The kernel's one parameter, and what the launch uses.
typedef struct {
  int64_t words[8 + 2 * (1 + 2 * MAX_AXES) + MAX_OPERANDS * (4 + MAX_AXES)];
  Access accesses[MAX_OPERANDS + 3];
  int word_count, access_count;
} Arguments;

static void put(Arguments *arguments, int64_t word) { arguments->words[arguments->word_count++] = word; }

// A result is written even when it is spread over an empty axis.
static Access result_access(View result) {
  for (int axis = 0; axis < result.layout.shape.ndim; axis++)
    result.layout.shape.extents[axis] = max64(result.layout.shape.extents[axis], 1);
  return view_access(&result, USE_WRITE);
}

static void put_operands(Arguments *arguments, const Variant *variant, const Operand *operands, int count) {
  const AxisGroup *groups[] = {&variant->kept, &variant->reduced};
  for (int g = 0; g < 2 && groups[g]->count; g++) {
    put(arguments, groups[g]->size);
    for (int axis = 0; axis < groups[g]->count; axis++) {
      Divider by = divider(variant->wide || axis == groups[g]->count - 1 ? 1 : groups[g]->extents[axis]);
      put(arguments, groups[g]->extents[axis]);
      put(arguments, (int64_t)((uint64_t)by.shift << 32 | by.multiplier));
    }
  }
  for (int i = 0; i < count; i++) {
    for (int word = 0; operands[i].is_constant && word < 4; word++)
      put(arguments, (int64_t)operands[i].constant.words[word]);
    if (operands[i].is_constant) continue;
    put(arguments, (int64_t)(uintptr_t)operands[i].view.layout.data);
    for (int g = 0; g < 2; g++)
      for (int axis = 0; axis < groups[g]->count; axis++) put(arguments, groups[g]->strides[axis][i]);
    arguments->accesses[arguments->access_count++] =
        i == 0 ? result_access(operands[i].view) : view_access(&operands[i].view, USE_READ);
  }
}

static Status launch(const Function *function, Arguments *arguments, int64_t blocks, int64_t x, int64_t y,
                     Stream *stream) {
  Launch planned = {.argument_bytes = (size_t)arguments->word_count * sizeof(int64_t),
                    .arguments = arguments->words};
  TRY(function_plan(function, &(Geometry){.size = {blocks, 1, 1}, .block = {x, y, 1}, .counts_blocks = true},
                    &planned));
  return function_launch(function, &planned, arguments->accesses, arguments->access_count, stream);
}

Status compute_elementwise(const Function *function, const Variant *variant, const Operand *operands,
                           int count, Stream *stream) {
  Arguments arguments;
  arguments.word_count = arguments.access_count = 0;
  put_operands(&arguments, variant, operands, count);
  return launch(function, &arguments, ceil_div(variant->kept.size, (int64_t)KERNEL_THREADS * variant->packet),
                KERNEL_THREADS, 1, stream);
}

typedef struct {
  int64_t x, y, tiles, chunk, splits;
} Pass;

static Pass plan_pass(const Variant *variant, int packet, int64_t length) {
  int64_t outputs = variant->kept.size, chain = variant->across ? LONGEST_CHAIN_ACROSS : LONGEST_CHAIN_ALONG,
          sweep;
  Pass pass = {.x = 1};
  if (variant->across) {
    int64_t packets = outputs / packet;
    pass.x = min64(packets, length < 8 * (int64_t)SHORTEST_CHAIN ? KERNEL_THREADS : 32);
    sweep = pass.y = min64(KERNEL_THREADS / pass.x, ceil_div(max64(length, 1), SHORTEST_CHAIN));
    pass.tiles = ceil_div(packets, pass.x);
  } else {
    while (pass.x < KERNEL_THREADS && pass.x * packet * SHORTEST_CHAIN * (packet == 1 ? 2 : 1) < length)
      pass.x *= 2;
    pass.y = min64(KERNEL_THREADS / pass.x, outputs);
    pass.tiles = ceil_div(outputs, pass.y);
    sweep = pass.x * packet;
    if (packet == 1) chain *= 4;
  }
  while (chain > 2 * (int64_t)SHORTEST_CHAIN && pass.tiles * ceil_div(length, sweep * chain) < ENOUGH_BLOCKS)
    chain /= 2;
  pass.chunk = sweep * chain;
  pass.splits = max64(ceil_div(length, pass.chunk), 1);
  return pass;
}

Status compute_reduction(const Function *const functions[2], const Variant *variant, const Operand *operands,
                         int count, Stream *stream) {
  View from = {0};
  Status status = OK;
  for (int64_t length = variant->reduced.size; status == OK;) {
    Pass pass = plan_pass(variant, from.storage ? 1 : variant->packet, length);
    View to = {0};
    if (pass.splits > 1)
      status =
          view_allocate(stream, MEMORY_DEVICE, &(Shape){3, {pass.splits, variant->kept.size, PARTIAL_BYTES}},
                        dtype_of(U8, 1), &to);
    Arguments arguments = {.words = {length, pass.chunk, pass.splits, (int64_t)(uintptr_t)from.layout.data,
                                     (int64_t)(uintptr_t)to.layout.data},
                           .word_count = 5};
    put_operands(&arguments, variant, operands, count);
    if (from.storage) arguments.accesses[arguments.access_count++] = view_access(&from, USE_READ);
    if (status == OK && pass.splits > 1)
      arguments.accesses[arguments.access_count++] = view_access(&to, USE_WRITE);
    if (status == OK)
      status = launch(functions[from.storage != NULL], &arguments, pass.tiles * pass.splits, pass.x, pass.y,
                      stream);
    if (from.storage) view_release(&from);
    from = to;
    length = pass.splits;
    if (length == 1) break;
  }
  if (from.storage) view_release(&from);
  return status;
}
