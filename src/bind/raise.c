// The one way to raise, shared by C and Lua.
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "bind/bind.h"

enum { LONGEST_COMPARED = 48 };

// The message is on top of the stack.
__attribute__((noreturn)) static void raise_top(lua_State *L) {
  const State *state = lua_touserdata(L, lua_upvalueindex(1));
  luaL_checkstack(L, 4, NULL);
  lua_rawgeti(L, LUA_REGISTRYINDEX, state->folder_ref);
  size_t length = 0;
  const char *folder = lua_tolstring(L, -1, &length);
  lua_pop(L, 1);
  lua_Debug frame;
  for (int level = 0; lua_getstack(L, level, &frame); level++) {
    lua_getinfo(L, "Sl", &frame);
    if (frame.currentline <= 0 || (folder && strncmp(frame.source, folder, length) == 0)) continue;
    lua_pushfstring(L, "%s:%d: ", frame.short_src, frame.currentline);
    lua_insert(L, -2);
    lua_concat(L, 2);
    break;
  }
  lua_error(L);
  __builtin_unreachable();
}

void raise_error(lua_State *L, const char *format, ...) {
  char message[1200];
  va_list args;
  va_start(args, format);
  vsnprintf(message, sizeof message, format, args);
  va_end(args);
  luaL_checkstack(L, 1, NULL);
  lua_pushstring(L, message);
  raise_top(L);
}

// Edits from one word to the other, a swap of neighbours being one, and letter case none.
static int edit_distance(const char *a, const char *b) {
  int rows = (int)strnlen(a, LONGEST_COMPARED), columns = (int)strnlen(b, LONGEST_COMPARED);
  uint8_t cost[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1] = {{0}};
  for (int i = 0; i <= rows; i++)
    for (int j = 0; j <= columns; j++) {
      int64_t best = i + j;
      if (i && j) {
        best = cost[i - 1][j - 1] + (tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]));
        best = min64(best, min64(cost[i - 1][j], cost[i][j - 1]) + 1);
        if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
          best = min64(best, cost[i - 2][j - 2] + 1);
      }
      cost[i][j] = (uint8_t)best;
    }
  return cost[rows][columns];
}

// How unlike two names are. One that holds the other counts as close.
static int unlikeness(const char *name, const char *known) {
  int distance = edit_distance(name, known);
  bool contained = strlen(name) > 2 && strlen(known) > 2 && (strstr(known, name) || strstr(name, known));
  return contained ? (int)min64(10 * (int64_t)distance, 15 + distance) : 10 * distance;
}

// The nearest string key of the table on top of the stack that ranks after `previous`, if any.
static const char *next_nearest(lua_State *L, const char *name, const char *previous) {
  const char *nearest = NULL;
  int least = 0, floor = previous ? unlikeness(name, previous) : -1;
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
    if (lua_type(L, -2) != LUA_TSTRING) continue;
    const char *known = lua_tostring(L, -2);
    int score = unlikeness(name, known);
    if (previous && (score < floor || (score == floor && strcmp(known, previous) <= 0))) continue;
    if (nearest && (score > least || (score == least && strcmp(known, nearest) > 0))) continue;
    nearest = known;
    least = score;
  }
  return nearest;
}

__attribute__((noreturn)) static void raise_suggesting(lua_State *L, const char *what, const char *name,
                                                       lua_Integer count) {
  char list[600] = "";
  size_t used = 0;
  for (const char *near = NULL;
       count-- > 0 && used < sizeof list - 100 && (near = next_nearest(L, name, near));)
    used += (size_t)snprintf(list + used, sizeof list - used, "%s'%.80s'", used ? " or " : "; did you mean ",
                             near);
  raise_error(L, "unknown %s '%.80s'%s%s", what, name, list, used ? "?" : "");
}

void raise_unknown(lua_State *L, const char *what, const char *name) { raise_suggesting(L, what, name, 1); }

Text describe_value(lua_State *L, int index) {
  Text out;
  Type type = type_of(L, index);
  const char *noun = type == TYPE_COUNT ? luaL_typename(L, index) : state_of(L)->type_names[type];
  if (lua_isnoneornil(L, index))
    snprintf(out.text, sizeof out.text, "nil");
  else if (lua_isboolean(L, index))
    snprintf(out.text, sizeof out.text, "%s", lua_toboolean(L, index) ? "true" : "false");
  else if (lua_isinteger(L, index))
    snprintf(out.text, sizeof out.text, LUA_INTEGER_FMT, lua_tointeger(L, index));
  else if (lua_type(L, index) == LUA_TNUMBER)
    snprintf(out.text, sizeof out.text, "%.15g", lua_tonumber(L, index));
  else if (lua_type(L, index) == LUA_TSTRING)
    snprintf(out.text, sizeof out.text, "the string \"%.40s\"", lua_tostring(L, index));
  else
    snprintf(out.text, sizeof out.text, "%s %s", strchr("aeiou", noun[0]) && noun[0] != 'u' ? "an" : "a",
             noun);
  return out;
}

void raise_expected(lua_State *L, int index, const char *what, const char *expected) {
  raise_error(L, "%s must be %s, not %s", what, expected, describe_value(L, index).text);
}

static int lua_raise(lua_State *L) {
  lua_settop(L, 1);
  raise_top(L);
}

static int lua_raise_unknown(lua_State *L) {
  lua_Integer count = luaL_optinteger(L, 4, 1);
  lua_settop(L, 3);
  raise_suggesting(L, luaL_checkstring(L, 1),
                   lua_type(L, 2) == LUA_TSTRING ? lua_tostring(L, 2) : describe_value(L, 2).text, count);
}

static int lua_raise_expected(lua_State *L) {
  raise_expected(L, 1, luaL_checkstring(L, 2), luaL_checkstring(L, 3));
}

static int set_folder(lua_State *L) {
  lua_settop(L, 1);
  state_of(L)->folder_ref = luaL_ref(L, LUA_REGISTRYINDEX);
  return 0;
}

void open_errors(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"raise", lua_raise},
      {"raise_unknown", lua_raise_unknown},
      {"raise_expected", lua_raise_expected},
      {"set_folder", set_folder},
      {NULL, NULL},
  };
  define_functions(L, functions);
}
