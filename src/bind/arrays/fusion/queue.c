// Queues gathered work when something else needs it.
#include "bind/arrays/fusion/gathering.h"
#include "core/copy.h"

// Results that the script may never use again cost less to compute than a collection, up to about this size.
#define MOST_UNASKED (256 * MIB)

// Keeps track of a result that gets memory while its body runs, without keeping it alive.
static void note_placed(lua_State *L, State *state, int index) {
  const Result *result = state->gathering->backlog.nodes[index].holder;
  if (!result || state->gathering->depth == 0) return;
  push_fusion_entry(L, state, PLACED_RESULTS);
  push_fusion_entry(L, state, PENDING_RESULTS);
  lua_rawgeti(L, -1, index + 1);
  lua_pushboolean(L, true);
  lua_rawset(L, -4);
  if (result->serial >= state->gathering->placed_until) state->gathering->placed_until = result->serial + 1;
}

static void give_memory(lua_State *L, const State *state, int index, Storage *storage) {
  Result *result = state->gathering->backlog.nodes[index].holder;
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
  result->buffer.object.is_unplaced = false;
}

static void release_made(Gathering *gathering) {
  for (int i = 0; i < MAX_RESULTS; i++) {
    if (gathering->made[i]) resource_release(&gathering->made[i]->resource);
    gathering->made[i] = NULL;
  }
}

static Status queue_plainly(const Node *node, Storage *made, Stream *stream) {
  View dst = made ? (View){made, layout_packed(made->data, &node->shape, node->dtype)} : node->target;
  const Input *input = &node->inputs[0];
  if (input->kind == INPUT_CONSTANT) return view_fill(&dst, &input->constant, stream);
  return view_copy(&dst, &input->view, stream);
}

static void launch_fusion(lua_State *L, const State *state) {
  const Gathering *gathering = state->gathering;
  Stream *stream = gathering->backlog.stream;
  Operands operands;
  Variant variant;
  fusion_lay_out(&gathering->fusion, &gathering->backlog, gathering->made, &operands, &variant);
  Kernels kernels = fusion_kernels(L, gathering, &operands, &variant);
  note_place(L, state);
  WITH_RETRIES(L, compute_launch(kernels, &variant, &operands, stream));
}

static void queue_fusion(lua_State *L, State *state) {
  Gathering *gathering = state->gathering;
  Backlog *backlog = &gathering->backlog;
  const Fusion *fusion = &gathering->fusion;
  check(L, device_use(stream_device(backlog->stream)));
  for (int i = 0; i < fusion->root_count; i++) {
    const Node *node = &backlog->nodes[fusion->roots[i]];
    if (node->kind == NODE_STORE) continue;
    note_placed(L, state, fusion->roots[i]);
    relieve_pressure(L);
    Storage *made = NULL;
    WITH_RETRIES(
        L, storage_allocate(backlog->stream, MEMORY_DEVICE, node->count * dtype_size(node->dtype), &made));
    gathering->made[i] = made;
  }
  const Node *first = &backlog->nodes[fusion->roots[0]];
  if (fusion->root_count == 1 && node_is_plain(first)) {
    note_place(L, state);
    WITH_RETRIES(L, queue_plainly(first, gathering->made[0], backlog->stream));
  } else {
    launch_fusion(L, state);
  }
  // Nothing may fail from here on, or a store would be done twice.
  for (int i = 0; i < fusion->root_count; i++) give_memory(L, state, fusion->roots[i], gathering->made[i]);
  schedule_finish(backlog, fusion, gathering->made);
  release_made(gathering);
}

// Lua counts no references, so only a whole collection can tell a dead temporary from a named value.
static void forget_unreachable(lua_State *L, const State *state) {
  if (!collector_runs(L)) return;
  Backlog *backlog = &state->gathering->backlog;
  push_fusion_entry(L, state, PENDING_RESULTS);
  push_fusion_entry(L, state, PLACED_RESULTS);
  lua_getmetatable(L, -1); // which makes a table weak
  lua_setmetatable(L, 1);
  lua_gc(L, LUA_GCCOLLECT);
  lua_pushnil(L);
  lua_setmetatable(L, 1);
  for (int index = backlog->count - 1; index >= backlog->first_pending; index--) {
    Node *node = &backlog->nodes[index];
    if (node->holder && lua_rawgeti(L, 1, index + 1) == LUA_TNIL) {
      node->is_needed = false;
      backlog_let_go(backlog, index);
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
  const Device *device = stream_device(state->gathering->backlog.stream);
  state->gathering->fusion.in_loops = device_is_cpu(device) && !state->emulates_generated;
  if (collects) forget_unreachable(L, state);
  while (schedule_next(&state->gathering->backlog, &state->gathering->fusion)) {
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
    release_made(state->gathering);
    need_nothing(&state->gathering->backlog);
  }
  update_fusion_flags(state);
  return is_queued;
}

// When the outermost body has ended, all that is left is wanted.
static bool is_worth_collecting(const Gathering *gathering) {
  return gathering->depth > 0 && unasked_bytes(&gathering->backlog) > MOST_UNASKED;
}

static void queue(lua_State *L, State *state, bool collects) {
  luaL_checkstack(L, 2, NULL);
  if (!try_queue(L, state, collects)) lua_error(L);
}

bool try_queue_all_gathered(lua_State *L) {
  State *state = state_of(L);
  if (!state->has_gathered || state->is_queueing) return true;
  luaL_checkstack(L, 2, NULL);
  need_all(&state->gathering->backlog);
  return try_queue(L, state, is_worth_collecting(state->gathering));
}

void queue_all_gathered(lua_State *L) {
  if (!try_queue_all_gathered(L)) lua_error(L);
}

void queue_all_reachable(lua_State *L) {
  if (need_all(&state_of(L)->gathering->backlog)) queue(L, state_of(L), true);
}

// Gives whether there is anything to queue.
static bool need_before(Backlog *backlog, const Object *object, Use use) {
  const Resource *resource = object->handle->resource;
  switch (object->type) {
    case TYPE_BUFFER: return need_before_use(backlog, resource, &((const Buffer *)object)->layout, use);
    case TYPE_CODE: return need_before_use(backlog, resource, NULL, use); // its globals
    case TYPE_TEXTURE: return need_before_use(backlog, object->source->resource, NULL, USE_READ);
    case TYPE_ARRAY:
    case TYPE_SURFACE: return false;
    default: return need_all(backlog);
  }
}

static void place(lua_State *L, State *state, Buffer *buffer) {
  const Result *result = result_of(&buffer->object);
  if (result_is_pending(result)) {
    if (state->is_queueing)
      raise_error(L, "a finalizer cannot use a result that cuda.fuse has yet to compute");
    state->gathering->backlog.nodes[node_of_result(L, result)].is_needed = true;
    queue(L, state, false);
  }
  if (!buffer->object.is_unplaced) return; // it is the owner
  buffer->layout.data = placed_address((const Storage *)result->handle.resource, buffer->layout.data);
  buffer->object.is_unplaced = false;
}

void queue_gathered_before(lua_State *L, const Object *object, Use use) {
  State *state = state_of(L);
  // The address is the same all along, so this changes nothing that a caller can see.
  if (object->is_unplaced) place(L, state, (Buffer *)object);
  if (state->has_gathered && !state->is_queueing && need_before(&state->gathering->backlog, object, use))
    queue(L, state, is_worth_collecting(state->gathering));
}

void queue_gathered_before_free(lua_State *L, Object *object) {
  State *state = state_of(L);
  if (object->is_gathered && result_is_pending(result_of(object))) {
    release_result(state, result_of(object));
    update_fusion_flags(state);
  } else if (object->type == TYPE_BUFFER || object->type == TYPE_CODE) {
    if (need_before_use(&state->gathering->backlog, object->handle->resource, NULL, USE_WRITE))
      queue(L, state, is_worth_collecting(state->gathering));
  } else if (object->type == TYPE_STREAM) {
    queue_all_gathered(L);
  }
}

void note_orphan(const Resource *resource) {
  const State *state = state_of_device(resource->device);
  if (state->has_gathered && resource->references > 1) state->gathering->orphaned_bytes += resource->bytes;
}
