#include "core/staging.h"

#include <sched.h>
#include <stdatomic.h>

#include "base/host_copy.h"
#include "core/copy.h"
#include "core/device.h"
#include "core/pieces.h"

#define SLOT_BYTES (2 * MIB)
#define SMALLEST_PIECE (256 * KIB)
// With fewer threads than this, the calling thread copies too, though the device may wait for it.
enum { PLENTY_OF_WORKERS = 4 };

// Piece k goes through slot k % STAGING_SLOTS. Only the calling thread talks to the device.
typedef struct {
  Storage **slots;
  Pieces pieces;
  const View *device_side;
  Stream *stream;
  bool upload, caller_copies;
  _Atomic int64_t offered, claimed;      // pieces whose slot is ready for the host, and those taken
  _Atomic int64_t copied[STAGING_SLOTS]; // one more than the last piece that the host finished
  atomic_bool over;
} Job;

static View slot_view(const Job *job, int64_t piece, const Layout *host) {
  Storage *slot = job->slots[piece % STAGING_SLOTS];
  return (View){slot, layout_packed(slot->data, &host->shape, host->dtype)};
}

static bool copy_next_piece(Job *job) {
  int64_t piece = job->claimed;
  if (piece >= job->offered || !atomic_compare_exchange_strong(&job->claimed, &piece, piece + 1))
    return false;
  Layout host, other;
  pieces_get(&job->pieces, piece, &host, &other);
  Layout slot = slot_view(job, piece, &host).layout;
  host_copy_layouts(job->upload ? &slot : &host, job->upload ? &host : &slot);
  job->copied[piece % STAGING_SLOTS] = piece + 1;
  return true;
}

static void help(void *shared) {
  Job *job = shared;
  while (!job->over && job->claimed < job->pieces.count)
    if (!copy_next_piece(job)) sched_yield();
}

static Status queue_piece(Job *job, int64_t piece) {
  Layout host;
  View part = {.storage = job->device_side->storage};
  pieces_get(&job->pieces, piece, &host, &part.layout);
  View slot = slot_view(job, piece, &host);
  TRY(copy_queue(job->upload ? &part : &slot, job->upload ? &slot : &part, job->stream));
  return stream_fence(job->stream);
}

static bool host_has_copied(const Job *job, int64_t piece) {
  return job->copied[piece % STAGING_SLOTS] > piece;
}

static Status drive(Job *job) {
  int64_t count = job->pieces.count, queued = 0, copied = 0;
  while (queued < count || copied < count) {
    while (copied < count && host_has_copied(job, copied)) copied++;
    int64_t may_queue = min64(count, job->upload ? copied : copied + STAGING_SLOTS);
    while (queued < may_queue) TRY(queue_piece(job, queued++));

    int64_t may_offer = min64(count, job->upload ? queued + STAGING_SLOTS : queued);
    while (job->offered < may_offer) {
      Resource *slot = &job->slots[job->offered % STAGING_SLOTS]->resource;
      bool host_is_busy = job->offered > copied;
      if (host_is_busy && !order_is_idle(slot)) break;
      TRY(order_wait(slot, EVERYTHING, USE_WRITE));
      job->offered++;
    }
    if (copied < count && !(job->caller_copies && copy_next_piece(job))) sched_yield();
  }
  // A query takes a lost device for an idle one.
  return device_use(stream_device(job->stream));
}

static Status transfer(const Layout *host, const View *device_side, bool upload, Stream *stream) {
  Job job = {.device_side = device_side, .stream = stream, .upload = upload, .caller_copies = true};
  int64_t piece_bytes = round_up(max64(layout_bytes(host) / STAGING_SLOTS, 1), SMALLEST_PIECE);
  pieces_plan(&job.pieces, host, &device_side->layout, min64(piece_bytes, SLOT_BYTES));
  job.slots = stream_device(stream)->slots;
  for (int i = 0; i < min64(job.pieces.count, STAGING_SLOTS); i++)
    if (!job.slots[i]) TRY(storage_allocate(stream, MEMORY_PINNED, SLOT_BYTES, &job.slots[i]));
  Workers *workers = job.pieces.count > 1 ? device_workers(stream_device(stream)) : NULL;
  if (!workers) return drive(&job);

  job.caller_copies = min64(workers_count(workers), job.pieces.count) < PLENTY_OF_WORKERS;
  workers_start(workers, (int)min64(job.pieces.count, STAGING_SLOTS), help, &job);
  Status status = drive(&job);
  job.over = true;
  workers_finish(workers);
  return status;
}

Status staging_upload(const View *dst, const Layout *src, Stream *stream) {
  return transfer(src, dst, true, stream);
}

Status staging_download(const Layout *dst, const View *src, Stream *stream) {
  return transfer(dst, src, false, stream);
}
