// A call of a reduction: its axes, its options and the shape of its result.
#include "bind/arrays/call.h"

static unsigned read_axes(lua_State *L, int index, int ndim) {
  if (!index || lua_isnil(L, index)) return (1U << ndim) - 1;
  bool listed = lua_istable(L, index);
  unsigned axes = 0;
  for (lua_Integer i = 1, count = listed ? length_of(L, index) : 1; i <= count; i++) {
    if (listed) lua_geti(L, index, i);
    int64_t axis = check_position(L, listed ? -1 : index, ndim, "an axis");
    if (axes >> axis & 1) raise_error(L, "axis %d is named twice", (int)axis + 1);
    axes |= 1U << axis;
    lua_pop(L, listed);
  }
  return axes;
}

typedef struct {
  int axes, out; // stack indices, or 0
  bool keep_axes, skips_nan;
  DType dtype;
} Request;

// Other array libraries name the axis among the options.
static void refuse_named_axis(lua_State *L, int options) {
  static const char *const names[] = {"axis", "axes", "dim"};
  for (int i = 0; lua_istable(L, options) && i < COUNT_OF(names); i++) {
    lua_pushstring(L, names[i]);
    bool is_named = lua_rawget(L, options) != LUA_TNIL;
    lua_pop(L, 1);
    if (!is_named) continue;
    lua_getfield(L, lua_upvalueindex(UPVALUE_DESCRIPTION), "usage");
    raise_error(L, "%s is not an option: the axes come first and count from 1, as in %s", names[i],
                lua_tostring(L, -1));
  }
}

// Leaves the stack as the axes, the `out` option and the receiver.
static Request read_method_arguments(lua_State *L) {
  static const char *const all_names[] = {"skip_nan", "keepdims", "dtype", "out", NULL};
  const char *const *names = operation_of(L)->takes_skip_nan ? all_names : all_names + 1;
  if (self_buffer(L)->object.meaning == MEANING_TEXT) raise_text_arithmetic(L);
  for (int extra = 4; extra <= lua_gettop(L); extra++)
    if (!lua_isnil(L, extra)) raise_error(L, "too many arguments: the options come last, in one table");
  lua_settop(L, 3);
  if (lua_istable(L, 2) && lua_isnil(L, 3) && lua_rawlen(L, 2) == 0)
    lua_rotate(L, 2, 1); // the axes were left out
  refuse_named_axis(L, 3);
  Request request = {.axes = 1};
  lua_pushnil(L);
  lua_insert(L, 3);
  int options = check_dtype_and_options(L, 3, names, &request.dtype);
  request.keep_axes = boolean_option(L, options, "keepdims", false);
  request.skips_nan = names == all_names && boolean_option(L, options, "skip_nan", false);
  if (push_option(L, options, "out")) request.out = 2, lua_replace(L, 3);
  lua_settop(L, 3);
  lua_rotate(L, 1, -1);
  return request;
}

static Shape reduced_shape(const Shape *shape, unsigned axes, bool keep_axes) {
  Shape result = {0};
  for (int axis = 0; axis < shape->ndim; axis++)
    if (keep_axes || !(axes >> axis & 1))
      result.extents[result.ndim++] = axes >> axis & 1 ? 1 : shape->extents[axis];
  return result;
}

// For :into, the axes that the destination lacks or has only one of.
static unsigned axes_missing_from(const Shape *out, const Shape *shape) {
  unsigned axes = 0;
  for (int axis = 0, own = out->ndim - shape->ndim; axis < shape->ndim; axis++, own++)
    if (own < 0 || out->extents[own] == 1) axes |= 1U << axis;
  return axes;
}

static void check_out_shape(lua_State *L, const Shape *out, const Shape *wanted, bool loosely) {
  Layout fitted = {.shape = *out};
  bool fits = loosely || wanted->ndim == 0
                  ? layout_broadcast(&fitted, wanted) == OK && shape_count(out) == shape_count(wanted)
                  : shape_equal(out, wanted);
  if (!fits)
    raise_error(L, "the result has shape %s, and the destination has shape %s", shape_text(wanted).text,
                shape_text(out).text);
}

// Calls the operation's `skipping_nan` with the axes, `out`, the receiver, `keepdims` and the dtype.
static int pass_to_skipping_nan(lua_State *L, const Request *request) {
  lua_getfield(L, lua_upvalueindex(UPVALUE_DESCRIPTION), "skipping_nan");
  lua_insert(L, 1);
  lua_pushboolean(L, request->keep_axes);
  lua_pushstring(L, request->dtype.lanes ? dtype_name(request->dtype) : NULL);
  lua_call(L, lua_gettop(L) - 1, 1);
  return 1;
}

// Pushes the result.
static void run_reduction(lua_State *L, Call *call, int out_index, unsigned axes, const Shape *shape) {
  int result = call_place_results(L, call, out_index, shape);
  Layout *spread = &call->operands.list[call->operands.inputs].view.layout;
  Shape kept = reduced_shape(&call->shape, axes, true);
  check(L, layout_reshape(spread, &kept));
  check(L, layout_broadcast(spread, &call->shape));
  call_lay_out_inputs(L, call, false);
  Reduction reduction = {axes, call->operation->in_order, .reducers = 1};
  while (!call->buffers[reduction.lead]) reduction.lead++;
  Variant variant;
  variant_of_reduction(&variant, &call->operands, call->in_loops, reduction);
  call_run(L, call, &variant);
  lua_settop(L, result);
}

// Copies the gathered result on top of the stack to the destination, which it pushes.
static void store_gathered(lua_State *L, int out_index) {
  int result = lua_gettop(L);
  copy_from(L, lua_touserdata(L, out_index), result, NULL);
  queue_gathered_before_free(L, lua_touserdata(L, result));
  lua_pushvalue(L, out_index);
}

int call_reduction(lua_State *L) {
  const Operation *operation = operation_of(L);
  Form form = operation->form;
  Request request = {.axes = form == FORM_REDUCE_ALONG || form == FORM_REDUCE_KEEPING ? 2 : 0,
                     .out = form == FORM_REDUCE_INTO ? 2 : 0,
                     .keep_axes = form == FORM_REDUCE_INTO || form == FORM_REDUCE_KEEPING};
  if (form == FORM_REDUCE_METHOD) request = read_method_arguments(L);
  if (request.skips_nan) return pass_to_skipping_nan(L, &request);
  const Buffer *out = request.out ? check_type(L, request.out, TYPE_BUFFER, "the destination") : NULL;
  Call call;
  call_read_inputs(L, &call, out);
  if (call.shape.ndim == 0) raise_error(L, "at least one operand must be a buffer");
  if (out && request.dtype.lanes && !dtype_equal(request.dtype, out->layout.dtype))
    raise_error(L, "dtype is %s, and out is %s", dtype_name(request.dtype), dtype_name(out->layout.dtype));
  unsigned axes = out && form == FORM_REDUCE_INTO ? axes_missing_from(&out->layout.shape, &call.shape)
                                                  : read_axes(L, request.axes, call.shape.ndim);
  Shape shape = reduced_shape(&call.shape, axes, request.keep_axes);
  if (out) check_out_shape(L, &out->layout.shape, &shape, form == FORM_REDUCE_INTO);
  for (int axis = 0; axis < call.shape.ndim; axis++)
    if (axes >> axis & 1 && call.shape.extents[axis] == 0 && operation->needs_elements)
      raise_error(L, "there is no least or greatest of nothing: axis %d of shape %s is empty", axis + 1,
                  shape_text(&call.shape).text);
  bool to_value = !out && shape.ndim == 0;
  if (to_value) check_not_recording(L, "read results into Lua (give the reduction an `out`)");

  call_find_typing(L, &call, out ? out->layout.dtype : request.dtype);
  const Shape *gathered_shape = out ? &out->layout.shape : &shape;
  if (!gather_reduction(L, &call, axes, gathered_shape)) {
    run_reduction(L, &call, request.out, axes, &shape);
  } else if (out) {
    store_gathered(L, request.out);
  }
  if (!to_value) return 1;
  Buffer *result = lua_touserdata(L, -1);
  push_only_element(L, result);
  handle_release(result->object.handle);
  return 1;
}
