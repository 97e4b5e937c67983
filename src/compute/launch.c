#include "compute/launch.h"

#include <string.h>

#include "base/divider.h"
#include "compute/sweep.h"
#include "core/profile.h"

enum {
  ENOUGH_BLOCKS = 1024, // to fill a GPU
  // How many items a thread adds up in turn. It bounds the rounding error, as pairwise summation does.
  LONGEST_CHAIN_ALONG = 16,
  LONGEST_CHAIN_ACROSS = 64,
  SHORTEST_CHAIN = 4,
  ENOUGH_ALONE = 1 << 16, // outputs, to fill it with a thread each
};
_Static_assert(sizeof(Element) == CONSTANT_WORDS * sizeof(int64_t), "a constant holds any element");
_Static_assert(sizeof(Element) <= TOTAL_BYTES, "a running total may be any element");

// With room for two buffers of partial results, and the module.
typedef struct {
  Access list[MAX_OPERANDS + 3];
  int count;
} Accesses;

// A result is written even when it is spread over an empty axis.
static Access result_access(View result) {
  for (int axis = 0; axis < result.layout.shape.ndim; axis++)
    result.layout.shape.extents[axis] = max64(result.layout.shape.extents[axis], 1);
  return view_access(&result, USE_WRITE);
}

static Access input_access(const Operand *input, int64_t inner_length) {
  Access access = view_access(&input->view, USE_READ);
  int64_t reach = input->level == LEVEL_INNER ? (inner_length - 1) * input->inner_stride : 0;
  *(reach < 0 ? &access.span.low : &access.span.high) += (uintptr_t)reach;
  return access;
}

static void list_accesses(Accesses *accesses, const Operands *operands) {
  accesses->count = 0;
  for (int i = 0; i < operands->count; i++) {
    const Operand *operand = &operands->list[i];
    if (i >= operands->inputs)
      accesses->list[accesses->count++] = result_access(operand->view);
    else if (!operand->is_constant)
      accesses->list[accesses->count++] = input_access(operand, operands->inner_length);
  }
}

// An empty group still has an axis, so with the inner one there can be two more than a layout has.
typedef union {
  ArgumentsHead head;
  int64_t words[ARGUMENT_BYTES(MAX_AXES + 2, MAX_OPERANDS) / sizeof(int64_t)];
} Arguments;

static KernelAxis divided_axis(int64_t extent) {
  Divider by = divider(extent);
  return (KernelAxis){extent, by.multiplier, by.shift};
}

KernelAxis *put_axes(KernelAxis *at, const AxisGroup *group, bool wide) {
  for (int axis = 0; axis < group->count; axis++, at++) {
    bool is_divided = !wide && axis < group->count - 1;
    KernelAxis packed = divided_axis(is_divided ? group->extents[axis] : 1);
    packed.extent = group->extents[axis];
    memcpy(at, &packed, sizeof packed);
  }
  return at;
}

static void put_operand(int64_t *words, const Variant *variant, const Operand *operand, int i) {
  memcpy(words, &operand->constant, sizeof operand->constant);
  if (operand->is_constant) return;
  *words++ = (int64_t)(uintptr_t)operand->view.layout.data;
  for (int axis = 0; axis < variant->kept.count; axis++) *words++ = variant->kept.strides[axis][i];
  for (int axis = 0; axis < variant->reduced.count; axis++) *words++ = variant->reduced.strides[axis][i];
  if (operand->level == LEVEL_INNER) *words = operand->inner_stride;
}

static Launch pack_arguments(Arguments *arguments, const Variant *variant, const Operands *operands) {
  int axes = variant_axes(variant);
  arguments->head = (ArgumentsHead){.outputs = variant->kept.size, .items = variant->reduced.size};
  KernelAxis *at = put_axes((void *)(&arguments->head + 1), &variant->kept, variant->wide);
  KernelAxis *inner = put_axes(at, &variant->reduced, variant->wide);
  if (variant->depth > 1) *inner++ = (KernelAxis){.extent = operands->inner_length};
  int64_t *words = (void *)inner;
  for (int i = 0; i < operands->count; i++, words += OPERAND_WORDS(axes))
    put_operand(words, variant, &operands->list[i], i);
  return (Launch){.argument_bytes = ARGUMENT_BYTES(axes, operands->count), .arguments = arguments};
}

static Status launch(const Function *function, Launch *prepared, int64_t blocks, int64_t x, int64_t y,
                     Accesses *accesses, Stream *stream) {
  Geometry geometry = {.size = {blocks, 1, 1}, .block = {x, y, 1}, .counts_blocks = true};
  TRY(function_prepare(function, &geometry, prepared));
  return function_launch(function, prepared, accesses->list, accesses->count, stream);
}

static int64_t elementwise_blocks(const Variant *variant) {
  int64_t size = variant->kept.size, columns = variant->kept.extents[0];
  if (!variant->tiled) return ceil_div(size, (int64_t)KERNEL_THREADS * variant->packet);
  return ceil_div(columns, TILE_COLUMNS(variant->packet)) *
         ceil_div(size / columns, TILE_ROWS(variant->packet));
}

static Status launch_strips(const Function *function, const Variant *variant, Launch *prepared,
                            Accesses *accesses, Stream *stream) {
  int64_t columns = variant->kept.extents[0], rows = variant->kept.extents[1];
  int64_t strips = ceil_div(columns, KERNEL_THREADS), x = round_up(ceil_div(columns, strips), WARP_THREADS);
  int64_t y = min64(KERNEL_THREADS / x, ceil_div(rows, variant->turns));
  int64_t bands = ceil_div(rows, y * variant->turns), slabs = variant->kept.size / columns / rows;
  ArgumentsHead *head = prepared->arguments;
  head->strips = (Strips){divided_axis(strips), divided_axis(bands)};
  return launch(function, prepared, strips * bands * slabs, x, y, accesses, stream);
}

static Status launch_rows(const Function *function, const Variant *variant, Launch *prepared,
                          Accesses *accesses, Stream *stream) {
  if (variant->in_loops) return launch(function, prepared, 1, 1, 1, accesses, stream);
  int64_t teams = max64(KERNEL_THREADS / variant->team, 1);
  return launch(function, prepared, ceil_div(variant->kept.size, teams), variant->team, teams, accesses,
                stream);
}

typedef struct {
  int64_t x, y, tiles, chunk, splits;
} PassShape;

static PassShape shape_pass(const Variant *variant, int packet, int64_t length) {
  int64_t outputs = variant->kept.size, chain = variant->across ? LONGEST_CHAIN_ACROSS : LONGEST_CHAIN_ALONG,
          sweep;
  PassShape pass = {.x = 1};
  if (variant->across) {
    int64_t packets = outputs / packet;
    // A thread that holds a steady input had better use it for all items.
    bool takes_all = length < 8 * (int64_t)SHORTEST_CHAIN || (variant->steady && packets >= ENOUGH_ALONE);
    pass.x = min64(packets, takes_all ? KERNEL_THREADS : WARP_THREADS);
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
  int64_t enough = variant->steady ? ENOUGH_ALONE / KERNEL_THREADS : ENOUGH_BLOCKS;
  while (chain > 2 * (int64_t)SHORTEST_CHAIN && pass.tiles * ceil_div(length, sweep * chain) < enough)
    chain /= 2;
  pass.chunk = sweep * chain;
  pass.splits = max64(ceil_div(length, pass.chunk), 1);
  return pass;
}

// A general kernel is its own `later`.
static Status launch_passes(Kernels kernels, const Variant *variant, Launch *prepared, Accesses *accesses,
                            Stream *stream) {
  ArgumentsHead *head = prepared->arguments;
  int operand_accesses = accesses->count;
  View from = {0};
  Status status = OK;
  int64_t length = variant->reduced.size;
  do {
    PassShape pass = shape_pass(variant, from.storage ? 1 : variant->packet, length);
    // Across, a general kernel has a thread for each output, which leaves the order of the items as it is.
    if (kernels.first == kernels.later && variant->across) pass.tiles = ceil_div(variant->kept.size, pass.x);
    View to = {0};
    Shape partials = {3, {pass.splits, variant->kept.size, (int64_t)TOTAL_BYTES * variant->reducers}};
    if (pass.splits > 1) status = view_allocate(stream, MEMORY_DEVICE, &partials, dtype_of(U8, 1), &to);
    if (status != OK) break;
    head->pass = (Pass){length, pass.chunk, pass.splits, from.layout.data, to.layout.data};
    accesses->count = operand_accesses;
    if (from.storage) accesses->list[accesses->count++] = view_access(&from, USE_READ);
    if (to.storage) accesses->list[accesses->count++] = view_access(&to, USE_WRITE);
    status = launch(from.storage ? kernels.later : kernels.first, prepared, pass.tiles * pass.splits, pass.x,
                    pass.y, accesses, stream);
    if (from.storage) view_release(&from);
    from = to;
    length = pass.splits;
  } while (status == OK && length > 1);
  if (from.storage) view_release(&from);
  return status;
}

int64_t operands_bytes(const Operands *operands) {
  int64_t bytes = 0;
  for (int i = 0; i < operands->count; i++) {
    const Operand *operand = &operands->list[i];
    if (i < operands->inputs && operand->is_constant) continue;
    const Layout *layout = &operand->view.layout;
    int64_t own = dtype_size(layout->dtype) * (operand->level == LEVEL_INNER ? operands->inner_length : 1);
    for (int axis = 0; axis < layout->shape.ndim; axis++)
      if (layout->strides[axis]) own *= layout->shape.extents[axis];
    bytes += own;
  }
  return bytes;
}

// The CPU device has no general kernels that go row by row, so it sweeps those variants too.
static bool is_swept(const General *general, const Variant *variant) {
  return general ? variant->in_loops : variant_is_swept(variant);
}

// Tells a call plan where the arguments hold addresses.
static void list_addresses(Launch *prepared, const General *general, const Variant *variant,
                           const Operands *operands, uint16_t *offsets) {
  prepared->address_offsets = offsets;
  for (int i = 0; i < operands->count; i++) {
    size_t offset = ARGUMENT_BYTES(variant_axes(variant), i);
    if (is_swept(general, variant))
      offset = offsetof(Sweep, operands) + i * sizeof(SweptOperand) + offsetof(SweptOperand, data);
    else if (general && i < operands->inputs)
      offset = offsetof(GeneralArguments, operands) + i * sizeof(GeneralOperand);
    else if (general)
      offset = offsetof(GeneralArguments, result);
    if (!operands->list[i].is_constant) offsets[prepared->address_count++] = (uint16_t)offset;
  }
  if (is_swept(general, variant) || variant->team || !variant->reduced.count) return;
  offsets[prepared->address_count++] = offsetof(ArgumentsHead, pass.from);
  offsets[prepared->address_count++] = offsetof(ArgumentsHead, pass.to);
}

// `general` is NULL for tuned kernels.
static Status launch_variant(Kernels kernels, const General *general, const Variant *variant,
                             const Operands *operands, Stream *stream) {
  const Runtime *runtime = stream_device(stream)->runtime;
  if (runtime->profile) profile_set_bytes(runtime->profile, operands_bytes(operands));
  Accesses accesses;
  list_accesses(&accesses, operands);
  Sweep sweep;
  Arguments arguments;
  GeneralArguments general_arguments;
  Launch prepared = {.argument_bytes = sizeof sweep, .arguments = &sweep};
  if (is_swept(general, variant)) {
    sweep_describe(&sweep, general, variant, operands);
  } else if (general) {
    general_pack(&general_arguments, general, variant, operands);
    prepared = (Launch){.argument_bytes = sizeof general_arguments, .arguments = &general_arguments};
  } else {
    prepared = pack_arguments(&arguments, variant, operands);
  }
  uint16_t offsets[MAX_OPERANDS + 2];
  if (runtime->call_plan) list_addresses(&prepared, general, variant, operands, offsets);

  if (is_swept(general, variant)) return launch(kernels.first, &prepared, 1, 1, 1, &accesses, stream);
  if (variant->team) return launch_rows(kernels.first, variant, &prepared, &accesses, stream);
  if (variant->in_strips && !general)
    return launch_strips(kernels.first, variant, &prepared, &accesses, stream);
  if (variant->reduced.count) return launch_passes(kernels, variant, &prepared, &accesses, stream);
  int64_t blocks = general ? ceil_div(variant->kept.size, (int64_t)KERNEL_THREADS * general->elements)
                           : elementwise_blocks(variant);
  return launch(kernels.first, &prepared, blocks, KERNEL_THREADS, 1, &accesses, stream);
}

Status compute_launch(Kernels kernels, const Variant *variant, const Operands *operands, Stream *stream) {
  return launch_variant(kernels, NULL, variant, operands, stream);
}

Status compute_launch_general(const General *general, const Variant *variant, const Operands *operands,
                              Stream *stream) {
  Operands scalars;
  for (int lane = 0; lane < operands->list[operands->inputs].view.layout.dtype.lanes; lane++) {
    general_lane(&scalars, general, operands, lane);
    TRY(launch_variant((Kernels){general->function, general->function}, general, variant, &scalars, stream));
  }
  return OK;
}
