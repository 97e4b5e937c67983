#include "core/routine.h"

#include <string.h>

#include "core/call_plan.h"
#include "core/device.h"
#include "core/profile.h"
#include "core/setup.h"

Status routine_open_library(const Device *device, const char *name, const char *path) {
  for (Library *const *library = device->backend->libraries; *library; library++)
    if ((*library)->symbols && strcmp((*library)->name, name) == 0) return library_open(*library, path);
  return invalid("%s has no library %s", device->label, name);
}

Status routine_find(const Device *device, const char *name, const Routine **routine) {
  for (Library *const *library = device->backend->libraries; *library; library++)
    for (*routine = (*library)->routines; (*routine)->name; ++*routine) {
      if (strcmp((*routine)->name, name) != 0) continue;
      return !(*library)->symbols || (*library)->is_open ? OK : invalid("%s is not open", (*library)->name);
    }
  return invalid("%s has no routine %s", device->label, name);
}

static Status prepare(Device *device, RoutineCall *call, Resource **setup) {
  const Routine *routine = call->routine;
  RETURN_PROFILED(
      device, SPENT_COMPILING, "set up a library",
      routine->drop_setup ? setup_find(device, call, setup) : routine->prepare(device->context, call));
}

static Status prepare_and_submit(Stream *stream, RoutineCall call, Access *accesses, int count) {
  Device *device = stream_device(stream);
  Resource *setup = NULL;
  if (call.routine->prepare) TRY(prepare(device, &call, &setup));
  if (setup) accesses[count++] = (Access){setup, EVERYTHING, USE_READ};
  View workspace = {0};
  if (call.workspace_bytes) {
    TRY(view_allocate(stream, MEMORY_DEVICE, &(Shape){1, {call.workspace_bytes}}, dtype_of(U8, 1),
                      &workspace));
    call.workspace = workspace.layout.data;
    accesses[count++] = view_access(&workspace, USE_WRITE);
  }
  Command command;
  command.kind = COMMAND_ROUTINE;
  command.call = call;
  Status status = submit(stream, &command, accesses, count);
  if (workspace.storage) view_release(&workspace);
  return status;
}

Status routine_submit(Stream *stream, RoutineCall call, Access *accesses, int count) {
  CallPlan *plan = stream_device(stream)->runtime->call_plan;
  if (!plan) return prepare_and_submit(stream, call, accesses, count);
  // A plan keeps the call as it came, since its setup may be gone by the time of a replay.
  call_plan_note_command(plan, stream, &(Command){.kind = COMMAND_ROUTINE, .call = call}, accesses, count);
  plan->is_paused = true;
  Status status = prepare_and_submit(stream, call, accesses, count);
  plan->is_paused = false;
  return status;
}
