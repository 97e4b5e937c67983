// The CPU device's routines that need no outside library.
#include "backend/cpu/cpu.h"
#include "base/host_copy.h"

// See core/join.c for its arguments.
static Status join(Context *context, NativeStream *stream, const RoutineCall *call) {
  const RoutineArgument *arguments = call->arguments;
  int count = call->count;
  (void)context;
  (void)stream;
  Layout place = arguments[0].buffer;
  for (int i = 1; i < count; i++) {
    const Layout *part = &arguments[i].buffer;
    place.shape = part->shape;
    host_copy_layouts(&place, part);
    place.data += part->shape.extents[1];
  }
  return OK;
}

static const Routine ROUTINES[] = {{.name = "join", .run = join}, {0}};
Library cpu_own_library = {.routines = ROUTINES};
