// The graph userdata.
#include "core/graph.h"

#include "bind/memory/buffer.h"

void check_not_recording(lua_State *L, const char *doing) {
  const State *state = state_of(L);
  note_place(L, state);
  const Graph *recording = state->runtime.recording;
  if (recording) check(L, graph_forbids(recording->resource.device, doing));
}

// In the registry while a graph records, and then its user value.
static const char launch_actions_key = 0;

// Gives the list of functions to call before each launch, or nil if no graph is recording.
static int launch_actions(lua_State *L) {
  if (!state_of(L)->runtime.recording) return 0;
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, &launch_actions_key) == LUA_TTABLE) return 1;
  lua_newtable(L);
  lua_pushvalue(L, -1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &launch_actions_key);
  return 1;
}

static void take_launch_actions(lua_State *L) {
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, &launch_actions_key) == LUA_TTABLE) {
    lua_pushnil(L);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &launch_actions_key);
  }
  lua_setiuservalue(L, 1, 1);
}

static void run_launch_actions(lua_State *L, const Object *object) {
  if (lua_getiuservalue(L, 1, 1) != LUA_TTABLE) return;
  describe(L, object);
  check_not_recording(L, "launch a graph");
  for (int i = 1; lua_rawgeti(L, -1, i) != LUA_TNIL; i++) lua_call(L, 0, 0);
}

// Calling through lua_pcall is what stops the function from yielding.
static int record(lua_State *L) {
  if (test_type(L, 1, TYPE_BUFFER) ||
      (!lua_isfunction(L, 1) && luaL_getmetafield(L, 1, "__call") == LUA_TNIL))
    raise_expected(L, 1, "what a graph records", "a function");
  lua_settop(L, 1);
  Device *device = device_option(L, 0);
  Object *object = push_owner(L, TYPE_GRAPH, sizeof *object, 1);
  lua_insert(L, 1);
  Graph *graph = NULL;
  queue_all_deferred(L);
  check(L, graph_begin(device, &graph));
  handle_adopt(object->handle, &graph->resource);
  bool recorded = lua_pcall(L, 0, LUA_MULTRET, 0) == LUA_OK;
  if (!try_queue_all_deferred(L)) { // inside cuda.fuse
    if (!recorded) lua_pop(L, 1);
    recorded = false;
  }
  Status status = graph_end(graph, recorded);
  luaL_checkstack(L, 2, NULL);
  take_launch_actions(L);
  if (recorded && status == OK) return lua_gettop(L);

  handle_release(object->handle);
  check(L, status);
  explain_yield(L, "cannot yield while cuda.graph is recording");
  return lua_error(L);
}

static int launch(lua_State *L) {
  const Object *object = check_self(L, TYPE_GRAPH), *chosen = only_stream_option(L, 2);
  run_launch_actions(L, object);
  Graph *graph = live(L, object);
  check(L, graph_launch(graph, stream_for(L, graph->resource.device, chosen)));
  lua_settop(L, 1);
  return 1;
}

static int count_operations(lua_State *L, void *self) {
  if (object_is_freed(self)) raise_freed(L, self);
  const Graph *graph = (Graph *)((Object *)self)->handle->resource;
  lua_pushinteger(L, graph->node_count - graph->placeholder_count);
  return 1;
}

// Gives a buffer that will hold the number of the launch, or nil if no graph is recording.
static int launch_count(lua_State *L) {
  Graph *graph = state_of(L)->runtime.recording;
  if (!graph) return 0;
  Buffer *buffer = push_owner(L, TYPE_BUFFER, sizeof *buffer, 0);
  View count = {0};
  WITH_RETRIES(L, graph_launch_count(graph, graph->resource.device->default_stream, &count));
  resource_retain(&count.storage->resource);
  handle_adopt(buffer->object.handle, &count.storage->resource);
  buffer->layout = count.layout;
  return 1;
}

// (what is being done)
static int refuse_recording(lua_State *L) {
  check_not_recording(L, luaL_checkstring(L, 1));
  return 0;
}

static int is_recording(lua_State *L) {
  lua_pushboolean(L, state_of(L)->runtime.recording != NULL);
  return 1;
}

void open_graphs(lua_State *L) {
  static const luaL_Reg methods[] = {{"launch", launch}, {NULL, NULL}};
  static const Property properties[] = {{"size", count_operations}, {NULL, NULL}};
  static const luaL_Reg functions[] = {{"graph", record},
                                       {"launch_count", launch_count},
                                       {"launch_actions", launch_actions},
                                       {"check_not_recording", refuse_recording},
                                       {"is_recording", is_recording},
                                       {NULL, NULL}};
  define_class(
      L, &(Class){"graph", TYPE_GRAPH, .is_object = true, .methods = {methods}, .properties = properties});
  define_functions(L, functions);
}
