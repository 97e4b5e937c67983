// Errors for unknown names, which suggest what may have been meant.
#include <stdio.h>
#include <string.h>

#include "bind/bind.h"

enum { LONGEST_COMPARED = 48, MOST_LISTED = 8 };

// Not tolower, which follows the locale.
static int lower(char letter) { return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter; }

// Edits from one word to the other, a swap of neighbours being one, and letter case none.
static int edit_distance(const char *a, const char *b) {
  int rows = (int)strnlen(a, LONGEST_COMPARED), columns = (int)strnlen(b, LONGEST_COMPARED);
  uint8_t cost[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1] = {{0}};
  for (int i = 0; i <= rows; i++)
    for (int j = 0; j <= columns; j++) {
      int64_t best = i + j;
      if (i && j) {
        best = cost[i - 1][j - 1] + (lower(a[i - 1]) != lower(b[j - 1]));
        best = min64(best, min64(cost[i - 1][j], cost[i][j - 1]) + 1);
        if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
          best = min64(best, cost[i - 2][j - 2] + 1);
      }
      cost[i][j] = (uint8_t)best;
    }
  return cost[rows][columns];
}

// Whether one name is a good part of the other, as "pitch" is of "pitched".
static bool is_part_or_whole(const char *a, const char *b) {
  if (strlen(a) > strlen(b)) return is_part_or_whole(b, a);
  return strlen(a) > 2 && 5 * strlen(a) >= 2 * strlen(b) && strstr(b, a);
}

static int unlikeness(const char *name, const char *known) {
  int distance = edit_distance(name, known);
  return is_part_or_whole(name, known) ? (int)min64(10 * (int64_t)distance, 15 + distance) : 10 * distance;
}

static bool is_near(const char *name, const char *known) {
  return is_part_or_whole(name, known) ||
         3 * edit_distance(name, known) <= (int)strnlen(name, LONGEST_COMPARED);
}

// The nearest string key of the table on top of the stack that ranks after `previous`, if any.
static const char *next_nearest(lua_State *L, const char *name, const char *previous, bool only_near) {
  const char *nearest = NULL;
  int least = 0, floor = previous ? unlikeness(name, previous) : -1;
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
    if (lua_type(L, -2) != LUA_TSTRING) continue;
    const char *known = lua_tostring(L, -2);
    if (only_near && !is_near(name, known)) continue;
    int score = unlikeness(name, known);
    if (previous && (score < floor || (score == floor && strcmp(known, previous) <= 0))) continue;
    if (nearest && (score > least || (score == least && strcmp(known, nearest) > 0))) continue;
    nearest = known;
    least = score;
  }
  return nearest;
}

typedef struct {
  char text[900];
} List;

static List list_nearest(lua_State *L, const char *name, lua_Integer count, bool only_near) {
  List list = {""};
  const char *known = NULL;
  for (size_t used = 0; count > 0 && used < sizeof list.text - 100; count--) {
    known = next_nearest(L, name, known, only_near);
    if (!known) break;
    const char *separator = only_near ? " or " : ", ";
    used += (size_t)snprintf(list.text + used, sizeof list.text - used, "%s'%.80s'", used ? separator : "",
                             known);
  }
  return list;
}

static int count_keys(lua_State *L) {
  int count = 0;
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) count++;
  return count;
}

__attribute__((noreturn)) static void raise_suggesting(lua_State *L, const char *what, const char *name,
                                                       lua_Integer count) {
  List near = list_nearest(L, name, count, true);
  if (near.text[0]) raise_error(L, "unknown %s '%.80s'; did you mean %s?", what, name, near.text);
  int known = count_keys(L);
  if (known == 0 || known > MOST_LISTED) raise_error(L, "unknown %s '%.80s'", what, name);
  raise_error(L, "unknown %s '%.80s'; the choices are %s", what, name,
              list_nearest(L, name, known, false).text);
}

void raise_unknown(lua_State *L, const char *what, const char *name) { raise_suggesting(L, what, name, 1); }

static int lua_raise_unknown(lua_State *L) {
  lua_Integer count = luaL_optinteger(L, 4, 1);
  lua_settop(L, 3);
  raise_suggesting(L, luaL_checkstring(L, 1),
                   lua_type(L, 2) == LUA_TSTRING ? lua_tostring(L, 2) : describe_value(L, 2).text, count);
}

static const char PUBLIC_KEY = 0;

// (the module's public table)
static int set_public(lua_State *L) {
  lua_settop(L, 1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &PUBLIC_KEY);
  return 0;
}

bool is_public_function(lua_State *L, const char *name) {
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, &PUBLIC_KEY) != LUA_TTABLE) {
    lua_pop(L, 1);
    return false;
  }
  lua_pushstring(L, name);
  bool found = lua_rawget(L, -2) == LUA_TFUNCTION;
  lua_pop(L, 2);
  return found;
}

void open_suggestions(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"raise_unknown", lua_raise_unknown}, {"set_public", set_public}, {NULL, NULL}};
  define_functions(L, functions);
}
