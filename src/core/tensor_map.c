#include "core/tensor_map.h"

#include <inttypes.h>

#include "core/device.h"

enum { ALIGNMENT = 16, LONGEST_BOX = 256 };
#define LONGEST_AXIS ((int64_t)1 << 32)
#define STRIDE_LIMIT ((int64_t)1 << 40)

static Status check_buffer(const View *view) {
  const Layout *layout = &view->layout;
  int size = dtype_size(layout->dtype);
  if (view_memory(view) != MEMORY_DEVICE)
    return invalid("a tensor map needs device memory; move the buffer with :to(device)");
  if (size > 8 || (size & (size - 1)))
    return invalid("a tensor map's elements have 1, 2, 4 or 8 bytes, and %s has %d",
                   dtype_name(layout->dtype), size);
  if (layout->shape.ndim > TENSOR_MAP_AXES)
    return invalid("a tensor map has at most %d axes, not shape %s", TENSOR_MAP_AXES,
                   shape_text(&layout->shape).text);
  for (int axis = 0; axis < layout->shape.ndim; axis++)
    if (layout->shape.extents[axis] < 1 || layout->shape.extents[axis] > LONGEST_AXIS)
      return invalid("a tensor map's extents run from 1 to 2^32, and the shape is %s",
                     shape_text(&layout->shape).text);
  int offset = (int)((uintptr_t)layout->data % ALIGNMENT);
  if (offset)
    return invalid(
        "a tensor map must start at an address aligned to %d bytes, and this view starts %d bytes past one; "
        "use :clone{pitched = true}",
        ALIGNMENT, offset);
  return OK;
}

// The stride of an axis with one element is never used, so it gets one that the driver accepts.
static Status check_strides(Layout *layout) {
  int last = layout->shape.ndim - 1;
  const int64_t *extents = layout->shape.extents;
  int64_t *strides = layout->strides;
  if (extents[last] == 1) strides[last] = dtype_size(layout->dtype);
  if (strides[last] != dtype_size(layout->dtype))
    return invalid("a tensor map needs dense rows, and this view steps %" PRId64
                   " bytes between elements; use :clone{pitched = true}",
                   strides[last]);
  for (int axis = last - 1; axis >= 0; axis--) {
    if (extents[axis] == 1) strides[axis] = round_up(extents[axis + 1] * strides[axis + 1], ALIGNMENT);
    if (strides[axis] < 0 || strides[axis] >= STRIDE_LIMIT || strides[axis] % ALIGNMENT)
      return invalid(
          "a tensor map's strides are multiples of %d bytes, from 0 to under 2^40, and that of axis %d is "
          "%" PRId64 "; use :clone{pitched = true}",
          ALIGNMENT, axis + 1, strides[axis]);
  }
  return OK;
}

static Status check_box(const Device *device, const Shape *box, const TensorMapFormat *format) {
  const Layout *layout = &format->layout;
  if (box->ndim != layout->shape.ndim)
    return invalid("the box needs an extent for each axis of shape %s, not %s",
                   shape_text(&layout->shape).text, shape_text(box).text);
  for (int axis = 0; axis < box->ndim; axis++)
    if (box->extents[axis] < 1 || box->extents[axis] > LONGEST_BOX)
      return invalid("a box's extents run from 1 to %d, and this one is %s", LONGEST_BOX,
                     shape_text(box).text);
  int64_t row = box->extents[box->ndim - 1] * dtype_size(layout->dtype),
          bytes = shape_count(box) * dtype_size(layout->dtype);
  if (row % ALIGNMENT)
    return invalid("a box's rows are a multiple of %d bytes, and these have %" PRId64, ALIGNMENT, row);
  if (format->swizzle_bytes && row > format->swizzle_bytes)
    return invalid("with swizzle = %d, a box's rows have at most so many bytes, and these have %" PRId64,
                   format->swizzle_bytes, row);
  int most = device_attribute(device, "max_shared_memory_per_block_optin");
  if (bytes > most)
    return invalid("a box must fit a block's shared memory of %d bytes, and this one has %" PRId64, most,
                   bytes);
  return OK;
}

Status tensor_map_create(const View *view, const Shape *box, TensorMapFormat format, TensorMap **created) {
  static const ResourceType type = {.destroy = resource_delete};
  Device *device = view->storage->resource.device;
  DType dtype = view->layout.dtype;
  format.layout = view->layout;
  TRY(check_buffer(view));
  TRY(check_strides(&format.layout));
  TRY(check_box(device, box, &format));
  if (format.fills_with_nan && (!scalar_is_float(dtype.scalar) || dtype.lanes > 1 || dtype_size(dtype) == 1))
    return invalid("fill = \"nan\" needs f16, bf16, f32 or f64, not %s", dtype_name(dtype));
  if (device_attribute(device, "compute_capability_major") < 9)
    return invalid("a tensor map needs a GPU of sm_90 or later, which %s is not", device->label);
  for (int axis = 0; axis < box->ndim; axis++) format.box[axis] = box->extents[axis];
  TensorMap *map = resource_new(sizeof *map, &type, device);
  if (!map) return no_host_memory();
  Status status = BACKEND(device, tensor_map_encode, &format, map->bytes);
  if (status == OK)
    *created = map;
  else
    resource_delete(&map->resource);
  return status;
}
