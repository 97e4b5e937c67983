// One run of a compiler, as the parts of the kernel service pass it to each other.
#pragma once

#include "compiler/files.h"
#include "compiler/service.h"

typedef struct {
  const Compiler *compiler;
  const char *headers; // the folder that our headers have been unpacked in, or NULL
  Request request;     // with the sources and name expressions of all that share the unit
  Strings keys;        // theirs
  Strings files_read;  // by the compiler, apart from those that we gave it
  bool knows_files;    // without that list, the output cannot be cached
  Arena arena;
  Status status;
  char failure[600];
} Unit;

// Each sets the output of the unit's request, and the files that were read.
Status compile_on_host(Unit *unit);
Status compile_with_nvrtc(Unit *unit);

// headers.c: the headers that every kernel can include.

typedef struct {
  Strings names, texts;
} Headers;

// Those that the user's folders or the toolkit have too are left out.
Headers headers_for_nvrtc(Arena *arena, const Compiler *compiler, Strings folders);
// Writes those for the CPU device that the folder lacks, or holds with other contents.
bool headers_unpack(Arena *arena, const char *folder);
// The names that are not under lua-cuda/, and that a file of the user's could therefore hide.
Strings headers_public_names(Arena *arena);
const char *headers_hash(void);

// dependencies.c

// Describes the files on which the unit's output depends. It gives NULL if the output must not be cached.
const char *dependencies_record(Unit *unit, int64_t started);
bool dependencies_are_unchanged(Arena *arena, const Compiler *compiler, const char *record);

// cache.c. Nothing that goes wrong there stops a run.

// Makes the folder if it is missing, and gives whether it belongs to this user alone.
bool cache_open(const char *folder);
bool cache_find(Arena *arena, const Compiler *compiler, const char *key, Output *output);
void cache_store(Unit *unit, const char *record);
