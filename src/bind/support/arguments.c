#include "bind/support/arguments.h"

#include <inttypes.h>
#include <string.h>

bool to_integer(lua_State *L, int index, int64_t *value) {
  int whole = 0;
  *value = lua_type(L, index) == LUA_TNUMBER ? lua_tointegerx(L, index, &whole) : 0;
  return whole;
}

int64_t check_integer(lua_State *L, int index, const char *what) {
  int64_t value;
  if (to_integer(L, index, &value)) return value;
  bool huge = lua_type(L, index) == LUA_TNUMBER && __builtin_fabs(lua_tonumber(L, index)) >= 0x1p63;
  raise_expected(L, index, what, huge ? "an integer that is not too large for 64 bits" : "an integer");
}

int64_t check_address(lua_State *L, int index, const char *what) {
  if (lua_islightuserdata(L, index)) return (int64_t)(uintptr_t)lua_touserdata(L, index);
  return check_integer(L, index, what);
}

int64_t length_of(lua_State *L, int index) {
  lua_len(L, index);
  int64_t length = check_integer(L, -1, "the length of a list");
  lua_pop(L, 1);
  return length;
}

int64_t check_position(lua_State *L, int index, int64_t extent, const char *what) {
  int64_t position = check_integer(L, index, what);
  if (position == 0) raise_error(L, "%s cannot be 0: positions start at 1", what);
  if (position > extent || position < -extent)
    raise_error(L, "%s of %" PRId64 " is out of range 1 to %" PRId64, what, position, extent);
  return position > 0 ? position - 1 : extent + position;
}

const char *check_string(lua_State *L, int index, const char *what) {
  if (lua_type(L, index) != LUA_TSTRING) raise_expected(L, index, what, "a string");
  size_t length;
  const char *text = lua_tolstring(L, index, &length);
  if (strlen(text) != length) raise_error(L, "%s must not hold a zero byte", what);
  return text;
}

static int find_name(const char *name, const char *const *names) {
  for (int i = 0; names[i]; i++)
    if (strcmp(name, names[i]) == 0) return i;
  return -1;
}

__attribute__((noreturn)) static void raise_not_among(lua_State *L, const char *what, const char *name,
                                                      const char *const *names) {
  lua_newtable(L);
  for (; *names; names++) {
    lua_pushboolean(L, true);
    lua_setfield(L, -2, *names);
  }
  raise_unknown(L, what, name);
}

int check_choice(lua_State *L, int index, const char *what, const char *const *choices) {
  const char *name = check_string(L, index, what);
  int found = find_name(name, choices);
  if (found < 0) raise_not_among(L, what, name, choices);
  return found;
}

static int64_t check_extent(lua_State *L, int index, bool infer) {
  int64_t extent = check_integer(L, index, "an extent of a shape");
  if (extent < -(int)infer)
    raise_error(L, "an extent of a shape cannot be negative, as %" PRId64 " is", extent);
  return extent;
}

Shape check_shape(lua_State *L, int index, bool infer) {
  if (lua_type(L, index) == LUA_TNUMBER) return (Shape){1, {check_extent(L, index, infer)}};
  if (!lua_istable(L, index)) raise_expected(L, index, "a shape", "a number or a list of extents");
  int64_t axes = length_of(L, index);
  if (axes < 1 || axes > MAX_AXES) raise_error(L, "a shape has 1 to %d axes, not %" PRId64, MAX_AXES, axes);
  Shape shape = {.ndim = (int)axes};
  for (int axis = 0; axis < shape.ndim; axis++) {
    lua_geti(L, index, axis + 1);
    shape.extents[axis] = check_extent(L, -1, infer);
    lua_pop(L, 1);
  }
  return shape;
}

void infer_extent(lua_State *L, Shape *shape, int64_t count) {
  Shape known = *shape;
  int inferred = -1;
  for (int axis = 0; axis < shape->ndim; axis++) {
    if (shape->extents[axis] >= 0) continue;
    if (inferred >= 0) raise_error(L, "only one extent of %s may be -1", shape_text(shape).text);
    inferred = axis;
    known.extents[axis] = 1;
  }
  check(L, shape_check_size(&known, dtype_of(U8, 1)));
  if (inferred < 0) return;
  if (shape_count(&known) == 0 || count % shape_count(&known))
    raise_error(L, "cannot reshape %" PRId64 " elements to %s", count, shape_text(shape).text);
  shape->extents[inferred] = count / shape_count(&known);
}

void push_list(lua_State *L, const int64_t *values, int count) {
  lua_createtable(L, count, 0);
  for (int i = 0; i < count; i++) {
    lua_pushinteger(L, values[i]);
    lua_rawseti(L, -2, i + 1);
  }
  set_type(L, TYPE_SHAPE);
}

int last_option_given(lua_State *L, int index, const char *const *names) {
  int last = -1;
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
    if (lua_type(L, -2) != LUA_TSTRING)
      raise_error(L, "options have names, such as %s = ..., and this table has the key %s", names[0],
                  describe_value(L, -2).text);
    const char *name = check_string(L, -2, "an option's name");
    int place = find_name(name, names);
    if (place < 0) raise_not_among(L, "option", name, names);
    if (place > last) last = place;
  }
  return last;
}

int check_options(lua_State *L, int index, const char *const *names) {
  if (lua_isnoneornil(L, index)) return 0;
  if (!lua_istable(L, index)) raise_expected(L, index, "the options", "a table");
  last_option_given(L, index, names);
  return index;
}

bool push_option(lua_State *L, int options, const char *name) {
  if (!options) return false;
  if (lua_getfield(L, options, name) != LUA_TNIL) return true;
  lua_pop(L, 1);
  return false;
}

bool boolean_option(lua_State *L, int options, const char *name, bool otherwise) {
  if (!push_option(L, options, name)) return otherwise;
  if (!lua_isboolean(L, -1)) raise_expected(L, -1, name, "true or false");
  bool value = lua_toboolean(L, -1);
  lua_pop(L, 1);
  return value;
}

int choice_option(lua_State *L, int options, const char *name, const char *const *choices) {
  if (!push_option(L, options, name)) return 0;
  int choice = check_choice(L, lua_gettop(L), name, choices);
  lua_pop(L, 1);
  return choice;
}

char **push_words(lua_State *L, int list) {
  size_t count = lua_rawlen(L, list);
  char **words = (char **)lua_newuserdatauv(L, (count + 1) * sizeof *words, 0);
  for (size_t i = 0; i <= count; i++) {
    lua_rawgeti(L, list, (lua_Integer)i + 1);
    words[i] = (char *)lua_tostring(L, -1);
    lua_pop(L, 1);
  }
  luaL_argcheck(L, words[0], list, "no program");
  return words;
}

int64_t integer_field(lua_State *L, const char *field) {
  lua_getfield(L, -1, field);
  int64_t value = lua_tointeger(L, -1);
  lua_pop(L, 1);
  return value;
}

void set_boolean_field(lua_State *L, const char *field, bool value) {
  lua_pushboolean(L, value);
  lua_setfield(L, -2, field);
}

void set_integer_field(lua_State *L, const char *field, lua_Integer value) {
  lua_pushinteger(L, value);
  lua_setfield(L, -2, field);
}

void set_string_field(lua_State *L, const char *field, const char *value) {
  lua_pushstring(L, value);
  lua_setfield(L, -2, field);
}

static int lua_check_integer(lua_State *L) {
  lua_pushinteger(L, check_integer(L, 1, luaL_checkstring(L, 2)));
  return 1;
}

static int lua_check_position(lua_State *L) {
  lua_pushinteger(L, check_position(L, 1, luaL_checkinteger(L, 2), luaL_checkstring(L, 3)) + 1);
  return 1;
}

// (shape, count?): with a count, one extent may be -1.
static int lua_check_shape(lua_State *L) {
  bool infer = !lua_isnoneornil(L, 2);
  Shape shape = check_shape(L, 1, infer);
  infer_extent(L, &shape, luaL_optinteger(L, 2, 0));
  push_list(L, shape.extents, shape.ndim);
  return 1;
}

enum { LIMITED_FUNCTION = 2, MOST_ARGUMENTS, FUNCTION_NAME, IS_METHOD };

static int give_results(lua_State *L, int status, lua_KContext context) {
  (void)status, (void)context;
  return lua_gettop(L);
}

static int call_limited(lua_State *L) {
  int most = (int)lua_tointeger(L, lua_upvalueindex(MOST_ARGUMENTS));
  for (int extra = most + 1; extra <= lua_gettop(L); extra++) {
    if (lua_isnil(L, extra)) continue;
    int own = most - lua_toboolean(L, lua_upvalueindex(IS_METHOD));
    raise_error(L, "too many arguments: %s takes %s, and was also given %s",
                lua_tostring(L, lua_upvalueindex(FUNCTION_NAME)), own ? text_of("%d", own).text : "none",
                lua_istable(L, extra) ? "a table; it has no options there" : describe_value(L, extra).text);
  }
  lua_pushvalue(L, lua_upvalueindex(LIMITED_FUNCTION));
  lua_insert(L, 1);
  lua_callk(L, lua_gettop(L) - 1, LUA_MULTRET, 0, give_results);
  return lua_gettop(L);
}

// (a function, the most arguments that it takes, its name, whether it is a method): one that refuses more.
static int limit_arguments(lua_State *L) {
  lua_settop(L, IS_METHOD - 1);
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_insert(L, 1);
  lua_pushcclosure(L, call_limited, IS_METHOD);
  return 1;
}

void open_arguments(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"check_integer", lua_check_integer},
      {"check_position", lua_check_position},
      {"check_shape", lua_check_shape},
      {"limit_arguments", limit_arguments},
      {NULL, NULL},
  };
  define_functions(L, functions);
  lua_newtable(L);
  lua_pushvalue(L, -1);
  state_of(L)->metatable_refs[TYPE_SHAPE] = luaL_ref(L, LUA_REGISTRYINDEX);
  lua_setfield(L, -2, "shape_metatable");
}
