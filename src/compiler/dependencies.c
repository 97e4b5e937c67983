// The files on which compiled code depends: those that the compiler read, and those that it would have read
// in their place had they been there.
//
// For example, with the folders `first` and `second`, `#include <a.h>` finds second/a.h. The record then
// holds the hash of that file, and that there is no first/a.h. It has two lines for each file: how the file
// is watched and its path, and then its state.
#include <inttypes.h>
#include <string.h>

#include "compiler/unit.h"

// A digit stands for one of the system's folders, and the path is then a name in it. Their files are too many
// to read, so only their sizes and times count.
enum { BY_CONTENTS = 'c', BY_PRESENCE = 'p', FIRST_SYSTEM_FOLDER = '0' };

static const char *path_of(Arena *arena, const Compiler *compiler, const char *watched) {
  int folder = watched[0] - FIRST_SYSTEM_FOLDER;
  if (folder >= compiler->system_folders.count) return watched + 1;
  return arena_print(arena, "%s/%s", compiler->system_folders.items[folder], watched + 1);
}

static const char *state_of(Arena *arena, const Compiler *compiler, const char *watched) {
  const char *path = path_of(arena, compiler, watched);
  struct stat info;
  if (stat(path, &info)) return "absent";
  if (watched[0] == BY_PRESENCE) return S_ISDIR(info.st_mode) ? "folder" : "file";
  if (watched[0] != BY_CONTENTS)
    return arena_print(arena, "%jd %" PRId64, (intmax_t)info.st_size, changed_at(&info));
  Bytes contents = read_file(arena, path, INT64_MAX);
  return arena_print(arena, "%s", hash_of(contents.data, contents.size).digits);
}

// Whether the text may compile differently at another time, with the same files read.
static bool depends_on_more(Arena *arena, const char *text) {
  char *joined = arena_allocate(arena, strlen(text) + 1), *end = joined;
  for (const char *at = text; *at; at++) {
    if (at[0] == '\\' && at[1] == '\n')
      at += 1;
    else if (at[0] == '\\' && at[1] == '\r' && at[2] == '\n')
      at += 2;
    else
      *end++ = *at;
  }
  return strstr(joined, "__has_include") || strstr(joined, "__DATE__") || strstr(joined, "__TIME");
}

static const char *after(const char *text, const char *start) {
  return starts_with(text, start) ? text + strlen(start) : NULL;
}

// Gives NULL for a path that is outside the folder.
static const char *name_within(const char *path, const char *folder) {
  if (strcmp(folder, ".") == 0 && path[0] != '/') return path;
  const char *rest = after(path, folder);
  return rest && rest[0] == '/' ? rest + strspn(rest, "/") : NULL;
}

// An option that does not start with a hyphen may be the value of the one before it.
static const char *folder_in_option(Arena *arena, const char *option) {
  const char *folder = after(option, "-I");
  if (!folder) folder = after(option, "--include-path");
  if (!folder) return option[0] && option[0] != '-' ? option : NULL;
  if (folder[0] == '=' || folder[0] == ' ') folder++;
  while (after(folder, "./") && folder[2]) folder += 1 + strspn(folder + 1, "/");
  size_t length = strlen(folder);
  while (length > 1 && folder[length - 1] == '/') length--;
  return length ? arena_copy(arena, folder, length) : NULL;
}

typedef struct {
  Strings watched;
  Strings folders, names; // where an #include may have looked, and for what
  Strings users_files, texts;
} Search;

static bool add_file(Arena *arena, const Compiler *compiler, Search *search, const char *path) {
  // The later folders may lie inside an earlier one.
  for (int i = compiler->system_folders.count - 1; i >= 0; i--) {
    const char *name = name_within(path, compiler->system_folders.items[i]);
    if (!name) continue;
    strings_add(arena, &search->watched, arena_print(arena, "%c%s", FIRST_SYSTEM_FOLDER + i, name));
    strings_add(arena, &search->names, name);
    return true;
  }
  const char *contents = read_file(arena, path, INT64_MAX).data;
  if (!contents) return false;
  strings_add(arena, &search->watched, arena_print(arena, "%c%s", BY_CONTENTS, path));
  strings_add(arena, &search->folders, folder_of(arena, path));
  strings_add(arena, &search->users_files, path);
  strings_add(arena, &search->texts, contents);
  return true;
}

// The compiler does not say how an #include spelled a file, so every name that could have found it counts.
static void watch_other_places(Arena *arena, Search *search) {
  strings_make_set(&search->folders);
  FOR_EACH_STRING (path, search->users_files)
    FOR_EACH_STRING (folder, search->folders) {
      const char *name = name_within(path, folder);
      strings_add(arena, &search->names, name ? name : basename(path));
    }
  strings_make_set(&search->names);
  FOR_EACH_STRING (folder, search->folders)
    FOR_EACH_STRING (name, search->names) {
      // A missing folder stands for all that is below it.
      char *watched = arena_print(arena, "%c%s/%.*s", BY_PRESENCE, folder, (int)strcspn(name, "/"), name);
      struct stat info;
      if (stat(watched + 1, &info) == 0) watched = arena_print(arena, "%c%s/%s", BY_PRESENCE, folder, name);
      strings_add(arena, &search->watched, watched);
    }
  strings_make_set(&search->watched);
}

const char *dependencies_record(Unit *unit, int64_t started) {
  Arena *arena = &unit->arena;
  const Request *request = &unit->request;
  Search search = {.names = headers_public_names(arena)};
  strings_add(arena, &search.folders, ".");
  strings_extend(arena, &search.folders, request->folders);
  FOR_EACH_STRING (option, request->options) {
    const char *folder = folder_in_option(arena, option);
    if (folder) strings_add(arena, &search.folders, folder);
  }
  strings_add(arena, &search.texts, request->source);
  strings_extend(arena, &search.texts, request->options);
  strings_extend(arena, &search.texts, request->header_texts);
  strings_make_set(&unit->files_read);
  FOR_EACH_STRING (path, unit->files_read)
    if (!add_file(arena, unit->compiler, &search, path)) return NULL;
  FOR_EACH_STRING (text, search.texts)
    if (depends_on_more(arena, text)) return NULL;
  watch_other_places(arena, &search);

  Strings lines = {0};
  FOR_EACH_STRING (watched, search.watched) {
    strings_add(arena, &lines,
                arena_print(arena, "%s\n%s\n", watched, state_of(arena, unit->compiler, watched)));
    // The compiler may have seen either version of a file that has changed since it started.
    struct stat info;
    bool exists = stat(path_of(arena, unit->compiler, watched), &info) == 0;
    if (strchr(watched, '\n') || (exists && !S_ISDIR(info.st_mode) && changed_at(&info) >= started))
      return NULL;
  }
  return strings_join(arena, lines, "");
}

bool dependencies_are_unchanged(Arena *arena, const Compiler *compiler, const char *record) {
  char *rest = arena_copy(arena, record, strlen(record));
  while (rest && *rest) {
    const char *watched = strsep(&rest, "\n"), *state = strsep(&rest, "\n");
    if (!state || strcmp(state_of(arena, compiler, watched), state) != 0) return false;
  }
  return true;
}
