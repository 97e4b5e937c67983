// Turns calls inside cuda.fuse into nodes of the pending graph. A call that is not deferred just runs.
#include <string.h>

#include "bind/arrays/fusion/fuser.h"
#include "bind/memory/value.h"

#define MOST_ORPHANED (256 * MIB)
enum { SPARE_NODES = 16 }; // for the calls of a finalizer that runs in the middle of another

void update_fusion_flags(State *state) {
  Fuser *fuser = state->fuser;
  pending_rewind(&fuser->pending);
  state->is_fusing = may_defer(state);
  state->has_deferred = fuser->pending.pending_count > 0;
  if (!state->has_deferred) fuser->orphaned_bytes = 0;
}

static int find_node(const PendingGraph *pending, const Result *result) {
  uint64_t index = result->serial - pending->passed;
  return index < (uint64_t)pending->count && pending->nodes[index].holder == result ? (int)index : NO_NODE;
}

int node_of_result(lua_State *L, const Result *result) {
  int index = find_node(&state_of(L)->fuser->pending, result);
  if (index == NO_NODE) raise_error(L, "the buffer has been freed by the garbage collector");
  return index;
}

void release_result(State *state, Result *result) {
  if (!result_is_pending(result)) {
    handle_release(&result->handle);
    return;
  }
  result->handle.resource = NULL;
  int index = find_node(&state->fuser->pending, result);
  if (index != NO_NODE) pending_let_go(&state->fuser->pending, index);
}

// A loop may make an input in each turn, which only the pending graph then keeps alive. The work must be
// queued while there is still room for its results.
static bool holds_too_much(lua_State *L, Fuser *fuser, const Device *device) {
  int64_t used = device->pool.used, capacity = min64(device->pool.limit, device->info.total_memory);
  bool has_grown = used > fuser->used_bytes && fuser->pending.pending_count > 0;
  fuser->used_bytes = used;
  if (has_grown && used > capacity / 2 && collector_runs(L)) lua_gc(L, LUA_GCCOLLECT);
  return fuser->orphaned_bytes > min64(MOST_ORPHANED, capacity / 8);
}

// Whether the call has any work. If so, the pending graph can now take a node on the device's current stream.
static bool prepare(lua_State *L, State *state, Device *device, const Shape *shape) {
  if (shape_count(shape) == 0) return false;
  luaL_checkstack(L, 8, NULL);
  Fuser *fuser = state->fuser;
  if (holds_too_much(L, fuser, device) || fuser->pending.count >= MAX_NODES - SPARE_NODES)
    queue_all_reachable(L);
  else if (state->has_deferred && fuser->pending.stream != stream_for(L, device, NULL))
    queue_all_deferred(L);
  return true;
}

static Result *push_result(lua_State *L, const Shape *shape, DType dtype) {
  lua_Debug frame;
  find_users_frame(L, &frame);
  check(L, shape_check_size(shape, dtype));
  Result *result = lua_newuserdatauv(L, sizeof *result, 1);
  *result = (Result){.buffer.layout = layout_packed(UNALLOCATED, shape, dtype), .line = frame.currentline};
  result->buffer.object = (Object){&result->handle, .owns = true, .is_deferred = true, .is_unallocated = true,
                                   .type = TYPE_BUFFER};
  if (result->line) memcpy(result->file, frame.short_src, sizeof result->file);
  set_type(L, TYPE_BUFFER_VIEW);
  return result;
}

// No Lua runs from here until the node has been added.
static Node *start_node(lua_State *L, Fuser *fuser, NodeKind kind, const Shape *shape, DType dtype) {
  if (fuser->pending.count == MAX_NODES) raise_error(L, "finalizers made too many calls inside cuda.fuse");
  Node *node = pending_next(&fuser->pending);
  node->kind = kind;
  node->specialisation = COPY_SPECIALISATION;
  node->dtype = dtype;
  node->shape = *shape;
  node->count = shape_count(shape);
  node->items = 1;
  node->kept_axes = shape->ndim;
  node->in_order = node->ends_rows = false;
  node->input_count = 0;
  return node;
}

static Input *add_input(lua_State *L, Node *node, const Buffer *buffer) {
  Input *input = &node->inputs[node->input_count++];
  describe(L, &buffer->object);
  input->kind = INPUT_MEMORY;
  input->view = (View){(Storage *)buffer->object.handle->resource, buffer->layout};
  if (buffer->object.is_unallocated && result_is_pending(result_of(&buffer->object))) {
    input->kind = INPUT_NODE;
    input->node = node_of_result(L, result_of(&buffer->object));
  } else if (buffer->object.is_unallocated) {
    input->view.layout.data = allocated_address(input->view.storage, buffer->layout.data);
  }
  return input;
}

static void add_buffer(lua_State *L, Node *node, const Buffer *buffer) {
  check(L, layout_broadcast(&add_input(L, node, buffer)->view.layout, &node->shape));
}

static void add_operands(lua_State *L, Node *node, const Call *call, const Specialisation *specialisation) {
  node->specialisation = specialisation->number;
  for (int i = 0; i < call->operands.inputs; i++) {
    if (call->buffers[i]) {
      add_buffer(L, node, call->buffers[i]);
      continue;
    }
    Input *input = &node->inputs[node->input_count++];
    bool is_square =
        specialisation->may_square[i] && lua_tonumber(L, call->operation->first_operand + i) == 2;
    input->kind = is_square ? INPUT_SQUARE : INPUT_CONSTANT;
    input->view.layout.dtype = specialisation->leaves[i];
    input->constant = call->operands.list[i].constant;
  }
}

// Any result is on top of the stack.
static void add_node(lua_State *L, State *state, Device *device, Result *result) {
  PendingGraph *pending = &state->fuser->pending;
  Stream *stream = stream_for(L, device, NULL);
  if (state->has_deferred && stream != pending->stream)
    raise_error(L, "a finalizer computed on another stream inside cuda.fuse");
  if (result) {
    push_fusion_entry(L, state, PENDING_RESULTS); // it has room, so this allocates nothing
    lua_pushvalue(L, -2);
    lua_rawseti(L, -2, pending->count + 1);
    lua_pop(L, 1);
    result->serial = pending->passed + (uint64_t)pending->count;
    result->handle.resource = &device->unallocated.resource;
  }
  pending_add(pending, stream, result);
  state->has_deferred = true;
}

// Pushes the result, and gives the node, which is yet to be added.
static Node *start_call(lua_State *L, const Call *call, NodeKind kind, const Shape *result_shape) {
  State *state = state_of_device(call->device);
  if (!state->is_fusing || !call->operation->fuses || !prepare(L, state, call->device, &call->shape))
    return NULL;
  Specialisation *specialisation = lua_touserdata(L, call->specialisation);
  if (!specialisation->number) {
    int number = ++state->fuser->specialisation_count;
    push_fusion_entry(L, state, EXPRESSIONS);
    lua_getiuservalue(L, call->specialisation, SPECIALISATION_EXPRESSION);
    lua_rawseti(L, -2, number);
    specialisation->number = number;
  }
  push_result(L, result_shape, specialisation->results[0]);
  Node *node = start_node(L, state->fuser, kind, &call->shape, specialisation->results[0]);
  add_operands(L, node, call, specialisation);
  return node;
}

bool defer_elementwise(lua_State *L, const Call *call) {
  if (!start_call(L, call, NODE_MAP, &call->shape)) return false;
  add_node(L, state_of_device(call->device), call->device, lua_touserdata(L, -1));
  return true;
}

static void reorder_axes(int64_t *values, const int *order, int ndim) {
  int64_t before[MAX_AXES];
  memcpy(before, values, sizeof before);
  for (int axis = 0; axis < ndim; axis++) values[axis] = before[order[axis]];
}

static void move_reduced_axes_last(Node *node, unsigned axes) {
  int order[MAX_AXES], ndim = node->shape.ndim, count = 0;
  node->ends_rows = true;
  for (int axis = 0; axis < ndim; axis++) {
    int64_t extent = node->shape.extents[axis];
    if (axes >> axis & 1)
      node->items *= extent;
    else
      order[count++] = axis;
    if (extent > 1) node->ends_rows = axes >> axis & 1;
  }
  node->kept_axes = count;
  node->count /= node->items;
  for (int axis = 0; axis < ndim; axis++)
    if (axes >> axis & 1) order[count++] = axis;
  reorder_axes(node->shape.extents, order, ndim);
  for (Input *input = node->inputs; input < node->inputs + node->input_count; input++) {
    input->view.layout.shape = node->shape;
    reorder_axes(input->view.layout.strides, order, ndim);
  }
}

bool defer_reduction(lua_State *L, const Call *call, unsigned axes, const Shape *shape) {
  Node *node = start_call(L, call, NODE_REDUCTION, shape);
  if (!node) return false;
  node->in_order = call->operation->in_order;
  move_reduced_axes_last(node, axes);
  add_node(L, state_of_device(call->device), call->device, lua_touserdata(L, -1));
  return true;
}

// Other conversions are errors. They are not deferred, so that the plain copy raises them at their line.
static bool converts(DType from, DType to) {
  return from.lanes == to.lanes && (scalar_is_complex(to.scalar) || !scalar_is_complex(from.scalar));
}

static Device *device_if_in_its_memory(lua_State *L, const Buffer *buffer) {
  if (buffer->object.type != TYPE_BUFFER) return NULL;
  const Storage *storage = describe(L, &buffer->object);
  return storage->memory == MEMORY_DEVICE ? storage->resource.device : NULL;
}

bool defer_conversion(lua_State *L, const Buffer *src, DType dtype) {
  State *state = state_of(L);
  if (!state->is_fusing || !converts(src->layout.dtype, dtype)) return false;
  Device *device = device_if_in_its_memory(L, src);
  if (!device || !prepare(L, state, device, &src->layout.shape)) return false;
  Result *result = push_result(L, &src->layout.shape, dtype);
  add_buffer(L, start_node(L, state->fuser, NODE_MAP, &src->layout.shape, dtype), src);
  add_node(L, state, device, result);
  return true;
}

enum { JOIN_LIKE = 1, JOIN_AXIS, JOIN_VALUE, JOIN_FIRST_PIECE };

static int64_t length_of_piece(lua_State *L, int index, int axis) {
  const Buffer *piece = test_type(L, index, TYPE_BUFFER);
  return piece ? piece->layout.shape.extents[axis] : lua_tointeger(L, index);
}

int defer_join(lua_State *L) {
  State *state = state_of(L);
  const Buffer *like = self_buffer(L);
  int axis = (int)lua_tointeger(L, JOIN_AXIS) - 1, last = lua_gettop(L);
  Shape shape = like->layout.shape;
  shape.extents[axis] = 0;
  for (int index = JOIN_FIRST_PIECE; index <= last; index++)
    shape.extents[axis] += length_of_piece(L, index, axis);
  Element value = {{0}};
  if (!lua_isnil(L, JOIN_VALUE)) check(L, to_element(L, JOIN_VALUE, like->layout.dtype, false, &value));
  Device *device = state->is_fusing ? device_if_in_its_memory(L, like) : NULL;
  if (!device || !prepare(L, state, device, &shape)) return 0;

  Result *result = push_result(L, &shape, like->layout.dtype);
  Node *node = start_node(L, state->fuser, NODE_JOIN, &shape, like->layout.dtype);
  node->join_axis = axis;
  int64_t start = 0;
  for (int index = JOIN_FIRST_PIECE; index <= last; index++) {
    const Buffer *piece = test_type(L, index, TYPE_BUFFER);
    int64_t length = length_of_piece(L, index, axis);
    if (length == 0) continue;
    if (piece) {
      Layout *layout = &add_input(L, node, piece)->view.layout;
      layout->data = (char *)((uintptr_t)layout->data - (uintptr_t)(start * layout->strides[axis]));
      layout->shape = shape;
    } else {
      node->inputs[node->input_count++] =
          (Input){INPUT_CONSTANT, .view.layout.dtype = node->dtype, .constant = value};
    }
    node->ends[node->input_count - 1] = start += length;
  }
  add_node(L, state, device, result);
  return 1;
}

// Even a plain write is deferred while anything is pending. Queueing it now would force its readers to be
// computed, though they may turn out to be temporaries.
static Node *start_store(lua_State *L, State *state, const Buffer *dst, Device *device) {
  if (!device || !prepare(L, state, device, &dst->layout.shape)) return NULL;
  if (dst->object.is_unallocated) live_for(L, &dst->object, USE_READ);
  Node *node = start_node(L, state->fuser, NODE_STORE, &dst->layout.shape, dst->layout.dtype);
  describe(L, &dst->object);
  node->target = (View){(Storage *)dst->object.handle->resource, dst->layout};
  return node;
}

bool defer_copy(lua_State *L, const Buffer *dst, const Buffer *src) {
  State *state = state_of(L);
  if (!state->is_fusing || !state->has_deferred || !converts(src->layout.dtype, dst->layout.dtype))
    return false;
  Device *device = device_if_in_its_memory(L, dst);
  Node *node = device_if_in_its_memory(L, src) == device ? start_store(L, state, dst, device) : NULL;
  if (!node) return false;
  add_buffer(L, node, src);
  add_node(L, state, device, NULL);
  return true;
}

bool defer_fill(lua_State *L, const Buffer *dst, const Element *value) {
  State *state = state_of(L);
  if (!state->is_fusing || !state->has_deferred) return false;
  Device *device = device_if_in_its_memory(L, dst);
  Node *node = start_store(L, state, dst, device);
  if (!node) return false;
  node->inputs[node->input_count++] =
      (Input){INPUT_CONSTANT, .view.layout.dtype = node->dtype, .constant = *value};
  add_node(L, state, device, NULL);
  return true;
}
