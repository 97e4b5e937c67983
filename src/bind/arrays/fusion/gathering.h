// What the parts of cuda.fuse share: gather.c notes calls, queue.c launches them, and fuse.c runs the bodies.
#pragma once

#include "bind/arrays/call.h"
#include "compute/fusion/schedule.h"

// The owner of a gathered result. Until it has memory it needs no finalizer, so it has a view's metatable,
// and its handle has the device's `unplaced` storage.
typedef struct {
  Buffer buffer;
  Handle handle;
  uint64_t serial;   // how many nodes came before its own
  uint64_t outlives; // the last call of a body that returned it
  bool is_kept, was_dropped;
  int line; // that made it, or 0
  char file[LUA_IDSIZE];
} Result;

struct Gathering {
  int depth; // of the bodies that are running
  uint64_t calls;
  uint64_t placed_until;  // past the serial of each result in PLACED_RESULTS
  int64_t orphaned_bytes; // of inputs that only the backlog holds
  int64_t used_bytes;     // on the device, at the last call
  int typing_count;
  Storage *made[MAX_RESULTS]; // by the kernel that is being queued, so that a failure can release them
  Fusion fusion;
  Backlog backlog;
};

// The Lua values behind the state's `fusion_refs`.
typedef enum {
  BUILD_FUNCTION,
  PENDING_RESULTS, // by their nodes, from 1
  PLACED_RESULTS,  // weak keys: those that got memory while their bodies ran
  EXPRESSIONS,     // by the numbers of their typings
  FUSED_KERNELS,
  QUEUE_FUNCTION,
  MARK_FUNCTION,
} FusionEntry;
_Static_assert(MARK_FUNCTION + 1 == FUSION_REFS, "the state has room for them");

static inline void push_fusion_entry(lua_State *L, const State *state, FusionEntry entry) {
  lua_rawgeti(L, LUA_REGISTRYINDEX, state->fusion_refs[entry]);
}

static inline Result *result_of(const Object *gathered) {
  return (Result *)(void *)((char *)gathered->handle - offsetof(Result, handle));
}

static inline bool result_is_pending(const Result *result) {
  const Resource *resource = result->handle.resource;
  return resource && resource == &resource->device->unplaced.resource;
}

static inline bool may_gather(const State *state) {
  return state->gathering->depth > 0 && !state->is_queueing && !state->is_launching;
}

// gather.c

// The node of a pending result.
int node_of_result(lua_State *L, const Result *result);
// Frees a result, whether or not it has memory.
void release_result(State *state, Result *result);
// Call it after any change of the backlog or the depth.
void update_fusion_flags(State *state);

// queue.c

// The protected part of queueing, for QUEUE_FUNCTION.
int queue_needed(lua_State *L);
// Everything, after learning from the collector which results are still reachable.
void queue_all_reachable(lua_State *L);

// kernels.c. They stay on the stack.
Kernels fusion_kernels(lua_State *L, const Gathering *gathering, const Operands *operands,
                       const Variant *variant);
