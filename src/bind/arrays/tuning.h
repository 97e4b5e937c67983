// Chooses between an expression's tuned kernel and the general ones that stand in for it. Each general launch
// adds an estimate of its time, and now and then lua/cuda/kernels/tuning.lua is told the sum. That decides
// when to compile, and hands over the tuned kernel once it has arrived.
#pragma once

#include "bind/bind.h"
#include "compute/launch.h"

// The kernels of one expression, for one variant on one device. Its user values keep them alive.
typedef struct {
  Kernels tuned;     // NULL until they have arrived
  double spent, due; // milliseconds: on general launches, and when Lua is to be told next
  bool has_generals;
  General generals[]; // one for each node
} Choice;

// Graphs and timings wait, as everything does if the user has said so.
static inline bool waits_for_tuning(const State *state) {
  return state->tunings_wanted > 0 || state->runtime.recording || state->runtime.profile;
}

// What general kernels may take for temporaries that tuned ones do without: a quarter of the memory that is
// left.
static inline int64_t spare_bytes(const Device *device) {
  return (min64(device->pool.limit, device->info.total_memory) - device->pool.used) / 4;
}

// Calls the function that is second on the stack, which is a `prepare` with its first argument above it. A
// new Choice takes their place.
void push_choice(lua_State *L, Device *device, const Variant *variant, int operand_count);

// Each takes the Choice on top of the stack.

// Gives whether the tuned kernels serve this launch. Otherwise it has counted the general ones' cost.
bool choose_tuned(lua_State *L, const Device *device, int launches, int64_t bytes);
void wait_for_tuned(lua_State *L);
// The same, but without a compiler it gives false.
bool try_waiting_for_tuned(lua_State *L);
