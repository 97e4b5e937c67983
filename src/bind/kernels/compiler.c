// The kernel service, for lua/cuda/kernels/compiler.
#include <string.h>

#include "bind/support/arguments.h"
#include "compiler/nvrtc.h"
#include "compiler/unit.h"

static int close_arena(lua_State *L) {
  arena_free(lua_touserdata(L, 1));
  return 0;
}

// It is freed when the calling function returns or raises.
static Arena *push_arena(lua_State *L) {
  Arena *arena = lua_newuserdatauv(L, sizeof *arena, 0);
  *arena = (Arena){0};
  lua_createtable(L, 0, 2);
  lua_pushcfunction(L, close_arena);
  lua_pushvalue(L, -1);
  lua_setfield(L, -3, "__close");
  lua_setfield(L, -2, "__gc"); // A coroutine that dies closes nothing.
  lua_setmetatable(L, -2);
  lua_toclose(L, -1);
  return arena;
}

// The fields below are of the table on top of the stack, which keeps their strings alive.

static const char *string_field(lua_State *L, const char *name) {
  const char *text = lua_getfield(L, -1, name) == LUA_TNIL ? NULL : check_string(L, -1, name);
  lua_pop(L, 1);
  return text;
}

// The memory of the list is kept alive by the table at `anchors`.
static Strings strings_field(lua_State *L, const char *name, int anchors) {
  lua_getfield(L, -1, name);
  Strings list = {.count = (int)lua_rawlen(L, -1)};
  list.items = lua_newuserdatauv(L, ((size_t)list.count + 1) * sizeof *list.items, 0);
  luaL_ref(L, anchors);
  for (int i = 0; i < list.count; i++) {
    lua_rawgeti(L, -1, i + 1);
    list.items[i] = check_string(L, -1, name);
    lua_pop(L, 1);
  }
  list.items[list.count] = NULL;
  lua_pop(L, 1);
  return list;
}

static Request read_request(lua_State *L, int anchors) {
  return (Request){.source = string_field(L, "source"),
                   .name = string_field(L, "name"),
                   .options = strings_field(L, "options", anchors),
                   .folders = strings_field(L, "folders", anchors),
                   .header_names = strings_field(L, "header_names", anchors),
                   .header_texts = strings_field(L, "header_texts", anchors),
                   .prelude = strings_field(L, "prelude", anchors),
                   .may_share_unit = boolean_option(L, -1, "may_share_unit", false),
                   .expressions = strings_field(L, "expressions", anchors),
                   .architecture = (int)integer_field(L, "architecture"),
                   .is_minimal = boolean_option(L, -1, "is_minimal", false),
                   .wants_binary = boolean_option(L, -1, "wants_binary", false),
                   .wants_ptx = boolean_option(L, -1, "wants_ptx", false)};
}

static void push_output(lua_State *L, const Output *output) {
  lua_newtable(L);
  set_string_field(L, "log", output->log);
  if (!output->binary.data) return;
  lua_pushlstring(L, output->binary.data, output->binary.size);
  lua_setfield(L, -2, "binary");
  set_string_field(L, "ptx", output->ptx[0] ? output->ptx : NULL);
  set_string_field(L, "symbols", output->symbols);
  set_string_field(L, "warnings", output->warnings);
  set_boolean_field(L, "is_cached", output->is_cached);
}

enum { COMPILER = 1, REQUESTS, ANCHORS };

// It leaves the anchors on the stack.
static Compiler read_compiler(lua_State *L) {
  lua_settop(L, REQUESTS);
  lua_newtable(L);
  lua_pushvalue(L, COMPILER);
  return (Compiler){.is_nvrtc = boolean_option(L, -1, "is_nvrtc", false),
                    .path = string_field(L, "path"),
                    .builtins = string_field(L, "builtins"),
                    .target = string_field(L, "target"),
                    .system_folders = strings_field(L, "system_folders", ANCHORS),
                    .cache = string_field(L, "cache"),
                    .cache_limit = integer_field(L, "cache_limit"),
                    .only_looks = boolean_option(L, -1, "only_looks", false)};
}

// (a cuda.Compiler, a list of cuda.Request): gives a cuda.Output for each.
static int compile(lua_State *L) {
  Compiler compiler = read_compiler(L);
  int count = (int)lua_rawlen(L, REQUESTS);
  Request *requests = lua_newuserdatauv(L, (size_t)count * sizeof *requests, 0);
  for (int i = 0; i < count; i++) {
    lua_rawgeti(L, REQUESTS, i + 1);
    requests[i] = read_request(L, ANCHORS);
    lua_pop(L, 1);
  }
  make_room_for_files(L);
  check(L, service_compile(push_arena(L), &compiler, requests, count));
  lua_createtable(L, count, 0);
  for (int i = 0; i < count; i++) {
    push_output(L, &requests[i].output);
    lua_rawseti(L, -2, i + 1);
  }
  return 1;
}

static int release_compile(lua_State *L) {
  BackgroundCompile **compile = lua_touserdata(L, 1);
  if (*compile) task_release(&(*compile)->task);
  *compile = NULL;
  return 0;
}

// (a cuda.Compiler, a cuda.Request): gives what `finish_compile` takes.
static int start_compile(lua_State *L) {
  Compiler compiler = read_compiler(L);
  lua_pushvalue(L, REQUESTS);
  Request request = read_request(L, ANCHORS);
  BackgroundCompile **compile = lua_newuserdatauv(L, sizeof(BackgroundCompile *), 0);
  *compile = NULL;
  set_type(L, TYPE_COMPILE);
  check(L, service_start(&compiler, &request, compile));
  return 1;
}

// It gives nothing while the compile goes on, false if that has failed or been dropped, and otherwise a
// cuda.Output.
static int finish_compile(lua_State *L) {
  const BackgroundCompile *compile = *(BackgroundCompile **)check_type(L, 1, TYPE_COMPILE, "a compile");
  TaskState state = compile ? task_state(&compile->task) : TASK_DROPPED;
  if (state == TASK_QUEUED || state == TASK_RUNNING) return 0;
  if (state == TASK_DONE && compile->status == OK && !compile->request.output.log)
    push_output(L, &compile->request.output);
  else
    lua_pushboolean(L, false);
  release_compile(L);
  return 1;
}

typedef struct {
  Compiler compiler;
  const char *identity;
} Identifying;

static Status identify(Arena *arena, void *argument) {
  Identifying *call = argument;
  call->identity = service_identify(arena, &call->compiler);
  return OK;
}

// (a cuda.Compiler)
static int identify_compiler(lua_State *L) {
  Identifying call = {.compiler = read_compiler(L)};
  check(L, arena_run(push_arena(L), identify, &call));
  lua_pushstring(L, call.identity);
  return 1;
}

static int hash_of_headers(lua_State *L) {
  lua_pushstring(L, headers_hash());
  return 1;
}

// (a folder): makes it if need be, and gives whether it belongs to this user alone.
static int open_cache(lua_State *L) {
  lua_pushboolean(L, cache_open(check_string(L, 1, "a path")));
  return 1;
}

// (the library's path, that of its builtins or nil)
static int nvrtc_version(lua_State *L) {
  int version;
  check(L, nvrtc_open(luaL_checkstring(L, 1), lua_tostring(L, 2), &version));
  lua_pushinteger(L, version);
  return 1;
}

typedef struct {
  Strings arguments;
  Bytes input;
  const char *printed;
} Tool;

static Status run_on_file(Arena *arena, const char *folder, void *argument) {
  Tool *tool = argument;
  const char *path = arena_print(arena, "%s/input", folder);
  bool has_succeeded;
  if (!write_file(arena, path, tool->input.data, tool->input.size)) return invalid("cannot write %s", path);
  strings_add(arena, &tool->arguments, path);
  return run_program(arena, tool->arguments.items, (const char *[]){NULL}, folder, &tool->printed,
                     &has_succeeded);
}

static Status run_in_folder(Arena *arena, void *tool) {
  return with_temporary_folder(arena, run_on_file, tool);
}

// ({arguments = a list that starts with a program}, bytes): runs the program with a file of those bytes as
// its last argument, and gives what it printed.
static int run_tool(lua_State *L) {
  Tool tool;
  tool.input.data = luaL_checklstring(L, 2, &tool.input.size);
  lua_pushvalue(L, 1);
  tool.arguments = strings_field(L, "arguments", 1);
  check(L, arena_run(push_arena(L), run_in_folder, &tool));
  lua_pushstring(L, tool.printed);
  return 1;
}

void open_compilers(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"compile", compile},
      {"start_compile", start_compile},
      {"finish_compile", finish_compile},
      {"identify_compiler", identify_compiler},
      {"hash_of_headers", hash_of_headers},
      {"open_cache", open_cache},
      {"nvrtc_version", nvrtc_version},
      {"run_tool", run_tool},
      {NULL, NULL},
  };
  static const luaL_Reg metamethods[] = {{"__gc", release_compile}, {NULL, NULL}};
  define_class(L, &(Class){.name = "compile", .type = TYPE_COMPILE, .metamethods = metamethods});
  define_functions(L, functions);
  lua_pushliteral(L, BUILD_TOOLKIT);
  lua_setfield(L, -2, "build_toolkit");
  lua_pushliteral(L, BUILD_CFLAGS);
  lua_setfield(L, -2, "build_cflags");
}
