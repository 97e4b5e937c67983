#include "compute/sweep.h"

#include <string.h>

#include "base/convert.h"

enum {
  LONG_ROW = 256,   // elements; shorter rows are packed together, to share a call
  GENERAL_ROOM = 4, // buffers for each operand, since a held type may be so much wider than a float
  CHAIN_ACROSS = 32 // how many items a total takes in turn, before totals are added in pairs
};

typedef struct {
  _Alignas(64) char bytes[RUN_BYTES];
} RunBuffer;

// What an input's buffer holds. A broadcast input would be fetched again and again.
typedef struct {
  const char *data;
  int64_t first, count;
} Fetched;

typedef struct {
  const Sweep *sweep;
  const LoopTable *loops;
  int64_t longest_kept, longest_reduced; // elements in a run
  char *addresses[MAX_OPERANDS];         // what the loops are given
  char *buffers[MAX_OPERANDS];
  uint8_t held[MAX_OPERANDS];
  Fetched fetched[MAX_INPUTS];
} Progress;

// Neighbouring elements of a group of axes, in row-major order.
typedef struct {
  const AxisGroup *group;
  int64_t first, count;
} Run;

static int64_t offset_of(const AxisGroup *group, int operand, int64_t index) {
  int64_t offset = 0;
  int last = group->count - 1;
  for (int axis = 0; axis < last; index /= group->extents[axis++])
    offset += index % group->extents[axis] * group->strides[axis][operand];
  return offset + index * group->strides[last][operand];
}

// Inlined for each size, so that the copies are single moves.
static inline __attribute__((always_inline)) void move_sized(char *restrict to, int64_t to_step,
                                                             const char *restrict from, int64_t from_step,
                                                             int64_t count, int64_t size) {
  if (to_step == size && from_step == 0)
    for (int64_t k = 0; k < count; k++) memcpy(to + k * size, from, (size_t)size);
  else if (to_step == size && from_step == size && count >= 8)
    memcpy(to, from, (size_t)(count * size));
  else
    for (int64_t k = 0; k < count; k++) memcpy(to + k * to_step, from + k * from_step, (size_t)size);
}

static void move(char *to, int64_t to_step, const char *from, int64_t from_step, int64_t count, int size) {
  switch (size) {
    case 1: move_sized(to, to_step, from, from_step, count, 1); break;
    case 2: move_sized(to, to_step, from, from_step, count, 2); break;
    case 4: move_sized(to, to_step, from, from_step, count, 4); break;
    case 8: move_sized(to, to_step, from, from_step, count, 8); break;
    default: move_sized(to, to_step, from, from_step, count, size);
  }
}

// Fills the buffer of an input, or empties that of a result.
static void exchange(Progress *progress, int i, char *packed, char *data, Run run) {
  const AxisGroup *group = run.group;
  int scalar = progress->sweep->operands[i].scalar, held = progress->held[i];
  int size = scalar == held ? progress->sweep->operands[i].bytes : scalar_size(held);
  bool is_input = i < progress->sweep->inputs;
  int64_t length = group->extents[0], step = group->strides[0][i];
  int64_t rows = group->count > 1 ? group->extents[1] : 1,
          pitch = group->count > 1 ? group->strides[1][i] : 0;
  int64_t row = run.first / length, column = run.first % length;
  while (run.count > 0) {
    int64_t start = offset_of(group, i, row * length);
    for (int64_t left = rows - row % rows; left > 0 && run.count > 0; left--, row++, start += pitch) {
      int64_t count = min64(run.count, length - column);
      char *first = data + start + column * step;
      if (scalar != held && is_input)
        convert_numbers(packed, held, size, first, scalar, step, count);
      else if (scalar != held)
        convert_numbers(first, scalar, step, packed, held, size, count);
      else if (is_input)
        move(packed, size, first, step, count, size);
      else
        move(first, step, packed, size, count, size);
      packed += count * size;
      run.count -= count;
      column = 0;
    }
  }
}

static bool is_packed(Run run, int operand, int64_t size) {
  const AxisGroup *group = run.group;
  if (run.count == 1) return true;
  for (int axis = 0; group->strides[axis][operand] == size; size *= group->extents[axis++]) {
    if (axis == group->count - 1) return true;
    if (axis == 0 && run.first % group->extents[0] + run.count <= group->extents[0]) return true;
  }
  return false;
}

static void fetch_input(Progress *progress, int i, char *data, Run run) {
  const Sweep *sweep = progress->sweep;
  const SweptOperand *input = &sweep->operands[i];
  char *first = data + offset_of(run.group, i, run.first), *buffer = progress->buffers[i];
  if (input->level != LEVEL_INNER && input->scalar == progress->held[i] && is_packed(run, i, input->bytes)) {
    progress->addresses[i] = first;
    return;
  }
  progress->addresses[i] = buffer;
  Fetched *fetched = &progress->fetched[i];
  if (fetched->data == data && fetched->first == run.first && fetched->count == run.count) return;
  *fetched = (Fetched){data, run.first, run.count};
  for (int j = 0; j < (input->level == LEVEL_INNER ? sweep->inner_length : 1); j++)
    exchange(progress, i, buffer + (int64_t)j * (RUN_BYTES / sweep->depth), data + j * input->inner_stride,
             run);
}

// `other` is the place in the other group of a reduction's axes.
static void fetch_inputs(Progress *progress, Run run, const AxisGroup *other_group, int64_t other) {
  for (int i = 0; i < progress->sweep->inputs; i++) {
    const SweptOperand *input = &progress->sweep->operands[i];
    if (input->bytes && input->level != LEVEL_ROW)
      fetch_input(progress, i, input->data + (other_group ? offset_of(other_group, i, other) : 0), run);
  }
}

// What a reduction's results are then combined with.
static void fetch_row_inputs(Progress *progress, Run outputs) {
  for (int i = 0; i < progress->sweep->inputs; i++) {
    const SweptOperand *input = &progress->sweep->operands[i];
    if (input->bytes && input->level == LEVEL_ROW) fetch_input(progress, i, input->data, outputs);
  }
}

static void place_results(Progress *progress, Run run) {
  for (int i = progress->sweep->inputs; i < progress->sweep->count; i++) {
    const SweptOperand *result = &progress->sweep->operands[i];
    if (result->scalar == progress->held[i] && is_packed(run, i, result->bytes))
      progress->addresses[i] = result->data + offset_of(run.group, i, run.first);
    else
      progress->addresses[i] = progress->buffers[i];
  }
}

static void store_results(Progress *progress, Run run) {
  for (int i = progress->sweep->inputs; i < progress->sweep->count; i++)
    if (progress->addresses[i] == progress->buffers[i])
      exchange(progress, i, progress->addresses[i], progress->sweep->operands[i].data, run);
}

static Run next_run(const Sweep *sweep, const AxisGroup *group, int64_t first, int64_t end, int64_t longest) {
  int64_t count = min64(end - first, longest), length = group->extents[0];
  if (group->count > 1 && length >= LONG_ROW && !sweep->by_rows)
    count = min64(count, length - first % length);
  return (Run){group, first, count};
}

// Adds the items from `first` to `end` to the totals of the outputs: one, unless the sweep is across.
static void fold_chain(Progress *progress, Run outputs, int64_t first, int64_t end, char *totals) {
  const Sweep *sweep = progress->sweep;
  while (first < end) {
    Run run = sweep->head.across ? outputs
                                 : next_run(sweep, &sweep->reduced, first, end, progress->longest_reduced);
    if (sweep->head.across)
      fetch_inputs(progress, run, &sweep->reduced, first);
    else
      fetch_inputs(progress, run, &sweep->kept, outputs.first);
    progress->loops->fold(progress->addresses, run.count, first, sweep->inner_length, totals);
    first += sweep->head.across ? 1 : run.count;
  }
}

static void fold_in_pairs(Progress *progress, Run outputs, int64_t first, int64_t end, char *totals) {
  int64_t chain = progress->sweep->head.across ? CHAIN_ACROSS : progress->longest_reduced;
  if (end - first <= chain || !progress->loops->adds_in_pairs || progress->sweep->by_rows) {
    fold_chain(progress, outputs, first, end, totals);
    return;
  }
  int64_t middle = first + round_up((end - first) / 2, chain);
  fold_in_pairs(progress, outputs, first, middle, totals);
  _Alignas(64) char later[outputs.count * progress->loops->total_bytes];
  progress->loops->start(later, outputs.count);
  fold_in_pairs(progress, outputs, middle, end, later);
  progress->loops->merge(totals, later, outputs.count);
}

static void reduce_run(Progress *progress, Run outputs) {
  const LoopTable *loops = progress->loops;
  int64_t items = progress->sweep->reduced.size, together = progress->sweep->head.across ? outputs.count : 1;
  RunBuffer totals;
  loops->start(totals.bytes, outputs.count);
  for (int64_t k = 0; k < outputs.count; k += together) {
    Run some = {outputs.group, outputs.first + k, together};
    fold_in_pairs(progress, some, 0, items, totals.bytes + k * loops->total_bytes);
  }
  fetch_row_inputs(progress, outputs);
  loops->finish(progress->addresses, totals.bytes, outputs.count, items);
}

// A general kernel reads a constant as a run of equal elements.
static void place_constant(Progress *progress, int i) {
  const Sweep *sweep = progress->sweep;
  const SweptOperand *operand = &sweep->operands[i];
  progress->addresses[i] = sweep->is_general ? progress->buffers[i] : (char *)&operand->constant;
  if (!sweep->is_general) return;
  int64_t count = max64(min64(progress->longest_kept, sweep->kept.size),
                        min64(progress->longest_reduced, sweep->reduced.size));
  int size = scalar_size(operand->scalar);
  move(progress->buffers[i], size, (const char *)&operand->constant, 0, count, size);
}

static void run_sweep(const SweepHead *head, const LoopTable *loops, int result_scalar) {
  const Sweep *sweep = (const Sweep *)head;
  int64_t room = sweep->is_general ? GENERAL_ROOM : 1, widest = 1;
  RunBuffer buffers[sweep->count * room];
  Progress progress = {.sweep = sweep, .loops = loops};
  for (int i = 0; i < sweep->count; i++) {
    const SweptOperand *operand = &sweep->operands[i];
    progress.buffers[i] = (char *)buffers + i * room * RUN_BYTES;
    progress.held[i] = sweep->is_general && i >= sweep->inputs ? (uint8_t)result_scalar : operand->held;
    widest = max64(widest, (int64_t)operand->bytes * (operand->level == LEVEL_INNER ? sweep->depth : 1));
    if (sweep->is_general) widest = max64(widest, scalar_size(progress.held[i]));
  }
  progress.longest_kept = RUN_BYTES / max64(widest, loops->total_bytes);
  progress.longest_reduced = sweep->by_rows ? ROW_RUN : RUN_BYTES / sweep->widest_input;
  for (int i = 0; i < sweep->inputs; i++)
    if (!sweep->operands[i].bytes) place_constant(&progress, i);

  for (int64_t done = 0; done < sweep->kept.size;) {
    Run run = next_run(sweep, &sweep->kept, done, sweep->kept.size, progress.longest_kept);
    place_results(&progress, run);
    if (sweep->reduced.count) {
      reduce_run(&progress, run);
    } else {
      fetch_inputs(&progress, run, NULL, 0);
      loops->map(progress.addresses, run.count, run.first);
    }
    store_results(&progress, run);
    done += run.count;
  }
}

void sweep_describe(Sweep *sweep, const General *general, const Variant *variant, const Operands *operands) {
  sweep->head = (SweepHead){run_sweep, variant->across, general ? general->number : 0};
  sweep->inputs = operands->inputs;
  sweep->count = operands->count;
  sweep->inner_length = (int)operands->inner_length;
  sweep->depth = variant->depth;
  sweep->widest_input = variant->widest_input;
  sweep->is_general = general != NULL;
  sweep->by_rows = variant->team > 0;
  sweep->kept = variant->kept;
  sweep->reduced = variant->reduced;
  for (int i = 0; i < operands->count; i++) {
    const Operand *operand = &operands->list[i];
    const Layout *layout = &operand->view.layout;
    SweptOperand *swept = &sweep->operands[i];
    if (operand->is_constant)
      *swept = (SweptOperand){.constant = operand->constant};
    else
      *swept = (SweptOperand){layout->data, dtype_size(layout->dtype), .level = operand->level,
                              .inner_stride = operand->inner_stride};
    if (!general) continue;
    swept->scalar = layout->dtype.scalar;
    swept->held = i < operands->inputs && !operand->is_constant ? general->held[i] : swept->scalar;
  }
}
