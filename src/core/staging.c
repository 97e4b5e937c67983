#include "core/staging.h"

#include <sched.h>
#include <stdatomic.h>

#include "base/host_copy.h"
#include "core/copy.h"
#include "core/device.h"
#include "core/pieces.h"
#include "core/profile.h"

#define SLOT_BYTES (2 * MIB)
#define SMALLEST_PIECE (256 * KIB)
// With fewer threads than this, the calling thread copies too, though the device may wait for it.
enum { PLENTY_OF_WORKERS = 4 };

// Piece k goes through slot k % STAGING_SLOTS. Only the calling thread talks to the device.
typedef struct {
  Storage **slots;
  Pieces pieces;
  const View *device_side;
  const PieceReader *reader; // or NULL, if the host's side is memory
  Stream *stream;
  bool upload, caller_copies;
  _Atomic int64_t offered, claimed;      // pieces whose slot is ready for the host, and those taken
  _Atomic int64_t copied[STAGING_SLOTS]; // one more than the last piece that the host finished
  atomic_bool over;
} Staging;

static View slot_view(const Staging *staging, int64_t piece, const Layout *host) {
  Storage *slot = staging->slots[piece % STAGING_SLOTS];
  return (View){slot, layout_packed(slot->data, &host->shape, host->dtype)};
}

static bool copy_next_piece(Staging *staging) {
  int64_t piece = staging->claimed;
  if (piece >= staging->offered || !atomic_compare_exchange_strong(&staging->claimed, &piece, piece + 1))
    return false;
  Layout host, other;
  pieces_get(&staging->pieces, piece, &host, &other);
  Layout slot = slot_view(staging, piece, &host).layout;
  if (staging->reader)
    staging->reader->read(staging->reader->context, &slot, &host);
  else if (staging->upload)
    host_copy_layouts(&slot, &host);
  else
    host_copy_layouts(&host, &slot);
  staging->copied[piece % STAGING_SLOTS] = piece + 1;
  return true;
}

static void help(void *shared) {
  Staging *staging = shared;
  while (!staging->over && staging->claimed < staging->pieces.count)
    if (!copy_next_piece(staging)) sched_yield();
}

static Status queue_piece(Staging *staging, int64_t piece) {
  Layout host;
  View part = {.storage = staging->device_side->storage};
  pieces_get(&staging->pieces, piece, &host, &part.layout);
  View slot = slot_view(staging, piece, &host);
  TRY(copy_queue(staging->upload ? &part : &slot, staging->upload ? &slot : &part, staging->stream));
  return stream_fence(staging->stream);
}

static bool host_has_copied(const Staging *staging, int64_t piece) {
  return staging->copied[piece % STAGING_SLOTS] > piece;
}

static Status drive(Staging *staging) {
  int64_t count = staging->pieces.count, queued = 0, copied = 0;
  while (queued < count || copied < count) {
    while (copied < count && host_has_copied(staging, copied)) copied++;
    int64_t may_queue = min64(count, staging->upload ? copied : copied + STAGING_SLOTS);
    while (queued < may_queue) TRY(queue_piece(staging, queued++));

    int64_t may_offer = min64(count, staging->upload ? queued + STAGING_SLOTS : queued);
    while (staging->offered < may_offer) {
      Resource *slot = &staging->slots[staging->offered % STAGING_SLOTS]->resource;
      bool host_is_busy = staging->offered > copied;
      if (host_is_busy && !order_is_idle(slot)) break;
      TRY(order_wait(slot, EVERYTHING, USE_WRITE));
      staging->offered++;
    }
    if (copied < count && !(staging->caller_copies && copy_next_piece(staging))) sched_yield();
  }
  // A query takes a lost device for an idle one.
  return device_use(stream_device(staging->stream));
}

static Status transfer(Staging *staging, const Layout *host) {
  Device *device = stream_device(staging->stream);
  int64_t piece_bytes = round_up(max64(layout_bytes(host) / STAGING_SLOTS, 1), SMALLEST_PIECE);
  pieces_plan(&staging->pieces, host, &staging->device_side->layout, min64(piece_bytes, SLOT_BYTES));
  int64_t count = staging->pieces.count;
  staging->slots = device->slots;
  for (int i = 0; i < min64(count, STAGING_SLOTS); i++)
    if (!staging->slots[i])
      TRY(storage_allocate(staging->stream, MEMORY_PINNED, SLOT_BYTES, &staging->slots[i]));
  Workers *workers = count > 1 ? device_workers(device) : NULL;
  staging->caller_copies = !workers || min64(workers_count(workers), count) < PLENTY_OF_WORKERS;
  if (!workers) return drive(staging);

  workers_start(workers, (int)min64(count, STAGING_SLOTS), help, staging);
  Status status = drive(staging);
  staging->over = true;
  workers_finish(workers);
  return status;
}

Status staging_upload_from(const View *dst, const Layout *src, const PieceReader *reader, Stream *stream) {
  Staging staging = {.device_side = dst, .reader = reader, .stream = stream, .upload = true};
  RETURN_PROFILED(stream_device(stream), SPENT_TRANSFERRING, "upload", transfer(&staging, src));
}

Status staging_upload(const View *dst, const Layout *src, Stream *stream) {
  return staging_upload_from(dst, src, NULL, stream);
}

Status staging_download(const Layout *dst, const View *src, Stream *stream) {
  Staging staging = {.device_side = src, .stream = stream};
  RETURN_PROFILED(stream_device(stream), SPENT_TRANSFERRING, "download", transfer(&staging, dst));
}
