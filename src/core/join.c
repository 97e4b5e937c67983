#include "core/join.h"

#include "core/copy.h"
#include "core/routine.h"
#include "kernels/parameters.h"

// A larger part takes longer to copy than to queue, and the copy kernels suit its layout better.
#define LARGEST_BATCHED_PART MIB

// Neighbouring parts, for one call of the routine "join". Its arguments are their place in the destination,
// and then each part, all as rows of bytes.
typedef struct {
  RoutineArgument arguments[1 + JOIN_PARTS];
  Access accesses[JOIN_PARTS + 1];
  int part_count, access_count;
} Batch;

static bool can_batch(const View *dst, const View *part) {
  return view_memory(dst) == MEMORY_DEVICE && view_memory(part) == MEMORY_DEVICE &&
         layout_bytes(&part->layout) <= LARGEST_BATCHED_PART && layout_is_contiguous(&part->layout);
}

static Layout as_rows_of_bytes(const Layout *layout, int axis, int64_t pitch) {
  int64_t rows = 1;
  for (int outer = 0; outer < axis; outer++) rows *= layout->shape.extents[outer];
  int64_t width = layout_bytes(layout) / rows;
  return (Layout){layout->data, dtype_of(U8, 1), {2, {rows, width}}, {pitch ? pitch : width, 1}};
}

static void add_part(Batch *batch, const Layout *place, const View *part, int axis) {
  Layout rows = as_rows_of_bytes(&part->layout, axis, 0), *whole = &batch->arguments[0].buffer;
  if (batch->part_count == 0)
    *whole = as_rows_of_bytes(place, axis, axis > 0 ? place->strides[axis - 1] : 0);
  else
    whole->shape.extents[1] += rows.shape.extents[1];
  batch->arguments[++batch->part_count].buffer = rows;

  // Views of one buffer are one use of it, since each use is compared with all its others.
  Access access = view_access(part, USE_READ);
  int last = batch->access_count - 1;
  if (last >= 0 && batch->accesses[last].resource == access.resource)
    batch->accesses[last].span = span_union(batch->accesses[last].span, access.span);
  else
    batch->accesses[batch->access_count++] = access;
}

static Status flush(Batch *batch, const View *dst, Stream *stream) {
  if (batch->part_count == 0) return OK;
  RoutineCall call = {.count = 1 + batch->part_count, .arguments = batch->arguments};
  TRY(routine_find(stream_device(stream), "join", &call.routine));
  batch->accesses[batch->access_count++] =
      view_access(&(View){dst->storage, batch->arguments[0].buffer}, USE_WRITE);
  TRY(routine_submit(stream, call, batch->accesses, batch->access_count));
  batch->part_count = batch->access_count = 0;
  return OK;
}

Status view_join(const View *dst, const View *parts, int64_t count, int axis, Stream *stream) {
  Batch batch;
  batch.part_count = batch.access_count = 0;
  View place = *dst;
  for (const View *part = parts; part < parts + count; part++) {
    if (shape_count(&part->layout.shape) == 0) continue;
    int64_t extent = place.layout.shape.extents[axis] = part->layout.shape.extents[axis];
    bool is_batched = can_batch(dst, part);
    if (!is_batched || batch.part_count == JOIN_PARTS) TRY(flush(&batch, dst, stream));
    if (is_batched)
      add_part(&batch, &place.layout, part, axis);
    else
      TRY(view_copy(&place, part, stream));
    place.layout.data += extent * place.layout.strides[axis];
  }
  return flush(&batch, dst, stream);
}
