#include "base/layout.h"

#include <inttypes.h>
#include <stdio.h>

bool shape_equal(const Shape *a, const Shape *b) {
  if (a->ndim != b->ndim) return false;
  for (int axis = 0; axis < a->ndim; axis++)
    if (a->extents[axis] != b->extents[axis]) return false;
  return true;
}

Text shape_text(const Shape *shape) {
  Text out = {"{"};
  size_t used = 1;
  for (int axis = 0; axis < shape->ndim; axis++)
    used += (size_t)snprintf(out.text + used, sizeof out.text - used, "%s%" PRId64, axis ? ", " : "",
                             shape->extents[axis]);
  out.text[used] = '}';
  return out;
}

Status shape_check_size(const Shape *shape, DType dtype) {
  int64_t bytes = dtype_size(dtype);
  for (int axis = 0; axis < shape->ndim; axis++)
    if (__builtin_mul_overflow(bytes, max64(shape->extents[axis], 1), &bytes) || bytes > MAX_VIEW_BYTES)
      return invalid("shape %s of %s is too large: the size limit is 2^56 bytes", shape_text(shape).text,
                     dtype_name(dtype));
  return OK;
}

Layout layout_rows(void *data, const Shape *shape, DType dtype, int64_t row_alignment) {
  Layout layout = {.data = data, .dtype = dtype, .shape = *shape};
  int64_t stride = dtype_size(dtype);
  for (int axis = shape->ndim - 1; axis >= 0; axis--) {
    layout.strides[axis] = stride;
    stride *= max64(shape->extents[axis], 1);
    if (row_alignment > 1 && axis == shape->ndim - 1) stride = round_up(stride, row_alignment);
  }
  return layout;
}

bool layout_is_contiguous(const Layout *layout) {
  int64_t expected = dtype_size(layout->dtype);
  for (int axis = layout->shape.ndim - 1; axis >= 0; axis--) {
    int64_t extent = layout->shape.extents[axis];
    if (extent != 1 && layout->strides[axis] != expected) return shape_count(&layout->shape) == 0;
    expected *= extent;
  }
  return true;
}

// The bytes reached through the axes whose strides are below `limit`.
static Span span_within(const Layout *layout, int64_t limit) {
  Span span = {(uintptr_t)layout->data, (uintptr_t)layout->data + (uintptr_t)dtype_size(layout->dtype)};
  for (int axis = 0; axis < layout->shape.ndim; axis++) {
    if (layout->shape.extents[axis] == 0) return (Span){0, 0};
    if (abs64(layout->strides[axis]) >= limit) continue;
    int64_t reach = (layout->shape.extents[axis] - 1) * layout->strides[axis];
    *(reach < 0 ? &span.low : &span.high) += (uintptr_t)reach;
  }
  return span;
}

Span layout_span(const Layout *layout) { return span_within(layout, INT64_MAX); }

bool layouts_identical(const Layout *a, const Layout *b) {
  if (a->data != b->data || !dtype_equal(a->dtype, b->dtype) || !shape_equal(&a->shape, &b->shape))
    return false;
  for (int axis = 0; axis < a->shape.ndim; axis++)
    if (a->shape.extents[axis] > 1 && a->strides[axis] != b->strides[axis]) return false;
  return true;
}

static bool repeats_every(const Layout *layout, int64_t period) {
  for (int axis = 0; axis < layout->shape.ndim; axis++) {
    int64_t stride = abs64(layout->strides[axis]);
    if (layout->shape.extents[axis] > 1 && stride >= period && stride % period) return false;
  }
  return true;
}

// True for views that take turns within each period, such as two columns of one matrix.
static bool interleaved(const Layout *a, const Layout *b, int64_t period) {
  if (period == 0 || !repeats_every(a, period) || !repeats_every(b, period)) return false;
  Span first = span_within(a, period), second = span_within(b, period);
  int64_t shift = ((int64_t)(second.low - first.low) % period + period) % period;
  return shift >= (int64_t)(first.high - first.low) && shift + (int64_t)(second.high - second.low) <= period;
}

bool layouts_may_overlap(const Layout *a, const Layout *b) {
  if (!spans_meet(layout_span(a), layout_span(b))) return false;
  for (int axis = 0; axis < a->shape.ndim; axis++)
    if (interleaved(a, b, abs64(a->strides[axis]))) return false;
  return true;
}

uint64_t layout_address_bits(const Layout *layout) {
  uint64_t bits = (uintptr_t)layout->data;
  for (int axis = 0; axis < layout->shape.ndim; axis++)
    if (layout->shape.extents[axis] > 1) bits |= (uint64_t)layout->strides[axis];
  return bits;
}

Status layout_check_strides(const Layout *layout) {
  for (int axis = 0; axis < layout->shape.ndim; axis++) {
    int64_t stride = layout->strides[axis], limit = MAX_VIEW_BYTES / max64(layout->shape.extents[axis], 1);
    if (stride > limit || stride < -limit)
      return invalid("a stride of %" PRId64 " is too large: the size limit is 2^56 bytes", stride);
  }
  int size = scalar_size(layout->dtype.scalar);
  if (layout_address_bits(layout) % (uint64_t)size)
    return invalid("the pointer and strides of %s must be aligned to %d bytes", dtype_name(layout->dtype),
                   size);
  return OK;
}

bool layout_repeats(const Layout *layout) {
  for (int axis = 0; axis < layout->shape.ndim; axis++)
    if (layout->shape.extents[axis] > 1 && abs64(layout->strides[axis]) < dtype_size(layout->dtype))
      return true;
  return false;
}

void layout_narrow(Layout *layout, int axis, int64_t first, int64_t count, int64_t step) {
  if (count > 0) layout->data += first * layout->strides[axis];
  if (count > 1) layout->strides[axis] *= step;
  layout->shape.extents[axis] = count;
}

void layout_insert_axis(Layout *layout, int axis) {
  for (int later = layout->shape.ndim++; later > axis; later--) {
    layout->shape.extents[later] = layout->shape.extents[later - 1];
    layout->strides[later] = layout->strides[later - 1];
  }
  layout->shape.extents[axis] = 1;
  layout->strides[axis] = 0;
}

void layout_drop_axis(Layout *layout, int axis) {
  for (layout->shape.ndim--; axis < layout->shape.ndim; axis++) {
    layout->shape.extents[axis] = layout->shape.extents[axis + 1];
    layout->strides[axis] = layout->strides[axis + 1];
  }
}

void layout_flip(Layout *layout, int axis) {
  int64_t extent = layout->shape.extents[axis];
  layout_narrow(layout, axis, extent - 1, extent, -1);
}

void layout_swap_axes(Layout *layout, int a, int b) {
  int64_t extent = layout->shape.extents[a], stride = layout->strides[a];
  layout->shape.extents[a] = layout->shape.extents[b];
  layout->strides[a] = layout->strides[b];
  layout->shape.extents[b] = extent;
  layout->strides[b] = stride;
}

Status layout_broadcast(Layout *layout, const Shape *shape) {
  if (shape_equal(&layout->shape, shape)) return OK;
  Layout result = {.data = layout->data, .dtype = layout->dtype, .shape = *shape};
  int added = shape->ndim - layout->shape.ndim;
  for (int from = 0; from < layout->shape.ndim; from++) {
    int64_t extent = layout->shape.extents[from];
    if (from + added >= 0 && extent == shape->extents[from + added])
      result.strides[from + added] = layout->strides[from];
    else if (extent != 1)
      return invalid("cannot broadcast shape %s to %s", shape_text(&layout->shape).text,
                     shape_text(shape).text);
  }
  *layout = result;
  return OK;
}

Status layout_reshape(Layout *layout, const Shape *shape) {
  if (shape_count(shape) != shape_count(&layout->shape))
    return invalid("cannot reshape %s (%" PRId64 " elements) to %s", shape_text(&layout->shape).text,
                   shape_count(&layout->shape), shape_text(shape).text);
  Layout result = layout_packed(layout->data, shape, layout->dtype);
  if (!layout_is_contiguous(layout)) {
    // Deal out runs of evenly spaced elements, from the fastest axis, to the new axes.
    int from = layout->shape.ndim - 1;
    int64_t left = 1, stride = dtype_size(layout->dtype);
    for (int axis = shape->ndim - 1; axis >= 0; axis--) {
      int64_t extent = shape->extents[axis];
      for (; left % extent; from--) {
        if (layout->shape.extents[from] == 1) continue;
        if (left == 1) stride = layout->strides[from];
        if (layout->strides[from] != stride * left)
          return invalid("cannot reshape this %s view to %s without a copy; :clone() it first",
                         shape_text(&layout->shape).text, shape_text(shape).text);
        left *= layout->shape.extents[from];
      }
      result.strides[axis] = stride;
      stride *= extent;
      left /= extent;
    }
  }
  *layout = result;
  return OK;
}

static bool last_axis_is_dense(const Layout *layout) {
  int last = layout->shape.ndim - 1;
  return layout->shape.extents[last] <= 1 || layout->strides[last] == dtype_size(layout->dtype);
}

Status layout_reinterpret(Layout *layout, DType dtype) {
  const char *from = dtype_name(layout->dtype), *to = dtype_name(dtype);
  int last = layout->shape.ndim - 1, size = dtype_size(dtype);
  Layout result = *layout;
  result.dtype = dtype;
  if (size != dtype_size(layout->dtype)) {
    int64_t row = layout->shape.extents[last] * dtype_size(layout->dtype);
    if (!last_axis_is_dense(layout))
      return invalid("cannot view %s as %s: the last axis is not contiguous; :clone() it first", from, to);
    if (row % size)
      return invalid("cannot view %s as %s: the last axis has %" PRId64 " bytes, not a multiple of %d", from,
                     to, row, size);
    result.shape.extents[last] = row / size;
    result.strides[last] = size;
  }
  if (layout_address_bits(&result) % (uint64_t)scalar_size(dtype.scalar))
    return invalid(
        "cannot view %s as %s: the address and strides are not aligned to %d bytes; :clone() it first", from,
        to, scalar_size(dtype.scalar));
  *layout = result;
  return OK;
}

Status layout_split_lanes(Layout *layout) {
  if (layout->shape.ndim == MAX_AXES)
    return invalid("cannot split lanes: a buffer has at most %d axes", MAX_AXES);
  int axis = layout->shape.ndim++;
  layout->shape.extents[axis] = layout->dtype.lanes;
  layout->strides[axis] = scalar_size(layout->dtype.scalar);
  layout->dtype.lanes = 1;
  return OK;
}

Status layout_join_lanes(Layout *layout) {
  int64_t lanes = layout->shape.extents[layout->shape.ndim - 1];
  if (layout->dtype.lanes != 1 || (scalar_most_lanes(layout->dtype.scalar) == 1 && lanes != 1))
    return invalid("cannot join %s elements into lanes", dtype_name(layout->dtype));
  if (lanes < 1 || lanes > MAX_LANES)
    return invalid("cannot join lanes: the last axis of %s must have 1 to 4 elements",
                   shape_text(&layout->shape).text);
  if (!last_axis_is_dense(layout))
    return invalid("cannot join lanes: the last axis is not contiguous; :clone() it first");
  layout->dtype.lanes = (uint8_t)lanes;
  layout->shape.ndim--;
  return OK;
}

Layout layout_part(const Layout *complex, ComplexPart part) {
  Layout reals = *complex;
  reals.dtype.scalar = (uint8_t)SCALARS[complex->dtype.scalar].part;
  if (part == IMAGINARY_PART) reals.data += scalar_size(reals.dtype.scalar);
  return reals;
}
