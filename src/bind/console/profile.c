// What cuda.profile needs of C: the script's line for each call, and the log.
#include "core/profile.h"

#include <string.h>

#include "bind/support/arguments.h"

void tell_profile_the_place(lua_State *L, Profile *profile) {
  lua_Debug frame;
  if (!lua_checkstack(L, 2)) return;
  find_users_frame(L, &frame);
  if (frame.currentline <= 0)
    profile_set_place(profile, "?", 0);
  else
    profile_set_place(profile, frame.source[0] == '@' ? frame.source + 1 : frame.short_src,
                      frame.currentline);
}

// The userdata holds the state for as long as it profiles.
static int stop(lua_State *L) {
  State **user = lua_touserdata(L, 1);
  if (*user && !(*user)->closed) profile_stop(&(*user)->runtime);
  *user = NULL;
  return 0;
}

// Gives an object that keeps the profile going until it is closed.
static int start_profile(lua_State *L) {
  State *state = state_of(L), **user = lua_newuserdatauv(L, sizeof(State *), 0);
  *user = NULL;
  set_type(L, TYPE_PROFILING);
  check(L, profile_start(&state->runtime));
  *user = state;
  return 1;
}

static void push_row(lua_State *L, ProfileRow row) {
  static const char *const kinds[] = {"device",  "queued transfer", "waiting",
                                      "element", "transferring",    "compiling"};
  lua_createtable(L, 0, 7);
  set_string_field(L, "kind", kinds[row.spent]);
  set_string_field(L, "file", row.file);
  set_integer_field(L, "line", row.line);
  set_string_field(L, "operation", row.label);
  set_integer_field(L, "calls", row.calls);
  set_integer_field(L, "bytes", row.bytes);
  lua_pushnumber(L, row.milliseconds);
  lua_setfield(L, -2, "time");
}

// (what start_profile gave, the first span wanted or nil): waits, and gives the time when that ended, the
// rows, the number of spans, and those wanted as a string.
static int read_profile(lua_State *L) {
  State *state = *(State **)check_type(L, 1, TYPE_PROFILING, "the profile");
  lua_settop(L, 2);
  luaL_argcheck(L, state, 1, "it has ended");
  check_not_recording(L, "profile");
  queue_all_deferred(L);
  const ProfileLog *log = NULL;
  check(L, profile_read(&state->runtime, &log));
  lua_pushnumber(L, log->idle_at);
  int rows = log->row_count, count = log->span_count, first = (int)luaL_optinteger(L, 2, count);
  lua_createtable(L, rows, 0);
  for (int i = 0; i < rows; i++) {
    push_row(L, *log->rows[i]);
    lua_rawseti(L, -2, i + 1);
  }
  lua_pushinteger(L, count);
  lua_pushlstring(L, first < count ? (const char *)(log->spans + first) : "",
                  (size_t)(count - first) * sizeof *log->spans);
  return 4;
}

// (the clock when it began, a label)
static int note_compiling(lua_State *L) {
  Profile *profile = state_of(L)->runtime.profile;
  if (!profile) return 0;
  tell_profile_the_place(L, profile);
  profile_add(profile, lua_tonumber(L, 1), SPENT_COMPILING, lua_tostring(L, 2));
  return 0;
}

void open_profiles(lua_State *L) {
  static const luaL_Reg metamethods[] = {{"__close", stop}, {"__gc", stop}, {NULL, NULL}};
  static const luaL_Reg functions[] = {{"start_profile", start_profile},
                                       {"read_profile", read_profile},
                                       {"note_compiling", note_compiling},
                                       {NULL, NULL}};
  define_class(L, &(Class){.name = "profile", .type = TYPE_PROFILE});
  define_class(L, &(Class){.name = "profiling", .type = TYPE_PROFILING, .metamethods = metamethods});
  define_functions(L, functions);
  set_integer_field(L, "max_profile_spans", MAX_PROFILE_SPANS);
}
