// Preloaded, it stands for a file system with one of the habits that $FILE_SYSTEM names.
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool has_habit(const char *habit) {
  const char *habits = getenv("FILE_SYSTEM");
  return habits && strstr(habits, habit);
}

__attribute__((visibility("default"))) int fsync(int descriptor) {
  if (!has_habit("failing-sync")) return (int)syscall(SYS_fsync, descriptor);
  errno = EIO;
  return -1;
}

__attribute__((visibility("default"))) int openat(int folder, const char *path, int flags, ...) {
  bool is_unnamed = (flags & O_TMPFILE) == O_TMPFILE;
  if (is_unnamed && has_habit("named-only")) {
    errno = EOPNOTSUPP;
    return -1;
  }
  va_list rest;
  va_start(rest, flags);
  mode_t mode = is_unnamed || flags & O_CREAT ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  return (int)syscall(SYS_openat, folder, path, flags, mode);
}
