// Ctrl-C at the prompt. It stops Lua at its next instruction, as the lua program's does, and also ends waits.
#include <signal.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "bind/bind.h"

static _Atomic(lua_State *) running; // the thread that has a statement of the user's, or NULL

static void stop(lua_State *L, lua_Debug *frame) {
  (void)frame;
  lua_sethook(L, NULL, 0, 0);
  interrupt_is_pending = false;
  lua_pushliteral(L, "interrupted!");
  lua_error(L);
}

static void on_interrupt(int number) {
  static const char advice[] =
      "\nThis call cannot be interrupted. Wait for it, or end the process with Ctrl-\\.\n";
  (void)number;
  lua_State *L = running;
  if (atomic_exchange(&interrupt_is_pending, true) && L &&
      write(STDERR_FILENO, advice, sizeof advice - 1) < 0)
    return;
  // NOLINTNEXTLINE(bugprone-signal-handler): Lua allows this one function
  if (L) lua_sethook(L, stop, LUA_MASKCALL | LUA_MASKRET | LUA_MASKCOUNT, 1);
}

// (whether to): otherwise Ctrl-C ends the process.
static int catch_interrupts(lua_State *L) {
  struct sigaction action = {.sa_handler = lua_toboolean(L, 1) ? on_interrupt : SIG_DFL};
  sigaction(SIGINT, &action, NULL);
  return 0;
}

// (f, ...): as pcall. An interrupt reaches nothing outside it.
static int call_interruptibly(lua_State *L) {
  interrupt_is_pending = false;
  interrupts_are_heeded = true;
  running = L;
  int status = lua_pcall(L, lua_gettop(L) - 1, LUA_MULTRET, 0);
  running = NULL;
  interrupts_are_heeded = false;
  if (lua_gethook(L) == stop) lua_sethook(L, NULL, 0, 0);
  luaL_checkstack(L, 1, NULL);
  lua_pushboolean(L, status == LUA_OK);
  lua_insert(L, 1);
  return lua_gettop(L);
}

void open_interrupts(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"catch_interrupts", catch_interrupts}, {"call_interruptibly", call_interruptibly}, {NULL, NULL}};
  define_functions(L, functions);
}
