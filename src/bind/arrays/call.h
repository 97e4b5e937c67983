// The steps that calls of operators, fused expressions and reductions share, in the order of their use.
#pragma once

#include "bind/memory/buffer.h"
#include "compute/launch.h"

enum { DESCRIPTOR = 2, PLANS, FORM, ARITY, FLAGS }; // upvalues
enum { NEEDS_ELEMENTS = 1, IN_ORDER = 2 };

typedef enum {
  FORM_OPERATOR,
  FORM_CALL,
  FORM_INTO,
  FORM_REDUCE_METHOD,
  FORM_REDUCE_CALL,
  FORM_REDUCE_ALONG,
  FORM_REDUCE_INTO
} Form;

// Operand 0 is the result, and operand i is at stack index `first + i - 1`.
typedef struct {
  int first, count;
  Device *device;
  Shape shape;
  const Buffer *buffers[MAX_OPERANDS];
  Handle *temporaries[MAX_OPERANDS];
  int temporary_count, plan;
  Operand operands[MAX_OPERANDS];
} Call;

static inline int upvalue(lua_State *L, int which) { return (int)lua_tointeger(L, lua_upvalueindex(which)); }

void call_read_operands(lua_State *L, Call *call, int first, const Buffer *out);
// Leaves the plan on the stack, converts the Lua values, and gives the dtype of the result.
DType call_find_plan(lua_State *L, Call *call, DType wanted);
// Gives the stack index of the result, which is new unless `out_index` is one.
int call_place_result(lua_State *L, Call *call, int out_index, const Shape *shape, DType dtype);
// Inputs that the result would overwrite are saved first.
void call_lay_out_inputs(lua_State *L, Call *call, bool elementwise);
void call_run(lua_State *L, Call *call, const Variant *variant);

// reduce.c
int reduce(lua_State *L);
