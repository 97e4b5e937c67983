#include "core/copy.h"

#include <stdlib.h>

#include "base/host_copy.h"
#include "base/interrupt.h"
#include "core/call_plan.h"
#include "core/device.h"
#include "core/graph.h"
#include "core/pieces.h"
#include "core/profile.h"
#include "core/staging.h"

// Up to this size the driver's own staging is quicker than waking threads.
#define DIRECT_BYTES (512 * KIB)
#define BOUNCE_BYTES (16 * MIB)

static bool is_queued_on(const View *view, const Device *device) {
  return view_memory(view) != MEMORY_PAGEABLE && view->storage->resource.device == device;
}

static bool host_can_address(const View *view) {
  return view_memory(view) != MEMORY_DEVICE || view->storage->resource.device->backend->shares_host_memory;
}

static Status wait_on_host(const View *view, Use use) {
  return view->storage ? order_wait(&view->storage->resource, layout_span(&view->layout), use) : OK;
}

Status view_fill(const View *dst, const Element *value, Stream *stream) {
  if (shape_count(&dst->layout.shape) == 0) return OK;
  Command command;
  command.kind = COMMAND_FILL;
  fill_describe(&command.fill, &dst->layout, value);
  if (view_memory(dst) == MEMORY_PAGEABLE) {
    TRY(graph_forbids(stream_device(stream), "touch pageable memory"));
    host_fill(&command.fill);
    return OK;
  }
  Access access = view_access(dst, USE_WRITE);
  return submit(stream, &command, &access, 1);
}

Status view_sequence(const View *dst, Sequence sequence, Stream *stream) {
  sequence.count = shape_count(&dst->layout.shape);
  if (sequence.count == 0) return OK;
  sequence.dst = dst->layout.data;
  sequence.type = dst->layout.dtype.scalar;
  Access access = view_access(dst, USE_WRITE);
  return submit(stream, &(Command){.kind = COMMAND_SEQUENCE, .sequence = sequence}, &access, 1);
}

Status copy_queue(const View *dst, const View *src, Stream *stream) {
  Command command;
  command.kind = COMMAND_COPY;
  copy_describe(&command.transfer.copy, &dst->layout, &src->layout);
  Device *device = stream_device(stream);
  bool dst_queued = is_queued_on(dst, device), src_queued = is_queued_on(src, device);
  command.transfer.dst_memory = dst_queued ? view_memory(dst) : MEMORY_PAGEABLE;
  command.transfer.src_memory = src_queued ? view_memory(src) : MEMORY_PAGEABLE;
  Access accesses[2];
  int count = 0;
  if (src_queued) accesses[count++] = view_access(src, USE_READ);
  if (dst_queued) accesses[count++] = view_access(dst, USE_WRITE);
  TRY(submit(stream, &command, accesses, count));
  // Pipelines queue the next transfer before they use this one, and must not wait for both.
  bool is_transfer = command.transfer.dst_memory != command.transfer.src_memory;
  return is_transfer && layout_bytes(&dst->layout) > DIRECT_BYTES ? stream_fence(stream) : OK;
}

static bool is_small_memcpy(const View *dst, const View *src) {
  return layout_bytes(&dst->layout) <= DIRECT_BYTES && dtype_equal(dst->layout.dtype, src->layout.dtype) &&
         layout_is_contiguous(&dst->layout) && layout_is_contiguous(&src->layout);
}

static Status copy_on_host(const View *dst, const View *src) {
  TRY(wait_on_host(src, USE_READ));
  TRY(wait_on_host(dst, USE_WRITE));
  const Device *device = (dst->storage ? dst : src)->storage->resource.device;
  RETURN_PROFILED(device, SPENT_TRANSFERRING, "host copy",
                  (host_copy_layouts(&dst->layout, &src->layout), OK));
}

// The driver has finished with the host's memory when it returns.
static Status copy_directly(const View *dst, const View *src, bool upload, Stream *stream) {
  // It would wait for earlier work too, where Ctrl-C cannot reach.
  if (!upload && interrupts_are_heeded) TRY(stream_wait_until(stream, stream->submitted));
  RETURN_PROFILED(stream_device(stream), SPENT_TRANSFERRING, upload ? "upload" : "download",
                  copy_queue(dst, src, stream));
}

// The driver reads memory that its owner has page-locked only after the call, when it may have changed.
static bool is_read_late(const View *src, Device *device) {
  return device->backend->is_page_locked && BACKEND(device, is_page_locked, src->layout.data);
}

// Between device memory and the host's own, whose turn it is once this has waited.
static Status copy_across_bus(const View *dst, const View *src, bool upload, Stream *stream) {
  const View *host = upload ? src : dst, *device_side = upload ? dst : src;
  TRY(wait_on_host(host, upload ? USE_READ : USE_WRITE));
  bool is_direct = view_memory(host) == MEMORY_PAGEABLE && is_small_memcpy(dst, src);
  if (is_direct && !(upload && is_read_late(src, stream_device(stream))))
    return copy_directly(dst, src, upload, stream);
  if (host_can_address(device_side)) {
    TRY(stream_wait_until(stream, stream->submitted));
    return copy_on_host(dst, src);
  }
  return upload ? staging_upload(dst, &src->layout, stream) : staging_download(&dst->layout, src, stream);
}

static Status copy_between_peers(const View *dst, const View *src, Stream *stream) {
  int64_t bounce_bytes = min64(layout_bytes(&src->layout), BOUNCE_BYTES);
  char *bounce = host_allocate(bounce_bytes);
  if (!bounce) return no_host_memory();
  Pieces pieces;
  pieces_plan(&pieces, &src->layout, &dst->layout, BOUNCE_BYTES);
  View from = *src, to = *dst;
  Status status = OK;
  for (int64_t i = 0; i < pieces.count && status == OK; i++) {
    pieces_get(&pieces, i, &from.layout, &to.layout);
    Layout packed = layout_packed(bounce, &from.layout.shape, from.layout.dtype);
    status = staging_download(&packed, &from, src->storage->resource.device->reader);
    if (status == OK) status = staging_upload(&to, &packed, stream);
  }
  host_release(bounce, bounce_bytes);
  return status;
}

// A graph keeps its own pinned copy of a table or a string.
static Status record_from_host(const View *dst, const View *src, Stream *stream) {
  View frozen;
  TRY(storage_allocate_apart(stream, MEMORY_PINNED, layout_bytes(&src->layout), &frozen.storage));
  frozen.layout = layout_packed(frozen.storage->data, &src->layout.shape, src->layout.dtype);
  host_copy_layouts(&frozen.layout, &src->layout);
  Status status = copy_queue(dst, &frozen, stream);
  view_release(&frozen);
  return status;
}

static Status route(const View *dst, const View *src, Stream *stream) {
  Device *device = stream_device(stream);
  if (is_queued_on(dst, device) && is_queued_on(src, device)) return copy_queue(dst, src, stream);
  if (device->runtime->recording && !src->storage && is_queued_on(dst, device))
    return record_from_host(dst, src, stream);
  TRY(graph_forbids(device, "touch pageable memory or another device"));
  bool to_device = view_memory(dst) == MEMORY_DEVICE;
  bool from_device = src->storage && src->storage->memory == MEMORY_DEVICE;
  if (!to_device && !from_device) return copy_on_host(dst, src);
  if (to_device != from_device) return copy_across_bus(dst, src, to_device, stream);
  if (host_can_address(dst) == host_can_address(src)) return copy_between_peers(dst, src, stream);
  if (host_can_address(src)) return copy_across_bus(dst, src, true, stream);
  return copy_across_bus(dst, src, false, src->storage->resource.device->reader);
}

static Status copy_through(Memory memory, const View *dst, const View *src, Stream *stream) {
  View saved;
  TRY(view_allocate(stream, memory, &src->layout.shape, src->layout.dtype, &saved));
  Status status = route(&saved, src, stream);
  if (status == OK) status = layout_broadcast(&saved.layout, &dst->layout.shape);
  if (status == OK) status = route(dst, &saved, stream);
  view_release(&saved);
  return status;
}

// The source broadcasts, and may overlap the destination.
static Status copy_spread(const View *dst, const View *src, Stream *stream) {
  View spread = *src;
  TRY(layout_broadcast(&spread.layout, &dst->layout.shape));
  int64_t count = shape_count(&dst->layout.shape);
  if (count == 0) return OK;
  if (layouts_may_overlap(&dst->layout, &spread.layout))
    return layouts_identical(&dst->layout, &spread.layout) ? OK
                                                           : copy_through(view_memory(dst), dst, src, stream);
  // A source that is to be repeated crosses the bus once.
  if (view_memory(dst) == MEMORY_DEVICE && shape_count(&src->layout.shape) < count &&
      (view_memory(src) != MEMORY_DEVICE || !is_queued_on(src, stream_device(stream))))
    return copy_through(MEMORY_DEVICE, dst, src, stream);
  return route(dst, &spread, stream);
}

// The real parts come first, because the source may lie in the imaginary ones.
static Status copy_reals_to_complex(const View *dst, const View *src, Stream *stream) {
  TRY(copy_spread(&(View){dst->storage, layout_part(&dst->layout, REAL_PART)}, src, stream));
  Device *owner = dst->storage->resource.device; // a download runs on the source's device
  return view_fill(&(View){dst->storage, layout_part(&dst->layout, IMAGINARY_PART)}, &(Element){{0}},
                   owner == stream_device(stream) ? stream : owner->default_stream);
}

Status view_copy(const View *dst, const View *src, Stream *stream) {
  bool to_complex = scalar_is_complex(dst->layout.dtype.scalar),
       from_complex = scalar_is_complex(src->layout.dtype.scalar);
  if (from_complex && !to_complex)
    return invalid("cannot convert %s to %s: take its :real(), :imag() or :abs()",
                   dtype_name(src->layout.dtype), dtype_name(dst->layout.dtype));
  if (dst->layout.dtype.lanes != src->layout.dtype.lanes)
    return invalid(
        "cannot copy %s to %s: the numbers of lanes differ (see :split_lanes, :join_lanes and :lane)",
        dtype_name(src->layout.dtype), dtype_name(dst->layout.dtype));
  if (to_complex && !from_complex) return copy_reals_to_complex(dst, src, stream);
  return copy_spread(dst, src, stream);
}

static Status read_to_host(const Layout *dst, const View *src) {
  if (shape_count(&dst->shape) == 0) return OK;
  View host = {NULL, *dst};
  if (host_can_address(src)) return copy_on_host(&host, src);
  Resource *resource = &src->storage->resource;
  // If the last work of a stream is what writes it, the copy can follow at once, which saves one wait.
  const Mark *latest = order_sole_stream(resource);
  bool follows = latest && latest->use == USE_WRITE && latest->sequence == latest->stream->submitted &&
                 latest->sequence > latest->stream->completed &&
                 latest->stream == resource->device->default_stream &&
                 spans_meet(latest->span, layout_span(&src->layout)) && is_small_memcpy(&host, src);
  Stream *reader = follows ? latest->stream : resource->device->reader;
  CallPlan *plan = resource->device->runtime->call_plan;
  if (plan) call_plan_note_wait(plan, resource);
  if (!follows) TRY(wait_on_host(src, USE_READ));
  TRY(copy_across_bus(&host, src, false, reader));
  reader->completed = reader->submitted;
  return OK;
}

Status view_read(const Layout *dst, const View *src) {
  if (dst->shape.ndim > 0 || view_memory(src) != MEMORY_DEVICE) return read_to_host(dst, src);
  RETURN_PROFILED(src->storage->resource.device, SPENT_ON_ELEMENT, "read an element", read_to_host(dst, src));
}
