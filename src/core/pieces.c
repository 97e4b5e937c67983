#include "core/pieces.h"

static void sort_axes(Layout *lead, Layout *other) {
  for (int axis = 0; axis < lead->shape.ndim; axis++) {
    if (lead->strides[axis] < 0) {
      layout_flip(lead, axis);
      layout_flip(other, axis);
    }
    for (int at = axis; at > 0 && lead->strides[at - 1] < lead->strides[at]; at--) {
      layout_swap_axes(lead, at - 1, at);
      layout_swap_axes(other, at - 1, at);
    }
  }
}

void pieces_plan(Pieces *pieces, const Layout *lead, const Layout *other, int64_t bytes) {
  pieces->lead = *lead;
  pieces->other = *other;
  sort_axes(&pieces->lead, &pieces->other);
  const int64_t *extents = pieces->lead.shape.extents;
  int axis = lead->shape.ndim - 1;
  int64_t room = bytes / dtype_size(lead->dtype);
  for (; axis > 0 && extents[axis] <= room; axis--) room /= extents[axis];
  pieces->axis = axis;
  pieces->step = room;
  pieces->count = ceil_div(extents[axis], room);
  while (axis-- > 0) pieces->count *= extents[axis];
}

void pieces_get(const Pieces *pieces, int64_t index, Layout *lead, Layout *other) {
  *lead = pieces->lead;
  *other = pieces->other;
  for (int axis = pieces->axis; axis >= 0; axis--) {
    int64_t extent = lead->shape.extents[axis];
    int64_t step = axis == pieces->axis ? pieces->step : 1, places = ceil_div(extent, step);
    int64_t first = index % places * step, count = min64(step, extent - first);
    layout_narrow(lead, axis, first, count, 1);
    layout_narrow(other, axis, first, count, 1);
    index /= places;
  }
}
