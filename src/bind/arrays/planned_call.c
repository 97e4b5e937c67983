// Calls of launchers, which find their plans by a key. core/call_plan.h explains the plans.
//
// The key holds all that a launcher can see of its arguments: Lua's values, and each buffer's device, layout
// and alignment. The first call with a key only notes it, since most are never repeated. The second is
// recorded, and later ones are replayed. A plan with general kernels is recorded again from time to time, so
// that tuned ones can take their place.
#include <string.h>

#include "bind/arrays/call.h"
#include "core/call_plan.h"

#define LARGEST_OPERAND (16 * MIB)
#define GENERAL_PLAN_MS 10.0
enum { KEY_BYTES = 512, DEEPEST_TABLE = 2, MOST_OPERANDS = 8, MOST_KEYS = 256 };
enum { LAUNCHER = 2, PLANS, KEY_COUNT }; // upvalues

typedef struct {
  char bytes[KEY_BYTES];
  size_t size;
  const Buffer *operands[MOST_OPERANDS];
  int operand_count;
} Key;

typedef struct {
  CallPlan plan;
  int64_t replays;
  int result_count;
  struct {
    int slot;      // or -1 for the next of the plan's values
    Layout layout; // An operand is returned as it is, and has none.
  } results[MAX_PLAN_RESULTS];
} PlannedCall;

static bool add_bytes(Key *key, const void *bytes, size_t size) {
  if (size > KEY_BYTES - key->size) return false;
  memcpy(key->bytes + key->size, bytes, size);
  key->size += size;
  return true;
}

static bool add_tag(Key *key, int tag) { return add_bytes(key, &(char){(char)tag}, 1); }

// A launcher treats operands that overlap in its own way, and a plan could not tell their addresses apart.
static bool add_buffer(Key *key, const Buffer *buffer) {
  for (int i = 0; i < key->operand_count; i++)
    if (key->operands[i] == buffer) return add_tag(key, 1 + i);
  if (!buffer || object_is_freed(&buffer->object) || buffer->object.is_unallocated || buffer->object.column)
    return false;
  const Storage *storage = (const Storage *)buffer->object.handle->resource;
  const Layout *layout = &buffer->layout;
  int64_t bytes = layout_bytes(layout);
  if (storage->memory != MEMORY_DEVICE || bytes == 0 || bytes > LARGEST_OPERAND ||
      key->operand_count == MOST_OPERANDS)
    return false;
  for (int i = 0; i < key->operand_count; i++) {
    const Buffer *other = key->operands[i];
    if (other->object.handle->resource == &storage->resource ||
        spans_meet(layout_span(layout), layout_span(&other->layout)))
      return false;
  }
  key->operands[key->operand_count++] = buffer;
  const int16_t facts[] = {(int16_t)device_key(storage->resource.device),
                           layout->dtype.scalar,
                           layout->dtype.lanes,
                           buffer->readonly,
                           (int16_t)((uintptr_t)layout->data % BLOCK_ALIGNMENT),
                           (int16_t)layout->shape.ndim};
  size_t axes = (size_t)layout->shape.ndim * sizeof(int64_t);
  return add_tag(key, 0) && add_bytes(key, facts, sizeof facts) &&
         add_bytes(key, layout->shape.extents, axes) && add_bytes(key, layout->strides, axes);
}

static bool add_value(lua_State *L, Key *key, int index, int depth, int operands);

// With another metatable than a shape's, it could answer differently each time.
static bool add_table(lua_State *L, Key *key, int index, int depth, int operands) {
  if (depth == DEEPEST_TABLE) return false;
  if (lua_getmetatable(L, index)) {
    lua_rawgeti(L, LUA_REGISTRYINDEX, state_of(L)->metatable_refs[TYPE_SHAPE]);
    if (!lua_rawequal(L, -1, -2)) return false;
    lua_pop(L, 2);
  }
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
    int top = lua_gettop(L);
    if (!add_value(L, key, top - 1, depth + 1, operands) || !add_value(L, key, top, depth + 1, operands))
      return false;
  }
  return add_tag(key, LUA_TNIL);
}

// Gives false if the value cannot be part of a key. It copies each new operand to the stack, from `operands`
// on.
static bool add_value(lua_State *L, Key *key, int index, int depth, int operands) {
  int type = lua_type(L, index), count = key->operand_count;
  if (!add_tag(key, lua_isinteger(L, index) ? LUA_NUMTYPES : type)) return false;
  if (lua_isinteger(L, index))
    return add_bytes(key, &(lua_Integer){lua_tointeger(L, index)}, sizeof(lua_Integer));
  size_t length = lua_rawlen(L, index);
  switch (type) {
    case LUA_TNIL: return true;
    case LUA_TBOOLEAN: return add_tag(key, lua_toboolean(L, index));
    case LUA_TNUMBER: return add_bytes(key, &(lua_Number){lua_tonumber(L, index)}, sizeof(lua_Number));
    case LUA_TSTRING:
      return add_bytes(key, &length, sizeof length) && add_bytes(key, lua_tostring(L, index), length);
    case LUA_TTABLE: return add_table(L, key, index, depth, operands);
    case LUA_TUSERDATA:
      if (!add_buffer(key, test_type(L, index, TYPE_BUFFER))) return false;
      if (key->operand_count > count) lua_copy(L, index, operands + count);
      return true;
    default: return false;
  }
}

// Leaves the operands above the arguments.
static bool make_key(lua_State *L, const State *state, Key *key) {
  const Runtime *runtime = &state->runtime;
  if (runtime->call_plan || runtime->recording || runtime->profile || state->is_fusing || state->has_deferred)
    return false;
  int count = lua_gettop(L);
  luaL_checkstack(L, count + MOST_OPERANDS + LUA_MINSTACK, NULL);
  lua_settop(L, count + MOST_OPERANDS);
  key->size = key->operand_count = 0;
  add_tag(key, state->emulates_generated);
  for (int i = 1; i <= count; i++)
    if (!add_value(L, key, i, 0, count + 1)) return false;
  return key->operand_count > 0;
}

// Gives the stream.
static Stream *set_operands(lua_State *L, CallPlan *plan, const Key *key) {
  for (int i = 0; i < key->operand_count; i++) {
    View view = view_of(L, key->operands[i]);
    plan->slots[i] = (PlanSlot){.storage = view.storage, .base = view.layout.data};
  }
  return stream_for(L, plan->slots[0].storage->resource.device, NULL);
}

// Gives whether it has pushed the results.
static bool replay(lua_State *L, PlannedCall *call, const Key *key, int operands) {
  CallPlan *plan = &call->plan;
  relieve_pressure(L);
  int first = lua_gettop(L) + 1;
  for (int i = 0; i < call->result_count; i++) {
    if (call->results[i].slot < 0)
      lua_pushnil(L);
    else if (call->results[i].slot < plan->operand_count)
      lua_pushvalue(L, operands + call->results[i].slot);
    else
      push_owner(L, TYPE_BUFFER, sizeof(Buffer), 1);
  }
  Status status;
  if (!call_plan_replay(plan, set_operands(L, plan, key), &status)) {
    check(L, status);
    return false;
  }
  for (int i = 0; i < call->result_count; i++) {
    if (call->results[i].slot < plan->operand_count) continue;
    Storage *storage = plan->slots[call->results[i].slot].storage;
    Buffer *result = lua_touserdata(L, first + i);
    resource_retain(&storage->resource);
    handle_adopt(result->object.handle, &storage->resource);
    result->layout = call->results[i].layout;
    result->layout.data = storage->data;
  }
  for (int slot = plan->operand_count; slot < plan->slot_count; slot++)
    resource_release(&plan->slots[slot].storage->resource);
  // A finalizer may replay this plan again while a value is pushed.
  PlanValue values[MAX_PLAN_RESULTS],
      *value = memcpy(values, plan->values, (size_t)plan->value_count * sizeof *values);
  for (int i = 0; i < call->result_count; i++) {
    if (call->results[i].slot >= 0) continue;
    push_element(L, value->dtype, &value->found);
    lua_replace(L, first + i);
    value++;
  }
  return true;
}

// Each result must be an operand itself, the owner of memory that the call allocated, or a value that it
// read.
static bool note_results(lua_State *L, PlannedCall *call, const Key *key, int first) {
  call->result_count = lua_gettop(L) - first + 1;
  if (call->result_count > MAX_PLAN_RESULTS) return false;
  int values = 0;
  for (int i = 0; i < call->result_count; i++) {
    const Buffer *result = test_type(L, first + i, TYPE_BUFFER);
    call->results[i].slot = -1;
    values += !result;
    if (!result) continue;
    int slot = call_plan_slot_of(&call->plan, result->object.handle->resource);
    if (slot < 0) return false;
    bool is_new = result->object.owns && result->layout.data == call->plan.slots[slot].base;
    if (slot < key->operand_count ? result != key->operands[slot] : !is_new) return false;
    call->results[i].slot = slot;
    call->results[i].layout = result->layout;
  }
  return values == call->plan.value_count;
}

static int free_plan(lua_State *L) {
  arena_free(&((PlannedCall *)lua_touserdata(L, 1))->plan.arena);
  return 0;
}

static bool is_launchers_turn(void *L) { return collector_runs(L); }

// The key is on top of the stack. It stores the plan under that, or false if the call can have none.
static int record(lua_State *L, State *state, const Key *key, int argument_count, int64_t earlier_replays) {
  int key_index = lua_gettop(L);
  PlannedCall *call = lua_newuserdatauv(L, sizeof *call, 0);
  call->replays = 0;
  CallPlan *plan = &call->plan;
  *plan = (CallPlan){.operand_count = key->operand_count,
                     .slot_count = key->operand_count,
                     .is_launchers_turn = is_launchers_turn,
                     .context = L};
  set_type(L, TYPE_CALL_PLAN);
  lua_pushvalue(L, lua_upvalueindex(LAUNCHER));
  for (int i = 1; i <= argument_count; i++) lua_pushvalue(L, i);
  plan->stream = set_operands(L, plan, key);
  state->runtime.call_plan = plan;
  state->calls_per_launch = (double)earlier_replays + 1;
  int status = lua_pcall(L, argument_count, LUA_MULTRET, 0), first = key_index + 2;
  state->runtime.call_plan = NULL;
  state->calls_per_launch = 1;
  if (status != LUA_OK) return lua_error(L);
  bool is_whole = !plan->is_abandoned && note_results(L, call, key, first);
  luaL_checkstack(L, 2, NULL);
  lua_pushvalue(L, key_index);
  if (is_whole)
    lua_pushvalue(L, key_index + 1);
  else
    lua_pushboolean(L, false);
  lua_rawset(L, lua_upvalueindex(PLANS));
  return lua_gettop(L) - first + 1;
}

// The key is on top of the stack. A loop over ever new shapes must not fill the memory, so the table starts
// again.
static void note_key(lua_State *L) {
  lua_Integer count = lua_tointeger(L, lua_upvalueindex(KEY_COUNT)) % MOST_KEYS;
  if (count == 0) {
    lua_newtable(L);
    lua_replace(L, lua_upvalueindex(PLANS));
  }
  lua_pushinteger(L, count + 1);
  lua_replace(L, lua_upvalueindex(KEY_COUNT));
  lua_pushboolean(L, true);
  lua_rawset(L, lua_upvalueindex(PLANS));
}

static int call_planned(lua_State *L) {
  State *state = state_of(L);
  int count = lua_gettop(L);
  Key key;
  if (make_key(L, state, &key)) {
    lua_pushlstring(L, key.bytes, key.size);
    lua_pushvalue(L, -1);
    int found = lua_rawget(L, lua_upvalueindex(PLANS));
    PlannedCall *call = lua_touserdata(L, -1);
    int64_t replays = call ? call->replays++ : 0;
    bool has_expired = call && call->plan.general_ms > 0 &&
                       (waits_for_tuning(state) || (double)replays * call->plan.general_ms > GENERAL_PLAN_MS);
    if (call && !has_expired && replay(L, call, &key, count + 1)) return call->result_count;
    bool is_second = has_expired || (found == LUA_TBOOLEAN && lua_toboolean(L, -1));
    lua_settop(L, count + MOST_OPERANDS + 1);
    // A debug hook's work could not be told from the launcher's, nor a finalizer's without the collector.
    if (is_second && !lua_gethook(L) && collector_runs(L)) return record(L, state, &key, count, replays);
    if (found == LUA_TNIL) note_key(L);
  }
  lua_settop(L, count);
  lua_pushvalue(L, lua_upvalueindex(LAUNCHER));
  lua_insert(L, 1);
  lua_call(L, count, LUA_MULTRET);
  return lua_gettop(L);
}

// (a launcher whose work follows from its arguments alone): gives one that replays its repeated calls.
static int plan_calls(lua_State *L) {
  lua_settop(L, 1);
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_insert(L, 1);
  lua_newtable(L);
  lua_pushinteger(L, 0);
  lua_pushcclosure(L, call_planned, KEY_COUNT);
  return 1;
}

// (a buffer of one whole number, the value that it usually holds): gives its value, in a way that a plan can
// repeat.
static int read_expecting(lua_State *L) {
  int64_t found = 0;
  note_place(L, state_of(L));
  View view = view_for(L, self_buffer(L), USE_READ);
  check(L, call_plan_check(&view, lua_tointeger(L, 2), &found));
  lua_pushinteger(L, found);
  return 1;
}

void push_planned_value(lua_State *L, const Buffer *buffer) {
  Element found;
  check_not_recording(L, "read results into Lua");
  note_place(L, state_of(L));
  View view = view_for(L, buffer, USE_READ);
  check(L, call_plan_read(&view, &found));
  push_element(L, view.layout.dtype, &found);
}

// (a buffer of one element)
static int read_result(lua_State *L) {
  push_planned_value(L, self_buffer(L));
  return 1;
}

// (device): a buffer of one i64 that holds -1. Kernels can write it, though it is in pinned memory, and
// reading it then takes no copy.
static int new_flag(lua_State *L) {
  Device *device = check_device(L, 1);
  Buffer *buffer = push_owner(L, TYPE_BUFFER, sizeof *buffer, 1);
  View flag = {0};
  WITH_RETRIES(L, call_plan_flag(stream_for(L, device, NULL), &flag));
  handle_adopt(buffer->object.handle, &flag.storage->resource);
  buffer->layout = flag.layout;
  buffer->is_flag = true;
  return 1;
}

void open_planned_calls(lua_State *L) {
  static const luaL_Reg functions[] = {{"plan_calls", plan_calls},
                                       {"read_expecting", read_expecting},
                                       {"read_result", read_result},
                                       {"new_flag", new_flag},
                                       {NULL, NULL}};
  static const luaL_Reg metamethods[] = {{"__gc", free_plan}, {NULL, NULL}};
  define_class(L, &(Class){.name = "call plan", .type = TYPE_CALL_PLAN, .metamethods = metamethods});
  define_functions(L, functions);
}
