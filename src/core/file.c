#include "core/file.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "core/device.h"

#define PART_BYTES MIB
enum { ENDED_EARLY = -1 };

typedef struct {
  int descriptor;
  int64_t offset, bytes;
  char *data;
  _Atomic int64_t claimed;
  atomic_int fault; // an errno, or ENDED_EARLY
} Job;

static void move(Job *job, int64_t at, int64_t end, bool writing) {
  while (at < end && !job->fault) {
    size_t wanted = (size_t)(end - at);
    ssize_t moved = writing ? pwrite(job->descriptor, job->data + at, wanted, job->offset + at)
                            : pread(job->descriptor, job->data + at, wanted, job->offset + at);
    if (moved > 0)
      at += moved;
    else if (moved == 0 || errno != EINTR)
      job->fault = moved ? errno : ENDED_EARLY;
  }
}

// One thread copies from the page cache at a fraction of the bus's speed.
static void read_parts(void *shared) {
  Job *job = shared;
  for (int64_t at; (at = atomic_fetch_add(&job->claimed, PART_BYTES)) < job->bytes;)
    move(job, at, min64(at + PART_BYTES, job->bytes), false);
}

static Status outcome(const Job *job) {
  if (!job->fault) return OK;
  return invalid(
      "%s", job->fault == ENDED_EARLY ? "the file has shrunk since it was opened" : strerror(job->fault));
}

Status file_read(int descriptor, int64_t offset, const View *dst) {
  Resource *resource = &dst->storage->resource;
  TRY(order_wait(resource, layout_span(&dst->layout), USE_WRITE));
  Job job = {.descriptor = descriptor,
             .offset = offset,
             .bytes = layout_bytes(&dst->layout),
             .data = dst->layout.data};
  Workers *workers = job.bytes > 2 * PART_BYTES ? device_workers(resource->device) : NULL;
  if (workers) workers_start(workers, workers_count(workers), read_parts, &job);
  read_parts(&job);
  if (workers) workers_finish(workers);
  return outcome(&job);
}

typedef struct {
  Resource resource;
  Storage *source; // counted
  Job job;
  pthread_t thread;
  bool running;
} Write;

// Writes to one file take its lock in turn, so more threads would not help.
static void *write_all(void *job) {
  move(job, 0, ((Job *)job)->bytes, true);
  return NULL;
}

Status file_finish_write(Resource *resource) {
  Write *write = (Write *)resource;
  if (write->running) pthread_join(write->thread, NULL);
  write->running = false;
  return outcome(&write->job);
}

static void destroy_write(Resource *resource) {
  Write *write = (Write *)resource;
  file_finish_write(resource);
  if (write->job.descriptor >= 0) close(write->job.descriptor);
  resource_release(&write->source->resource);
  resource_delete(resource);
}

Status file_start_write(int descriptor, int64_t offset, const View *src, Resource **started) {
  static const ResourceType type = {.destroy = destroy_write};
  TRY(order_wait(&src->storage->resource, layout_span(&src->layout), USE_READ));
  Write *write = resource_new(sizeof *write, &type, src->storage->resource.device);
  if (!write) return no_host_memory();
  write->source = src->storage;
  resource_retain(&src->storage->resource);
  // Its own descriptor, because a finalizer may close the file first.
  write->job = (Job){.descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, 0),
                     .offset = offset,
                     .bytes = layout_bytes(&src->layout),
                     .data = src->layout.data};
  int fault = write->job.descriptor < 0 ? errno : thread_start(&write->thread, write_all, &write->job);
  write->running = !fault;
  if (fault) write->job.fault = fault;
  *started = &write->resource;
  return OK;
}
