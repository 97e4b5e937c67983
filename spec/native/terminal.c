// Runs a command in a pseudo-terminal of its own, for the specs of the prompt.
#include <fcntl.h>
#include <lauxlib.h>
#include <lua.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

// (a shell's command): gives the terminal's descriptor and the process.
static int start(lua_State *L) {
  const char *command = luaL_checkstring(L, 1);
  int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
  if (terminal < 0 || grantpt(terminal) || unlockpt(terminal)) return luaL_error(L, "no pseudo-terminal");
  int inner = open(ptsname(terminal), O_RDWR | O_NOCTTY | O_CLOEXEC);
  ioctl(inner, TIOCSWINSZ, &(struct winsize){.ws_row = 50, .ws_col = 200});
  pid_t child = fork();
  if (child == 0) {
    setsid();
    ioctl(inner, TIOCSCTTY, 0);
    for (int standard = 0; standard < 3; standard++) dup2(inner, standard);
    signal(SIGINT, SIG_DFL);
    execl("/bin/sh", "sh", "-c", command, (char *)NULL);
    _exit(127);
  }
  close(inner);
  lua_pushinteger(L, terminal);
  lua_pushinteger(L, child);
  return 2;
}

// (descriptor, keys)
static int type(lua_State *L) {
  size_t length;
  const char *keys = luaL_checklstring(L, 2, &length);
  lua_pushboolean(L, write((int)luaL_checkinteger(L, 1), keys, length) == (ssize_t)length);
  return 1;
}

// (descriptor, milliseconds): gives more output, or nil if none comes in that time or the command has ended.
static int read_more(lua_State *L) {
  struct pollfd terminal = {.fd = (int)luaL_checkinteger(L, 1), .events = POLLIN};
  char bytes[4096];
  ssize_t count =
      poll(&terminal, 1, (int)luaL_checkinteger(L, 2)) > 0 ? read(terminal.fd, bytes, sizeof bytes) : 0;
  if (count <= 0) return 0;
  lua_pushlstring(L, bytes, (size_t)count);
  return 1;
}

// (descriptor, process, whether to kill it): gives its exit status.
static int finish(lua_State *L) {
  pid_t child = (pid_t)luaL_checkinteger(L, 2);
  if (lua_toboolean(L, 3)) kill(child, SIGKILL);
  int status = 0;
  waitpid(child, &status, 0);
  close((int)luaL_checkinteger(L, 1));
  lua_pushinteger(L, WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
  return 1;
}

__attribute__((visibility("default"))) int luaopen_spec_native_terminal(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"start", start}, {"type", type}, {"read", read_more}, {"finish", finish}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
