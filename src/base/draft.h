// A new file beside a path, which replaces what is there in one step. Functions give 0 or an errno.
#pragma once

#include <limits.h>
#include <stdbool.h>

// It holds its folder open, so a change of the working folder does not lose it.
typedef struct {
  bool is_open;
  int folder;
  unsigned generation; // only the process that made it may commit or remove it
  char name[48], target[NAME_MAX + 1];
} Draft;

// Follows links as `open` does, and gives the new file the old one's owner, mode and extended attributes as
// far as the process may. It refuses at once what the commit would. Nothing at `path` may be irregular.
int draft_open(Draft *draft, const char *path, int *descriptor);
int draft_commit(Draft *draft);
// It does nothing after a commit.
void draft_discard(Draft *draft);
