#include "base/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/util.h"

enum { MAX_LINKS = 40, ATTRIBUTE_BYTES = 65536 }; // Linux's limits

// Moves the draft to the folder of `path`, which is relative to its present one, and names its target.
static int go_to(Draft *draft, char *path) {
  char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
  if (!name[0]) return slash ? EISDIR : ENOENT;
  if (snprintf(draft->target, sizeof draft->target, "%s", name) > NAME_MAX) return ENAMETOOLONG;
  name[0] = 0;
  int folder = openat(draft->folder, slash ? path : ".", O_PATH | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return errno;
  if (draft->folder != AT_FDCWD) close(draft->folder);
  draft->folder = folder;
  return 0;
}

// realpath would fail on a link whose target is yet to be made.
static int find_target(Draft *draft, const char *path) {
  char next[PATH_MAX];
  if (snprintf(next, sizeof next, "%s", path) >= PATH_MAX) return ENAMETOOLONG;
  for (int links = 0; links <= MAX_LINKS; links++) {
    int fault = go_to(draft, next);
    if (fault) return fault;
    ssize_t length = readlinkat(draft->folder, draft->target, next, sizeof next - 1);
    if (length < 0) return errno == EINVAL || errno == ENOENT ? 0 : errno;
    next[length] = 0;
  }
  return ELOOP;
}

static int check_replaceable(const Draft *draft, const struct stat *old) {
  struct stat folder;
  if (faccessat(draft->folder, draft->target, W_OK, 0) || fstat(draft->folder, &folder)) return errno;
  uid_t user = geteuid();
  bool is_anothers = user != 0 && user != old->st_uid && user != folder.st_uid;
  return folder.st_mode & S_ISVTX && is_anothers ? EPERM : 0;
}

// Access control lists are among them.
static void copy_attributes(const char *path, int descriptor) {
  if (listxattr(path, NULL, 0) <= 0) return;
  char *names = malloc(2 * (size_t)ATTRIBUTE_BYTES);
  if (!names) return;
  char *value = names + ATTRIBUTE_BYTES;
  ssize_t length = listxattr(path, names, ATTRIBUTE_BYTES);
  for (const char *name = names; name - names < length; name += strlen(name) + 1) {
    ssize_t size = getxattr(path, name, value, ATTRIBUTE_BYTES);
    bool outlasts_a_write = strcmp(name, "security.capability") != 0;
    if (size >= 0 && outlasts_a_write) fsetxattr(descriptor, name, value, (size_t)size, 0);
  }
  free(names);
}

static void take_after(const char *path, const struct stat *old, int descriptor) {
  bool has_group =
      fchown(descriptor, old->st_uid, old->st_gid) == 0 || fchown(descriptor, (uid_t)-1, old->st_gid) == 0;
  copy_attributes(path, descriptor);
  // The old group's rights must not pass to another, which gets what everyone has.
  mode_t mode = old->st_mode & 0777;
  fchmod(descriptor, has_group ? mode : (mode & 0707) | (mode & 0007) << 3);
}

static int choose_name(Draft *draft) {
  uint64_t random = 0;
  if (getrandom(&random, sizeof random, 0) < 0) return errno;
  snprintf(draft->name, sizeof draft->name, ".lua-cuda-%" PRIx64 ".part", random);
  return 0;
}

// Only through /proc may an ordinary user give a name to a file that has none.
static int link_as(const Draft *draft, const char *name) {
  Text path = text_of("/proc/self/fd/%d", draft->file);
  return linkat(AT_FDCWD, path.text, draft->folder, name, AT_SYMLINK_FOLLOW) ? errno : 0;
}

// Some file systems, such as NFS, have no unnamed files. There the draft gets a hidden name at once.
static int create_file(Draft *draft, mode_t mode) {
  if (access("/proc/self/fd", F_OK) == 0) {
    draft->file = openat(draft->folder, ".", O_RDWR | O_TMPFILE | O_CLOEXEC, mode);
    if (draft->file >= 0) return 0;
    if (errno != EOPNOTSUPP) return errno;
  }
  int fault = choose_name(draft);
  if (fault) return fault;
  draft->file = openat(draft->folder, draft->name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  return draft->file < 0 ? errno : 0;
}

static int create(Draft *draft, const char *path) {
  struct stat old;
  bool exists = stat(path, &old) == 0;
  int fault = exists || errno == ENOENT ? find_target(draft, path) : errno;
  if (!fault && exists) fault = check_replaceable(draft, &old);
  if (!fault) fault = create_file(draft, exists ? 0600 : 0666);
  if (!fault && exists) take_after(path, &old, draft->file);
  return fault;
}

int draft_open(Draft *draft, const char *path) {
  *draft = (Draft){.folder = AT_FDCWD, .generation = fork_generation};
  int fault = create(draft, path);
  draft->is_open = !fault;
  if (fault && draft->folder != AT_FDCWD) close(draft->folder);
  return fault;
}

// A link cannot replace a file, so the draft takes a hidden name for the moment before it is renamed.
static int replace_target(Draft *draft, bool syncs) {
  bool exists = faccessat(draft->folder, draft->target, F_OK, 0) == 0;
  if (syncs && exists && fsync(draft->file) && errno != EINVAL) return errno;
  if (!draft->name[0]) {
    int fault = choose_name(draft);
    if (!fault) fault = link_as(draft, draft->name);
    if (fault) {
      draft->name[0] = 0;
      return fault;
    }
  }
  if (renameat(draft->folder, draft->name, draft->folder, draft->target)) return errno;
  draft->name[0] = 0;
  return 0;
}

int draft_commit(Draft *draft, bool syncs) {
  if (!draft->is_open) return EBADF;
  if (draft->generation != fork_generation) return EPERM;
  bool is_linked = !draft->name[0] && link_as(draft, draft->target) == 0;
  int fault = is_linked ? 0 : replace_target(draft, syncs);
  draft_discard(draft);
  return fault;
}

void draft_discard(Draft *draft) {
  if (!draft->is_open) return;
  close(draft->file);
  if (draft->name[0] && draft->generation == fork_generation) unlinkat(draft->folder, draft->name, 0);
  close(draft->folder);
  draft->is_open = false;
}
