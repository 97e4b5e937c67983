#include "core/coding.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "core/device.h"

typedef struct {
  Resource resource;
  Storage *memory; // counted
  CodingCall call;
  pthread_t thread;
  bool running;
} Task;

static Status wait_for_view(const CodingCall *call) {
  return order_wait(&call->view->storage->resource, layout_span(&call->view->layout), call->use);
}

// The codec gets its own descriptor, because a finalizer may close the file first.
static bool prepare(CodingCall *call) {
  Coding *coding = &call->coding;
  if (call->view) {
    coding->data = call->view->layout.data;
    coding->bytes = layout_bytes(&call->view->layout);
  }
  int own = fcntl(call->descriptor, F_DUPFD_CLOEXEC, 0);
  if (own >= 0 && lseek(own, 0, SEEK_SET) == 0)
    coding->file = fdopen(own, call->use == USE_READ ? "r+b" : "rb");
  if (coding->file) return true;
  coding_fail(coding, "%s", strerror(errno));
  if (own >= 0) close(own);
  return false;
}

static void *run(void *shared) {
  CodingCall *call = shared;
  call->codec(&call->coding);
  if (fclose(call->coding.file)) coding_fail(&call->coding, "%s", strerror(errno));
  return NULL;
}

Status coding_run(CodingCall *call) {
  if (call->view) TRY(wait_for_view(call));
  if (prepare(call)) run(call);
  return OK;
}

const Coding *coding_finish(Resource *started) {
  Task *task = (Task *)started;
  if (task->running) pthread_join(task->thread, NULL);
  task->running = false;
  return &task->call.coding;
}

static void destroy_task(Resource *resource) {
  coding_finish(resource);
  resource_release(&((Task *)resource)->memory->resource);
  resource_delete(resource);
}

Status coding_start(const CodingCall *call, Resource **started) {
  static const ResourceType type = {.destroy = destroy_task};
  TRY(wait_for_view(call));
  Task *task = resource_new(sizeof *task, &type, call->view->storage->resource.device);
  if (!task) return no_host_memory();
  task->memory = call->view->storage;
  resource_retain(&task->memory->resource);
  task->call = *call;
  task->call.coding.workers = device_workers(task->resource.device);
  if (prepare(&task->call)) {
    task->running = thread_start(&task->thread, run, &task->call) == 0;
    if (!task->running) run(&task->call);
  }
  *started = &task->resource;
  return OK;
}
