#include "core/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "core/device.h"
#include "core/staging.h"

#define PART_BYTES (512 * KIB)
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

static void read_with(Workers *workers, FileAccess *access) {
  if (workers) workers_start(workers, workers_count(workers), read_parts, access);
  read_parts(access);
  if (workers) workers_finish(workers);
}

static const char *fault_text(const FileAccess *access) {
  return access->fault == ENDED_EARLY ? "the file has shrunk since it was opened" : strerror(access->fault);
}

static Status outcome(const FileAccess *access) {
  return access->fault ? invalid("%s", fault_text(access)) : OK;
}

Status file_read(int descriptor, int64_t offset, const View *dst) {
  Resource *resource = &dst->storage->resource;
  TRY(order_wait(resource, layout_span(&dst->layout), USE_WRITE));
  FileAccess access = {.descriptor = descriptor,
                       .offset = offset,
                       .bytes = layout_bytes(&dst->layout),
                       .data = dst->layout.data};
  read_with(access.bytes > 2 * MIB ? device_workers(resource->device) : NULL, &access);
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

static FileAccess access_for(const Coding *coding) {
  return (FileAccess){.descriptor = fileno(coding->file),
                      .offset = coding->numbers[0],
                      .bytes = coding->bytes,
                      .data = coding->data};
}

static void code_plainly(Coding *coding, bool writing) {
  FileAccess access = access_for(coding);
  move(&access, 0, access.bytes, writing);
  if (access.fault) coding_fail(coding, "%s", fault_text(&access));
}

void file_read_codec(Coding *coding) { code_plainly(coding, false); }

void file_parallel_read_codec(Coding *coding) {
  FileAccess access = access_for(coding);
  read_with(coding->workers, &access);
  if (access.fault) coding_fail(coding, "%s", fault_text(&access));
}

// Writes to one file take its lock in turn, so more threads would not help.
void file_write_codec(Coding *coding) {
  // Reserving the blocks at once makes ext4 a tenth faster. If it fails for lack of room, so will the write.
  if (coding->bytes >= LEAST_RESERVED_BYTES)
    fallocate(fileno(coding->file), FALLOC_FL_KEEP_SIZE, coding->numbers[0], coding->bytes);
  code_plainly(coding, true);
}
