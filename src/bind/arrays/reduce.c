// A call of a reduction: its axes, its options and the shape of its result.
#include <string.h>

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
  refuse_arithmetic(L, self_buffer(L));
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

static void check_result(lua_State *L, const Buffer *destination, DType dtype, const Shape *wanted,
                         bool loosely) {
  if (!destination) {
    if (wanted->ndim == 0) check_not_recording(L, "read results into Lua (give the reduction an `out`)");
    return;
  }
  if (dtype.lanes && !dtype_equal(dtype, destination->layout.dtype))
    raise_error(L, "dtype is %s, and out is %s", dtype_name(dtype), dtype_name(destination->layout.dtype));
  const Shape *out = &destination->layout.shape;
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
  // A GPU writes a result that is to be a Lua value straight to the host, which saves a copy and a wait.
  bool is_for_host = !out_index && shape->ndim == 0 && !device_is_cpu(call->device);
  int result = call_place_results(L, call, out_index, shape, is_for_host ? MEMORY_PINNED : MEMORY_DEVICE);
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

// Copies the deferred result on top of the stack to the destination, which it pushes.
static void store_deferred(lua_State *L, int out_index) {
  int result = lua_gettop(L);
  copy_from(L, lua_touserdata(L, out_index), result, NULL);
  queue_deferred_before_free(L, lua_touserdata(L, result));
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
  unsigned axes = out && form == FORM_REDUCE_INTO ? axes_missing_from(&out->layout.shape, &call.shape)
                                                  : read_axes(L, request.axes, call.shape.ndim);
  Shape shape = reduced_shape(&call.shape, axes, request.keep_axes);
  check_result(L, out, request.dtype, &shape, form == FORM_REDUCE_INTO);
  for (int axis = 0; axis < call.shape.ndim; axis++)
    if (axes >> axis & 1 && call.shape.extents[axis] == 0 && operation->needs_elements)
      raise_error(L, "there is no least or greatest of nothing: axis %d of shape %s is empty", axis + 1,
                  shape_text(&call.shape).text);
  bool to_value = !out && shape.ndim == 0;

  call_find_specialisation(L, &call, out ? out->layout.dtype : request.dtype);
  const Shape *deferred_shape = out ? &out->layout.shape : &shape;
  if (!defer_reduction(L, &call, axes, deferred_shape)) {
    run_reduction(L, &call, request.out, axes, &shape);
  } else if (out) {
    store_deferred(L, request.out);
  }
  if (!to_value) return 1;
  Buffer *result = lua_touserdata(L, -1);
  if (operation->ends_launcher)
    push_planned_value(L, result);
  else
    push_only_element(L, result);
  handle_release(result->object.handle);
  return 1;
}

// (buffer, axes): gives the axes as a list from 1, in order. Nil stands for all of them.
static int list_axes(lua_State *L) {
  int ndim = self_buffer(L)->layout.shape.ndim, count = 0;
  lua_settop(L, 2);
  unsigned axes = read_axes(L, 2, ndim);
  int64_t list[MAX_AXES];
  for (int axis = 0; axis < ndim; axis++)
    if (axes >> axis & 1) list[count++] = axis + 1;
  push_list(L, list, count);
  return 1;
}

// (buffer, axes, options, the extent of an axis to put first or nil): reads a reduction that Lua carries out,
// as a method's is read. It gives the result's shape, and its dtype if the options choose one.
static int describe_reduction(lua_State *L) {
  enum { AXES = 2, OPTIONS, LEADING };
  lua_settop(L, LEADING);
  const Buffer *buffer = self_buffer(L), *out = NULL;
  DType dtype = push_option(L, OPTIONS, "dtype") ? check_dtype(L, -1) : (DType){0};
  unsigned axes = read_axes(L, AXES, buffer->layout.shape.ndim);
  Shape shape = reduced_shape(&buffer->layout.shape, axes, boolean_option(L, OPTIONS, "keepdims", false));
  if (!lua_isnil(L, LEADING)) {
    if (shape.ndim == MAX_AXES) raise_error(L, "the result would be past the limit of %d axes", MAX_AXES);
    memmove(shape.extents + 1, shape.extents, (size_t)shape.ndim++ * sizeof *shape.extents);
    shape.extents[0] = lua_tointeger(L, LEADING);
  }
  if (push_option(L, OPTIONS, "out")) {
    Device *device = device_of(L, &buffer->object);
    out = check_type(L, -1, TYPE_BUFFER, "the destination");
    admit(L, &device, out);
    refuse_arithmetic(L, out);
    check_writable(L, out);
  }
  check_result(L, out, dtype, &shape, false);
  if (out) dtype = out->layout.dtype;
  push_list(L, shape.extents, shape.ndim);
  lua_pushstring(L, dtype.lanes ? dtype_name(dtype) : NULL);
  return 2;
}

const luaL_Reg REDUCTION_FUNCTIONS[] = {
    {"list_axes", list_axes}, {"describe_reduction", describe_reduction}, {NULL, NULL}};
