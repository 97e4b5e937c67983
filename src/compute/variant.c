#include "compute/variant.h"

#include <stdio.h>

#include "compute/teams.h"
#include "kernels/parameters.h"

enum {
  AXIS_COUNT_BITS = 4,
  SIZE_BITS = 6,
  WORD_BYTES = 8,
  SHORTEST_IN_WORDS = 17,   // elements of a row; a shorter one is mostly the ends of words
  FAR_STRIDE = 64,          // bytes; neighbours share no sector
  SHORTEST_TILED = 64,      // the longer side of a tile
  TILE_MEMORY = 48 * 1024,  // bytes; the most that a kernel may declare
  SHORTEST_SHIFTED = 64,    // packets in a row; in fewer, most warps would also gather a row's ends
  LONGEST_STRIDED_ROW = 16, // in loops, a shorter reduction costs less as strided reads than as a call each
  SHORTEST_STRIP = 24,      // elements in a row
  FEWEST_IN_STRIPS = 3,     // unaligned operands; packets reach fewer at the memory's limit
  STRIP_TURNS = 4,
  FEW_IN_STRIPS = 1 << 18, // elements; a GPU has a thread for each
  SHALLOWEST = 4,          // depths are powers of two from here, so that there are few kernels
};
_Static_assert(MAX_AXES < 1 << AXIS_COUNT_BITS, "the counts of axes fit their key");

static const Layout *first_result(const Operands *operands) {
  return &operands->list[operands->inputs].view.layout;
}

static void add_axis(AxisGroup *group, const Operands *operands, int axis) {
  int64_t extent = first_result(operands)->shape.extents[axis];
  group->size *= extent;
  if (extent <= 1) return;
  int64_t *strides = group->strides[group->count];
  int last = group->count - 1;
  bool merges = last >= 0;
  for (int i = 0; i < operands->count; i++) {
    const Operand *operand = &operands->list[i];
    strides[i] = operand->is_constant ? 0 : operand->view.layout.strides[axis];
    merges = merges && strides[i] == group->strides[last][i] * group->extents[last];
  }
  if (merges)
    group->extents[last] *= extent;
  else
    group->extents[group->count++] = extent;
}

static void fill_group(AxisGroup *group, const Operands *operands, const int *axes, int axis_count) {
  group->count = 0;
  group->size = 1;
  for (int i = 0; i < axis_count; i++) add_axis(group, operands, axes[i]);
  if (group->count > 0) return;
  group->extents[group->count++] = 1;
  for (int i = 0; i < operands->count; i++) group->strides[0][i] = 0;
}

static int chunk_bytes(const Operand *operand, int packet) {
  return common_alignment((uint64_t)dtype_size(operand->view.layout.dtype) * (uint64_t)packet, CHUNK_BYTES);
}

static uint64_t stride_bits(const AxisGroup *group, int first_axis, int operand) {
  uint64_t bits = 0;
  for (int axis = first_axis; axis < group->count; axis++) bits |= (uint64_t)group->strides[axis][operand];
  return bits;
}

// Packets run along the first axis of `along`, in the first `count` operands.
typedef struct {
  const Operands *operands;
  int count;
  const AxisGroup *along, *other;
  int size;
  bool in_one_row;
} Packets;

static int packet_size(const Packets *packets) {
  int widest = 1;
  for (int i = 0; i < packets->count; i++) {
    const Operand *operand = &packets->operands->list[i];
    if (operand->level == LEVEL_ITEM && (packets->along->strides[0][i] || i >= packets->operands->inputs))
      widest = (int)max64(widest, chunk_bytes(operand, 1));
  }
  return packets->operands->inner_length > 1 ? 1 : CHUNK_BYTES / widest;
}

// Wider elements are read fast enough one by one.
static bool can_shift(const Packets *packets, int i) {
  const Operand *operand = &packets->operands->list[i];
  if (operand->is_constant || i >= packets->operands->inputs) return false;
  int element = dtype_size(operand->view.layout.dtype);
  return element <= 2 && element * packets->size == CHUNK_BYTES && packets->along->strides[0][i] == element &&
         packets->along->extents[0] >= (int64_t)SHORTEST_SHIFTED * packets->size;
}

static int depth_for(int64_t inner_length) {
  int depth = inner_length > 1 ? SHALLOWEST : 1;
  while (depth < inner_length) depth *= 2;
  return depth;
}

static Mode choose_inner_mode(const Operand *operand, int length) {
  const Layout *layout = &operand->view.layout;
  if (operand->inner_stride != dtype_size(layout->dtype)) return MODE_STEPPED;
  bool is_aligned = layout_address_bits(layout) % (uint64_t)chunk_bytes(operand, length) == 0;
  return length == depth_for(length) && is_aligned ? MODE_FLAT : MODE_DENSE;
}

static Mode choose_mode(const Packets *packets, int i) {
  const Operand *operand = &packets->operands->list[i];
  if (operand->is_constant) return MODE_CONSTANT;
  if (operand->level == LEVEL_INNER) return choose_inner_mode(operand, (int)packets->operands->inner_length);
  if (operand->level == LEVEL_ROW || i >= packets->count) return MODE_STEPPED;
  const AxisGroup *along = packets->along;
  int64_t step = along->strides[0][i], expected = dtype_size(operand->view.layout.dtype);
  uint64_t chunk = (uint64_t)chunk_bytes(operand, packets->size);
  uint64_t start_bits = (uintptr_t)operand->view.layout.data | stride_bits(packets->other, 0, i);
  bool starts_dense = step == expected && start_bits % chunk == 0, is_flat = starts_dense;
  for (int axis = 0; axis < along->count; expected *= along->extents[axis++])
    is_flat = is_flat && along->strides[axis][i] == expected;

  if (is_flat) return MODE_FLAT;
  if (packets->in_one_row && starts_dense && stride_bits(along, 1, i) % chunk == 0) return MODE_DENSE;
  if (can_shift(packets, i)) return MODE_SHIFTED;
  if (!packets->in_one_row) return MODE_GATHERED;
  return step == 0 ? MODE_SAME : MODE_STEPPED;
}

static void choose_modes(Variant *variant, const Packets *packets) {
  variant->packet = packets->size;
  variant->wide = max64(variant->kept.size, variant->reduced.size) > INT32_MAX - MIB;
  for (int i = 0; i < packets->operands->count; i++) variant->modes[i] = choose_mode(packets, i);
}

static void start_variant(Variant *variant, const Operands *operands, bool in_loops) {
  variant->in_loops = in_loops;
  variant->across = variant->tiled = variant->in_strips = false;
  variant->reducers = variant->team = variant->turns = 0;
  variant->steady = 0;
  variant->word_input = -1;
  variant->widest_input = sizeof(float); // Halves are added as floats.
  variant->depth = depth_for(operands->inner_length);
}

static void choose_loop_modes(Variant *variant, const Operands *operands) {
  variant->packet = 1;
  variant->wide = true;
  for (int i = 0; i < operands->count; i++) {
    const Operand *operand = &operands->list[i];
    variant->modes[i] = operand->is_constant ? MODE_CONSTANT : MODE_FLAT;
    if (operand->is_constant || i >= operands->inputs) continue;
    int bytes = dtype_size(operand->view.layout.dtype) * (operand->level == LEVEL_INNER ? variant->depth : 1);
    variant->widest_input = (int)max64(variant->widest_input, bytes);
  }
}

// Single bytes would fill too little of a sector.
static bool fits_tiles(int element, int64_t rows, int64_t columns) {
  return element >= 2 && rows >= SHORTEST_TILED && columns >= SHORTEST_TILED;
}

static bool is_transposed(const AxisGroup *group, const Operands *operands, int i) {
  if (group->count < 2 || abs64(group->strides[0][i]) < FAR_STRIDE) return false;
  int element = dtype_size(operands->list[i].view.layout.dtype);
  return abs64(group->strides[1][i]) == element && fits_tiles(element, group->extents[1], group->extents[0]);
}

static bool has_transposed_input(const AxisGroup *group, const Operands *operands) {
  for (int i = 0; i < operands->inputs; i++)
    if (is_transposed(group, operands, i)) return true;
  return false;
}

// An input that shared memory has no room for stays stepped, and the block's rows share its sectors in the
// cache.
static void mark_transposed_inputs(Variant *variant, const Operands *operands) {
  int room = TILE_MEMORY;
  for (int i = 0; i < operands->inputs; i++) {
    if (!is_transposed(&variant->kept, operands, i)) continue;
    int element = dtype_size(operands->list[i].view.layout.dtype);
    int bytes = TILE_COLUMNS(variant->packet) * TILE_PITCH(variant->packet, element) * element;
    if (bytes > room) continue;
    variant->modes[i] = MODE_TRANSPOSED;
    room -= bytes;
  }
}

// A stencil's slices are like this. Packets would read them an element at a time, with gaps between threads.
static bool suits_strips(const Variant *variant, const Operands *operands) {
  const AxisGroup *kept = &variant->kept;
  if (kept->count < 2 || kept->extents[0] < SHORTEST_STRIP || kept->extents[1] < STRIP_TURNS) return false;
  int unaligned = 0;
  for (int i = 0; i < operands->count; i++)
    if (variant->modes[i] == MODE_STEPPED || variant->modes[i] == MODE_GATHERED)
      unaligned += kept->strides[0][i] == dtype_size(operands->list[i].view.layout.dtype);
  return unaligned >= FEWEST_IN_STRIPS;
}

void variant_of_elementwise(Variant *variant, const Operands *operands, bool in_loops) {
  int axes[MAX_AXES], ndim = first_result(operands)->shape.ndim;
  for (int i = 0; i < ndim; i++) axes[i] = ndim - 1 - i;
  AxisGroup *kept = &variant->kept;
  fill_group(kept, operands, axes, ndim);
  variant->reduced.count = 0;
  variant->reduced.size = 0;
  start_variant(variant, operands, in_loops);
  if (in_loops) {
    choose_loop_modes(variant, operands);
    return;
  }
  Packets packets = {operands, operands->count, .along = kept, .other = &variant->reduced};
  packets.size = packet_size(&packets);
  packets.in_one_row = kept->count == 1 || kept->extents[0] % packets.size == 0;
  variant->tiled = has_transposed_input(kept, operands);
  if (variant->tiled && (!packets.in_one_row || packets.size == CHUNK_BYTES)) {
    packets.size = 1;
    packets.in_one_row = true;
  }
  choose_modes(variant, &packets);
  if (variant->tiled) {
    mark_transposed_inputs(variant, operands);
  } else if (suits_strips(variant, operands)) {
    variant->in_strips = packets.in_one_row = true;
    packets.size = 1;
    variant->turns = kept->size > FEW_IN_STRIPS ? STRIP_TURNS : 1;
    choose_modes(variant, &packets);
  }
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

static Packets reduction_packets(const Variant *variant, const Operands *operands, int lead) {
  Packets packets = {operands, operands->inputs, .along = &variant->reduced, .other = &variant->kept};
  if (variant->across) {
    packets.along = &variant->kept;
    packets.other = &variant->reduced;
  }
  packets.size = packet_size(&packets);
  packets.in_one_row = packets.along->extents[0] % packets.size == 0;
  if (!variant->across && packets.along->count == 1) packets.in_one_row = true;
  if (packets.in_one_row || (!variant->across && can_shift(&packets, lead))) return packets;
  packets.size = 1;
  packets.in_one_row = true;
  return packets;
}

void variant_of_reduction(Variant *variant, const Operands *operands, bool in_loops, Reduction reduction) {
  const Layout *lead = &operands->list[reduction.lead].view.layout;
  int kept[MAX_AXES], reduced[MAX_AXES];
  int kept_count = list_axes(kept, lead, ~reduction.axes, true);
  int reduced_count = list_axes(reduced, lead, reduction.axes, !reduction.in_order);
  fill_group(&variant->kept, operands, kept, kept_count);
  fill_group(&variant->reduced, operands, reduced, reduced_count);
  start_variant(variant, operands, in_loops);
  variant->reducers = reduction.reducers;
  variant->across = kept_count && (!reduced_count || slowness(lead, kept[0]) < slowness(lead, reduced[0]));
  if (in_loops) {
    if (kept_count && variant->reduced.size <= LONGEST_STRIDED_ROW) variant->across = true;
    choose_loop_modes(variant, operands);
    return;
  }
  Packets packets = reduction_packets(variant, operands, reduction.lead);
  choose_modes(variant, &packets);
  for (int i = 0; i < operands->inputs; i++) {
    bool is_inner = operands->list[i].level == LEVEL_INNER && !operands->list[i].is_constant;
    if (is_inner && !stride_bits(&variant->reduced, 0, i)) variant->steady |= 1U << i;
  }
}

void variant_of_rows(Variant *variant, const Operands *operands, bool in_loops, unsigned axes,
                     bool are_last) {
  int kept[MAX_AXES], reduced[MAX_AXES];
  fill_group(&variant->kept, operands, kept, list_axes(kept, first_result(operands), ~axes, false));
  fill_group(&variant->reduced, operands, reduced, list_axes(reduced, first_result(operands), axes, false));
  start_variant(variant, operands, in_loops);
  Packets packets = {operands, operands->count, &variant->reduced, &variant->kept, .in_one_row = true};
  int whole = packet_size(&packets);
  bool takes_packets = are_last && !in_loops && !rows_are_few(variant);
  packets.size = takes_packets ? common_alignment((uint64_t)variant->reduced.extents[0], whole) : 1;
  choose_modes(variant, &packets);
  if (in_loops) {
    variant->team = 1;
    variant->wide = true;
  } else {
    choose_team(variant, whole, are_last);
  }
}

void variant_of_short_rows(Variant *variant, const Operands *operands, unsigned axes) {
  variant_of_rows(variant, operands, false, axes, true);
  int varying = 0, last = 0, bytes = 0;
  for (int i = 0; i < operands->inputs; i++) {
    const Operand *input = &operands->list[i];
    if (input->is_constant || input->level != LEVEL_ITEM || variant->modes[i] == MODE_SAME) continue;
    varying++;
    last = i;
    bytes += dtype_size(input->view.layout.dtype);
  }
  // Narrow elements take longer to load one by one than to reduce.
  bool has_packets = variant->modes[last] != MODE_STEPPED && variant->packet * bytes >= WORD_BYTES;
  if (varying == 1 && bytes <= 2 && variant->reduced.strides[0][last] == bytes && !has_packets &&
      variant->reduced.size >= SHORTEST_IN_WORDS) {
    variant->word_input = last;
    variant->word_start = (uintptr_t)operands->list[last].view.layout.data % WORD_BYTES;
    variant->packet = WORD_BYTES / bytes;
    variant->modes[last] = MODE_FLAT;
  }
  choose_reducing_team(variant, (int)max64(bytes, 1));
}

uint32_t variant_key(const Variant *variant) {
  uint32_t key = (uint32_t)__builtin_ctz((unsigned)variant->depth);
  if (!variant_is_swept(variant)) {
    key = key << SIZE_BITS | (uint32_t)variant->turns;
    key = key << SIZE_BITS | (uint32_t)variant->packet;
    key = key << AXIS_COUNT_BITS | (uint32_t)variant->kept.count;
    key = key << AXIS_COUNT_BITS | (uint32_t)variant->reduced.count;
  }
  const bool flags[] = {variant->in_loops,       variant->wide,      variant->across,
                        variant->tiled,          variant->in_strips, variant->team > KERNEL_THREADS,
                        variant->word_input >= 0};
  for (int i = 0; i < COUNT_OF(flags); i++) key = key << 1 | flags[i];
  return key;
}

void variant_source(const Variant *variant, int operand_count, char source[VARIANT_SOURCE_BYTES]) {
  char modes[MAX_OPERANDS + 1] = "", threads[VARIANT_SOURCE_BYTES / 2] = "typedef SweepHead Parameter;";
  for (int i = 0; i < operand_count; i++) modes[i] = (char)('0' + variant->modes[i]);
  int kept = variant->kept.count, reduced = variant->reduced.count;
  if (!variant_is_swept(variant))
    snprintf(threads, sizeof threads,
             "typedef Arguments<%d, %d> Parameter;\n"
             "  typedef uint%d_t Index;\n"
             "  typedef Axes<0, %d> Kept;\n"
             "  typedef Axes<%d, %d> Reduced;\n"
             "  static constexpr int N = %d, TURNS = %d;\n"
             "  static constexpr bool TILED = %d, IN_STRIPS = %d;",
             variant_axes(variant), operand_count, variant->wide ? 64 : 32, kept, kept, reduced,
             variant->packet, variant->turns, variant->tiled, variant->in_strips);
  snprintf(source, VARIANT_SOURCE_BYTES,
           "struct Layout {\n"
           "  static constexpr int mode(int operand) { return \"%s\"[operand] - '0'; }\n"
           "  static constexpr int DEPTH = %d, MOST_THREADS = %d, WORD_INPUT = %d;\n"
           "  static constexpr uint64_t STEADY = %u;\n"
           "  static constexpr bool ACROSS = %d;\n"
           "  %s\n};",
           modes, variant->depth, variant->team > KERNEL_THREADS ? LARGEST_TEAM : KERNEL_THREADS,
           variant->word_input, variant->steady, variant->across, threads);
}

bool input_is_better_copied(const Layout *input, const Layout *result, bool in_loops) {
  int last = input->shape.ndim - 1, element = dtype_size(input->dtype);
  const int64_t *extents = input->shape.extents;
  if (abs64(input->strides[last]) < FAR_STRIDE || shape_count(&input->shape) < 64 * KIB) return false;
  if (result->strides[result->shape.ndim - 1] != dtype_size(result->dtype)) return false;
  for (int axis = 0; axis < last; axis++)
    if (extents[axis] > 1 && abs64(input->strides[axis]) == element)
      return in_loops || axis < last - 1 || !fits_tiles(element, extents[axis], extents[last]);
  return false;
}
