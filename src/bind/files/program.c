// Runs another program, with no shell, and passes bytes to it or from it. They go through a socket, because
// writing to a pipe whose reader has ended would kill this process with SIGPIPE.
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "bind/files/file.h"
#include "bind/memory/buffer.h"

enum { SOCKET_BYTES = 4 << 20, GIVEN_FILE = 3 };

typedef struct {
  pid_t child; // 0 once it has ended
  int socket;
  unsigned generation; // only the process that started it may end it
} Program;

// Gives 0 or an errno. The child has `descriptors` as its numbers 0 to 3. It gets a process group of its own,
// so that Ctrl-C at the prompt does not end it.
static int spawn(pid_t *child, char *const *words, const int descriptors[GIVEN_FILE + 1]) {
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
  posix_spawn_file_actions_init(&actions);
  int fault = 0, copies[GIVEN_FILE + 1];
  for (int i = 0; i <= GIVEN_FILE; i++) { // A descriptor could otherwise be replaced before its turn.
    copies[i] = fcntl(descriptors[i], F_DUPFD_CLOEXEC, GIVEN_FILE + 1);
    if (!fault) fault = copies[i] < 0 ? errno : posix_spawn_file_actions_adddup2(&actions, copies[i], i);
  }
  if (!fault) fault = posix_spawn(child, words[0], &actions, &attributes, words, environ);
  for (int i = 0; i <= GIVEN_FILE; i++)
    if (copies[i] >= 0) close(copies[i]);
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  return fault;
}

// (a list that starts with its path, a file for its errors, a file that is its descriptor 3)
static int start_program(lua_State *L) {
  check_not_recording(L, "read or write a file");
  char **words = push_words(L, 1);
  make_room_for_files(L);
  Program *program = lua_newuserdatauv(L, sizeof *program, 0);
  *program = (Program){.socket = -1, .generation = fork_generation};
  set_type(L, TYPE_PROGRAM);
  int errors = descriptor_at(L, 2), file = descriptor_at(L, 3), ends[2];
  fcntl(errors, F_SETFL, O_APPEND); // Reading them moves the position that the two processes share.
  int fault = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) ? errno : 0;
  if (!fault) {
    for (int i = 0; i < 2; i++) setsockopt(ends[i], SOL_SOCKET, SO_SNDBUF, &(int){SOCKET_BYTES}, sizeof(int));
    pid_t child = 0;
    fault = spawn(&child, words, (int[]){ends[1], ends[1], errors, file});
    close(ends[1]);
    program->socket = ends[0], program->child = fault ? 0 : child;
  }
  if (fault) raise_error(L, "cannot run %s: %s", words[0], strerror(fault));
  return 1;
}

// (program, contiguous host buffer): sends a read-only buffer, and fills any other. It gives the bytes that
// it moved, which are fewer only if the program has stopped.
static int pass_bytes(lua_State *L) {
  check_not_recording(L, "read or write a file");
  const Program *program = check_self(L, TYPE_PROGRAM);
  const Buffer *buffer = check_type(L, 2, TYPE_BUFFER, "the data");
  Use use = buffer->readonly ? USE_READ : USE_WRITE;
  View view = view_for(L, buffer, use);
  check(L, order_wait(&view.storage->resource, layout_span(&view.layout), use));
  char *data = view.layout.data;
  int64_t size = layout_bytes(&view.layout), done = 0;
  while (done < size) {
    check(L, interrupt_status());
    ssize_t moved = buffer->readonly ? send(program->socket, data + done, size - done, MSG_NOSIGNAL)
                                     : recv(program->socket, data + done, size - done, 0);
    if (moved == 0 || (moved < 0 && errno != EINTR)) break;
    done += max64(moved, 0);
  }
  lua_pushinteger(L, done);
  return 1;
}

// The status is 0 if the host program reaps children itself.
static int await_end(Program *program) {
  int status = 0;
  while (program->child && waitpid(program->child, &status, 0) < 0 && errno == EINTR) continue;
  program->child = 0;
  return status;
}

// (program): ends its input, and waits for it. It gives nil, or how it failed.
static int finish_program(lua_State *L) {
  Program *program = check_self(L, TYPE_PROGRAM);
  shutdown(program->socket, SHUT_RDWR);
  int status = await_end(program);
  if (WIFSIGNALED(status))
    lua_pushfstring(L, "it was ended by signal %d", WTERMSIG(status));
  else if (status != 0)
    lua_pushfstring(L, "it ended with status %d", WEXITSTATUS(status));
  else
    lua_pushnil(L);
  return 1;
}

static int stop_program(lua_State *L) {
  Program *program = lua_touserdata(L, 1);
  bool is_ours = program->child && program->generation == fork_generation;
  if (is_ours && waitpid(program->child, NULL, WNOHANG) == 0) {
    kill(program->child, SIGKILL);
    await_end(program);
  }
  if (program->socket >= 0) close(program->socket);
  program->child = 0, program->socket = -1;
  return 0;
}

void open_programs(lua_State *L) {
  static const luaL_Reg functions[] = {{"start_program", start_program},
                                       {"pass_bytes", pass_bytes},
                                       {"finish_program", finish_program},
                                       {NULL, NULL}};
  static const luaL_Reg metamethods[] = {{"__gc", stop_program}, {"__close", stop_program}, {NULL, NULL}};
  define_class(L, &(Class){.name = "program", .type = TYPE_PROGRAM, .metamethods = metamethods});
  define_functions(L, functions);
}
