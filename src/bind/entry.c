// The private module cuda.core, and the state that it keeps for one Lua state.
#include <string.h>

#include "bind/bind.h"

static int type_name(lua_State *L) {
  Type type = type_of(L, 1);
  lua_pushstring(L, type >= TYPE_NULL ? NULL : state_of(L)->type_names[type]);
  return 1;
}

// Objects older than the module are finalized after it. They find their handles empty.
static int close_state(lua_State *L) {
  State *state = lua_touserdata(L, 1);
  close_fusion(state);
  runtime_close(&state->runtime);
  state->closed = true;
  return 0;
}

static void unanchor(Runtime *runtime, int anchor) {
  luaL_unref(((State *)runtime)->spare_thread, LUA_REGISTRYINDEX, anchor);
}

static int open_parts(lua_State *L) {
  static const luaL_Reg functions[] = {{"type", type_name}, {NULL, NULL}};
  static void (*const parts[])(lua_State *) = {
      open_errors,      open_arguments,     open_dtypes,  open_vectors,   open_complex,      open_devices,
      open_scopes,      open_streams,       open_buffers, open_creation,  open_joins,        open_routines,
      open_arrays,      open_textures,      open_files,   open_folders,   open_file_streams, open_terminal,
      open_graphs,      open_lua_classes,   open_code,    open_compilers, open_operations,   open_opengl,
      open_suggestions, open_fusion,        open_coding,  open_columns,   open_databases,    open_checks,
      open_profiles,    open_interrupts,    open_editor,  open_dlpack,    open_c_api,        open_world,
      open_registry,    open_planned_calls, open_tuning,  open_warm_up,   open_tensor_maps,  open_programs,
  };
  State *state = state_of(L);
  lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
  state->main_thread = lua_tothread(L, -1);
  state->spare_thread = lua_newthread(L);
  luaL_ref(L, LUA_REGISTRYINDEX);
  lua_newtable(L);
  state->objects_ref = luaL_ref(L, LUA_REGISTRYINDEX);

  lua_newtable(L);
  define_functions(L, functions);
  for (int i = 0; i < COUNT_OF(parts); i++) parts[i](L);
  return 1;
}

__attribute__((visibility("default"))) int luaopen_cuda_core(lua_State *L);

int luaopen_cuda_core(lua_State *L) {
  static const char module_key = 0;
  luaL_checkversion(L);
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, &module_key) != LUA_TNIL) return 1; // required again

  State *state = lua_newuserdatauv(L, sizeof *state, 0);
  *state = (State){.runtime.unanchor = unanchor, .folder_ref = LUA_REFNIL, .calls_per_launch = 1};
  lua_createtable(L, 0, 1);
  lua_pushcfunction(L, close_state);
  lua_setfield(L, -2, "__gc");
  lua_setmetatable(L, -2);
  lua_pushcclosure(L, open_parts, 1);
  lua_call(L, 0, 1);
  lua_pushvalue(L, -1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &module_key);
  return 1;
}
