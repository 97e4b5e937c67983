#include "core/file.h"

#include <errno.h>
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

// Writes to one file take its lock in turn, so more threads would not help.
Status file_write(int descriptor, int64_t offset, const View *src) {
  TRY(order_wait(&src->storage->resource, layout_span(&src->layout), USE_READ));
  Job job = {.descriptor = descriptor, .offset = offset, .data = src->layout.data};
  move(&job, 0, layout_bytes(&src->layout), true);
  return outcome(&job);
}
