// What a column's numbers stand for: positions in a list of labels, or times.
#include <stdlib.h>
#include <string.h>

#include "bind/memory/buffer.h"

// The table has weak keys. Owners have no room for a user value, and most buffers need none.
static void push_labels(lua_State *L, int index) {
  index = lua_absindex(L, index);
  lua_rawgeti(L, LUA_REGISTRYINDEX, state_of(L)->labels_ref);
  lua_pushvalue(L, index);
  lua_rawget(L, -2);
  lua_remove(L, -2);
}

// Gives the buffer at `index` the labels on top of the stack, and pops them.
static void keep_labels(lua_State *L, int index) {
  index = lua_absindex(L, index);
  lua_rawgeti(L, LUA_REGISTRYINDEX, state_of(L)->labels_ref);
  lua_pushvalue(L, index);
  lua_rotate(L, -3, -1);
  lua_rawset(L, -3);
  lua_pop(L, 1);
}

void inherit_meaning(lua_State *L) {
  Meaning meaning = ((const Object *)lua_touserdata(L, 1))->meaning;
  if (meaning == MEANING_TEXT) {
    push_labels(L, 1);
    keep_labels(L, -2);
  }
  ((Object *)lua_touserdata(L, -1))->meaning = (uint8_t)meaning;
}

void check_same_labels(lua_State *L, int source) {
  push_labels(L, 1);
  push_labels(L, source);
  if (!lua_rawequal(L, -1, -2))
    raise_error(L, "cannot copy text that has other labels; use cuda.where or cuda.concat, which match them");
  lua_pop(L, 2);
}

void raise_text_arithmetic(lua_State *L) {
  raise_error(L,
              "there is no arithmetic on text; compare it with :eq, :ne or :isin, or use its positions, "
              "which :view(\"i32\") gives");
}

int get_labels(lua_State *L, void *self) {
  if (((const Object *)self)->meaning != MEANING_TEXT) return 0;
  push_labels(L, 1);
  return 1;
}

int get_time(lua_State *L, void *self) {
  if (((const Object *)self)->meaning != MEANING_TIME) return 0;
  lua_pushboolean(L, true);
  return 1;
}

// (any value): the labels of text, true for times, and otherwise nil.
static int meaning_of(lua_State *L) {
  Buffer *buffer = test_type(L, 1, TYPE_BUFFER);
  if (!buffer || !(get_labels(L, buffer) || get_time(L, buffer))) lua_pushnil(L);
  return 1;
}

// (a buffer that nothing else has seen, what meaning_of is to give): gives the buffer.
static int set_meaning(lua_State *L) {
  Object *object = &self_buffer(L)->object;
  lua_settop(L, 2);
  Meaning meaning = lua_toboolean(L, 2) ? MEANING_TIME : MEANING_NONE;
  if (lua_istable(L, 2)) {
    keep_labels(L, 1);
    meaning = MEANING_TEXT;
  }
  object->meaning = (uint8_t)meaning;
  lua_settop(L, 1);
  return 1;
}

typedef struct {
  const char *bytes;
  size_t length;
  lua_Integer position;
} Label;

static int compare_labels(const void *first, const void *second) {
  const Label *a = first, *b = second;
  int order = memcmp(a->bytes, b->bytes, a->length < b->length ? a->length : b->length);
  return order ? order : (a->length > b->length) - (a->length < b->length);
}

// (a list of strings that nothing else changes): gives a new list in byte order, and packed i32 with 0 and
// then each string's place in that. table.sort is slower, and obeys the locale.
static int sorted_strings(lua_State *L) {
  size_t count = lua_rawlen(L, 1);
  Label *labels = lua_newuserdatauv(L, count * sizeof *labels, 0);
  for (size_t i = 0; i < count; i++) {
    labels[i].position = (lua_Integer)i + 1;
    if (lua_rawgeti(L, 1, labels[i].position) != LUA_TSTRING) raise_expected(L, -1, "a label", "a string");
    labels[i].bytes = lua_tolstring(L, -1, &labels[i].length);
    lua_pop(L, 1);
  }
  qsort(labels, count, sizeof *labels, compare_labels);
  int32_t *places = lua_newuserdatauv(L, (count + 1) * sizeof *places, 0);
  places[0] = 0;
  lua_createtable(L, (int)count, 0);
  for (size_t i = 0; i < count; i++) {
    lua_rawgeti(L, 1, labels[i].position);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
    places[labels[i].position] = (int32_t)i + 1;
  }
  lua_pushlstring(L, (const char *)places, (count + 1) * sizeof *places);
  return 2;
}

static int refuse_text(lua_State *L) { raise_text_arithmetic(L); }

void open_columns(lua_State *L) {
  static const luaL_Reg functions[] = {{"meaning_of", meaning_of},
                                       {"set_meaning", set_meaning},
                                       {"refuse_text", refuse_text},
                                       {"sorted_strings", sorted_strings},
                                       {NULL, NULL}};
  define_functions(L, functions);
  lua_newtable(L);
  lua_newtable(L);
  set_string_field(L, "__mode", "k");
  lua_setmetatable(L, -2);
  state_of(L)->labels_ref = luaL_ref(L, LUA_REGISTRYINDEX);
}
