// Runs the bodies of cuda.fuse, and decides which of their results survive.
#include <stdlib.h>

#include "bind/arrays/fusion/fuser.h"

void explain_dropped(lua_State *L, const Object *object) {
  const Result *result = result_of(object);
  if (!result->was_dropped) return;
  Text made =
      result->line ? text_of(" that was made at %s:%d", result->file, result->line) : text_of("%s", "");
  raise_error(L, "the buffer%s was freed when its cuda.fuse function ended; return it, or call its :keep()",
              made.text);
}

enum { EVERY_CALL = 0 }; // in place of the number of the call that a result outlives

// `unvisited` is a list of tables, which has those that were met as keys too.
static void mark_value(lua_State *L, int index, uint64_t call, int unvisited) {
  if (lua_type(L, index) == LUA_TUSERDATA) {
    const Buffer *buffer = test_type(L, index, TYPE_BUFFER);
    if (!buffer || !buffer->object.is_deferred) return;
    if (call == EVERY_CALL)
      result_of(&buffer->object)->is_kept = true;
    else
      result_of(&buffer->object)->outlives = call;
  } else if (lua_istable(L, index)) {
    if (lua_isnil(L, unvisited)) {
      lua_newtable(L);
      lua_replace(L, unvisited);
    }
    lua_pushvalue(L, index);
    bool is_new = lua_rawget(L, unvisited) == LUA_TNIL;
    lua_pop(L, 1);
    if (!is_new) return;
    lua_pushvalue(L, index);
    lua_pushboolean(L, true);
    lua_rawset(L, unvisited);
    lua_pushvalue(L, index);
    lua_rawseti(L, unvisited, (lua_Integer)lua_rawlen(L, unvisited) + 1);
  }
}

static void mark_returned(lua_State *L, uint64_t call) {
  int unvisited = lua_gettop(L) + 1, table = unvisited + 1;
  lua_pushnil(L);
  for (int index = 2; index < unvisited; index++) mark_value(L, index, call, unvisited);
  for (int next = 1; !lua_isnil(L, unvisited) && lua_rawgeti(L, unvisited, next) != LUA_TNIL; next++) {
    for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1)) {
      mark_value(L, table + 1, call, unvisited);
      mark_value(L, table + 2, call, unvisited);
    }
    lua_pop(L, 1);
  }
  lua_settop(L, unvisited - 1);
}

// (the number of the call, the body's results): gives the results back.
static int mark_survivors(lua_State *L) {
  mark_returned(L, (uint64_t)lua_tointeger(L, 1));
  return lua_gettop(L) - 1;
}

// One call of a body.
typedef struct {
  uint64_t number, first_serial;
} Run;

static void drop_unless_surviving(State *state, Result *result, Run run) {
  if (result->serial < run.first_serial || result->is_kept || result->outlives == run.number) return;
  result->was_dropped = result->handle.resource != NULL;
  release_result(state, result);
}

// Frees the results that the body made and did not return. Pending nodes keep their own references to any
// memory that they read, so this is safe before they are queued.
static void drop_temporaries(lua_State *L, State *state, Run run) {
  Fuser *fuser = state->fuser;
  PendingGraph *pending = &fuser->pending;
  int lowest = run.first_serial > pending->passed ? (int)(run.first_serial - pending->passed) : 0;
  for (int index = pending->count - 1; index >= lowest; index--)
    if (pending->nodes[index].holder) drop_unless_surviving(state, pending->nodes[index].holder, run);
  if (fuser->allocated_until <= run.first_serial) return;
  push_fusion_entry(L, state, ALLOCATED_RESULTS);
  for (lua_pushnil(L); lua_next(L, -2);) {
    Result *result = lua_touserdata(L, -2);
    drop_unless_surviving(state, result, run);
    lua_pop(L, 1);
    if (fuser->depth > 0 && result->handle.resource) continue;
    lua_pushvalue(L, -1);
    lua_pushnil(L);
    lua_rawset(L, -4);
  }
  lua_pop(L, 1);
}

// Frees the pending results after their work has failed to be queued, so that using one is an error.
static void abandon_pending(State *state) {
  PendingGraph *pending = &state->fuser->pending;
  for (int index = pending->first_pending; index < pending->count; index++) {
    Result *result = pending->nodes[index].holder;
    if (!result) continue;
    result->buffer.object.freed = true;
    result->handle.resource = NULL;
  }
  pending_drop_all(pending);
  update_fusion_flags(state);
}

static Fuser *need_fuser(lua_State *L, State *state) {
  if (state->fuser) return state->fuser;
  lua_createtable(L, MAX_NODES, 0);
  lua_rawseti(L, LUA_REGISTRYINDEX, state->fusion_refs[PENDING_RESULTS]);
  if (!state->fuser) state->fuser = calloc(1, sizeof *state->fuser);
  if (!state->fuser) check(L, no_host_memory());
  return state->fuser;
}

// The later upvalues are the body and a message. Calling through lua_pcall is what stops it from yielding.
static int call_fused(lua_State *L) {
  State *state = state_of(L);
  lua_pushvalue(L, lua_upvalueindex(2));
  lua_insert(L, 1);
  if (state->is_queueing) { // in a finalizer
    lua_call(L, lua_gettop(L) - 1, LUA_MULTRET);
    return lua_gettop(L);
  }
  Fuser *fuser = need_fuser(L, state);
  Run run = {++fuser->calls, fuser->pending.passed + (uint64_t)fuser->pending.count};
  push_fusion_entry(L, state, MARK_FUNCTION);
  lua_pushinteger(L, (lua_Integer)run.number);
  lua_rotate(L, 1, 2);
  // A coroutine that died in a launcher has left its workspace open.
  bool was_launching = state->is_launching;
  state->is_launching = false;
  fuser->depth++;
  update_fusion_flags(state);
  bool returned = lua_pcall(L, lua_gettop(L) - 3, LUA_MULTRET, 0) == LUA_OK &&
                  lua_pcall(L, lua_gettop(L) - 1, LUA_MULTRET, 0) == LUA_OK;
  fuser->depth--;
  state->is_launching = was_launching;
  if (!lua_checkstack(L, LUA_MINSTACK)) { // nothing may raise before the temporaries have gone
    lua_settop(L, 0);
    lua_pushvalue(L, lua_upvalueindex(3));
    returned = false;
  }
  drop_temporaries(L, state, run);
  update_fusion_flags(state);
  // The results of an inner body stay deferred, so that they fuse with what the outer one does.
  if (fuser->depth == 0 && !try_queue_all_deferred(L)) {
    abandon_pending(state);
    if (!returned) lua_pop(L, 1); // the body's error came first
    returned = false;
  }
  if (returned) return lua_gettop(L);
  explain_yield(L, "cannot yield inside cuda.fuse");
  return lua_error(L);
}

// (body)
static int fuse(lua_State *L) {
  lua_settop(L, 1);
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_insert(L, 1);
  lua_pushliteral(L, "stack overflow at the end of a cuda.fuse function");
  lua_pushcclosure(L, call_fused, 3);
  return 1;
}

void keep_results_in(lua_State *L, int index) {
  if (!state_of(L)->fuser) return;
  index = lua_absindex(L, index);
  push_fusion_entry(L, state_of(L), MARK_FUNCTION);
  lua_pushinteger(L, EVERY_CALL);
  lua_pushvalue(L, index);
  lua_call(L, 2, 0);
}

int buffer_keep(lua_State *L) {
  const Buffer *buffer = self_buffer(L);
  if (buffer->object.is_deferred) result_of(&buffer->object)->is_kept = true;
  lua_settop(L, 1);
  return 1;
}

static int is_fusing(lua_State *L) {
  lua_pushboolean(L, state_of(L)->is_fusing);
  return 1;
}

// (boolean): sets whether a launcher is at work, and gives whether one was.
static int set_launching(lua_State *L) {
  State *state = state_of(L);
  bool was_launching = state->is_launching;
  state->is_launching = lua_toboolean(L, 1);
  if (state->fuser) state->is_fusing = may_defer(state);
  lua_pushboolean(L, was_launching);
  return 1;
}

// (the function that prepares a fusion's kernels)
static int prepare_fusion(lua_State *L) {
  lua_settop(L, 1);
  lua_rawseti(L, LUA_REGISTRYINDEX, state_of(L)->fusion_refs[PREPARE_FUNCTION]);
  return 0;
}

static void set_function(lua_State *L, FusionEntry entry, lua_CFunction function) {
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_pushcclosure(L, function, 1);
  lua_rawseti(L, LUA_REGISTRYINDEX, state_of(L)->fusion_refs[entry]);
}

void open_fusion(lua_State *L) {
  static const luaL_Reg functions[] = {{"fuse", fuse},
                                       {"is_fusing", is_fusing},
                                       {"defer_join", defer_join},
                                       {"set_launching", set_launching},
                                       {"prepare_fusion", prepare_fusion},
                                       {NULL, NULL}};
  define_functions(L, functions);
  State *state = state_of(L);
  for (int entry = 0; entry < FUSION_REFS; entry++) {
    lua_newtable(L);
    state->fusion_refs[entry] = luaL_ref(L, LUA_REGISTRYINDEX);
  }
  set_function(L, QUEUE_FUNCTION, queue_needed);
  set_function(L, MARK_FUNCTION, mark_survivors);
  push_fusion_entry(L, state, ALLOCATED_RESULTS);
  lua_createtable(L, 0, 1);
  set_string_field(L, "__mode", "kv");
  lua_setmetatable(L, -2);
  lua_pop(L, 1);
}

void close_fusion(State *state) {
  if (state->fuser && !state->is_queueing) abandon_pending(state);
  free(state->fuser);
  state->fuser = NULL;
  state->has_deferred = state->is_fusing = false;
}
