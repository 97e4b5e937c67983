// A new file that replaces what is at a path in one step. It has no name until then, so a process that dies
// leaves nothing behind. Functions give 0 or an errno.
#pragma once

#include <limits.h>
#include <stdbool.h>

// It holds its folder open, so a change of the working folder does not lose it.
typedef struct {
  bool is_open;
  int folder, file;
  unsigned generation; // only the process that made it may commit or remove it
  char name[48];       // empty while it has none
  char target[NAME_MAX + 1];
} Draft;

// Follows links as `open` does, and gives the new file the old one's owner, mode and extended attributes as
// far as the process may. It refuses at once what the commit would. Nothing at `path` may be irregular.
int draft_open(Draft *draft, const char *path);
// With `syncs`, a file that replaces another reaches the disk first, so that a power cut cannot lose both.
int draft_commit(Draft *draft, bool syncs);
// It does nothing after a commit.
void draft_discard(Draft *draft);
