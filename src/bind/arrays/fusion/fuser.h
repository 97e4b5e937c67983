// What the parts of cuda.fuse share: defer.c notes calls, queue.c launches them, and fuse.c runs the bodies.
#pragma once

#include "bind/arrays/call.h"
#include "compute/fusion/schedule.h"

// The owner of a deferred result. Until it has memory it needs no finalizer, so it has a view's metatable,
// and its handle has the device's `unallocated` storage.
typedef struct {
  Buffer buffer;
  Handle handle;
  uint64_t serial;   // how many nodes came before its own
  uint64_t outlives; // the last call of a body that returned it
  bool is_kept, was_dropped;
  int line; // that made it, or 0
  char file[LUA_IDSIZE];
} Result;

struct Fuser {
  int depth; // of the bodies that are running
  uint64_t calls;
  uint64_t allocated_until; // past the serial of each result in ALLOCATED_RESULTS
  int64_t orphaned_bytes;   // of inputs that only the pending graph holds
  int64_t used_bytes;       // on the device, at the last call
  int specialisation_count;
  Storage *made[MAX_RESULTS]; // by the kernel that is being queued, so that a failure can release them
  Fusion fusion;
  PendingGraph pending;
};

// The Lua values behind the state's `fusion_refs`.
typedef enum {
  PREPARE_FUNCTION,
  PENDING_RESULTS,   // by their nodes, from 1
  ALLOCATED_RESULTS, // weak keys: those that got memory while their bodies ran
  EXPRESSIONS,       // by the numbers of their specialisations
  FUSED_KERNELS,
  QUEUE_FUNCTION,
  MARK_FUNCTION,
} FusionEntry;
_Static_assert(MARK_FUNCTION + 1 == FUSION_REFS, "the state has room for them");

static inline void push_fusion_entry(lua_State *L, const State *state, FusionEntry entry) {
  lua_rawgeti(L, LUA_REGISTRYINDEX, state->fusion_refs[entry]);
}

static inline Result *result_of(const Object *deferred) {
  return (Result *)(void *)((char *)deferred->handle - offsetof(Result, handle));
}

static inline bool result_is_pending(const Result *result) {
  const Resource *resource = result->handle.resource;
  return resource && resource == &resource->device->unallocated.resource;
}

static inline bool may_defer(const State *state) {
  return state->fuser->depth > 0 && !state->is_queueing && !state->is_launching;
}

// defer.c

// The node of a pending result.
int node_of_result(lua_State *L, const Result *result);
// Frees a result, whether or not it has memory.
void release_result(State *state, Result *result);
// (a buffer, an axis, a value, up to MAX_NODE_INPUTS pieces): gives the pieces joined along that axis, or
// nothing if that cannot be deferred. A piece is a view of the buffer, or a length that the value fills.
int defer_join(lua_State *L);
// Call it after any change of the pending graph or the depth.
void update_fusion_flags(State *state);

// queue.c

// The protected part of queueing, for QUEUE_FUNCTION.
int queue_needed(lua_State *L);
// Everything, after learning from the collector which results are still reachable.
void queue_all_reachable(lua_State *L);

// This is in kernels.c. It leaves the Choice on the stack, which keeps the kernels alive.
const Choice *fusion_choice(lua_State *L, const Fuser *fuser, const Operands *operands,
                            const Variant *variant);
