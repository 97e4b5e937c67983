// What the kernel service needs of files and programs.
#pragma once

#include <string.h>
#include <sys/stat.h>

#include "base/arena.h"

// A hash of 128 bits, in hexadecimal. It guards against accidents, not attacks.
typedef struct {
  char digits[33];
} Hash;
Hash hash_of(const char *data, size_t size);

static inline bool starts_with(const char *text, const char *start) {
  return strncmp(text, start, strlen(start)) == 0;
}

static inline int64_t nanoseconds_of(struct timespec time) { return time.tv_sec * 1000000000 + time.tv_nsec; }

// The time of a file's last change, in nanoseconds. Unlike its date, nobody can set it.
static inline int64_t changed_at(const struct stat *info) { return nanoseconds_of(info->st_ctim); }

// The data is NULL unless the path is of a regular file that can be read. It reads at most `limit` bytes.
Bytes read_file(Arena *arena, const char *path, int64_t limit);
// Replaces the file in one step, and makes any folders that are missing above it.
bool write_file(Arena *arena, const char *path, const char *data, size_t size);
// Makes the folder and any that are missing above it, for the user alone.
void make_folders(const char *path);
char *folder_of(Arena *arena, const char *path);
void remove_tree(const char *path);

// Calls `work` with a new folder in TMPDIR, and then removes that.
Status with_temporary_folder(Arena *arena, Status (*work)(Arena *, const char *folder, void *),
                             void *argument);

// Runs a program without a shell, and gives all that it printed. Both lists end with NULL.
Status run_program(Arena *arena, const char *const *arguments, const char *const *environment,
                   const char *folder, const char **printed, bool *has_succeeded);
