#include "compute/sweep.h"

#include <string.h>

enum {
  LONG_ROW = 256,   // elements; shorter rows are packed together, to share a call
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
  RunBuffer *buffers;                    // one for each operand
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
  int size = progress->sweep->operands[i].bytes;
  int64_t length = group->extents[0], step = group->strides[0][i];
  int64_t rows = group->count > 1 ? group->extents[1] : 1,
          pitch = group->count > 1 ? group->strides[1][i] : 0;
  int64_t row = run.first / length, column = run.first % length;
  while (run.count > 0) {
    int64_t start = offset_of(group, i, row * length);
    for (int64_t left = rows - row % rows; left > 0 && run.count > 0; left--, row++, start += pitch) {
      int64_t count = min64(run.count, length - column);
      if (i < progress->sweep->inputs)
        move(packed, size, data + start + column * step, step, count, size);
      else
        move(data + start + column * step, step, packed, size, count, size);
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
  char *first = data + offset_of(run.group, i, run.first), *buffer = progress->buffers[i].bytes;
  if (input->level != LEVEL_INNER && is_packed(run, i, input->bytes)) {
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
    if (is_packed(run, i, result->bytes))
      progress->addresses[i] = result->data + offset_of(run.group, i, run.first);
    else
      progress->addresses[i] = progress->buffers[i].bytes;
  }
}

static void store_results(Progress *progress, Run run) {
  for (int i = progress->sweep->inputs; i < progress->sweep->count; i++)
    if (progress->addresses[i] == progress->buffers[i].bytes)
      exchange(progress, i, progress->addresses[i], progress->sweep->operands[i].data, run);
}

static Run next_run(const AxisGroup *group, int64_t first, int64_t end, int64_t longest) {
  int64_t count = min64(end - first, longest), length = group->extents[0];
  if (group->count > 1 && length >= LONG_ROW) count = min64(count, length - first % length);
  return (Run){group, first, count};
}

// Adds the items from `first` to `end` to the totals of the outputs: one, unless the sweep is across.
static void fold_chain(Progress *progress, Run outputs, int64_t first, int64_t end, char *totals) {
  const Sweep *sweep = progress->sweep;
  while (first < end) {
    Run run = sweep->across ? outputs : next_run(&sweep->reduced, first, end, progress->longest_reduced);
    if (sweep->across)
      fetch_inputs(progress, run, &sweep->reduced, first);
    else
      fetch_inputs(progress, run, &sweep->kept, outputs.first);
    progress->loops->fold(progress->addresses, run.count, first, sweep->inner_length, totals);
    first += sweep->across ? 1 : run.count;
  }
}

static void fold_in_pairs(Progress *progress, Run outputs, int64_t first, int64_t end, char *totals) {
  int64_t chain = progress->sweep->across ? CHAIN_ACROSS : progress->longest_reduced;
  if (end - first <= chain || !progress->loops->adds_in_pairs) {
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
  int64_t items = progress->sweep->reduced.size, together = progress->sweep->across ? outputs.count : 1;
  RunBuffer totals;
  loops->start(totals.bytes, outputs.count);
  for (int64_t k = 0; k < outputs.count; k += together) {
    Run some = {outputs.group, outputs.first + k, together};
    fold_in_pairs(progress, some, 0, items, totals.bytes + k * loops->total_bytes);
  }
  fetch_row_inputs(progress, outputs);
  loops->finish(progress->addresses, totals.bytes, outputs.count, items);
}

static void run_sweep(const SweepHead *head, const LoopTable *loops) {
  const Sweep *sweep = (const Sweep *)head;
  RunBuffer buffers[sweep->count];
  Progress progress = {sweep, loops, .buffers = buffers};
  int64_t widest = 1, widest_input = 1;
  for (int i = 0; i < sweep->count; i++) {
    const SweptOperand *operand = &sweep->operands[i];
    widest = max64(widest, (int64_t)operand->bytes * (operand->level == LEVEL_INNER ? sweep->depth : 1));
    if (i < sweep->inputs) widest_input = widest;
    progress.addresses[i] = (char *)&operand->constant;
  }
  progress.longest_kept = RUN_BYTES / max64(widest, loops->total_bytes);
  progress.longest_reduced = RUN_BYTES / max64(widest_input, sizeof(float)); // halves are added as floats

  for (int64_t done = 0; done < sweep->kept.size;) {
    Run run = next_run(&sweep->kept, done, sweep->kept.size, progress.longest_kept);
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

void sweep_describe(Sweep *sweep, const Variant *variant, const Operands *operands) {
  sweep->head.run = run_sweep;
  sweep->inputs = operands->inputs;
  sweep->count = operands->count;
  sweep->inner_length = (int)operands->inner_length;
  sweep->depth = variant->depth;
  sweep->across = variant->across;
  sweep->kept = variant->kept;
  sweep->reduced = variant->reduced;
  for (int i = 0; i < operands->count; i++) {
    const Operand *operand = &operands->list[i];
    const Layout *layout = &operand->view.layout;
    if (operand->is_constant)
      sweep->operands[i] = (SweptOperand){.constant = operand->constant};
    else
      sweep->operands[i] = (SweptOperand){layout->data, dtype_size(layout->dtype), operand->level,
                                          .inner_stride = operand->inner_stride};
  }
}
