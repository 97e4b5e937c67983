#include "compiler/files.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/draft.h"

// Both steps can be undone, so a change to one word always changes the hash. The second brings the product's
// best bits down, for the next product to spread.
static unsigned __int128 mixed(unsigned __int128 state) {
  state *= (unsigned __int128)0x2360ed051fc65da4 << 64 | 0x4385df649fccf645;
  return state ^ state >> 64;
}

Hash hash_of(const char *data, size_t size) {
  unsigned __int128 state = size;
  for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
    uint64_t word = 0;
    if (size - at >= sizeof word)
      memcpy(&word, data + at, sizeof word);
    else
      memcpy(&word, data + at, size - at);
    state = mixed(state ^ word);
  }
  state = mixed(mixed(state));
  Hash hash = {""};
  for (int i = 0; i < 32; i++, state >>= 4) hash.digits[i] = "0123456789abcdef"[state & 15];
  return hash;
}

Bytes read_file(Arena *arena, const char *path, int64_t limit) {
  struct stat info;
  if (stat(path, &info) || !S_ISREG(info.st_mode)) return (Bytes){0};
  size_t size = (size_t)min64(info.st_size, limit);
  char *data = arena_allocate(arena, size + 1);
  FILE *file = fopen(path, "rbe");
  if (!file) return (Bytes){0};
  bool is_whole = fread(data, 1, size, file) == size;
  fclose(file);
  return is_whole ? (Bytes){data, size} : (Bytes){0};
}

char *folder_of(Arena *arena, const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? arena_copy(arena, path, (size_t)(slash - path)) : arena_print(arena, ".");
}

void make_folders(const char *path) {
  char parent[PATH_MAX];
  const char *slash = strrchr(path, '/');
  if (mkdir(path, 0700) == 0 || errno != ENOENT || !slash) return;
  snprintf(parent, sizeof parent, "%.*s", (int)(slash - path), path);
  make_folders(parent);
  mkdir(path, 0700);
}

bool write_file(Arena *arena, const char *path, const char *data, size_t size) {
  make_folders(folder_of(arena, path));
  Draft draft;
  if (draft_open(&draft, path)) return false;
  bool is_written = write(draft.file, data, size) == (ssize_t)size && draft_commit(&draft, false) == 0;
  draft_discard(&draft);
  return is_written;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place) {
  (void)info, (void)kind, (void)place;
  remove(path);
  return 0;
}

void remove_tree(const char *path) { nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS); }

typedef struct {
  Status (*work)(Arena *, const char *, void *);
  const char *folder;
  void *argument;
} FolderWork;

static Status work_in_folder(Arena *arena, void *argument) {
  const FolderWork *call = argument;
  return call->work(arena, call->folder, call->argument);
}

Status with_temporary_folder(Arena *arena, Status (*work)(Arena *, const char *folder, void *),
                             void *argument) {
  char parent[PATH_MAX];
  const char *chosen = getenv("TMPDIR");
  char *folder =
      arena_print(arena, "%s/lua-cuda-XXXXXX", chosen && realpath(chosen, parent) ? parent : "/tmp");
  if (!mkdtemp(folder))
    return invalid("cannot make %s, to compile a kernel; set TMPDIR to a folder that can be written", folder);
  Status status = arena_run(arena, work_in_folder, &(FolderWork){work, folder, argument});
  remove_tree(folder);
  return status;
}

static int spawn(pid_t *child, const char *const *arguments, const char *const *environment,
                 const char *log) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log, O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  // Our threads block every signal, and a compiler that inherited that would not stop at Ctrl-C.
  posix_spawnattr_t attributes;
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  int fault = posix_spawn(child, arguments[0], &actions, &attributes, (char *const *)arguments,
                          (char *const *)environment);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return fault;
}

Status run_program(Arena *arena, const char *const *arguments, const char *const *environment,
                   const char *folder, const char **printed, bool *has_succeeded) {
  const char *log = arena_print(arena, "%s/log", folder);
  pid_t child;
  int fault = spawn(&child, arguments, environment, log);
  if (fault) return invalid("cannot run %s: %s", arguments[0], strerror(fault));
  int status = 0; // It stays 0 if the host program reaps children itself. The missing output then tells.
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  *has_succeeded = status == 0;
  *printed = read_file(arena, log, INT64_MAX).data;
  if (!*printed) *printed = "";
  return OK;
}
