// Classes of userdata, and the lifetime that they share.
#include <stdio.h>
#include <string.h>

#include "bind/bind.h"

static bool is_view_type(int type) { return type == TYPE_BUFFER_VIEW || type == TYPE_ARRAY_VIEW; }

static const void *metatable_of(lua_State *L, int index) {
  if (!lua_getmetatable(L, index)) return NULL;
  const void *metatable = lua_topointer(L, -1);
  lua_pop(L, 1);
  return metatable;
}

Type type_of(lua_State *L, int index) {
  const State *state = state_of(L);
  const void *metatable = metatable_of(L, index);
  for (int type = 0; metatable && type < TYPE_SHAPE; type++)
    if (metatable == state->metatables[type]) return (Type)(type - is_view_type(type));
  return TYPE_COUNT;
}

void *test_type(lua_State *L, int index, Type type) {
  const State *state = state_of(L);
  const void *metatable = metatable_of(L, index);
  bool matches = metatable == state->metatables[type] ||
                 (is_view_type((int)type + 1) && metatable == state->metatables[type + 1]);
  return matches ? lua_touserdata(L, index) : NULL;
}

void *check_type(lua_State *L, int index, Type type, const char *what) {
  void *found = test_type(L, index, type);
  if (found) return found;
  const char *name = state_of(L)->type_names[type];
  raise_error(L, "%s must be %s %s, not %s", what, strchr("ae", name[0]) ? "an" : "a", name,
              describe_value(L, index).text);
}

void *check_self(lua_State *L, Type type) {
  return check_type(L, 1, type, "the receiver (call methods with a colon, as in x:method())");
}

void set_type(lua_State *L, Type type) {
  lua_rawgeti(L, LUA_REGISTRYINDEX, state_of(L)->metatable_refs[type]);
  lua_setmetatable(L, -2);
}

void *push_owner(lua_State *L, Type type, size_t size, int user_values) {
  Object *object = lua_newuserdatauv(L, size + sizeof(Handle), user_values);
  memset(object, 0, size + sizeof(Handle));
  object->handle = (Handle *)(void *)((char *)object + size);
  object->owns = true;
  object->type = (uint8_t)type;
  set_type(L, type);
  return object;
}

void *push_view_of(lua_State *L, const Object *viewed, size_t size) {
  Object *view = lua_newuserdatauv(L, size, viewed->column ? 2 : 1);
  memcpy(view, viewed, size);
  view->owns = false;
  set_type(L, (Type)(viewed->type + 1));
  if (viewed->owns)
    lua_pushvalue(L, 1);
  else
    lua_getiuservalue(L, 1, 1);
  lua_setiuservalue(L, -2, 1);
  if (view->column) inherit_column_type(L);
  return view;
}

void raise_freed(lua_State *L, const Object *object) {
  const char *name = state_of(L)->type_names[object->type];
  if (object->freed) raise_error(L, "the %s has been freed", name);
  if (object->is_deferred) explain_dropped(L, object);
  if (object->owns && object->handle->resource) raise_error(L, "the source of the %s has been freed", name);
  raise_error(L, "the %s has been freed%s", name,
              object->owns ? " by a reset of its device" : ", with the base that it views");
}

static int collect_object(lua_State *L) {
  Object *object = lua_touserdata(L, 1);
  object->freed = true;
  if (object->handle->resource) note_orphan(object->handle->resource);
  handle_release(object->handle);
  return 0;
}

static int free_object(lua_State *L) {
  const State *state = lua_touserdata(L, lua_upvalueindex(1));
  if (state->closed) return 0;
  Object *object = check_self(L, (Type)lua_tointeger(L, lua_upvalueindex(2)));
  const Resource *resource = object->handle->resource;
  if (resource && resource == &resource->device->default_stream->resource) return 0;
  // While deferred work is queued, its caller may hold the resource, so that is left to the collector.
  bool releases = resource && object->owns && !state->is_queueing;
  if (releases && (state->has_deferred || object->is_deferred)) queue_deferred_before_free(L, object);
  object->freed = true;
  if (releases) handle_release(object->handle);
  return 0;
}

static int get_freed(lua_State *L, void *self) {
  lua_pushboolean(L, object_is_freed(self));
  return 1;
}

static int get_device(lua_State *L, void *self) {
  const Object *object = self;
  if (object_is_freed(object)) raise_freed(L, object);
  push_device(L, object->handle->resource->device);
  return 1;
}

int index_member(lua_State *L, Type type) {
  lua_pushvalue(L, 2);
  int found = lua_rawget(L, lua_upvalueindex(2));
  if (found == LUA_TLIGHTUSERDATA)
    return ((const Property *)lua_touserdata(L, -1))->get(L, lua_touserdata(L, 1));
  if (found != LUA_TNIL) return 1;
  const char *name = state_of(L)->type_names[type];
  if (lua_type(L, 2) != LUA_TSTRING)
    raise_error(L, "cannot index this %s with %s", name, describe_value(L, 2).text);
  const char *what = lua_pushfstring(L, "%s field or method", name);
  if (type == TYPE_BUFFER && is_public_function(L, lua_tostring(L, 2)))
    raise_error(L, "unknown %s '%s'; it is a function: cuda.%s(...)", what, lua_tostring(L, 2),
                lua_tostring(L, 2));
  lua_pushvalue(L, lua_upvalueindex(2));
  raise_unknown(L, what, lua_tostring(L, 2));
}

static int index_object(lua_State *L) { return index_member(L, (Type)lua_tointeger(L, lua_upvalueindex(3))); }

static int refuse_assignment(lua_State *L) {
  raise_error(L, "cannot assign to %s: the fields of %s are read-only", describe_value(L, 2).text,
              describe_value(L, 1).text);
}

void define_functions(lua_State *L, const luaL_Reg *functions) {
  lua_pushvalue(L, lua_upvalueindex(1));
  luaL_setfuncs(L, functions, 1);
}

static void add_properties(lua_State *L, const Property *properties) {
  for (; properties && properties->name; properties++) {
    lua_pushlightuserdata(L, (void *)properties);
    lua_setfield(L, -2, properties->name);
  }
}

static void push_members(lua_State *L, const Class *class) {
  static const Property shared[] = {{"freed", get_freed}, {"device", get_device}, {NULL, NULL}};
  lua_newtable(L);
  if (class->is_object) {
    add_properties(L, shared);
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_pushinteger(L, class->type);
    lua_pushcclosure(L, free_object, 2);
    lua_setfield(L, -2, "free");
  }
  add_properties(L, class->properties);
  for (int i = 0; i < COUNT_OF(class->methods) && class->methods[i]; i++)
    define_functions(L, class->methods[i]);
}

static void add_metamethods(lua_State *L, const Class *class, int members, const luaL_Reg *metamethods) {
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_pushvalue(L, members);
  lua_pushinteger(L, class->type);
  luaL_setfuncs(L, metamethods, 3);
}

static void push_metatable(lua_State *L, const Class *class, Type type, int members) {
  static const luaL_Reg shared[] = {
      {"__index", index_object}, {"__newindex", refuse_assignment}, {NULL, NULL}};
  lua_newtable(L);
  add_metamethods(L, class, members, shared);
  if (class->metamethods) add_metamethods(L, class, members, class->metamethods);
  if (class->is_object) {
    lua_getfield(L, members, "free");
    lua_setfield(L, -2, "__close");
  }
  if (class->is_object && !is_view_type(type)) {
    lua_pushcfunction(L, collect_object);
    lua_setfield(L, -2, "__gc");
  }
  lua_pushfstring(L, "cuda.%s", class->name);
  lua_pushvalue(L, -1);
  lua_setfield(L, -3, "__name");
  lua_setfield(L, -2, "__metatable"); // so metamethods can trust their first argument

  State *state = state_of(L);
  state->type_names[type] = class->name;
  state->metatables[type] = lua_topointer(L, -1);
  lua_pushvalue(L, -1);
  state->metatable_refs[type] = luaL_ref(L, LUA_REGISTRYINDEX);
}

// The module's Lua files extend a class through `classes[name] = {members = ..., metatable, ...}`.
void define_class(lua_State *L, const Class *class) {
  luaL_getsubtable(L, -1, "classes");
  push_members(L, class);
  int members = lua_gettop(L);
  lua_newtable(L);
  for (int i = 0; i <= class->has_views; i++) {
    push_metatable(L, class, (Type)((int)class->type + i), members);
    lua_rawseti(L, -2, i + 1);
  }
  lua_insert(L, members);
  lua_setfield(L, -2, "members");
  lua_setfield(L, -2, class->name);
  lua_pop(L, 1);
}
