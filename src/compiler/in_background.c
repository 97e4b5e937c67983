// Compiles a request on the background thread.
#include <stdlib.h>
#include <string.h>

#include "compiler/service.h"

static void own_text(Arena *arena, const char **text) {
  if (*text) *text = arena_copy(arena, *text, strlen(*text));
}

static void own_list(Arena *arena, Strings *list) {
  Strings given = *list;
  *list = (Strings){0};
  strings_extend(arena, list, given);
  for (int i = 0; i < list->count; i++) own_text(arena, &list->items[i]);
}

// The Lua state that holds the originals may close before the compile ends.
static Status own_arguments(Arena *arena, void *argument) {
  BackgroundCompile *compile = argument;
  Compiler *compiler = &compile->compiler;
  Request *request = &compile->request;
  const char **texts[] = {&compiler->path,  &compiler->builtins, &compiler->target,
                          &compiler->cache, &request->source,    &request->name};
  Strings *lists[] = {&compiler->system_folders, &request->options,      &request->folders,
                      &request->header_names,    &request->header_texts, &request->prelude,
                      &request->expressions};
  for (int i = 0; i < COUNT_OF(texts); i++) own_text(arena, texts[i]);
  for (int i = 0; i < COUNT_OF(lists); i++) own_list(arena, lists[i]);
  return OK;
}

static void run(Task *task) {
  BackgroundCompile *compile = (BackgroundCompile *)task;
  compile->status = service_compile(&compile->arena, &compile->compiler, &compile->request, 1);
}

static void destroy(Task *task) {
  arena_free(&((BackgroundCompile *)task)->arena);
  free(task);
}

Status service_start(const Compiler *compiler, const Request *request, BackgroundCompile **started) {
  BackgroundCompile *compile = malloc(sizeof *compile);
  if (!compile) return no_host_memory();
  *compile = (BackgroundCompile){
      .task = {.run = run, .destroy = destroy}, .compiler = *compiler, .request = *request};
  Status status = arena_run(&compile->arena, own_arguments, compile);
  if (status != OK) {
    destroy(&compile->task);
    return status;
  }
  task_start(&compile->task);
  *started = compile;
  return OK;
}
