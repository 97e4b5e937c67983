// Opens a GPU and cuBLAS on the background thread, while a person types at the prompt. What takes the time is
// shared by the process: the context, the library, and the kernels that a first product loads.
#include <string.h>
#include <unistd.h>

#include "base/background.h"
#include "base/interrupt.h"
#include "bind/support/arguments.h"
#include "core/routine.h"

enum { SIDE = 256, MATRICES = 3, POLL_MICROSECONDS = 1000 };

// The runtime is never closed, because closing cuBLAS waits for the whole GPU.
static struct {
  Task task;
  Runtime runtime;
  int id;
  char *library;
} warming;

static Status multiply(Device *device, View *matrices) {
  const Routine *routine;
  RoutineArgument arguments[MATRICES + 1] = {0};
  Access accesses[MATRICES + PREPARED_ACCESSES];
  for (int i = 0; i < MATRICES; i++) {
    TRY(view_allocate(device->default_stream, MEMORY_DEVICE, &(Shape){2, {SIDE, SIDE}}, dtype_of(F32, 1),
                      &matrices[i]));
    arguments[i].buffer = matrices[i].layout;
    accesses[i] = view_access(&matrices[i], USE_WRITE);
  }
  TRY(routine_open_library(device, "cuBLAS", warming.library));
  TRY(routine_find(device, "matmul", &routine));
  RoutineCall call = {
      .routine = routine, .count = MATRICES + 1, .arguments = arguments, .buffers = (1U << MATRICES) - 1};
  return routine_submit(device->default_stream, call, accesses, MATRICES);
}

// A failure is left for the person's own call to meet.
static void run(Task *task) {
  (void)task;
  Device *device;
  if (runtime_device(&warming.runtime, DEVICE_GPU, warming.id, &device) != OK || device_use(device) != OK)
    return;
  View matrices[MATRICES] = {0};
  if (warming.library) multiply(device, matrices);
  for (int i = 0; i < MATRICES; i++)
    if (matrices[i].storage) view_release(&matrices[i]);
}

// (a GPU, the path of cuBLAS or nil). Only the first call in a process does anything.
static int warm_up(lua_State *L) {
  const Device *device = check_device(L, 1);
  if (warming.task.run) return 0;
  warming.task.run = run;
  warming.id = device->id;
  warming.library = lua_isnoneornil(L, 2) ? NULL : strdup(check_string(L, 2, "a path"));
  task_start(&warming.task);
  return 0;
}

static bool is_warming_up(void) {
  if (!warming.task.run) return false;
  TaskState state = task_state(&warming.task);
  return state == TASK_QUEUED || state == TASK_RUNNING;
}

// While the driver loads cuBLAS's kernels, it waits for those that are running, and holds up the copies and
// launches of all threads. So a script's own kernel, which might never end, must not start before that.
static int finish_warm_up(lua_State *L) {
  while (is_warming_up()) {
    check(L, interrupt_status());
    usleep(POLL_MICROSECONDS);
  }
  return 0;
}

void open_warm_up(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"warm_up", warm_up}, {"finish_warm_up", finish_warm_up}, {NULL, NULL}};
  define_functions(L, functions);
}
