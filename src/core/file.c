#include "core/file.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "core/device.h"
#include "core/staging.h"

#define PART_BYTES MIB
#define LEAST_RESERVED_BYTES (16 * MIB)
enum { ENDED_EARLY = -1 };

typedef struct {
  int descriptor;
  int64_t offset, bytes;
  char *data;
  _Atomic int64_t claimed;
  atomic_int fault; // an errno, or ENDED_EARLY
} FileAccess;

static void move(FileAccess *access, int64_t at, int64_t end, bool writing) {
  while (at < end && !access->fault) {
    size_t wanted = (size_t)(end - at);
    ssize_t moved = writing ? pwrite(access->descriptor, access->data + at, wanted, access->offset + at)
                            : pread(access->descriptor, access->data + at, wanted, access->offset + at);
    if (moved > 0)
      at += moved;
    else if (moved == 0 || errno != EINTR)
      access->fault = moved ? errno : ENDED_EARLY;
  }
}

// One thread copies from the page cache at a fraction of the bus's speed.
static void read_parts(void *shared) {
  FileAccess *access = shared;
  for (int64_t at; (at = atomic_fetch_add(&access->claimed, PART_BYTES)) < access->bytes;)
    move(access, at, min64(at + PART_BYTES, access->bytes), false);
}

static Status outcome(const FileAccess *access) {
  if (!access->fault) return OK;
  return invalid("%s", access->fault == ENDED_EARLY ? "the file has shrunk since it was opened"
                                                    : strerror(access->fault));
}

Status file_read(int descriptor, int64_t offset, const View *dst) {
  Resource *resource = &dst->storage->resource;
  TRY(order_wait(resource, layout_span(&dst->layout), USE_WRITE));
  FileAccess access = {.descriptor = descriptor,
                       .offset = offset,
                       .bytes = layout_bytes(&dst->layout),
                       .data = dst->layout.data};
  Workers *workers = access.bytes > 2 * PART_BYTES ? device_workers(resource->device) : NULL;
  if (workers) workers_start(workers, workers_count(workers), read_parts, &access);
  read_parts(&access);
  if (workers) workers_finish(workers);
  return outcome(&access);
}

// The file's layout starts at `data`, which is only an origin to measure pieces from.
static void read_piece(void *shared, const Layout *slot, const Layout *piece) {
  FileAccess *file = shared;
  FileAccess part = {.descriptor = file->descriptor,
                     .offset = file->offset + (piece->data - file->data),
                     .data = slot->data};
  move(&part, 0, layout_bytes(slot), false);
  if (part.fault) file->fault = part.fault;
}

Status file_upload(int descriptor, int64_t offset, DType stored, const View *dst, Stream *stream) {
  FileAccess file = {.descriptor = descriptor, .offset = offset, .data = dst->layout.data};
  Layout elements = layout_packed(file.data, &dst->layout.shape, stored);
  TRY(staging_upload_from(dst, &elements, &(PieceReader){read_piece, &file}, stream));
  return outcome(&file);
}

typedef struct {
  Resource resource;
  Storage *source; // counted
  FileAccess access;
  pthread_t thread;
  bool running;
} Write;

// Writes to one file take its lock in turn, so more threads would not help.
static void *write_all(void *shared) {
  FileAccess *access = shared;
  // Reserving the blocks at once makes ext4 a tenth faster. If it fails for lack of room, so will the write.
  if (access->bytes >= LEAST_RESERVED_BYTES)
    fallocate(access->descriptor, FALLOC_FL_KEEP_SIZE, access->offset, access->bytes);
  move(access, 0, access->bytes, true);
  return NULL;
}

Status file_finish_write(Resource *resource) {
  Write *write = (Write *)resource;
  if (write->running) pthread_join(write->thread, NULL);
  write->running = false;
  return outcome(&write->access);
}

static void destroy_write(Resource *resource) {
  Write *write = (Write *)resource;
  file_finish_write(resource);
  if (write->access.descriptor >= 0) close(write->access.descriptor);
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
  write->access = (FileAccess){.descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, 0),
                               .offset = offset,
                               .bytes = layout_bytes(&src->layout),
                               .data = src->layout.data};
  int fault = write->access.descriptor < 0 ? errno : thread_start(&write->thread, write_all, &write->access);
  write->running = !fault;
  if (fault) write->access.fault = fault;
  *started = &write->resource;
  return OK;
}
