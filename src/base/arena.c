#include "base/arena.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct ArenaBlock {
  struct ArenaBlock *next;
  max_align_t memory[];
} ArenaBlock;

Status arena_run(Arena *arena, Status (*work)(Arena *arena, void *argument), void *argument) {
  jmp_buf escape, *outer = arena->escape;
  arena->escape = &escape;
  if (setjmp(escape)) {
    arena->escape = outer;
    return no_host_memory();
  }
  Status status = work(arena, argument);
  arena->escape = outer;
  return status;
}

void arena_adopt(Arena *arena, Arena *other) {
  while (other->blocks) {
    ArenaBlock *block = other->blocks;
    other->blocks = block->next;
    block->next = arena->blocks;
    arena->blocks = block;
  }
}

void arena_free(Arena *arena) {
  while (arena->blocks) {
    ArenaBlock *block = arena->blocks;
    arena->blocks = block->next;
    free(block);
  }
}

void *arena_allocate(Arena *arena, size_t size) {
  ArenaBlock *block = calloc(1, sizeof *block + size);
  if (!block) longjmp(*arena->escape, 1);
  block->next = arena->blocks;
  arena->blocks = block;
  return block->memory;
}

char *arena_copy(Arena *arena, const char *data, size_t size) {
  return memcpy(arena_allocate(arena, size + 1), data, size);
}

char *arena_print(Arena *arena, const char *format, ...) {
  va_list args;
  va_start(args, format);
  size_t room = (size_t)vsnprintf(NULL, 0, format, args) + 1;
  va_end(args);
  char *text = arena_allocate(arena, room);
  va_start(args, format);
  vsnprintf(text, room, format, args);
  va_end(args);
  return text;
}

void strings_add(Arena *arena, Strings *list, const char *item) {
  if (list->count + 1 >= list->room) {
    list->room = 2 * list->count + 8;
    const char **items = arena_allocate(arena, (size_t)list->room * sizeof *items);
    for (int i = 0; i < list->count; i++) items[i] = list->items[i];
    list->items = items;
  }
  list->items[list->count++] = item;
  list->items[list->count] = NULL;
}

void strings_extend(Arena *arena, Strings *list, Strings more) {
  FOR_EACH_STRING (item, more) strings_add(arena, list, item);
}

bool strings_have(Strings list, const char *item) {
  FOR_EACH_STRING (other, list)
    if (strcmp(other, item) == 0) return true;
  return false;
}

static int compare_strings(const void *a, const void *b) {
  return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void strings_make_set(Strings *list) {
  if (list->count == 0) return;
  qsort(list->items, (size_t)list->count, sizeof *list->items, compare_strings);
  int kept = 1;
  for (int i = 1; i < list->count; i++)
    if (strcmp(list->items[i], list->items[kept - 1]) != 0) list->items[kept++] = list->items[i];
  list->count = kept;
  list->items[kept] = NULL;
}

char *strings_join(Arena *arena, Strings list, const char *separator) {
  size_t size = 1;
  FOR_EACH_STRING (item, list) size += strlen(item) + strlen(separator);
  char *joined = arena_allocate(arena, size), *end = joined;
  for (int i = 0; i < list.count; i++) end = stpcpy(stpcpy(end, i > 0 ? separator : ""), list.items[i]);
  return joined;
}
