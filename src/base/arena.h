// Memory for work that makes many small strings and lists, and frees them all at once. An allocation that
// fails leaves the innermost arena_run, so the work needs no checks, but may hold nothing else while it
// allocates.
#pragma once

#include <setjmp.h>

#include "base/error.h"
#include "base/util.h"

typedef struct {
  struct ArenaBlock *blocks;
  jmp_buf *escape;
} Arena;

// A zero byte follows the data, so that it can also be read as a string.
typedef struct {
  const char *data;
  size_t size;
} Bytes;

// A NULL follows the items, unless there are none.
typedef struct {
  const char **items;
  int count, room;
} Strings;

#define FOR_EACH_STRING(name, list) \
  for (const char *name, **at_##name = (list).items; at_##name && (name = *at_##name); at_##name++)

Status arena_run(Arena *arena, Status (*work)(Arena *arena, void *argument), void *argument);
// Moves the memory of `other` into `arena`.
void arena_adopt(Arena *arena, Arena *other);
void arena_free(Arena *arena);

// The memory is zeroed.
void *arena_allocate(Arena *arena, size_t size);
char *arena_copy(Arena *arena, const char *data, size_t size);
__attribute__((format(printf, 2, 3))) char *arena_print(Arena *arena, const char *format, ...);

void strings_add(Arena *arena, Strings *list, const char *item);
void strings_extend(Arena *arena, Strings *list, Strings more);
bool strings_have(Strings list, const char *item);
// Sorts the list, and removes its repeats.
void strings_make_set(Strings *list);
char *strings_join(Arena *arena, Strings list, const char *separator);
