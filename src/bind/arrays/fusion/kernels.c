// Finds the kernels of a fusion by a key, and describes it to Lua only when that is new.
#include "bind/arrays/fusion/fuser.h"

enum { KEY_WORDS = 4 + MAX_OPERANDS + MAX_RESULTS + (3 + MAX_NODE_INPUTS / 2) * MAX_STEPS };

typedef struct {
  int count;
  uint32_t words[KEY_WORDS];
} Key;

static void add_bytes(Key *key, int a, int b, int c, int d) {
  key->words[key->count++] = (uint32_t)a << 24 | (uint32_t)b << 16 | (uint32_t)c << 8 | (uint32_t)d;
}

static void add_step(Key *key, const Step *step, const Node *node) {
  key->words[key->count++] = (uint32_t)node->specialisation;
  add_bytes(key, node->dtype.scalar, node->dtype.lanes, step->level, step->source_count);
  for (const StepSource *pair = step->sources; pair < step->sources + step->source_count; pair += 2)
    add_bytes(key, pair[0].kind, pair[0].index, pair[1].kind, pair[1].index);
}

static void push_key(lua_State *L, const Fuser *fuser, const Operands *operands, const Variant *variant) {
  const Fusion *fusion = &fuser->fusion;
  const Device *device = stream_device(fuser->pending.stream);
  Key key;
  key.count = 0;
  key.words[key.count++] = (uint32_t)device_key(device);
  key.words[key.count++] = variant_key(variant);
  key.words[key.count++] = variant->steady;
  add_bytes(&key, variant->team > 0, fusion->leaf_count, fusion->root_count, fusion->step_count);
  for (int i = 0; i < operands->count; i++) {
    const Operand *operand = &operands->list[i];
    add_bytes(&key, operand->view.layout.dtype.scalar, operand->view.layout.dtype.lanes, operand->level,
              variant->modes[i]);
  }
  for (int i = 0; i < fusion->root_count; i++) key.words[key.count++] = (uint32_t)fusion->root_steps[i];
  for (const Step *step = fusion->steps; step < fusion->steps + fusion->step_count; step++)
    add_step(&key, step, &fuser->pending.nodes[step->node]);
  // The general kernels are listed in this order, which follows that of the calls.
  for (int place = 0; place < fusion->step_count; place++) key.words[key.count++] = fusion->order[place];
  lua_pushlstring(L, (const char *)key.words, (size_t)key.count * sizeof *key.words);
}

static void push_value(lua_State *L, DType dtype, Level level) {
  static const char *const levels[] = {[LEVEL_ROW] = "row", [LEVEL_INNER] = "inner"};
  lua_newtable(L);
  set_string_field(L, "dtype", dtype_name(dtype));
  set_string_field(L, "level", levels[level]);
}

// `numbers` has the place of each step in Lua's list.
static void push_step(lua_State *L, const Step *step, const Node *node, const int *numbers) {
  push_value(L, node->dtype, step->level);
  push_fusion_entry(L, state_of(L), EXPRESSIONS);
  lua_rawgeti(L, -1, node->specialisation);
  lua_setfield(L, -3, "expression");
  lua_pop(L, 1);
  lua_newtable(L);
  for (int i = 0; i < step->source_count; i++) {
    StepSource source = step->sources[i];
    lua_newtable(L);
    if (source.kind == SOURCE_STEP) set_integer_field(L, "step", numbers[source.index]);
    if (source.kind == SOURCE_LEAF) set_integer_field(L, "leaf", source.index + 1);
    lua_rawseti(L, -2, i + 1);
  }
  lua_setfield(L, -2, "sources");
}

// As a cuda.Fusion.
static void push_fusion(lua_State *L, const Fusion *fusion, const PendingGraph *pending) {
  lua_newtable(L);
  lua_newtable(L);
  for (int i = 0; i < fusion->leaf_count; i++) {
    const Leaf *leaf = &fusion->leaves[i];
    bool is_inner_constant = leaf->level == LEVEL_INNER && leaf->input->kind == INPUT_CONSTANT;
    push_value(L, leaf->input->view.layout.dtype, is_inner_constant ? LEVEL_ITEM : leaf->level);
    lua_rawseti(L, -2, i + 1);
  }
  lua_setfield(L, -2, "leaves");

  int numbers[MAX_STEPS];
  lua_newtable(L);
  for (int number = 1; number <= fusion->step_count; number++) {
    int index = fusion->order[fusion->step_count - number];
    numbers[index] = number;
    push_step(L, &fusion->steps[index], &pending->nodes[fusion->steps[index].node], numbers);
    lua_rawseti(L, -2, number);
  }
  lua_setfield(L, -2, "steps");

  lua_newtable(L);
  for (int i = 0; i < fusion->root_count; i++) {
    lua_pushinteger(L, numbers[fusion->root_steps[i]]);
    lua_rawseti(L, -2, i + 1);
  }
  lua_setfield(L, -2, "outputs");
}

const Choice *fusion_choice(lua_State *L, const Fuser *fuser, const Operands *operands,
                            const Variant *variant) {
  const State *state = state_of(L);
  push_fusion_entry(L, state, FUSED_KERNELS);
  push_key(L, fuser, operands, variant);
  lua_pushvalue(L, -1);
  if (lua_rawget(L, -3) == LUA_TNIL) {
    lua_pop(L, 1);
    push_fusion_entry(L, state, PREPARE_FUNCTION);
    push_fusion(L, &fuser->fusion, &fuser->pending);
    push_choice(L, stream_device(fuser->pending.stream), variant, operands->count);
    lua_pushvalue(L, -2);
    lua_pushvalue(L, -2);
    lua_rawset(L, -5);
  }
  return lua_touserdata(L, -1);
}
