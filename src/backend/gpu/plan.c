#include "backend/gpu/plan.h"

#include <stdio.h>
#include <string.h>

#define MAX_PLAN_ELEMENTS ((int64_t)1 << 30)
enum {
  SPLIT_MULTIPLE = 96 * 128, // keeps alignment, and the phase of every fill pattern
  SMALL_COPY = 1 << 15,      // elements; below this the launch costs more than the copy
  LONG_ROW = 1024,           // bytes; ragged ends matter little from here on
  CACHE_LINE = 128,
  SHORTEST_BYTE_ROW = 8, // below this, copying byte by byte is as quick
};

Text kernel_name_text(const KernelName *kernel) {
  Text out;
  int used = snprintf(out.text, sizeof out.text, "%s", kernel->name);
  for (int i = 0; i < 2 && kernel->sizes[i]; i++)
    used += snprintf(out.text + used, sizeof out.text - (size_t)used, "_%d", kernel->sizes[i]);
  return out;
}

// Halves the longest axis, if the loop nest is too large for one plan.
static bool split(const LoopNest *nest, LoopNest *first, LoopNest *second) {
  if (nest_count(nest) <= MAX_PLAN_ELEMENTS) return false;
  int longest = nest->ndim - 1;
  for (int i = nest->axes[0].extent > 2 * (int64_t)SPLIT_MULTIPLE ? 0 : 1; i < nest->ndim; i++)
    if (nest->axes[i].extent > nest->axes[longest].extent) longest = i;
  Axis axis = nest->axes[longest];
  int64_t half = axis.extent / 2;
  if (half >= SPLIT_MULTIPLE) half -= half % SPLIT_MULTIPLE;
  *first = *second = *nest;
  first->axes[longest].extent = half;
  second->axes[longest].extent -= half;
  second->dst += half * axis.dst;
  if (axis.src) second->src += half * axis.src;
  return true;
}

static void set_steps(Steps *steps, const LoopNest *nest, int first) {
  steps->count = nest->ndim - first;
  for (int i = first; i < nest->ndim; i++)
    steps->axes[i - first] = step_of(nest->axes[i].extent, nest->axes[i].dst, nest->axes[i].src);
}

static uint64_t row_stride_bits(const LoopNest *nest) {
  uint64_t bits = 0;
  for (int i = 1; i < nest->ndim; i++) bits |= (uint64_t)nest->axes[i].dst;
  return bits;
}

// Long rows start their slots on a cache line, so that no warp writes part of one.
static uint32_t set_rows(Rows *rows, const LoopNest *nest, int element_size, int slot_bytes) {
  int64_t bytes = nest->axes[0].extent * element_size;
  int alignment = bytes >= 2 * (int64_t)LONG_ROW ? CACHE_LINE : slot_bytes;
  int common = common_alignment(row_stride_bits(nest), alignment);
  int64_t lead = (int64_t)((uintptr_t)nest->dst % (uintptr_t)common) + alignment - common;
  int64_t slots = round_up(lead + bytes, alignment) / slot_bytes;
  rows->slots = divider(slots);
  rows->total_slots = (uint32_t)(slots * (nest_count(nest) / nest->axes[0].extent));
  rows->alignment_mask = (uint32_t)alignment - 1;
  rows->length = (int)nest->axes[0].extent;
  set_steps(&rows->outer, nest, 1);
  return (uint32_t)ceil_div(rows->total_slots, KERNEL_THREADS);
}

static int row_alignment(const LoopNest *nest, int element_size) {
  uint64_t bits =
      (uintptr_t)nest->dst | row_stride_bits(nest) | (uint64_t)(nest->axes[0].extent * element_size);
  return common_alignment(bits, CHUNK_BYTES);
}

Status plan_fill(const Fill *fill, PlanSink *sink, void *target) {
  const LoopNest *nest = &fill->nest;
  Fill first = *fill, second = *fill;
  if (split(nest, &first.nest, &second.nest)) {
    TRY(plan_fill(&first, sink, target));
    return plan_fill(&second, sink, target);
  }
  int exact = row_alignment(nest, 1);
  int width = nest->axes[0].extent <= 3 * (int64_t)exact ? exact : CHUNK_BYTES;
  Plan plan;
  plan.kernel = (KernelName){FAMILY_FILL, "fill", {width}};
  plan.shared_bytes = 0;
  plan.blocks = set_rows(&plan.fill.rows, nest, 1, width);
  plan.fill.dst = nest->dst;
  plan.fill.row_count = plan.fill.rows.total_slots / plan.fill.rows.slots.divisor;
  uint64_t end_bits = (uintptr_t)nest->dst | row_stride_bits(nest) | (uint64_t)nest->axes[0].extent;
  bool ragged = nest->ndim > 1 && nest->axes[0].extent >= LONG_ROW && end_bits % SECTOR;
  plan.fill.burst_rows = ragged ? (FILL_BURST_SLOTS - 1) / plan.fill.rows.slots.divisor + 1 : 0;
  plan.fill.period = divider(fill->period);
  uint8_t repeated[sizeof plan.fill.pattern];
  for (int i = 0, phase = 0; i < COUNT_OF(repeated); i++, phase = phase + 1 == fill->period ? 0 : phase + 1)
    repeated[i] = fill->pattern[phase];
  memcpy(plan.fill.pattern, repeated, sizeof repeated);
  return sink(target, &plan);
}

static Types types_of(const Copy *copy) { return (Types){(uint8_t)copy->dst_type, (uint8_t)copy->src_type}; }

static void plan_rows(Copy copy, bool prefetches, Plan *plan) {
  bool bytes = !copy_converts(&copy) && copy_has_dense_rows(&copy);
  copy_use_bytes(&copy);
  int slot_bytes = CHUNK_BYTES / (int)max64(copy.dst_size, copy.src_size) * copy.dst_size;
  plan->kernel = bytes ? (KernelName){FAMILY_ROWS, "rows_bytes", {0}}
                       : (KernelName){FAMILY_ROWS, "rows", {copy.dst_size, copy.src_size}};
  plan->blocks = set_rows(&plan->rows.rows, &copy.nest, copy.dst_size, slot_bytes);
  plan->rows.dst = copy.nest.dst;
  plan->rows.src = copy.nest.src;
  plan->rows.src_step = copy.nest.axes[0].src;
  plan->rows.types = types_of(&copy);
  plan->rows.prefetches = prefetches;
}

static void plan_general(const Copy *copy, bool prefetches, Plan *plan) {
  int64_t count = nest_count(&copy->nest);
  plan->kernel = (KernelName){FAMILY_GENERAL, "general", {copy->dst_size, copy->src_size}};
  plan->blocks = (uint32_t)ceil_div(count, (int64_t)KERNEL_THREADS * GENERAL_UNROLL);
  plan->general.dst = copy->nest.dst;
  plan->general.src = copy->nest.src;
  plan->general.count = (uint32_t)count;
  plan->general.types = types_of(copy);
  plan->general.prefetches = prefetches;
  set_steps(&plan->general.steps, &copy->nest, 0);
}

// Whether the destination has gaps that begin or end inside sectors.
static bool leaves_parts_of_sectors(const Copy *copy) {
  const LoopNest *nest = &copy->nest;
  int64_t row_bytes = nest->axes[0].extent * copy->dst_size;
  if (nest->axes[0].dst != copy->dst_size) return true;
  if (nest->ndim == 1 || nest->axes[1].dst == row_bytes) return false;
  return ((uintptr_t)nest->dst | row_stride_bits(nest) | (uint64_t)row_bytes) % SECTOR != 0;
}

static bool rows_can_serve(const Copy *copy, bool is_ragged) {
  Axis inner = copy->nest.axes[0];
  int shortest = is_ragged && copy->dst_size == 1 ? SHORTEST_BYTE_ROW : SECTOR;
  if (inner.dst != copy->dst_size || inner.extent * copy->dst_size < shortest) return false;
  return copy->dst_size < CHUNK_BYTES || copy_has_dense_rows(copy);
}

static bool runs_the_same_way(const LoopNest *nest) {
  return nest->axes[0].src == 0 || nest_source_axis(nest) == 0;
}

// Rows are best when the source runs the same way, and there is little to lose at their ends or tiles would
// lose it too.
static bool rows_are_best(const Copy *copy, bool is_ragged) {
  const LoopNest *nest = &copy->nest;
  Axis inner = nest->axes[0];
  if (!rows_can_serve(copy, is_ragged) || !runs_the_same_way(nest)) return false;
  // Gathering narrow elements one by one is slower than picking them out of shared memory.
  if (inner.src != copy->src_size && inner.src != 0 && copy->src_size < 4 && abs64(inner.src) < SECTOR)
    return false;
  int64_t bytes = inner.extent * max64(copy->dst_size, copy->src_size);
  return is_ragged || bytes >= LONG_ROW ||
         (bytes >= CACHE_LINE && row_alignment(nest, copy->dst_size) == CHUNK_BYTES);
}

static bool tiles_may_serve(const Copy *copy, bool is_ragged) {
  if (rows_are_best(copy, is_ragged) || nest_count(&copy->nest) < SMALL_COPY) return false;
  return !(is_ragged && copy_has_dense_rows(copy));
}

Status plan_copy(const Copy *described, PlanDevice device, PlanSink *sink, void *target) {
  Copy copy = *described;
  copy_use_bytes(&copy);
  if (nest_count(&copy.nest) > MAX_PLAN_ELEMENTS) {
    Copy first = copy, second = copy;
    split(&copy.nest, &first.nest, &second.nest);
    TRY(plan_copy(&first, device, sink, target));
    return plan_copy(&second, device, sink, target);
  }
  copy_use_widest_unit(&copy);
  Plan plan;
  plan.shared_bytes = 0;
  bool is_ragged = device.writes_own_memory && leaves_parts_of_sectors(&copy);
  if (!tiles_may_serve(&copy, is_ragged) || !plan_tile(&copy, device.multiprocessor_shared_bytes, &plan)) {
    if (rows_can_serve(&copy, is_ragged))
      plan_rows(copy, is_ragged, &plan);
    else
      plan_general(&copy, is_ragged, &plan);
  }
  return sink(target, &plan);
}
