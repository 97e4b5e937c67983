// A call plan is the work that one call of a launcher queued, kept so that a repeat of the call runs no Lua.
// It is like a graph, but its addresses are relative to the call's operands and to the memory that it
// allocates.
//
// For example, `x:cumsum()` of 1024 floats allocates a result and the tiles' totals, fills the totals, and
// launches a kernel. Its plan has three slots and two steps. A replay allocates the two blocks anew, moves
// each address in the steps to the slot that it pointed into, and submits the steps.
//
// A plan is right only if the launcher would queue the same work again. So recording is abandoned when the
// host waits for or touches the data, or when work reaches memory outside the slots. There are two
// exceptions. A replay repeats a check, and if that finds another value, the launcher runs instead. And it
// reads again an element that the launcher returns as a Lua value.
#pragma once

#include "base/arena.h"
#include "core/storage.h"

enum { MAX_PLAN_SLOTS = 48, MAX_PLAN_RESULTS = 4 };

// Memory that a plan's addresses are relative to: an operand, or an allocation.
typedef struct {
  Storage *storage; // of the call that is being recorded or replayed
  char *base;
  Memory memory;
  int64_t bytes;
  bool is_flag; // pinned, and set to -1 by the host
} PlanSlot;

// An element that the call returns.
typedef struct {
  intptr_t offset;
  Element found; // by the latest replay
  int slot;
  DType dtype;
} PlanValue;

struct CallPlan {
  Arena arena;
  PlanSlot slots[MAX_PLAN_SLOTS];
  PlanValue values[MAX_PLAN_RESULTS];
  int operand_count, slot_count, value_count;
  struct PlanStep *first_step, *last_step;
  struct Relocation *relocations;
  double general_ms; // what its general kernels cost, if tuned ones may yet take their place

  // These serve while it is recorded.
  Stream *stream;
  bool (*is_launchers_turn)(void *context); // It is not while a finalizer runs, whose work is its own.
  void *context;
  int step_count;
  int64_t allocated_bytes;
  bool is_paused, is_abandoned, has_written_operand;
};

// While the runtime has a `call_plan`, the core tells it of these.
void call_plan_note_allocation(CallPlan *plan, Storage *storage);
void call_plan_note_command(CallPlan *plan, const Stream *stream, const Command *command,
                            const Access *accesses, int count);
void call_plan_note_wait(CallPlan *plan, const Resource *resource);

// Makes one i64 of pinned memory that holds -1, for kernels to report through.
Status call_plan_flag(Stream *stream, View *flag);
// Reads one element, which the launcher will return and not otherwise use.
Status call_plan_read(const View *view, Element *found);
// Reads one whole number. A plan goes on recording if that is `expected`.
Status call_plan_check(const View *view, int64_t expected, int64_t *found);

// The last slot that has the storage, or -1. A later allocation may reuse the block of an earlier one.
int call_plan_slot_of(const CallPlan *plan, const Resource *storage);

// The caller has set the operands' slots. If it gives true, the caller releases the other slots' storage.
// Otherwise nothing has changed that the launcher could see, or else `*status` is a failure to raise.
bool call_plan_replay(CallPlan *plan, Stream *stream, Status *status);
