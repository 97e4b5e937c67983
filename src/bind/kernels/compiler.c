// The two compilers, NVRTC and the host's, and the headers that they are given.
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backend/nvrtc.h"
#include "bind/support/arguments.h"

// The build joins the headers, each as its name and its text with a zero byte after both.
__asm__(
    ".pushsection .rodata\n.hidden runtime_headers\n.globl runtime_headers\nruntime_headers:\n"
    ".incbin \"headers.bin\"\n.byte 0\n.popsection");
extern const char runtime_headers[];

static int list_headers(lua_State *L) {
  lua_newtable(L);
  for (const char *name = runtime_headers, *text; *name; name = text + strlen(text) + 1) {
    text = name + strlen(name) + 1;
    lua_pushstring(L, text);
    lua_setfield(L, -2, name);
  }
  return 1;
}

// The strings of a list, ending with NULL, in memory that is left on the stack.
static const char **push_strings(lua_State *L, int index) {
  size_t count = lua_rawlen(L, index);
  const char **strings = lua_newuserdatauv(L, (count + 1) * sizeof *strings, 0);
  for (size_t i = 0; i < count; i++) {
    lua_rawgeti(L, index, (lua_Integer)i + 1);
    strings[i] = check_string(L, -1, "what is given to a compiler");
    lua_pop(L, 1);
  }
  strings[count] = NULL;
  return strings;
}

// (library, builtins or nil): gives the version, and the set of the architectures that it knows.
static int open_nvrtc(lua_State *L) {
  NvrtcInfo info;
  check(L, nvrtc_open(luaL_checkstring(L, 1), lua_tostring(L, 2), &info));
  lua_pushinteger(L, info.version);
  lua_newtable(L);
  for (int i = 0; i < info.architecture_count; i++) {
    lua_pushboolean(L, true);
    lua_rawseti(L, -2, info.architectures[i]);
  }
  return 2;
}

static int close_program(lua_State *L) {
  NvrtcProgram **program = lua_touserdata(L, 1);
  if (*program) nvrtc_destroy(*program);
  return 0;
}

static void push_output(lua_State *L, NvrtcProgram *program, NvrtcOutput output) {
  size_t size = program ? nvrtc_output_size(program, output) : 0;
  luaL_Buffer buffer;
  char *bytes = luaL_buffinitsize(L, &buffer, size);
  if (size) nvrtc_output(program, output, bytes);
  luaL_pushresultsize(&buffer, size - (size && output != NVRTC_CUBIN));
}

// (source, name, options, header names, headers, expressions): gives the PTX, the cubin and each expression's
// symbol; or nil, the log and NVRTC's reason.
static int run_nvrtc(lua_State *L) {
  NvrtcRequest request = {.source = check_string(L, 1, "the source"), .name = check_string(L, 2, "the name")};
  request.options = push_strings(L, 3);
  request.header_names = push_strings(L, 4);
  request.headers = push_strings(L, 5);
  request.expressions = push_strings(L, 6);
  NvrtcProgram **program = lua_newuserdatauv(L, sizeof(NvrtcProgram *), 0);
  *program = NULL;
  lua_createtable(L, 0, 1);
  lua_pushcfunction(L, close_program);
  lua_setfield(L, -2, "__close");
  lua_setmetatable(L, -2);
  lua_toclose(L, -1);
  if (nvrtc_compile(&request, program) != OK) {
    lua_pushnil(L);
    lua_pushstring(L, failure_message());
    push_output(L, *program, NVRTC_LOG);
    lua_insert(L, -2);
    return 3;
  }
  push_output(L, *program, NVRTC_PTX);
  push_output(L, *program, NVRTC_CUBIN);
  lua_newtable(L);
  for (const char *const *expression = request.expressions; *expression; expression++) {
    lua_pushstring(L, nvrtc_symbol(*program, *expression));
    lua_setfield(L, -2, *expression);
  }
  return 3;
}

// (arguments, environment, log path): runs a program, without a shell, and gives whether it succeeded.
static int run_program(lua_State *L) {
  const char **arguments = push_strings(L, 1), **environment = push_strings(L, 2),
             *log = check_string(L, 3, "the log");
  if (!arguments[0]) raise_error(L, "there is no program to run");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log, O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child;
  int fault =
      posix_spawn(&child, arguments[0], &actions, NULL, (char *const *)arguments, (char *const *)environment);
  posix_spawn_file_actions_destroy(&actions);
  if (fault) raise_error(L, "cannot run %s: %s", arguments[0], strerror(fault));
  int status = 0; // it stays 0 if the host program reaps children itself; the missing output then tells
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  lua_pushboolean(L, status == 0);
  return 1;
}

void open_compilers(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"list_headers", list_headers},
      {"open_nvrtc", open_nvrtc},
      {"run_nvrtc", run_nvrtc},
      {"run_program", run_program},
      {NULL, NULL},
  };
  define_functions(L, functions);
  lua_pushliteral(L, BUILD_TOOLKIT);
  lua_setfield(L, -2, "build_toolkit");
  lua_pushliteral(L, BUILD_CFLAGS);
  lua_setfield(L, -2, "build_cflags");
}
