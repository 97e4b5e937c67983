#include "bind/arrays/call.h"

#include "bind/arrays/list.h"

enum { FEWEST_COPIED = 1 << 22 }; // elements

void admit(lua_State *L, Device **joint, const Buffer *buffer) {
  const Storage *storage = describe(L, &buffer->object);
  if (storage->memory != MEMORY_DEVICE)
    raise_error(L, "cannot compute on a buffer in %s memory; move it with :to(device)",
                MEMORY_NAMES[storage->memory]);
  Device *device = storage->resource.device;
  if (*joint && *joint != device)
    raise_error(L, "the operands are on two devices, %s and %s; move one with :to", (*joint)->label,
                device->label);
  *joint = device;
}

static void widen_shape(lua_State *L, Shape *shape, const Shape *other) {
  Shape longer = other->ndim > shape->ndim ? *other : *shape;
  const Shape *shorter = other->ndim > shape->ndim ? shape : other;
  for (int axis = 0; axis < shorter->ndim; axis++) {
    int64_t extent = shorter->extents[axis], *joint = &longer.extents[axis + longer.ndim - shorter->ndim];
    if (extent != *joint && extent != 1 && *joint != 1)
      raise_error(L, "cannot broadcast shapes %s and %s together", shape_text(shape).text,
                  shape_text(other).text);
    if (extent != 1) *joint = extent;
  }
  *shape = longer;
}

__attribute__((noreturn)) static void raise_usage(lua_State *L, int arity, int given) {
  if (lua_getfield(L, lua_upvalueindex(UPVALUE_DESCRIPTION), "usage") == LUA_TSTRING)
    raise_error(L, "too %s arguments: write %s", given < arity ? "few" : "many", lua_tostring(L, -1));
  raise_error(L, "this operation takes %d operand%s, not %d", arity, arity == 1 ? "" : "s", given);
}

static void read_lists(lua_State *L, Call *call, const Buffer *out) {
  const int first = call->operation->first_operand;
  if (out && out->layout.dtype.lanes > 1) return;
  for (int i = 0; i < call->operands.inputs; i++)
    if (call->buffers[i] ? call->buffers[i]->layout.dtype.lanes > 1 : type_of(L, first + i) == TYPE_VECTOR)
      return;
  for (int i = 0; i < call->operands.inputs; i++) {
    if (!lua_istable(L, first + i)) continue;
    call->list_shapes[i] = list_flatten(L, first + i);
    call->lists |= 1U << i;
    widen_shape(L, &call->shape, &call->list_shapes[i]);
  }
}

void call_read_inputs(lua_State *L, Call *call, const Buffer *out) {
  const Operation *operation = call->operation = operation_of(L);
  int given = lua_gettop(L) - operation->first_operand + 1;
  if (given != operation->arity) raise_usage(L, operation->arity, (int)max64(given, 0));
  luaL_checkstack(L, 2 * (MAX_ARITY + MAX_OPERATION_RESULTS) + 16, NULL);
  call->operands.inputs = given;
  call->operands.inner_length = 1;
  call->device = NULL;
  call->has_columns = false;
  call->shape.ndim = call->temporary_count = 0;
  call->lists = 0;
  bool has_tables = false;
  for (int i = 0; i < given; i++) {
    const Buffer *buffer = call->buffers[i] = test_type(L, operation->first_operand + i, TYPE_BUFFER);
    has_tables |= !buffer && lua_istable(L, operation->first_operand + i);
    if (!buffer) continue;
    admit(L, &call->device, buffer);
    call->has_columns |= buffer->object.column != NULL;
    widen_shape(L, &call->shape, &buffer->layout.shape);
  }
  // A call on columns is passed on to Lua as it is.
  if (has_tables && !(call->has_columns && operation->minds_columns)) read_lists(L, call, out);
  check(L, shape_check_size(&call->shape, dtype_of(U8, 1)));
  if (out) {
    check_writable(L, out);
    admit(L, &call->device, out);
  }
  call->in_loops = call->device && device_is_cpu(call->device) && !state_of(L)->emulates_generated;
}

int call_place_results(lua_State *L, Call *call, int out_index, const Shape *shape, Memory memory) {
  Operands *operands = &call->operands;
  if (out_index && operands->count > operands->inputs + 1)
    raise_error(L, "this operation has several results, so it cannot write into one buffer");
  // Inside cuda.fuse, a layout may have no address until now.
  for (int i = 0; i < operands->inputs; i++)
    if (call->buffers[i]) live_for(L, &call->buffers[i]->object, USE_READ);
  if (out_index) live(L, lua_touserdata(L, out_index));
  for (int i = operands->inputs; i < operands->count; i++) {
    if (out_index)
      lua_pushvalue(L, out_index);
    else
      push_buffer(L, call->device, memory, shape, call->result_dtypes[i - operands->inputs], false);
    call->buffers[i] = lua_touserdata(L, -1);
    operands->list[i].view.layout = call->buffers[i]->layout;
  }
  return lua_gettop(L);
}

static void replace_with_copy(lua_State *L, Call *call, int i) {
  const Buffer *original = call->buffers[i];
  Buffer *copy =
      push_buffer(L, call->device, MEMORY_DEVICE, &original->layout.shape, original->layout.dtype, false);
  copy_between(L, copy, original, NULL);
  call->buffers[i] = copy;
  call->temporaries[call->temporary_count++] = copy->object.handle;
}

static const Layout *lay_out(lua_State *L, Call *call, int i) {
  Layout *layout = &call->operands.list[i].view.layout;
  *layout = call->buffers[i]->layout;
  check(L, layout_broadcast(layout, &call->shape));
  return layout;
}

void call_lay_out_inputs(lua_State *L, Call *call, bool elementwise) {
  const Layout *result = &call->buffers[call->operands.inputs]->layout; // any others are new
  for (int i = 0; i < call->operands.inputs; i++) {
    if (!call->buffers[i]) continue;
    const Layout *layout = lay_out(L, call, i);
    bool clashes = layouts_may_overlap(layout, result) && !(elementwise && layouts_identical(layout, result));
    bool is_slow = elementwise && input_is_better_copied(&call->buffers[i]->layout, result, call->in_loops);
    if (!clashes && !is_slow) continue;
    replace_with_copy(L, call, i);
    lay_out(L, call, i);
  }
}

static Status try_launch(lua_State *L, Call *call, const Variant *variant, const Choice *choice,
                         bool is_tuned) {
  for (int i = 0; i < call->operands.count; i++) {
    Use use = i < call->operands.inputs ? USE_READ : USE_WRITE;
    if (call->buffers[i]) call->operands.list[i].view.storage = live_for(L, &call->buffers[i]->object, use);
  }
  Stream *stream = stream_for(L, call->device, NULL);
  if (is_tuned) return compute_launch(choice->tuned, variant, &call->operands, stream);
  return compute_launch_general(choice->generals, variant, &call->operands, stream);
}

// General kernels have no tiles, so they read a large transposed input faster from a copy.
static void copy_transposed(lua_State *L, Call *call, Variant *variant) {
  if (!variant->tiled || variant->kept.size < FEWEST_COPIED) return;
  for (int i = 0; i < call->operands.inputs; i++) {
    if (variant->modes[i] != MODE_TRANSPOSED) continue;
    if (layout_bytes(&call->buffers[i]->layout) > spare_bytes(call->device)) continue;
    replace_with_copy(L, call, i);
    lay_out(L, call, i);
  }
  variant_of_elementwise(variant, &call->operands, call->in_loops);
}

void call_run(lua_State *L, Call *call, Variant *variant) {
  if (variant->kept.size) {
    const Choice *choice = specialisation_choice(L, call, variant);
    bool is_tuned = choice->tuned.first || choose_tuned(L, call->device, 1, operands_bytes(&call->operands));
    if (!is_tuned) copy_transposed(L, call, variant);
    WITH_RETRIES(L, try_launch(L, call, variant, choice, is_tuned));
  }
  for (int i = 0; i < call->temporary_count; i++) handle_release(call->temporaries[i]);
}
