// Queues deferred work when something else needs it.
#include "bind/arrays/fusion/fuser.h"
#include "compute/fusion/stepwise.h"
#include "core/copy.h"

// Results that the script may never use again cost less to compute than a collection, up to about this size.
#define MOST_UNASKED (256 * MIB)

// Keeps track of a result that gets memory while its body runs, without keeping it alive.
static void note_allocated(lua_State *L, State *state, int index) {
  const Result *result = state->fuser->pending.nodes[index].holder;
  if (!result || state->fuser->depth == 0) return;
  push_fusion_entry(L, state, ALLOCATED_RESULTS);
  push_fusion_entry(L, state, PENDING_RESULTS);
  lua_rawgeti(L, -1, index + 1);
  lua_pushboolean(L, true);
  lua_rawset(L, -4);
  if (result->serial >= state->fuser->allocated_until) state->fuser->allocated_until = result->serial + 1;
}

static void give_memory(lua_State *L, const State *state, int index, Storage *storage) {
  Result *result = state->fuser->pending.nodes[index].holder;
  if (!result) return;
  push_fusion_entry(L, state, PENDING_RESULTS);
  lua_rawgeti(L, -1, index + 1);
  set_type(L, TYPE_BUFFER);
  lua_pushnil(L);
  lua_rawseti(L, -3, index + 1);
  lua_pop(L, 2);
  resource_retain(&storage->resource);
  handle_adopt(&result->handle, &storage->resource);
  result->buffer.layout.data = storage->data;
  result->buffer.object.is_unallocated = false;
}

static void release_made(Fuser *fuser) {
  for (int i = 0; i < MAX_RESULTS; i++) {
    if (fuser->made[i]) resource_release(&fuser->made[i]->resource);
    fuser->made[i] = NULL;
  }
}

static Status queue_plainly(const Node *node, Storage *made, Stream *stream) {
  View dst = made ? (View){made, layout_packed(made->data, &node->shape, node->dtype)} : node->target;
  const Input *input = &node->inputs[0];
  if (input->kind == INPUT_CONSTANT) return view_fill(&dst, &input->constant, stream);
  return view_copy(&dst, &input->view, stream);
}

// Gives whether it has queued the fusion's steps one by one, because its own kernel is not there yet.
static bool try_stepwise(lua_State *L, const Stepwise *stepwise, Stream *stream) {
  const Device *device = stream_device(stream);
  int64_t bytes = stepwise_bytes(stepwise);
  // Each result is written and then read.
  int64_t moved = operands_bytes(stepwise->operands) + 2 * bytes;
  if (bytes < 0 || choose_tuned(L, device, stepwise->fusion->step_count, moved)) return false;
  if (bytes > spare_bytes(device) && try_waiting_for_tuned(L)) return false;
  note_place(L, state_of_device(device));
  Status status = stepwise_launch(stepwise, stream);
  if (status != ERR_NO_MEMORY) check(L, status);
  return status == OK;
}

// Whether it moves the elements of one leaf to one result, as a box of a join by itself does.
static bool only_moves(const Fusion *fusion, const PendingGraph *pending) {
  if (fusion->root_count > 1 || fusion->leaf_count > 1) return false;
  for (const Step *step = fusion->steps; step < fusion->steps + fusion->step_count; step++)
    if (pending->nodes[step->node].kind != NODE_JOIN) return false;
  return true;
}

static Status queue_move(const Operands *operands, Stream *stream) {
  const Operand *from = &operands->list[0];
  const View *to = &operands->list[1].view;
  return from->is_constant ? view_fill(to, &from->constant, stream) : view_copy(to, &from->view, stream);
}

static void launch_box(lua_State *L, const State *state) {
  const Fuser *fuser = state->fuser;
  Stream *stream = fuser->pending.stream;
  Operands operands;
  Variant variant;
  fusion_lay_out(&fuser->fusion, &fuser->pending, fuser->made, &operands, &variant);
  if (only_moves(&fuser->fusion, &fuser->pending)) {
    note_place(L, state);
    WITH_RETRIES(L, queue_move(&operands, stream));
    return;
  }
  const Choice *choice = fusion_choice(L, fuser, &operands, &variant);
  if (!choice->tuned.first) {
    Stepwise stepwise = {&fuser->fusion, &fuser->pending, &variant, &operands, choice->generals};
    if (try_stepwise(L, &stepwise, stream)) return;
    if (!choice->tuned.first) wait_for_tuned(L);
  }
  note_place(L, state);
  WITH_RETRIES(L, compute_launch(choice->tuned, &variant, &operands, stream));
}

static void queue_fusion(lua_State *L, State *state) {
  Fuser *fuser = state->fuser;
  PendingGraph *pending = &fuser->pending;
  const Fusion *fusion = &fuser->fusion;
  check(L, device_use(stream_device(pending->stream)));
  for (int i = 0; i < fusion->root_count; i++) {
    const Node *node = &pending->nodes[fusion->roots[i]];
    if (node->kind == NODE_STORE) continue;
    note_allocated(L, state, fusion->roots[i]);
    relieve_pressure(L);
    Storage *made = NULL;
    WITH_RETRIES(
        L, storage_allocate(pending->stream, MEMORY_DEVICE, node->count * dtype_size(node->dtype), &made));
    fuser->made[i] = made;
  }
  const Node *first = &pending->nodes[fusion->roots[0]];
  if (fusion->root_count == 1 && node_is_plain(first)) {
    note_place(L, state);
    WITH_RETRIES(L, queue_plainly(first, fuser->made[0], pending->stream));
  } else {
    for (int box = 0, top = lua_gettop(L); box < fusion->box_count; box++) {
      fusion_choose_box(&fuser->fusion, pending, box);
      launch_box(L, state);
      lua_settop(L, top);
    }
  }
  // Nothing may fail from here on, or a store would be done twice.
  for (int i = 0; i < fusion->root_count; i++) give_memory(L, state, fusion->roots[i], fuser->made[i]);
  schedule_finish(pending, fusion, fuser->made);
  release_made(fuser);
}

// Lua counts no references, so only a whole collection can tell a dead temporary from a named value.
static void forget_unreachable(lua_State *L, const State *state) {
  if (!collector_runs(L)) return;
  PendingGraph *pending = &state->fuser->pending;
  push_fusion_entry(L, state, PENDING_RESULTS);
  push_fusion_entry(L, state, ALLOCATED_RESULTS);
  lua_getmetatable(L, -1); // which makes a table weak
  lua_setmetatable(L, 1);
  lua_gc(L, LUA_GCCOLLECT);
  lua_pushnil(L);
  lua_setmetatable(L, 1);
  for (int index = pending->count - 1; index >= pending->first_pending; index--) {
    Node *node = &pending->nodes[index];
    if (node->holder && lua_rawgeti(L, 1, index + 1) == LUA_TNIL) {
      node->is_needed = false;
      pending_let_go(pending, index);
    }
    lua_settop(L, 1);
  }
}

// (whether to ask the collector first)
int queue_needed(lua_State *L) {
  State *state = state_of(L);
  bool collects = lua_toboolean(L, 1);
  lua_settop(L, 0);
  luaL_checkstack(L, LUA_MINSTACK + 4 * MAX_RESULTS, NULL);
  const Device *device = stream_device(state->fuser->pending.stream);
  state->fuser->fusion.in_loops = device_is_cpu(device) && !state->emulates_generated;
  if (collects) forget_unreachable(L, state);
  while (schedule_next(&state->fuser->pending, &state->fuser->fusion)) {
    lua_settop(L, 0);
    queue_fusion(L, state);
  }
  return 0;
}

static bool try_queue(lua_State *L, State *state, bool collects) {
  push_fusion_entry(L, state, QUEUE_FUNCTION);
  lua_pushboolean(L, collects);
  state->is_queueing = true;
  state->is_fusing = false;
  bool is_queued = lua_pcall(L, 1, 0, 0) == LUA_OK;
  state->is_queueing = false;
  if (!is_queued) {
    release_made(state->fuser);
    need_nothing(&state->fuser->pending);
  }
  update_fusion_flags(state);
  return is_queued;
}

// When the outermost body has ended, all that is left is wanted.
static bool is_worth_collecting(const Fuser *fuser) {
  return fuser->depth > 0 && unasked_bytes(&fuser->pending) > MOST_UNASKED;
}

static void queue(lua_State *L, State *state, bool collects) {
  luaL_checkstack(L, 2, NULL);
  if (!try_queue(L, state, collects)) lua_error(L);
}

bool try_queue_all_deferred(lua_State *L) {
  State *state = state_of(L);
  if (!state->has_deferred || state->is_queueing) return true;
  luaL_checkstack(L, 2, NULL);
  need_all(&state->fuser->pending);
  return try_queue(L, state, is_worth_collecting(state->fuser));
}

void queue_all_deferred(lua_State *L) {
  if (!try_queue_all_deferred(L)) lua_error(L);
}

void queue_all_reachable(lua_State *L) {
  if (need_all(&state_of(L)->fuser->pending)) queue(L, state_of(L), true);
}

// Gives whether there is anything to queue.
static bool need_before(PendingGraph *pending, const Object *object, Use use) {
  const Resource *resource = object->handle->resource;
  switch (object->type) {
    case TYPE_BUFFER: return need_before_use(pending, resource, &((const Buffer *)object)->layout, use);
    case TYPE_CODE: return need_before_use(pending, resource, NULL, use); // its globals
    case TYPE_TEXTURE: return need_before_use(pending, object->source->resource, NULL, USE_READ);
    case TYPE_TENSOR_MAP: // Each use names its buffer too.
    case TYPE_ARRAY:
    case TYPE_SURFACE: return false;
    default: return need_all(pending);
  }
}

static void resolve_address(lua_State *L, State *state, Buffer *buffer) {
  const Result *result = result_of(&buffer->object);
  if (result_is_pending(result)) {
    if (state->is_queueing)
      raise_error(L, "a finalizer cannot use a result that cuda.fuse has yet to compute");
    state->fuser->pending.nodes[node_of_result(L, result)].is_needed = true;
    queue(L, state, false);
  }
  if (!buffer->object.is_unallocated) return; // it is the owner
  buffer->layout.data = allocated_address((const Storage *)result->handle.resource, buffer->layout.data);
  buffer->object.is_unallocated = false;
}

void queue_deferred_before(lua_State *L, const Object *object, Use use) {
  State *state = state_of(L);
  // The address is the same all along, so this changes nothing that a caller can see.
  if (object->is_unallocated) resolve_address(L, state, (Buffer *)object);
  if (state->has_deferred && !state->is_queueing && need_before(&state->fuser->pending, object, use))
    queue(L, state, is_worth_collecting(state->fuser));
}

void queue_deferred_before_free(lua_State *L, Object *object) {
  State *state = state_of(L);
  if (object->is_deferred && result_is_pending(result_of(object))) {
    release_result(state, result_of(object));
    update_fusion_flags(state);
  } else if (object->type == TYPE_BUFFER || object->type == TYPE_CODE) {
    if (need_before_use(&state->fuser->pending, object->handle->resource, NULL, USE_WRITE))
      queue(L, state, is_worth_collecting(state->fuser));
  } else if (object->type == TYPE_STREAM) {
    queue_all_deferred(L);
  }
}

void note_orphan(const Resource *resource) {
  const State *state = state_of_device(resource->device);
  if (state->has_deferred && resource->references > 1) state->fuser->orphaned_bytes += resource->bytes;
}
