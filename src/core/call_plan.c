#include "core/call_plan.h"

#include <string.h>

#include "base/convert.h"
#include "core/copy.h"
#include "core/device.h"
#include "core/routine.h"

// A replay holds all its temporaries at once, and a larger call hides its launcher's time anyway.
#define MOST_ALLOCATED (32 * MIB)
enum { MOST_STEPS = 64, NO_SLOT = -1 };

typedef struct Relocation {
  struct Relocation *next;
  void *address; // is where a step holds an address
  int slot;
  intptr_t offset;
} Relocation;

typedef struct PlanStep {
  struct PlanStep *next;
  Command command;
  Access *accesses;
  int *slots; // of the accesses, or NO_SLOT for a kernel's module
  int access_count;
  bool writes_operand;
  // A check has one access, and no command.
  bool is_check;
  Scalar scalar;
  int64_t expected;
} PlanStep;

static bool is_recording(const CallPlan *plan) {
  return !plan->is_paused && !plan->is_abandoned && plan->is_launchers_turn(plan->context);
}

int call_plan_slot_of(const CallPlan *plan, const Resource *storage) {
  for (int slot = plan->slot_count - 1; slot >= 0; slot--)
    if (&plan->slots[slot].storage->resource == storage) return slot;
  return NO_SLOT;
}

void call_plan_note_allocation(CallPlan *plan, Storage *storage) {
  if (!is_recording(plan)) return;
  plan->allocated_bytes += storage->resource.bytes;
  if (plan->slot_count == MAX_PLAN_SLOTS || plan->allocated_bytes > MOST_ALLOCATED ||
      storage->memory == MEMORY_PAGEABLE)
    plan->is_abandoned = true;
  else
    plan->slots[plan->slot_count++] =
        (PlanSlot){storage, storage->data, storage->memory, storage->resource.bytes, false};
}

void call_plan_note_wait(CallPlan *plan, const Resource *resource) {
  if (is_recording(plan) && call_plan_slot_of(plan, resource) != NO_SLOT) plan->is_abandoned = true;
}

static uintptr_t read_address(const void *at) {
  uintptr_t address;
  memcpy(&address, at, sizeof address);
  return address;
}

static void relocate(CallPlan *plan, void *at, int slot) {
  Relocation *relocation = arena_allocate(&plan->arena, sizeof *relocation);
  *relocation = (Relocation){plan->relocations, at, slot,
                             (intptr_t)(read_address(at) - (uintptr_t)plan->slots[slot].base)};
  plan->relocations = relocation;
}

// An address must lie in memory that its command says it uses.
static Status relocate_within(CallPlan *plan, const PlanStep *step, void *at) {
  uintptr_t address = read_address(at);
  if (!address) return OK;
  for (int i = 0; i < step->access_count; i++) {
    const Span *span = &step->accesses[i].span;
    if (step->slots[i] == NO_SLOT || address < span->low || address >= span->high) continue;
    relocate(plan, at, step->slots[i]);
    return OK;
  }
  return ERR_INVALID;
}

static Status relocate_command(CallPlan *plan, PlanStep *step) {
  Command *command = &step->command;
  switch (command->kind) {
    case COMMAND_FILL: return relocate_within(plan, step, &command->fill.nest.dst);
    case COMMAND_SEQUENCE: return relocate_within(plan, step, &command->sequence.dst);
    case COMMAND_COPY:
      if (command->transfer.dst_memory == MEMORY_PAGEABLE || command->transfer.src_memory == MEMORY_PAGEABLE)
        return ERR_INVALID;
      TRY(relocate_within(plan, step, &command->transfer.copy.nest.dst));
      return relocate_within(plan, step, &command->transfer.copy.nest.src);
    case COMMAND_LAUNCH:
      for (int i = 0; i < command->launch.address_count; i++)
        TRY(relocate_within(plan, step,
                            (char *)command->launch.arguments + command->launch.address_offsets[i]));
      return command->launch.address_count > 0 ? OK : ERR_INVALID;
    case COMMAND_ROUTINE:
      for (int i = 0; i < command->call.count; i++)
        if (command->call.buffers >> i & 1)
          TRY(relocate_within(plan, step, &command->call.arguments[i].buffer.data));
      return command->call.buffers ? OK : ERR_INVALID;
    default: return ERR_INVALID;
  }
}

typedef struct {
  CallPlan *plan;
  PlanStep step; // whose lists and payload are still the caller's
} Addition;

static Status add_step(Arena *arena, void *argument) {
  const Addition *addition = argument;
  CallPlan *plan = addition->plan;
  if (++plan->step_count > MOST_STEPS) return ERR_INVALID;
  PlanStep *step = arena_allocate(arena, sizeof *step);
  *step = addition->step;
  int count = step->access_count;
  step->accesses = arena_allocate(arena, (size_t)(count + PREPARED_ACCESSES) * sizeof(Access));
  step->slots = arena_allocate(arena, (size_t)count * sizeof(int));
  for (int i = 0; i < count; i++) {
    Access *access = &step->accesses[i];
    *access = addition->step.accesses[i];
    int slot = step->slots[i] = call_plan_slot_of(plan, access->resource);
    // A launch names its module last. Those of our own kernels stay loaded.
    if (slot == NO_SLOT && step->command.kind == COMMAND_LAUNCH && i == count - 1) continue;
    if (slot == NO_SLOT) return ERR_INVALID;
    relocate(plan, &access->span.low, slot);
    relocate(plan, &access->span.high, slot);
    if (slot < plan->operand_count && access->use != USE_READ)
      step->writes_operand = plan->has_written_operand = true;
  }
  *(plan->last_step ? &plan->last_step->next : &plan->first_step) = step;
  plan->last_step = step;
  if (step->is_check) return OK;
  command_move_payload(&step->command, arena_allocate(arena, command_payload_bytes(&step->command)));
  return relocate_command(plan, step);
}

static void record(CallPlan *plan, PlanStep step) {
  if (arena_run(&plan->arena, add_step, &(Addition){plan, step}) != OK) plan->is_abandoned = true;
}

void call_plan_note_command(CallPlan *plan, const Stream *stream, const Command *command,
                            const Access *accesses, int count) {
  if (!is_recording(plan)) return;
  if (stream != plan->stream)
    plan->is_abandoned = true;
  else
    record(plan, (PlanStep){.command = *command, .accesses = (Access *)accesses, .access_count = count});
}

static Status read_element(Storage *storage, uintptr_t address, DType dtype, Element *found) {
  View view = {storage, {.data = (char *)address, .dtype = dtype}};
  return view_read(&(Layout){.data = (char *)found, .dtype = dtype}, &view);
}

static Status read_integer(Storage *storage, uintptr_t address, Scalar scalar, int64_t *found) {
  Element element = {{0}};
  TRY(read_element(storage, address, dtype_of(scalar, 1), &element));
  convert_scalar(found, I64, &element, scalar);
  return OK;
}

static CallPlan *recording_plan(const Storage *storage) {
  CallPlan *plan = storage->resource.device->runtime->call_plan;
  return plan && is_recording(plan) ? plan : NULL;
}

// Pinned memory is reused only once it is idle, so the host may write it at once.
static void clear_flag(char *flag) { memset(flag, -1, sizeof(int64_t)); }

Status call_plan_flag(Stream *stream, View *flag) {
  TRY(view_allocate(stream, MEMORY_PINNED, &(Shape){1, {1}}, dtype_of(I64, 1), flag));
  clear_flag(flag->layout.data);
  CallPlan *plan = recording_plan(flag->storage);
  if (plan) plan->slots[plan->slot_count - 1].is_flag = true;
  return OK;
}

Status call_plan_read(const View *view, Element *found) {
  CallPlan *plan = recording_plan(view->storage);
  if (plan) plan->is_paused = true;
  Status status = read_element(view->storage, (uintptr_t)view->layout.data, view->layout.dtype, found);
  if (!plan) return status;
  plan->is_paused = false;
  int slot = call_plan_slot_of(plan, &view->storage->resource);
  if (status != OK || slot < plan->operand_count || plan->value_count == MAX_PLAN_RESULTS)
    plan->is_abandoned = true;
  else
    plan->values[plan->value_count++] =
        (PlanValue){view->layout.data - plan->slots[slot].base, .slot = slot, .dtype = view->layout.dtype};
  return status;
}

Status call_plan_check(const View *view, int64_t expected, int64_t *found) {
  CallPlan *plan = recording_plan(view->storage);
  Access access = view_access(view, USE_READ);
  Scalar scalar = view->layout.dtype.scalar;
  if (plan) plan->is_paused = true;
  Status status = read_integer(view->storage, access.span.low, scalar, found);
  if (!plan) return status;
  plan->is_paused = false;
  // The launcher could not start again once an operand has changed.
  if (status != OK || *found != expected || plan->has_written_operand)
    plan->is_abandoned = true;
  else
    record(plan, (PlanStep){.accesses = &access,
                            .access_count = 1,
                            .is_check = true,
                            .scalar = scalar,
                            .expected = expected});
  return status;
}

// A check that finds another value sets `*differs`.
static Status run_step(const CallPlan *plan, PlanStep *step, Stream *stream, bool *differs) {
  for (int i = 0; i < step->access_count; i++)
    if (step->slots[i] != NO_SLOT)
      step->accesses[i].resource = &plan->slots[step->slots[i]].storage->resource;
  if (step->is_check) {
    int64_t found;
    TRY(read_integer(plan->slots[step->slots[0]].storage, step->accesses[0].span.low, step->scalar, &found));
    *differs = found != step->expected;
    return OK;
  }
  if (step->command.kind == COMMAND_ROUTINE)
    return routine_submit(stream, step->command.call, step->accesses, step->access_count);
  return submit(stream, &step->command, step->accesses, step->access_count);
}

bool call_plan_replay(CallPlan *plan, Stream *stream, Status *status) {
  int ready = plan->operand_count;
  bool differs = false, has_written_operand = false;
  for (*status = OK; ready < plan->slot_count; ready++) {
    PlanSlot *slot = &plan->slots[ready];
    *status = storage_allocate(stream, slot->memory, slot->bytes, &slot->storage);
    if (*status != OK) break;
    slot->base = slot->storage->data;
    if (slot->is_flag) clear_flag(slot->base);
  }
  for (const Relocation *relocation = plan->relocations; relocation && *status == OK;
       relocation = relocation->next) {
    uintptr_t address = (uintptr_t)plan->slots[relocation->slot].base + (uintptr_t)relocation->offset;
    memcpy(relocation->address, &address, sizeof address);
  }
  for (PlanStep *step = plan->first_step; step && *status == OK && !differs; step = step->next) {
    has_written_operand = has_written_operand || step->writes_operand;
    *status = run_step(plan, step, stream, &differs);
  }
  for (PlanValue *value = plan->values; value < plan->values + plan->value_count; value++) {
    const PlanSlot *slot = &plan->slots[value->slot];
    if (*status != OK || differs) break;
    *status =
        read_element(slot->storage, (uintptr_t)(slot->base + value->offset), value->dtype, &value->found);
  }
  if (*status == OK && !differs) return true;
  while (ready > plan->operand_count) resource_release(&plan->slots[--ready].storage->resource);
  // The launcher frees its temporaries sooner, and collects garbage before it gives up.
  if (*status == ERR_NO_MEMORY && !has_written_operand) *status = OK;
  return false;
}
