// The one way to raise, shared by C and Lua.
#include <stdio.h>
#include <string.h>

#include "bind/bind.h"

void find_users_frame(lua_State *L, lua_Debug *frame) {
  const State *state = lua_touserdata(L, lua_upvalueindex(1));
  lua_rawgeti(L, LUA_REGISTRYINDEX, state->folder_ref);
  size_t length = 0;
  const char *folder = lua_tolstring(L, -1, &length);
  lua_pop(L, 1);
  for (int level = 1; lua_getstack(L, level, frame); level++) {
    lua_getinfo(L, "Sl", frame);
    if (frame->currentline > 0 && (!folder || strncmp(frame->source, folder, length) != 0)) return;
  }
  frame->currentline = 0;
}

// The message is on top of the stack.
__attribute__((noreturn)) static void raise_top(lua_State *L) {
  luaL_checkstack(L, 4, NULL);
  lua_Debug frame;
  find_users_frame(L, &frame);
  if (frame.currentline > 0) {
    lua_pushfstring(L, "%s:%d: ", frame.short_src, frame.currentline);
    lua_insert(L, -2);
    lua_concat(L, 2);
  }
  lua_error(L);
  __builtin_unreachable();
}

void explain_yield(lua_State *L, const char *instead) {
  static const char start[] = "attempt to yield";
  if (lua_type(L, -1) == LUA_TSTRING && strncmp(lua_tostring(L, -1), start, sizeof start - 1) == 0)
    raise_error(L, "%s", instead);
}

void raise_error(lua_State *L, const char *format, ...) {
  char message[1200];
  va_list args;
  va_start(args, format);
  format_into(message, sizeof message, format, args);
  va_end(args);
  luaL_checkstack(L, 1, NULL);
  lua_pushstring(L, message);
  raise_top(L);
}

Text describe_value(lua_State *L, int index) {
  Text out;
  Type type = type_of(L, index);
  const char *noun = type == TYPE_COUNT ? luaL_typename(L, index) : state_of(L)->type_names[type];
  if (type == TYPE_COMPLEX) noun = "complex number";
  if (lua_isnoneornil(L, index))
    snprintf(out.text, sizeof out.text, "nil");
  else if (lua_isboolean(L, index))
    snprintf(out.text, sizeof out.text, "%s", lua_toboolean(L, index) ? "true" : "false");
  else if (lua_isinteger(L, index))
    snprintf(out.text, sizeof out.text, LUA_INTEGER_FMT, lua_tointeger(L, index));
  else if (lua_type(L, index) == LUA_TNUMBER)
    out = text_of("%.15g", lua_tonumber(L, index));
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

static int lua_raise_expected(lua_State *L) {
  raise_expected(L, 1, luaL_checkstring(L, 2), luaL_checkstring(L, 3));
}

// (f, ...): calls f in the C locale, whatever the host program has chosen, and gives its first result.
static int in_c_locale(lua_State *L) {
  locale_t before = use_c_locale();
  int status = lua_pcall(L, lua_gettop(L) - 1, 1, 0);
  uselocale(before);
  return status == LUA_OK ? 1 : lua_error(L);
}

static int set_folder(lua_State *L) {
  lua_settop(L, 1);
  state_of(L)->folder_ref = luaL_ref(L, LUA_REGISTRYINDEX);
  return 0;
}

void open_errors(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"raise", lua_raise},
      {"in_c_locale", in_c_locale},
      {"raise_expected", lua_raise_expected},
      {"set_folder", set_folder},
      {NULL, NULL},
  };
  define_functions(L, functions);
}
