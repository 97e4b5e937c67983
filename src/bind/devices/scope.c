// The current device and stream. Each `with` is a scope; a coroutine falls back on the main thread's.
#include "bind/support/arguments.h"

enum { STREAM_VALUE = 1, OUTER_VALUE };

struct Scope {
  Device *device;
  const Object *stream; // or NULL
  Device *stream_device;
  Scope *outer;
  bool is_entered;
};

static void push_scope_of(lua_State *L, lua_State *thread) {
  lua_rawgeti(L, LUA_REGISTRYINDEX, state_of(L)->scopes_ref);
  if (thread == L)
    lua_pushthread(L);
  else
    lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
  lua_rawget(L, -2);
  lua_remove(L, -2);
}

static Scope *own_scope(lua_State *L, const State *state) {
  if (L == state->main_thread) return state->main_scope;
  push_scope_of(L, L);
  Scope *scope = lua_touserdata(L, -1);
  lua_pop(L, 1);
  return scope;
}

static Device **current_device_slot(lua_State *L) {
  State *state = state_of(L);
  Scope *scope = own_scope(L, state);
  if (!scope) scope = state->main_scope;
  return scope ? &scope->device : &state->device;
}

Device *current_device(lua_State *L) {
  Device **slot = current_device_slot(L);
  if (!*slot) *slot = first_device(L);
  return *slot;
}

static const Object *scoped_stream(const Scope *scope, const Device *device) {
  while (scope && scope->stream_device != device) scope = scope->outer;
  return scope ? scope->stream : NULL;
}

Stream *stream_for(lua_State *L, Device *device, const Object *chosen) {
  const State *state = state_of(L);
  note_place(L, state);
  if (!chosen) chosen = scoped_stream(own_scope(L, state), device);
  if (!chosen) chosen = scoped_stream(state->main_scope, device);
  if (!chosen) return device->default_stream;
  describe(L, chosen); // to choose a stream is not yet to use it
  Stream *stream = (Stream *)chosen->handle->resource;
  if (stream_device(stream) != device)
    raise_error(L, "the stream is on %s, and the work is on %s", stream_device(stream)->label, device->label);
  return stream;
}

const Object *stream_option(lua_State *L, int options) {
  return push_option(L, options, "stream") ? check_type(L, -1, TYPE_STREAM, "the stream option") : NULL;
}

const Object *only_stream_option(lua_State *L, int options) {
  static const char *const names[] = {"stream", NULL};
  return stream_option(L, check_options(L, options, names));
}

// Makes the scope on top of the stack, or nil, this coroutine's innermost; and pops it.
static void set_scope(lua_State *L) {
  State *state = state_of(L);
  Scope *scope = lua_touserdata(L, -1);
  lua_rawgeti(L, LUA_REGISTRYINDEX, state->scopes_ref);
  lua_pushthread(L);
  lua_pushvalue(L, -3);
  lua_rawset(L, -3);
  lua_pop(L, 2);
  if (L == state->main_thread) state->main_scope = scope;
}

// (stream or device): gives a scope, which does nothing until it is entered, and is left by closing it.
static int new_scope(lua_State *L) {
  const Object *stream = test_type(L, 1, TYPE_STREAM);
  Device *device = stream ? device_of(L, stream) : check_device(L, 1);
  Scope *scope = lua_newuserdatauv(L, sizeof *scope, 2);
  *scope = (Scope){device, stream, stream ? device : NULL, own_scope(L, state_of(L)), false};
  set_type(L, TYPE_SCOPE);
  lua_pushvalue(L, 1);
  lua_setiuservalue(L, -2, STREAM_VALUE);
  push_scope_of(L, L);
  lua_setiuservalue(L, -2, OUTER_VALUE);
  return 1;
}

static int enter(lua_State *L) {
  Scope *scope = check_self(L, TYPE_SCOPE);
  lua_pushvalue(L, 1);
  set_scope(L);
  scope->is_entered = true;
  return 0;
}

static int leave(lua_State *L) {
  Scope *scope = lua_touserdata(L, 1);
  if (!scope->is_entered) return 0;
  lua_getiuservalue(L, 1, OUTER_VALUE);
  set_scope(L);
  scope->is_entered = false;
  return 0;
}

static int set_device(lua_State *L) {
  Device *device = check_device(L, 1);
  *current_device_slot(L) = device;
  return 0;
}

static bool push_scoped_stream(lua_State *L, lua_State *thread, const Device *device) {
  for (push_scope_of(L, thread); !lua_isnil(L, -1); lua_remove(L, -2)) {
    bool found = ((Scope *)lua_touserdata(L, -1))->stream_device == device;
    lua_getiuservalue(L, -1, found ? STREAM_VALUE : OUTER_VALUE);
    if (found) return true;
  }
  return false;
}

static int current_stream(lua_State *L) {
  Device *device = current_device(L);
  check(L, device_use(device));
  State *state = state_of(L);
  if (push_scoped_stream(L, L, device) || push_scoped_stream(L, state->main_thread, device)) return 1;
  lua_rawgeti(L, LUA_REGISTRYINDEX, state->objects_ref);
  if (lua_rawgetp(L, -1, device->default_stream) != LUA_TNIL) return 1;
  Object *object = push_owner(L, TYPE_STREAM, sizeof *object, 0);
  resource_retain(&device->default_stream->resource);
  handle_adopt(object->handle, &device->default_stream->resource);
  object->handle->survives_reset = true;
  lua_pushvalue(L, -1);
  lua_rawsetp(L, -4, device->default_stream);
  return 1;
}

void open_scopes(lua_State *L) {
  static const luaL_Reg metamethods[] = {{"__close", leave}, {NULL, NULL}};
  static const luaL_Reg functions[] = {{"new_scope", new_scope},
                                       {"enter", enter},
                                       {"set_device", set_device},
                                       {"current_stream", current_stream},
                                       {NULL, NULL}};
  define_class(L, &(Class){.name = "scope", .type = TYPE_SCOPE, .metamethods = metamethods});
  define_functions(L, functions);
  lua_newtable(L);
  lua_createtable(L, 0, 1);
  lua_pushliteral(L, "k");
  lua_setfield(L, -2, "__mode");
  lua_setmetatable(L, -2);
  state_of(L)->scopes_ref = luaL_ref(L, LUA_REGISTRYINDEX);
}
