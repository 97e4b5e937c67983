// Makes the Lua functions of operations, and carries out the elementwise ones.
#include "bind/arrays/call.h"
#include "bind/arrays/list.h"

static int call_elementwise(lua_State *L) {
  const Operation *operation = operation_of(L);
  if (operation->form == FORM_OPERATOR && operation->arity == 1 && lua_gettop(L) == 2 &&
      lua_rawequal(L, 1, 2))
    lua_settop(L, 1); // as Lua calls __unm
  int out_index = operation->form == FORM_INTO ? 2 : 0;
  const Buffer *out = NULL;
  if (out_index) out = check_type(L, out_index, TYPE_BUFFER, "the destination (call :into with a colon)");
  Call call;
  call_read_inputs(L, &call, out);
  if (call.has_columns && operation->minds_columns) {
    lua_getfield(L, lua_upvalueindex(UPVALUE_DESCRIPTION), "columns");
    lua_getfield(L, lua_upvalueindex(UPVALUE_DESCRIPTION), "operate");
    lua_rotate(L, 1, 2);
    lua_call(L, lua_gettop(L) - 1, 1);
    return 1;
  }
  call_find_specialisation(L, &call, out ? out->layout.dtype : (DType){0});
  if (!out && defer_elementwise(L, &call)) return 1;
  if (out) call.shape = out->layout.shape;
  int last_result = call_place_results(L, &call, out_index, &call.shape, MEMORY_DEVICE);
  call_lay_out_inputs(L, &call, true);
  Variant variant;
  variant_of_elementwise(&variant, &call.operands, call.in_loops);
  call_run(L, &call, &variant);
  lua_settop(L, last_result);
  return call.operands.count - call.operands.inputs;
}

// Before the operands come the object that is called, and a destination or the axes. A method's arguments
// are first put in that order.
static const struct {
  const char *name;
  int first_operand;
  lua_CFunction call;
} FORMS[FORM_COUNT] = {
    [FORM_OPERATOR] = {"operator", 1, call_elementwise},
    [FORM_CALL] = {"call", 2, call_elementwise},
    [FORM_INTO] = {"into", 3, call_elementwise},
    [FORM_REDUCE_METHOD] = {"reduce method", 3, call_reduction},
    [FORM_REDUCE_CALL] = {"reduce call", 2, call_reduction},
    [FORM_REDUCE_ALONG] = {"reduce along", 3, call_reduction},
    [FORM_REDUCE_KEEPING] = {"reduce keeping", 3, call_reduction},
    [FORM_REDUCE_INTO] = {"reduce into", 3, call_reduction},
};

// (a cuda.Operation, its table of specialisations, form): a function that carries out the operation.
static int bind_operation(lua_State *L) {
  const char *names[FORM_COUNT + 1] = {0};
  for (int i = 0; i < FORM_COUNT; i++) names[i] = FORMS[i].name;
  Form form = (Form)check_choice(L, 3, "form", names);
  lua_getfield(L, 1, "arity");
  int64_t arity = check_integer(L, -1, "the arity");
  if (arity > MAX_ARITY) raise_error(L, "an operation has a limit of %d operands", MAX_ARITY);
  Operation operation = {form,
                         (int)arity,
                         FORMS[form].first_operand,
                         .needs_elements = boolean_option(L, 1, "needs_elements", false),
                         .in_order = boolean_option(L, 1, "in_order", false),
                         .ends_launcher = boolean_option(L, 1, "ends_launcher", false),
                         .fuses = boolean_option(L, 1, "fuses", false),
                         .minds_columns = lua_getfield(L, 1, "columns") != LUA_TNIL,
                         .takes_skip_nan = lua_getfield(L, 1, "skipping_nan") != LUA_TNIL};
  lua_settop(L, 2);
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_insert(L, 1);
  *(Operation *)lua_newuserdatauv(L, sizeof operation, 0) = operation;
  lua_pushcclosure(L, FORMS[form].call, UPVALUE_OPERATION);
  return 1;
}

// (an operand, whether a list stands for a buffer): a cuda.Operand.
static int operand_type(lua_State *L) {
  const Buffer *buffer = test_type(L, 1, TYPE_BUFFER);
  if (buffer) {
    push_operand_type(L, buffer_operand(buffer->layout.dtype));
  } else if (lua_istable(L, 1) && lua_toboolean(L, 2)) {
    list_flatten(L, 1);
    push_operand_type(L, list_operand(L, 1));
  } else {
    push_operand_type(L, value_operand(L, 1));
  }
  return 1;
}

// (boolean): whether the CPU device runs the GPU's form of generated kernels, so that specs can check it.
static int emulate_generated(lua_State *L) {
  state_of(L)->emulates_generated = lua_toboolean(L, 1);
  return 0;
}

static int emulates_generated(lua_State *L) {
  lua_pushboolean(L, state_of(L)->emulates_generated);
  return 1;
}

void open_operations(lua_State *L) {
  static const luaL_Reg functions[] = {{"bind_operation", bind_operation},
                                       {"operand_type", operand_type},
                                       {"emulate_generated", emulate_generated},
                                       {"emulates_generated", emulates_generated},
                                       {NULL, NULL}};
  define_functions(L, functions);
  define_functions(L, REDUCTION_FUNCTIONS);
}
