// Calls of operators, fused expressions and reductions. Lua is asked for the types of a call, and then for a
// kernel, only the first time that each is needed: the answers are kept in tables with integer keys.
#include "bind/arrays/call.h"

#include "bind/arrays/constant.h"
#include "bind/kernels/kernel.h"

enum { PLAN_SOURCE = 1, PLAN_KERNELS }; // a plan's user values
enum { VECTOR_CODES = 64, INTEGER_CODE = 128, FLOAT_CODE, BOOLEAN_CODE, NO_CODE, FIT_CODES = 256 };

typedef struct {
  DType types[MAX_OPERANDS]; // of the result, and of each Lua value
  Bound bounds[MAX_OPERANDS];
} Plan;

static void admit(lua_State *L, Call *call, const Buffer *buffer) {
  const Storage *storage = live(L, &buffer->object);
  if (storage->memory != MEMORY_DEVICE)
    raise_error(L, "cannot compute on a buffer in %s memory; move it with :to(device)",
                MEMORY_NAMES[storage->memory]);
  Device *device = storage->resource.device;
  if (call->device && call->device != device)
    raise_error(L, "the operands are on two devices, %s and %s; move one with :to", call->device->label,
                device->label);
  call->device = device;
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

// Lists stand for vectors, and take their type from the buffers.
static int operand_code(lua_State *L, const Call *call, int i) {
  int index = call->first + i - 1, type = lua_type(L, index);
  if (call->buffers[i]) return dtype_code(call->buffers[i]->layout.dtype);
  if (type == LUA_TNUMBER) return lua_isinteger(L, index) ? INTEGER_CODE : FLOAT_CODE;
  if (type == LUA_TBOOLEAN) return BOOLEAN_CODE;
  const Vector *vector = test_type(L, index, TYPE_VECTOR);
  if (vector) return VECTOR_CODES + dtype_code(vector->dtype);
  int64_t lanes = type == LUA_TTABLE ? (int64_t)lua_rawlen(L, index) : 0;
  if (lanes < 2 || lanes > MAX_LANES)
    raise_expected(L, index, "an operand", "a buffer, a number or a vector");
  bool whole = true;
  for (int lane = 1; lane <= lanes; lane++) {
    lua_rawgeti(L, index, lane);
    whole = whole && lua_isinteger(L, -1);
    lua_pop(L, 1);
  }
  return (whole ? INTEGER_CODE : FLOAT_CODE) + 8 * (int)(lanes - 1);
}

__attribute__((noreturn)) static void raise_usage(lua_State *L, int arity, int given) {
  if (lua_getfield(L, lua_upvalueindex(DESCRIPTOR), "usage") == LUA_TSTRING)
    raise_error(L, "too %s arguments: write %s", given < arity ? "few" : "many", lua_tostring(L, -1));
  raise_error(L, "this operation takes %d operand%s, not %d", arity, arity == 1 ? "" : "s", given);
}

void call_read_operands(lua_State *L, Call *call, int first, const Buffer *out) {
  int arity = upvalue(L, ARITY), given = lua_gettop(L) - first + 1;
  if (given != arity) raise_usage(L, arity, (int)max64(given, 0));
  luaL_checkstack(L, 2 * MAX_OPERANDS + 16, NULL);
  call->first = first;
  call->count = arity + 1;
  call->device = NULL;
  call->shape.ndim = call->temporary_count = 0;
  call->buffers[0] = out;
  for (int i = 1; i <= arity; i++) {
    const Buffer *buffer = call->buffers[i] = test_type(L, first + i - 1, TYPE_BUFFER);
    if (!buffer) continue;
    admit(L, call, buffer);
    widen_shape(L, &call->shape, &buffer->layout.shape);
  }
  check(L, shape_check_size(&call->shape, dtype_of(U8, 1)));
  if (!out) return;
  check_writable(L, out);
  admit(L, call, out);
}

// Replaces the table on top of the stack with its table at `key`, which it makes if need be.
static void descend(lua_State *L, lua_Integer key) {
  if (lua_rawgeti(L, -1, key) == LUA_TNIL) {
    lua_pop(L, 1);
    lua_newtable(L);
    lua_pushvalue(L, -1);
    lua_rawseti(L, -3, key);
  }
  lua_replace(L, -2);
}

static void push_operand_type(lua_State *L, int code) {
  static const char *const values[8] = {"integer", "float", "boolean"}, *const needs[] = {"", " f32", " f64"};
  if (code >= INTEGER_CODE)
    lua_pushfstring(L, "%s %d%s", values[code % 8], (code % FIT_CODES - INTEGER_CODE) / 8 + 1,
                    needs[code / FIT_CODES]);
  else
    lua_pushfstring(L, "%s %s", code < VECTOR_CODES ? "buffer" : "vector",
                    dtype_name(dtype_from_code(code % VECTOR_CODES)));
}

static void make_plan(lua_State *L, const Call *call, const int *codes, DType wanted) {
  Plan *plan = lua_newuserdatauv(L, sizeof *plan, 2);
  lua_getfield(L, lua_upvalueindex(DESCRIPTOR), "plan");
  lua_newtable(L);
  for (int i = 1; i < call->count; i++) {
    push_operand_type(L, codes[i]);
    lua_rawseti(L, -2, i);
  }
  lua_pushstring(L, wanted.lanes ? dtype_name(wanted) : NULL);
  lua_call(L, 2, 1);
  for (int i = 0; i < call->count; i++) {
    lua_rawgeti(L, -1, i);
    plan->types[i] = check_dtype(L, -1);
    lua_pop(L, 1);
  }
  bool has_bounds = lua_getfield(L, -1, "bounds") == LUA_TTABLE;
  for (int i = 0; i < call->count; i++) {
    static const char *const bounds[] = {"none", "lower", "upper", NULL};
    plan->bounds[i] = NO_BOUND;
    if (!has_bounds) continue;
    lua_rawgeti(L, -1, i);
    plan->bounds[i] = (Bound)luaL_checkoption(L, -1, "none", bounds);
    lua_pop(L, 1);
  }
  lua_pop(L, 1);
  lua_setiuservalue(L, -2, PLAN_SOURCE);
  lua_newtable(L);
  lua_setiuservalue(L, -2, PLAN_KERNELS);
}

static const Plan *push_plan(lua_State *L, const Call *call, const int *codes, DType wanted) {
  lua_pushvalue(L, lua_upvalueindex(PLANS));
  for (int i = 1; i < call->count; i++) descend(L, codes[i]);
  int wanted_code = wanted.lanes ? dtype_code(wanted) : NO_CODE;
  if (lua_rawgeti(L, -1, wanted_code) == LUA_TNIL) {
    lua_pop(L, 1);
    make_plan(L, call, codes, wanted);
    lua_pushvalue(L, -1);
    lua_rawseti(L, -3, wanted_code);
  }
  return lua_touserdata(L, -1);
}

// Adds to the code of each Lua number that the plan would lose, and gives whether there is one.
static bool mark_misfits(lua_State *L, const Call *call, const Plan *plan, int *codes) {
  bool found = false;
  for (int i = 1; i < call->count; i++) {
    Fit fit = codes[i] >= INTEGER_CODE ? constant_fit(L, call->first + i - 1, plan->types[i]) : FITS;
    codes[i] += (int)fit * FIT_CODES;
    found = found || fit != FITS;
  }
  return found;
}

DType call_find_plan(lua_State *L, Call *call, DType wanted) {
  int codes[MAX_OPERANDS] = {0};
  for (int i = 1; i < call->count; i++) codes[i] = operand_code(L, call, i);
  if (!call->device) raise_error(L, "at least one operand must be a buffer");
  const Plan *plan = push_plan(L, call, codes, wanted);
  if (mark_misfits(L, call, plan, codes)) plan = push_plan(L, call, codes, wanted);
  call->plan = lua_gettop(L);
  for (int i = 1; i < call->count; i++) {
    Operand *operand = &call->operands[i];
    operand->is_constant = !call->buffers[i];
    operand->constant = (Element){{0}};
    if (operand->is_constant)
      check(L, to_constant(L, call->first + i - 1, plan->types[i], plan->bounds[i], &operand->constant));
  }
  return plan->types[0];
}

static void replace_with_copy(lua_State *L, Call *call, int i) {
  const Buffer *original = call->buffers[i];
  Buffer *copy =
      push_buffer(L, call->device, MEMORY_DEVICE, &original->layout.shape, original->layout.dtype, false);
  copy_between(L, copy, original, NULL);
  call->buffers[i] = copy;
  call->temporaries[call->temporary_count++] = copy->object.handle;
}

void call_lay_out_inputs(lua_State *L, Call *call, bool elementwise) {
  const Layout *result = &call->buffers[0]->layout;
  for (int i = 1; i < call->count; i++) {
    if (!call->buffers[i]) continue;
    Layout *layout = &call->operands[i].view.layout;
    *layout = call->buffers[i]->layout;
    check(L, layout_broadcast(layout, &call->shape));
    bool clashes = layouts_may_overlap(layout, result) && !(elementwise && layouts_identical(layout, result));
    if (!clashes && !(elementwise && operand_is_transposed(&call->buffers[i]->layout, result))) continue;
    replace_with_copy(L, call, i);
    *layout = call->buffers[i]->layout;
    check(L, layout_broadcast(layout, &call->shape));
  }
}

// Leaves a list of the variant's entries on the stack.
static void push_kernels(lua_State *L, const Call *call, const Variant *variant) {
  lua_getiuservalue(L, call->plan, PLAN_KERNELS);
  descend(L, (lua_Integer)(uintptr_t)call->device);
  lua_Integer key = (lua_Integer)variant_key(variant, call->count);
  if (lua_rawgeti(L, -1, key) != LUA_TNIL) return;
  lua_pop(L, 1);
  lua_getfield(L, lua_upvalueindex(DESCRIPTOR), "build");
  lua_getiuservalue(L, call->plan, PLAN_SOURCE);
  push_device(L, call->device);
  lua_newtable(L);
  for (int i = 0; i < call->count; i++) {
    lua_pushinteger(L, variant->modes[i]);
    lua_rawseti(L, -2, i);
  }
  const int facts[] = {variant->packet, variant->kept.count, variant->reduced.count, variant->wide,
                       variant->across};
  for (int i = 0; i < COUNT_OF(facts); i++) lua_pushinteger(L, facts[i]);
  lua_call(L, 3 + COUNT_OF(facts), 1);
  lua_pushvalue(L, -1);
  lua_rawseti(L, -3, key);
}

static Status try_launch(lua_State *L, Call *call, const Variant *variant, const Function *const *functions) {
  for (int i = 0; i < call->count; i++)
    if (call->buffers[i]) call->operands[i].view.storage = live(L, &call->buffers[i]->object);
  Stream *stream = stream_for(L, call->device, NULL);
  if (variant->reduced.count)
    return compute_reduction(functions, variant, call->operands, call->count, stream);
  return compute_elementwise(functions[0], variant, call->operands, call->count, stream);
}

void call_run(lua_State *L, Call *call, const Variant *variant) {
  if (variant->kept.size) {
    push_kernels(L, call, variant);
    const Function *functions[2] = {0};
    for (int i = 0; i < (variant->reduced.count ? 2 : 1); i++) {
      lua_rawgeti(L, -1 - i, i + 1);
      functions[i] = &((Entry *)lua_touserdata(L, -1))->function;
    }
    WITH_RETRIES(L, try_launch(L, call, variant, functions));
  }
  for (int i = 0; i < call->temporary_count; i++) handle_release(call->temporaries[i]);
}

int call_place_result(lua_State *L, Call *call, int out_index, const Shape *shape, DType dtype) {
  if (!out_index) call->buffers[0] = push_buffer(L, call->device, MEMORY_DEVICE, shape, dtype, false);
  call->operands[0].is_constant = false;
  call->operands[0].view.layout = call->buffers[0]->layout;
  return out_index ? out_index : lua_gettop(L);
}

static int elementwise(lua_State *L) {
  Form form = (Form)upvalue(L, FORM);
  if (form == FORM_OPERATOR && lua_gettop(L) == 2 && upvalue(L, ARITY) == 1 && lua_rawequal(L, 1, 2))
    lua_settop(L, 1); // as Lua calls __unm
  const Buffer *out =
      form == FORM_INTO ? check_type(L, 2, TYPE_BUFFER, "the destination (call :into with a colon)") : NULL;
  Call call;
  call_read_operands(L, &call, 1 + (int)form, out);
  DType dtype = call_find_plan(L, &call, out ? out->layout.dtype : (DType){0});
  if (out) call.shape = out->layout.shape;
  int result = call_place_result(L, &call, out ? 2 : 0, &call.shape, dtype);
  call_lay_out_inputs(L, &call, true);
  Variant variant;
  variant_of_elementwise(&variant, call.operands, call.count);
  call_run(L, &call, &variant);
  lua_pushvalue(L, result);
  return 1;
}

// (descriptor, table of plans, form, number of operands, flags): a function that carries out the operation.
static int bind_operation(lua_State *L) {
  static const char *const forms[] = {"operator",    "call",         "into",        "reduce method",
                                      "reduce call", "reduce along", "reduce into", NULL};
  Form form = (Form)luaL_checkoption(L, 3, NULL, forms);
  if (luaL_checkinteger(L, 4) > MAX_INPUTS)
    raise_error(L, "an operation has a limit of %d operands", MAX_INPUTS);
  lua_settop(L, 5);
  lua_pushinteger(L, form);
  lua_replace(L, 3);
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_insert(L, 1);
  lua_pushcclosure(L, form < FORM_REDUCE_METHOD ? elementwise : reduce, FLAGS);
  return 1;
}

void open_compute(lua_State *L) {
  static const luaL_Reg functions[] = {{"bind_operation", bind_operation}, {NULL, NULL}};
  define_functions(L, functions);
}
