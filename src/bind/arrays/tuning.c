#include "bind/arrays/tuning.h"

#include <math.h>

#include "bind/kernels/kernel.h"
#include "core/call_plan.h"

// These give a launch's time within a small factor, which is enough to tell a short script from a long one.
#define LAUNCH_MS 0.005
#define GPU_BYTES_PER_MS 1e9
#define CPU_BYTES_PER_MS 4e6
#define ASKING_INTERVAL_MS 1.0

enum { CHOICE_TUNE = 1, CHOICE_GENERALS, CHOICE_TUNED }; // user values

// As a cuda.Variant.
static void push_variant(lua_State *L, const Variant *variant, int operand_count) {
  char layout[VARIANT_SOURCE_BYTES];
  variant_source(variant, operand_count, layout);
  lua_newtable(L);
  set_string_field(L, "layout", layout);
  set_boolean_field(L, "in_loops", variant->in_loops);
  set_boolean_field(L, "by_rows", variant->team > 0);
}

// It pops the entry, which may be nil.
static const Function *take_function(lua_State *L) {
  const Entry *entry = lua_touserdata(L, -1);
  lua_pop(L, 1);
  return entry ? &entry->function : NULL;
}

// From the cuda.General on top of the stack.
static General read_general(lua_State *L) {
  lua_getfield(L, -1, "entry");
  General general = {.function = take_function(L)};
  general.number = (int)integer_field(L, "number");
  general.elements = (int)integer_field(L, "elements");
  for (int i = 0; i < GENERAL_INPUTS; i++) {
    lua_rawgeti(L, -1, i + 1);
    general.held[i] = lua_toboolean(L, -1) ? check_dtype(L, -1).scalar : UNUSED_INPUT;
    lua_pop(L, 1);
  }
  return general;
}

void push_choice(lua_State *L, Device *device, const Variant *variant, int operand_count) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  push_device(L, device);
  push_variant(L, variant, operand_count);
  lua_call(L, 3, 2);
  int generals = lua_gettop(L), count = (int)lua_rawlen(L, generals);
  Choice *choice = lua_newuserdatauv(L, sizeof *choice + (size_t)count * sizeof(General), CHOICE_TUNED);
  *choice = (Choice){.due = ASKING_INTERVAL_MS, .has_generals = count > 0};
  for (int i = 0; i < count; i++) {
    if (lua_rawgeti(L, generals, i + 1) == LUA_TTABLE) choice->generals[i] = read_general(L);
    lua_pop(L, 1);
  }
  lua_rotate(L, -3, 1);
  lua_setiuservalue(L, -3, CHOICE_GENERALS);
  lua_setiuservalue(L, -2, CHOICE_TUNE);
}

// Calls the Choice's cuda.Tune.
static void ask(lua_State *L, bool waits, bool is_needed) {
  Choice *choice = lua_touserdata(L, -1);
  luaL_checkstack(L, 4, NULL);
  lua_getiuservalue(L, -1, CHOICE_TUNE);
  lua_pushnumber(L, waits ? HUGE_VAL : choice->spent);
  lua_pushboolean(L, is_needed);
  lua_call(L, 2, 1);
  choice->due = lua_isnil(L, -1) ? choice->spent + ASKING_INTERVAL_MS : HUGE_VAL;
  // A finalizer may have fetched them meanwhile, and a call plan may hold those.
  if (!lua_istable(L, -1) || choice->tuned.first) {
    lua_pop(L, 1);
    return;
  }
  lua_rawgeti(L, -1, 1);
  choice->tuned.first = take_function(L);
  lua_rawgeti(L, -1, 2);
  choice->tuned.later = take_function(L);
  lua_setiuservalue(L, -2, CHOICE_TUNED);
}

void wait_for_tuned(lua_State *L) { ask(L, true, true); }

bool try_waiting_for_tuned(lua_State *L) {
  ask(L, true, false);
  return ((const Choice *)lua_touserdata(L, -1))->tuned.first != NULL;
}

// A plan notes the cost too, since its replays do not come here.
static double count_cost(const State *state, const Device *device, int launches, int64_t bytes) {
  double ms =
      launches * LAUNCH_MS + (double)bytes / (device_is_cpu(device) ? CPU_BYTES_PER_MS : GPU_BYTES_PER_MS);
  if (state->runtime.call_plan) state->runtime.call_plan->general_ms += ms;
  return ms * state->calls_per_launch;
}

bool choose_tuned(lua_State *L, const Device *device, int launches, int64_t bytes) {
  Choice *choice = lua_touserdata(L, -1);
  if (choice->tuned.first) return true;
  const State *state = state_of_device(device);
  if (!choice->has_generals) {
    wait_for_tuned(L);
  } else if (choice->due < HUGE_VAL) {
    bool waits = waits_for_tuning(state);
    if (!waits) choice->spent += count_cost(state, device, launches, bytes);
    if (waits || choice->spent >= choice->due) ask(L, waits, false);
  }
  return choice->tuned.first != NULL;
}

// (device, bytes): gives what a launcher's general kernel costs, which is infinite if it must wait instead.
static int cost_of_general(lua_State *L) {
  const State *state = state_of(L);
  const Device *device = check_device(L, 1);
  lua_pushnumber(L, waits_for_tuning(state) ? HUGE_VAL : count_cost(state, device, 1, lua_tointeger(L, 2)));
  return 1;
}

// (1, -1 or 0): adds or removes a reason to wait for tuned kernels, and gives whether calls now wait.
static int want_tuning(lua_State *L) {
  State *state = state_of(L);
  state->tunings_wanted += (int)lua_tointeger(L, 1);
  lua_pushboolean(L, waits_for_tuning(state));
  return 1;
}

void open_tuning(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"cost_of_general", cost_of_general}, {"want_tuning", want_tuning}, {NULL, NULL}};
  define_functions(L, functions);
}
