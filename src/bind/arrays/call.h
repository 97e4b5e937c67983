// The steps that calls of operators, fused expressions and reductions share, in the order of their use. A
// call stays in C: Lua is asked for an expression or a kernel only the first time that each is needed, and
// the answers are kept in tables with integer keys.
//
// For example, `x + 1` for a dense f32 buffer finds its specialisation by the key (f32 buffer, Lua integer).
// That says the result is f32, so one is allocated. The layouts then give a variant, here "flat, constant,
// flat, in packets of 4", whose key finds the kernel.
#pragma once

#include "bind/arrays/constant.h"
#include "bind/arrays/tuning.h"
#include "bind/tables/column.h"

enum { MAX_ARITY = 16, MAX_OPERATION_RESULTS = 4 };

// The upvalues of an operation, after the module's state.
enum { UPVALUE_DESCRIPTION = 2, UPVALUE_SPECIALISATIONS, UPVALUE_OPERATION };

typedef enum {
  FORM_OPERATOR,
  FORM_CALL,
  FORM_INTO,
  FORM_REDUCE_METHOD,
  FORM_REDUCE_CALL,
  FORM_REDUCE_ALONG,
  FORM_REDUCE_KEEPING, // along some axes, which the result keeps
  FORM_REDUCE_INTO,
  FORM_COUNT,
} Form;

typedef struct {
  Form form;
  int arity, first_operand; // on the stack
  bool needs_elements;      // a reduction of nothing is an error
  bool in_order;            // a reduction's `i` counts in row-major order
  bool takes_skip_nan;
  bool minds_columns; // its row has a rule for text and times
  bool fuses;
  bool ends_launcher; // its launcher returns a Lua value of it as it is, so a call plan can repeat the read
} Operation;

// An operation for certain types of operand. Its user values are its expression, and the kernels made from
// that.
typedef struct {
  DType leaves[MAX_ARITY], results[MAX_OPERATION_RESULTS];
  Bound bounds[MAX_ARITY];
  bool may_square[MAX_ARITY];
  int result_count;
  int number; // by which cuda.fuse finds its expression, or 0 until then
} Specialisation;

enum { SPECIALISATION_EXPRESSION = 1, SPECIALISATION_KERNELS };

typedef struct {
  const Operation *operation;
  Device *device;
  bool in_loops, has_columns;
  Shape shape;
  const Buffer *buffers[MAX_OPERANDS]; // NULL for a Lua value
  unsigned lists;                      // a bit for each input that is a list, and is to become a buffer
  Shape list_shapes[MAX_ARITY];
  Handle *temporaries[MAX_ARITY];
  int temporary_count;
  int specialisation; // on the stack
  DType result_dtypes[MAX_OPERATION_RESULTS];
  Operands operands;
} Call;

static inline const Operation *operation_of(lua_State *L) {
  return lua_touserdata(L, lua_upvalueindex(UPVALUE_OPERATION));
}

// Refuses a buffer that kernels cannot reach, or that is not on the device of the others, if that is set.
void admit(lua_State *L, Device **joint, const Buffer *buffer);

// `out` is the destination, or NULL.
void call_read_inputs(lua_State *L, Call *call, const Buffer *out);
// specialisation.c. Leaves the specialisation on the stack, converts the Lua values and lists, and notes the
// dtypes of the results.
void call_find_specialisation(lua_State *L, Call *call, DType wanted);
// Pushes the results: the destination at `out_index`, or if that is 0, new buffers. Gives the last's index.
int call_place_results(lua_State *L, Call *call, int out_index, const Shape *shape, Memory memory);
// Inputs that a result would overwrite are saved first.
void call_lay_out_inputs(lua_State *L, Call *call, bool elementwise);
void call_run(lua_State *L, Call *call, Variant *variant);

// This is in specialisation.c. It leaves the Choice on the stack, which keeps the kernels alive.
const Choice *specialisation_choice(lua_State *L, const Call *call, const Variant *variant);

// fusion/defer.c. Inside cuda.fuse, each gives whether it has deferred the call, and then pushes the result.
bool defer_elementwise(lua_State *L, const Call *call);
bool defer_reduction(lua_State *L, const Call *call, unsigned axes, const Shape *shape);

// planned_call.c. Pushes the one element, for a launcher to return as it is.
void push_planned_value(lua_State *L, const Buffer *buffer);

// reduce.c
int call_reduction(lua_State *L);
extern const luaL_Reg REDUCTION_FUNCTIONS[];
