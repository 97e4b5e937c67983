#include "core/routine.h"

#include <string.h>

#include "core/device.h"

Status routine_find(const Device *device, const char *name, const Routine **routine) {
  for (const Routine *const *library = device->backend->libraries; *library; library++)
    for (*routine = *library; (*routine)->name; ++*routine)
      if (strcmp((*routine)->name, name) == 0) return OK;
  return invalid("%s has no routine %s", device->label, name);
}

Status routine_submit(Stream *stream, RoutineCall call, const Access *accesses, int count) {
  Command command;
  command.kind = COMMAND_ROUTINE;
  command.call = call;
  return submit(stream, &command, accesses, count);
}
