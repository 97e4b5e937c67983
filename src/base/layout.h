// Where the elements of a view lie, and the arithmetic of views. Axes are slowest first, from 0.
#pragma once

#include "base/dtype.h"
#include "base/error.h"

enum { MAX_AXES = 8 };

// No view may cover more bytes, so that sums and products of strides cannot overflow.
#define MAX_VIEW_BYTES ((int64_t)1 << 56)

typedef struct {
  int ndim;
  int64_t extents[MAX_AXES];
} Shape;

typedef struct {
  char *data; // the first element; on a GPU, a device address
  DType dtype;
  Shape shape;
  int64_t strides[MAX_AXES]; // bytes
} Layout;

// Addresses from `low` up to, and not including, `high`.
typedef struct {
  uintptr_t low, high;
} Span;

static inline bool spans_meet(Span a, Span b) { return a.low < b.high && b.low < a.high; }

static inline Span span_union(Span a, Span b) {
  if (a.low == a.high || b.low == b.high) return a.low == a.high ? b : a;
  return (Span){a.low < b.low ? a.low : b.low, a.high > b.high ? a.high : b.high};
}

static inline int64_t shape_count(const Shape *shape) {
  int64_t count = 1;
  for (int axis = 0; axis < shape->ndim; axis++) count *= shape->extents[axis];
  return count;
}

static inline int64_t layout_bytes(const Layout *layout) {
  return shape_count(&layout->shape) * dtype_size(layout->dtype);
}

bool shape_equal(const Shape *a, const Shape *b);
Text shape_text(const Shape *shape);
Status shape_check_size(const Shape *shape, DType dtype);

// Row-major, with rows padded to `row_alignment`. The shape has passed shape_check_size.
Layout layout_rows(void *data, const Shape *shape, DType dtype, int64_t row_alignment);
static inline Layout layout_packed(void *data, const Shape *shape, DType dtype) {
  return layout_rows(data, shape, dtype, 1);
}

bool layout_is_contiguous(const Layout *layout);
Span layout_span(const Layout *layout);
bool layouts_identical(const Layout *a, const Layout *b);
// False only when no byte can belong to both.
bool layouts_may_overlap(const Layout *a, const Layout *b);
// The bits of the address and of every stride in use, for common_alignment.
uint64_t layout_address_bits(const Layout *layout);
// For a layout that other code has described: refuses strides that are too large, and misalignment.
Status layout_check_strides(const Layout *layout);
// Whether several positions share an element, which makes a view unfit to write.
bool layout_repeats(const Layout *layout);

void layout_narrow(Layout *layout, int axis, int64_t first, int64_t count, int64_t step);
// The layout has fewer than MAX_AXES. The new axis has one position.
void layout_insert_axis(Layout *layout, int axis);
void layout_drop_axis(Layout *layout, int axis);
void layout_flip(Layout *layout, int axis);
void layout_swap_axes(Layout *layout, int a, int b);
Status layout_broadcast(Layout *layout, const Shape *shape);
Status layout_reshape(Layout *layout, const Shape *shape);
Status layout_reinterpret(Layout *layout, DType dtype);
Status layout_split_lanes(Layout *layout);
Status layout_join_lanes(Layout *layout);

typedef enum { REAL_PART, IMAGINARY_PART } ComplexPart;
Layout layout_part(const Layout *complex, ComplexPart part);
