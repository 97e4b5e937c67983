// Compiles a unit for the CPU device, with the host's C++ compiler, in a temporary folder.
#include <stdlib.h>
#include <string.h>

#include "compiler/unit.h"

static Status write_inputs(Unit *unit, const char *folder, const char *source) {
  Arena *arena = &unit->arena;
  const Request *request = &unit->request;
  bool is_written = write_file(arena, source, request->source, strlen(request->source));
  for (int i = 0; is_written && i < request->header_names.count; i++) {
    const char *path = arena_print(arena, "%s/given/%s", folder, request->header_names.items[i]);
    is_written =
        write_file(arena, path, request->header_texts.items[i], strlen(request->header_texts.items[i]));
  }
  if (!unit->headers) {
    unit->headers = arena_print(arena, "%s/ours", folder);
    is_written = is_written && headers_unpack(arena, unit->headers);
  }
  if (is_written) return OK;
  return invalid("cannot write to %s, to compile a kernel; set TMPDIR to a folder with room", folder);
}

static void add_pair(Arena *arena, Strings *arguments, const char *option, const char *value) {
  strings_add(arena, arguments, option);
  strings_add(arena, arguments, value);
}

static Strings list_arguments(Unit *unit, const char *folder, const char *source) {
  Arena *arena = &unit->arena;
  const Request *request = &unit->request;
  const char *given = arena_print(arena, "%s/given", folder);
  Strings arguments = {0};
  strings_add(arena, &arguments, unit->compiler->path);
  add_pair(arena, &arguments, "-I", given);
  add_pair(arena, &arguments, "-iquote", ".");
  strings_extend(arena, &arguments, request->options);
  FOR_EACH_STRING (included, request->folders) add_pair(arena, &arguments, "-I", included);
  add_pair(arena, &arguments, "-I", unit->headers);
  FOR_EACH_STRING (included, unit->compiler->system_folders) add_pair(arena, &arguments, "-I", included);
  FOR_EACH_STRING (name, request->prelude) {
    const char *home = strings_have(request->header_names, name) ? given : unit->headers;
    add_pair(arena, &arguments, "-include", arena_print(arena, "%s/%s", home, name));
  }
  add_pair(arena, &arguments, "-MD", "-MToutput");
  add_pair(arena, &arguments, "-MF", arena_print(arena, "%s/rule", folder));
  add_pair(arena, &arguments, "-o", arena_print(arena, "%s/output", folder));
  add_pair(arena, &arguments, "-xc++", source);
  return arguments;
}

// Variables such as CPATH would change the result behind the cache's back, so the compiler gets only these.
static Strings list_environment(Arena *arena, const char *folder) {
  static const char *const kept[] = {"PATH", "LD_LIBRARY_PATH"};
  Strings environment = {0};
  add_pair(arena, &environment, "LC_ALL=C", arena_print(arena, "TMPDIR=%s", folder));
  for (int i = 0; i < COUNT_OF(kept); i++)
    if (getenv(kept[i]))
      strings_add(arena, &environment, arena_print(arena, "%s=%s", kept[i], getenv(kept[i])));
  return environment;
}

// The compiler lists the files that it read as a rule for make, and escapes their names as make does.
static void read_rule(Unit *unit, const char *rule, const char *folder) {
  char *path = arena_allocate(&unit->arena, strlen(rule) + 1), *end = path;
  for (const char *at = rule + strlen("output:"); *at; at++) {
    bool is_escaped = (at[0] == '\\' && (at[1] == ' ' || at[1] == '#')) || (at[0] == '$' && at[1] == '$');
    if (is_escaped) {
      *end++ = *++at;
    } else if (*at != ' ' && *at != '\n' && !(at[0] == '\\' && at[1] == '\n')) {
      *end++ = *at;
    } else if (end > path) {
      if (!starts_with(path, folder) && !starts_with(path, unit->headers))
        strings_add(&unit->arena, &unit->files_read, path);
      path = ++end;
    }
  }
  unit->knows_files = true;
}

// The user should see a file under the name that they gave it.
static const char *without_folders(Unit *unit, const char *log, const char *folder) {
  Arena *arena = &unit->arena;
  const char *folders[] = {arena_print(arena, "%s/source/", folder), arena_print(arena, "%s/given/", folder),
                           arena_print(arena, "%s/", unit->headers)};
  char *plain = arena_allocate(arena, strlen(log) + 1), *end = plain;
  while (*log) {
    for (int i = 0; i < COUNT_OF(folders); i++)
      if (starts_with(log, folders[i])) log += strlen(folders[i]);
    if (*log) *end++ = *log++;
  }
  return plain;
}

static Status compile_in_folder(Arena *arena, const char *folder, void *argument) {
  Unit *unit = argument;
  const char *source = arena_print(arena, "%s/source/%s", folder, unit->request.name), *log;
  TRY(write_inputs(unit, folder, source));
  bool has_succeeded;
  Strings arguments = list_arguments(unit, folder, source);
  TRY(run_program(arena, arguments.items, list_environment(arena, folder).items, folder, &log,
                  &has_succeeded));
  Bytes binary = read_file(arena, arena_print(arena, "%s/output", folder), INT64_MAX);
  if (!has_succeeded || !binary.data) {
    unit->request.output.log = without_folders(unit, log, folder);
    return OK;
  }
  unit->request.output =
      (Output){.binary = binary, .ptx = "", .symbols = "", .warnings = without_folders(unit, log, folder)};
  const char *rule = read_file(arena, arena_print(arena, "%s/rule", folder), INT64_MAX).data;
  if (rule && starts_with(rule, "output:")) read_rule(unit, rule, folder);
  return OK;
}

Status compile_on_host(Unit *unit) { return with_temporary_folder(&unit->arena, compile_in_folder, unit); }
