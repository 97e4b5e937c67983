// The thread that makes a descriptor readable when its event has happened. It asks the driver again and
// again, because a host function in the stream is never called once the device is lost.
#include <stdlib.h>
#include <sys/eventfd.h>

#include "backend/gpu/gpu.h"

typedef struct Watch {
  CUevent event;
  int descriptor;
  struct Watch *next;
} Watch;

struct Watcher {
  pthread_t thread;
  CUcontext context;
  pthread_mutex_t lock;
  pthread_cond_t changed;
  Watch *watches;
  double newest_at;
  bool is_ending;
};

static void remove_watch(Watch **link) {
  Watch *watch = *link;
  *link = watch->next;
  free(watch);
}

// A failure wakes the waiter too, whose own query then reports it.
static void wake_the_ready(Watcher *watcher) {
  for (Watch **link = &watcher->watches; *link;) {
    if (cu.EventQuery((*link)->event) == CUDA_ERROR_NOT_READY) {
      link = &(*link)->next;
    } else {
      eventfd_write((*link)->descriptor, 1);
      remove_watch(link);
    }
  }
}

// Short work is noticed soon, and long work costs the processor little.
static int64_t pause_microseconds(const Watcher *watcher) {
  enum { SHORTEST = 10, LONGEST = 500, SHARE_OF_WAIT = 32 };
  int64_t waited = (int64_t)((clock_ms() - watcher->newest_at) * 1000);
  return min64(max64(waited / SHARE_OF_WAIT, SHORTEST), LONGEST);
}

static void *run(void *shared) {
  Watcher *watcher = shared;
  cu.CtxSetCurrent(watcher->context);
  cu.ThreadExchangeStreamCaptureMode(&(CUstreamCaptureMode){CU_STREAM_CAPTURE_MODE_RELAXED});
  pthread_mutex_lock(&watcher->lock);
  while (!watcher->is_ending) {
    wake_the_ready(watcher);
    if (watcher->watches)
      condition_wait_for(&watcher->changed, &watcher->lock, pause_microseconds(watcher));
    else
      pthread_cond_wait(&watcher->changed, &watcher->lock);
  }
  pthread_mutex_unlock(&watcher->lock);
  return NULL;
}

static Status start(GpuContext *gpu) {
  Watcher *watcher = malloc(sizeof *watcher);
  if (!watcher) return no_host_memory();
  *watcher = (Watcher){
      .context = gpu->native, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
  if (thread_start(&watcher->thread, run, watcher) != 0) {
    free(watcher);
    return fail(ERR_DEVICE, "cannot start a thread to watch the event");
  }
  gpu->watcher = watcher;
  return OK;
}

Status gpu_event_watch(Context *context, NativeEvent *event, int descriptor) {
  GpuContext *gpu = (GpuContext *)context;
  if (!gpu->watcher) TRY(start(gpu));
  Watcher *watcher = gpu->watcher;
  Watch *watch = malloc(sizeof *watch);
  if (!watch) return no_host_memory();
  pthread_mutex_lock(&watcher->lock);
  *watch = (Watch){(CUevent)event, descriptor, watcher->watches};
  watcher->watches = watch;
  watcher->newest_at = clock_ms();
  pthread_cond_signal(&watcher->changed);
  pthread_mutex_unlock(&watcher->lock);
  return OK;
}

void gpu_event_unwatch(Context *context, NativeEvent *event) {
  Watcher *watcher = ((GpuContext *)context)->watcher;
  if (!watcher) return;
  pthread_mutex_lock(&watcher->lock);
  Watch **link = &watcher->watches;
  while (*link && (*link)->event != (CUevent)event) link = &(*link)->next;
  if (*link) remove_watch(link);
  pthread_mutex_unlock(&watcher->lock);
}

void gpu_watcher_close(GpuContext *gpu) {
  Watcher *watcher = gpu->watcher;
  if (!watcher) return;
  pthread_mutex_lock(&watcher->lock);
  watcher->is_ending = true;
  pthread_cond_signal(&watcher->changed);
  pthread_mutex_unlock(&watcher->lock);
  pthread_join(watcher->thread, NULL);
  free(watcher);
}
