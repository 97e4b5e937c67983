// A specialisation is an operation for certain types of operand: its expression, and the kernels made from
// that.
#include <string.h>

#include "bind/arrays/call.h"
#include "bind/arrays/list.h"

enum { MODE_BITS = 3 };
_Static_assert(MODE_COUNT <= 1 << MODE_BITS && (MAX_ARITY + MAX_OPERATION_RESULTS) * MODE_BITS <= 64,
               "the modes fit their key");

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

static lua_Integer key_of(OperandType type) {
  uint32_t key;
  _Static_assert(sizeof key == sizeof type, "the key is the whole type");
  memcpy(&key, &type, sizeof key);
  return key;
}

// Of item `i` of the list on top of the stack. It leaves the item there.
static DType read_item_dtype(lua_State *L, int i) {
  lua_rawgeti(L, -1, i + 1);
  lua_getfield(L, -1, "dtype");
  DType dtype = check_dtype(L, -1);
  lua_pop(L, 1);
  return dtype;
}

// From the expression on top of the stack.
static void read_specialisation(lua_State *L, Specialisation *specialisation, int inputs) {
  int expression = lua_gettop(L);
  lua_getfield(L, expression, "leaves");
  for (int i = 0; i < inputs; i++) {
    specialisation->leaves[i] = read_item_dtype(L, i);
    specialisation->bounds[i] = (Bound)choice_option(L, lua_gettop(L), "bound", BOUND_NAMES);
    specialisation->may_square[i] = boolean_option(L, expression + 2, "may_square", false);
    lua_settop(L, expression + 1);
  }
  lua_getfield(L, expression, "outputs");
  specialisation->result_count = (int)lua_rawlen(L, -1);
  if (specialisation->result_count < 1 || specialisation->result_count > MAX_OPERATION_RESULTS)
    raise_error(L, "a kernel has 1 to %d results, not %d", MAX_OPERATION_RESULTS,
                specialisation->result_count);
  for (int i = 0; i < specialisation->result_count; i++) {
    specialisation->results[i] = read_item_dtype(L, i);
    lua_pop(L, 1);
  }
  lua_settop(L, expression);
}

static void make_specialisation(lua_State *L, const Call *call, const OperandType *types, DType wanted) {
  Specialisation *specialisation = lua_newuserdatauv(L, sizeof *specialisation, 2);
  specialisation->number = 0;
  lua_getfield(L, lua_upvalueindex(UPVALUE_DESCRIPTION), "express");
  lua_newtable(L);
  for (int i = 0; i < call->operands.inputs; i++) {
    push_operand_type(L, types[i]);
    lua_rawseti(L, -2, i + 1);
  }
  lua_pushstring(L, wanted.lanes ? dtype_name(wanted) : NULL);
  push_device(L, call->device);
  lua_call(L, 3, 1);
  read_specialisation(L, specialisation, call->operands.inputs);
  lua_setiuservalue(L, -2, SPECIALISATION_EXPRESSION);
  lua_newtable(L);
  lua_setiuservalue(L, -2, SPECIALISATION_KERNELS);
}

static const Specialisation *push_specialisation(lua_State *L, const Call *call, const OperandType *types,
                                                 DType wanted) {
  lua_pushvalue(L, lua_upvalueindex(UPVALUE_SPECIALISATIONS));
  for (int i = 0; i < call->operands.inputs; i++) descend(L, key_of(types[i]));
  lua_Integer key = key_of(buffer_operand(wanted));
  if (lua_rawgeti(L, -1, key) == LUA_TNIL) {
    lua_pop(L, 1);
    make_specialisation(L, call, types, wanted);
    lua_pushvalue(L, -1);
    lua_rawseti(L, -3, key);
  }
  return lua_touserdata(L, -1);
}

// Marks each Lua number that the specialisation would lose, and gives whether there is one.
static bool mark_lost_numbers(lua_State *L, const Call *call, const Specialisation *specialisation,
                              OperandType *types) {
  bool found = false;
  for (int i = 0; i < call->operands.inputs; i++) {
    if (types[i].source < FROM_INTEGER) continue;
    types[i].fit = (uint8_t)(call->lists >> i & 1 ? list_fit : constant_fit)(
        L, call->operation->first_operand + i, specialisation->leaves[i]);
    found = found || types[i].fit != FITS;
  }
  return found;
}

void call_find_specialisation(lua_State *L, Call *call, DType wanted) {
  Operands *operands = &call->operands;
  int first = call->operation->first_operand;
  OperandType types[MAX_ARITY] = {0};
  for (int i = 0; i < operands->inputs; i++) {
    if (call->buffers[i])
      types[i] = buffer_operand(call->buffers[i]->layout.dtype);
    else if (call->lists >> i & 1)
      types[i] = list_operand(L, first + i);
    else
      types[i] = value_operand(L, first + i);
  }
  if (!call->device) raise_error(L, "at least one operand must be a buffer");
  const Specialisation *specialisation = push_specialisation(L, call, types, wanted);
  if (mark_lost_numbers(L, call, specialisation, types))
    specialisation = push_specialisation(L, call, types, wanted);
  call->specialisation = lua_gettop(L);

  operands->count = operands->inputs + specialisation->result_count;
  memcpy(call->result_dtypes, specialisation->results, sizeof specialisation->results);
  for (int i = 0; i < operands->count; i++) {
    Operand *operand = &operands->list[i];
    if (call->lists >> i & 1) {
      call->buffers[i] = push_list_buffer(L, first + i, &call->list_shapes[i], specialisation->leaves[i],
                                          specialisation->bounds[i], call->device);
      lua_replace(L, first + i);
    }
    operand->is_constant = i < operands->inputs && !call->buffers[i];
    operand->level = LEVEL_ITEM;
    operand->constant = (Element){{0}};
    if (!operand->is_constant) continue;
    operand->view.layout.dtype = specialisation->leaves[i];
    check(L, to_constant(L, first + i, specialisation->leaves[i], specialisation->bounds[i],
                         &operand->constant));
  }
}

const Choice *specialisation_choice(lua_State *L, const Call *call, const Variant *variant) {
  uint64_t modes = 0;
  for (int i = 0; i < call->operands.count; i++) modes = modes << MODE_BITS | variant->modes[i];
  lua_Integer device = device_key(call->device);
  lua_getiuservalue(L, call->specialisation, SPECIALISATION_KERNELS);
  descend(L, device << 32 | variant_key(variant));
  if (lua_rawgeti(L, -1, (lua_Integer)modes) == LUA_TNIL) {
    lua_pop(L, 1);
    lua_getfield(L, lua_upvalueindex(UPVALUE_DESCRIPTION), "prepare");
    lua_getiuservalue(L, call->specialisation, SPECIALISATION_EXPRESSION);
    push_choice(L, call->device, variant, call->operands.count);
    lua_pushvalue(L, -1);
    lua_rawseti(L, -3, (lua_Integer)modes);
  }
  return lua_touserdata(L, -1);
}
