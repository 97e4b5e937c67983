#include "backend/matrices.h"

#include <limits.h>

enum { OUT, LEFT, RIGHT, OPERANDS };

static int row_axis(const Layout *layout) { return layout->shape.ndim - 2; }

static bool is_row_major(const Layout *layout) {
  const int64_t *extents = layout->shape.extents + row_axis(layout),
                *strides = layout->strides + row_axis(layout);
  int size = dtype_size(layout->dtype);
  return (extents[1] == 1 || strides[1] == size) && (extents[0] == 1 || strides[0] >= extents[1] * size);
}

static void transpose(Layout *layout) { layout_swap_axes(layout, row_axis(layout), row_axis(layout) + 1); }

// A row-major matrix is the column-major form of its transpose.
static GemmMatrix transpose_of(Layout layout, int batch_axis) {
  GemmMatrix matrix = {layout.data, layout.dtype.scalar, .is_transposed = !is_row_major(&layout)};
  if (matrix.is_transposed) transpose(&layout);
  int rows = row_axis(&layout), size = dtype_size(layout.dtype);
  matrix.leading =
      (int)(layout.shape.extents[rows] == 1 ? layout.shape.extents[rows + 1] : layout.strides[rows] / size);
  matrix.step = batch_axis < 0 ? 0 : layout.strides[batch_axis] / size;
  return matrix;
}

static bool continues(const Layout *layout, int axis) {
  return layout->strides[axis] == layout->shape.extents[axis + 1] * layout->strides[axis + 1];
}

// Before the rows, an axis merges where all its matrices share the right factor: they are then one tall
// matrix.
static bool can_merge(const Layout *operands, int axis) {
  const int64_t *extents = operands[OUT].shape.extents;
  if (extents[axis] * extents[axis + 1] > INT_MAX || !continues(&operands[OUT], axis) ||
      !continues(&operands[LEFT], axis))
    return false;
  if (axis + 1 < row_axis(&operands[OUT])) return continues(&operands[RIGHT], axis);
  const Layout *left = &operands[LEFT];
  return operands[RIGHT].strides[axis] == 0 && is_row_major(left) &&
         left->strides[axis + 1] >= left->shape.extents[axis + 2] * dtype_size(left->dtype);
}

static void merge_batch_axes(Layout *operands) {
  for (int axis = row_axis(&operands[OUT]) - 1; axis >= 0; axis--) {
    int64_t extent = operands[OUT].shape.extents[axis];
    if (extent > 1 && !can_merge(operands, axis)) continue;
    for (int i = 0; i < OPERANDS; i++) {
      if (i != RIGHT || axis + 1 < row_axis(&operands[i])) operands[i].shape.extents[axis + 1] *= extent;
      layout_drop_axis(&operands[i], axis);
    }
  }
}

// The library takes the longest batch axis, and each of the others is a loop.
static Status run_batches(const Layout *operands, GemmRunner *run, void *with) {
  const int64_t *extents = operands[OUT].shape.extents;
  int rows = row_axis(&operands[OUT]);
  if (rows <= 1) {
    Gemm gemm = {transpose_of(operands[RIGHT], rows - 1),
                 transpose_of(operands[LEFT], rows - 1),
                 transpose_of(operands[OUT], rows - 1),
                 .m = (int)extents[rows + 1],
                 .n = (int)extents[rows],
                 .k = (int)operands[RIGHT].shape.extents[rows],
                 .count = rows ? (int)extents[0] : 1};
    return run(with, &gemm);
  }
  int axis = extents[0] <= extents[1] ? 0 : 1;
  for (int64_t index = 0; index < extents[axis]; index++) {
    Layout parts[OPERANDS];
    for (int i = 0; i < OPERANDS; i++) {
      parts[i] = operands[i];
      parts[i].data += index * parts[i].strides[axis];
      layout_drop_axis(&parts[i], axis);
    }
    TRY(run_batches(parts, run, with));
  }
  return OK;
}

Status for_each_gemm(const RoutineCall *call, GemmRunner *run, void *with) {
  Layout operands[OPERANDS];
  for (int i = 0; i < OPERANDS; i++) {
    operands[i] = call->arguments[i].buffer;
    Shape shape = operands[OUT].shape;
    for (int k = 0; k < 2; k++)
      shape.extents[shape.ndim - 2 + k] = operands[i].shape.extents[row_axis(&operands[i]) + k];
    TRY(layout_broadcast(&operands[i], &shape));
  }
  if (!is_row_major(&operands[OUT])) {
    Layout left = operands[LEFT];
    operands[LEFT] = operands[RIGHT];
    operands[RIGHT] = left;
    for (int i = 0; i < OPERANDS; i++) transpose(&operands[i]);
  }
  merge_batch_axes(operands);
  return run_batches(operands, run, with);
}
