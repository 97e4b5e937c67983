#include "core/coding.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/device.h"

typedef struct {
  Resource resource;
  Storage *memory; // counted
  CodingCall call;
  pthread_t thread;
  bool running;
  bool owes_outcome; // It saves a file, and nobody has yet asked how that went.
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

// The drafts that threads have yet to commit. A forked child has none of those threads.
static struct {
  pthread_mutex_t lock;
  pthread_cond_t changed;
  int count;
} drafts = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0};

static void count_drafts(int change) {
  pthread_mutex_lock(&drafts.lock);
  drafts.count += change;
  pthread_cond_broadcast(&drafts.changed);
  pthread_mutex_unlock(&drafts.lock);
}

static void wait_for_drafts(void) {
  pthread_mutex_lock(&drafts.lock);
  while (drafts.count > 0) pthread_cond_wait(&drafts.changed, &drafts.lock);
  pthread_mutex_unlock(&drafts.lock);
}

static void forget_drafts(void) {
  pthread_mutex_init(&drafts.lock, NULL);
  pthread_cond_init(&drafts.changed, NULL);
  drafts.count = 0;
}

static void watch_process(void) {
  pthread_atfork(NULL, NULL, forget_drafts);
  atexit(wait_for_drafts);
}

static void *run_and_commit(void *shared) {
  CodingCall *call = shared;
  if (call->coding.file) run(call);
  if (!call->draft.is_open) return NULL;
  int fault = call->coding.fault[0] ? 0 : draft_commit(&call->draft, call->syncs);
  if (fault) coding_fail(&call->coding, "%s", strerror(fault));
  draft_discard(&call->draft);
  count_drafts(-1);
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
  task->running = task->owes_outcome = false;
  return &task->call.coding;
}

static void destroy_task(Resource *resource) {
  Task *task = (Task *)resource;
  bool owes_outcome = task->owes_outcome;
  const char *fault = coding_finish(resource)->fault;
  if (owes_outcome && fault[0])
    fprintf(stderr, "lua-cuda: cannot write %s: %s\n", task->call.draft.target, fault);
  resource_release(&task->memory->resource);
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
  task->owes_outcome = call->draft.is_open;
  if (call->draft.is_open) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_process);
    count_drafts(1);
  }
  task->running = prepare(&task->call) && thread_start(&task->thread, run_and_commit, &task->call) == 0;
  if (!task->running) run_and_commit(&task->call);
  *started = &task->resource;
  return OK;
}
