#include "core/array.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "core/copy.h"
#include "core/device.h"
#include "core/graph_memory.h"

static Status check_texel_dtype(DType dtype) {
  if (dtype.lanes == 3)
    return invalid("arrays and textures have 1, 2 or 4 lanes, and %s has 3; use %s", dtype_name(dtype),
                   dtype_name(dtype_of(dtype.scalar, 4)));
  if (scalar_is_integer(dtype.scalar) ? scalar_size(dtype.scalar) > 4
                                      : dtype.scalar != F16 && dtype.scalar != F32)
    return invalid("arrays and textures hold f16, f32 or integers of up to 32 bits, not %s",
                   dtype_name(dtype));
  return OK;
}

Status texture_check_size(const Device *device, const char *limits, const char *const *names,
                          const int64_t *sizes, int count) {
  for (int i = 0; i < count && i < 3; i++) {
    char attribute[64];
    snprintf(attribute, sizeof attribute, "%s_%s", limits, names[i]);
    int limit = device_attribute(device, attribute);
    if (limit >= 0 && sizes[i] > limit)
      return invalid("a %s of %" PRId64 " is past the limit of %d on %s (%s)", names[i], sizes[i], limit,
                     device->label, attribute);
  }
  return OK;
}

static Status check_axes(const Shape *shape, const ArrayFormat *format) {
  bool layered = format->layered;
  if (!format->cubemap) {
    if (shape->ndim <= 3 && shape->ndim >= 1 + layered) return OK;
    return invalid("%s array has %d to 3 axes, not shape %s", layered ? "a layered" : "an", 1 + layered,
                   shape_text(shape).text);
  }
  const int64_t *cube = shape->extents + layered;
  if (shape->ndim == 3 + layered && cube[0] == CUBE_FACES && cube[1] == cube[2]) return OK;
  return invalid("a cubemap has shape {6, w, w}, and a layered one {layers, 6, w, w}; not %s",
                 shape_text(shape).text);
}

Status array_describe(const Shape *shape, ArrayFormat *format) {
  TRY(check_texel_dtype(format->dtype));
  TRY(check_axes(shape, format));
  TRY(shape_check_size(shape, format->dtype));
  if (shape_count(shape) == 0)
    return invalid("an array cannot be empty, as shape %s is", shape_text(shape).text);
  format->dimensions = shape->ndim - format->layered - format->cubemap;
  for (int i = 0; i < 3; i++)
    format->size[i] = i < format->dimensions ? shape->extents[shape->ndim - 1 - i] : 1;
  if (format->layered) format->size[2] = shape->extents[0];
  if (format->cubemap) format->size[2] *= CUBE_FACES;
  return OK;
}

int array_most_levels(const ArrayFormat *format) {
  int64_t largest = 1;
  for (int i = 0; i < format->dimensions; i++) largest = max64(largest, format->size[i]);
  return 64 - __builtin_clzll((uint64_t)largest);
}

Layout array_level_layout(Array *array, int level) {
  ArrayFormat format = array_level_format(&array->format, level);
  Shape shape = {0};
  if (format.layered) shape.extents[shape.ndim++] = format.size[2] / (format.cubemap ? CUBE_FACES : 1);
  if (format.cubemap) shape.extents[shape.ndim++] = CUBE_FACES;
  for (int i = format.dimensions - 1; i >= 0; i--) shape.extents[shape.ndim++] = format.size[i];
  return layout_packed((char *)array + array_bytes_before(&array->format, level), &shape, format.dtype);
}

int array_level_of(const ArrayView *part) {
  const ArrayFormat *format = &part->array->format;
  int level = array_level_count(format) - 1;
  while (level > 0 && part->layout.data - (const char *)part->array < array_bytes_before(format, level))
    level--;
  return level;
}

Status array_native_level(const Array *array, int level, NativeArray **native) {
  *native = array->native;
  return array->format.levels ? BACKEND(array->resource.device, array_level, array->native, level, native)
                              : OK;
}

static Status check_array_size(const Device *device, const ArrayFormat *format, const char *use) {
  const char *names[3] = {"width", "height", "depth"}, *variety = format->layered ? "_layered" : "";
  int64_t sizes[3] = {format->size[0], format->size[1], format->size[2]};
  int count = format->cubemap ? 1 : format->dimensions;
  if (format->layered) {
    names[count] = "layers";
    sizes[count++] = format->size[2];
  }
  Text limits = format->cubemap ? text_of("maximum_%scubemap%s", use, variety)
                                : text_of("maximum_%s%dd%s", use, format->dimensions, variety);
  if (format->levels)
    TRY(texture_check_size(device, text_of("%s_mipmapped", limits.text).text, names, sizes, count));
  return texture_check_size(device, limits.text, names, sizes, count);
}

static bool uncount_array(Resource *resource) {
  pool_charge(resource->device, -resource->bytes);
  return false;
}

static void destroy_array(Resource *resource) {
  BACKEND(resource->device, array_destroy, &((Array *)resource)->format, ((Array *)resource)->native);
  resource_delete(resource);
}

static bool has_format(const Resource *spare, const void *wanted) {
  if (spare->type->destroy != destroy_array) return false;
  const ArrayFormat *a = &((const Array *)spare)->format, *b = wanted;
  return dtype_equal(a->dtype, b->dtype) && a->dimensions == b->dimensions && a->layered == b->layered &&
         a->levels == b->levels && a->cubemap == b->cubemap && a->surface == b->surface &&
         memcmp(a->size, b->size, sizeof a->size) == 0;
}

Status array_create(Device *device, const ArrayFormat *format, const Stream *filled_on, Array **created) {
  static const ResourceType type = {.destroy = destroy_array, .recycle = uncount_array};
  TRY(check_array_size(device, format, "texture"));
  if (format->surface) TRY(check_array_size(device, format, "surface"));
  retired_poll(device);
  int64_t bytes = array_bytes(format);
  Graph *recording = device->runtime->recording;
  if (recording && filled_on) {
    *created = (Array *)graph_take_spare(recording, filled_on, bytes, has_format, format);
    if (*created) return OK;
  }
  TRY(pool_charge(device, bytes));
  Array *array = resource_new(sizeof *array, &type, device);
  Status status = array ? BACKEND(device, array_create, format, &array->native) : no_host_memory();
  if (status != OK) {
    if (array) resource_delete(&array->resource);
    pool_charge(device, -bytes);
    return status;
  }
  array->resource.bytes = bytes;
  array->resource.made_in = recording ? recording->id : 0;
  array->format = *format;
  *created = array;
  return OK;
}

static ArrayFormat level_format(const ArrayView *part) {
  return array_level_format(&part->array->format, array_level_of(part));
}

// Within its level.
static int64_t first_index(const ArrayView *part) {
  const char *level =
      (const char *)part->array + array_bytes_before(&part->array->format, array_level_of(part));
  return (part->layout.data - level) / dtype_size(part->layout.dtype);
}

// A step along the layers of a cubemap passes over six slices, which no box can do.
static bool has_several_cubes(const ArrayView *part) {
  ArrayFormat format = level_format(part);
  int64_t slice = format.size[0] * format.size[1] * dtype_size(format.dtype);
  return part->layout.shape.ndim > 0 && part->layout.shape.extents[0] > 1 && part->layout.strides[0] > slice;
}

static Box box_at(const ArrayFormat *format, int64_t index) {
  int64_t width = format->size[0], height = format->size[1];
  return (Box){{index % width, index / width % height, index / (width * height)}, {1, 1, 1}};
}

// The largest box that starts a run of `count` elements at `index`.
static Box leading_box(const ArrayFormat *format, int64_t index, int64_t count) {
  Box box = box_at(format, index);
  for (int i = 0; i < 3; i++) {
    box.size[i] = min64(count, format->size[i] - box.origin[i]);
    if (box.size[i] < format->size[i]) break;
    count /= format->size[i];
  }
  return box;
}

static Status queue_box(const ArrayView *part, const View *rows, ArrayCopy copy, Stream *stream) {
  TRY(array_native_level(part->array, array_level_of(part), &copy.array));
  copy.element_size = dtype_size(part->layout.dtype);
  Access accesses[] = {
      {&part->array->resource, layout_span(&part->layout), copy.to_array ? USE_WRITE : USE_READ},
      view_access(rows, copy.to_array ? USE_READ : USE_WRITE)};
  return submit(stream, &(Command){.kind = COMMAND_ARRAY_COPY, .array_copy = copy}, accesses, 2);
}

// Describes the copy as one box, if `rows` is laid out as the driver's 3D copy demands.
static bool describe_box(const ArrayView *part, const Layout *rows, ArrayCopy *copy) {
  if (has_several_cubes(part)) return false;
  const ArrayFormat level = level_format(part), *format = &level;
  int64_t size = dtype_size(format->dtype), row = size * format->size[0], slice = row * format->size[1];
  int64_t strides[3] = {size, 0, 0};
  Box box = box_at(format, first_index(part));
  for (int axis = 0; axis < rows->shape.ndim; axis++) {
    if (rows->shape.extents[axis] == 1) continue;
    int64_t stride = part->layout.strides[axis];
    int along = stride == slice ? 2 : stride == row;
    box.size[along] = rows->shape.extents[axis];
    strides[along] = rows->strides[axis];
    if (box.origin[along] + box.size[along] > format->size[along]) return false; // a run across rows
  }
  int64_t width = box.size[0] * size;
  int64_t pitch = width;
  if (box.size[2] > 1) pitch = strides[2];
  if (box.size[1] > 1) pitch = strides[1];
  if (strides[0] != size || pitch < width || pitch > INT32_MAX) return false;
  if (box.size[2] > 1 && (strides[2] % pitch || strides[2] / pitch < box.size[1])) return false;
  copy->box = box;
  copy->rows = rows->data;
  copy->pitch = pitch;
  copy->rows_per_slice = box.size[2] > 1 ? strides[2] / pitch : box.size[1];
  return true;
}

// `rows` is packed, or passes describe_box.
static Status queue_rows(const ArrayView *part, const View *rows, bool to_array, Stream *stream) {
  ArrayCopy copy = {.to_array = to_array};
  if (describe_box(part, &rows->layout, &copy)) return queue_box(part, rows, copy, stream);
  if (has_several_cubes(part) && !layout_is_contiguous(&part->layout)) {
    for (int64_t layer = 0; layer < part->layout.shape.extents[0]; layer++) {
      ArrayView cube = *part;
      View its_rows = *rows;
      layout_narrow(&cube.layout, 0, layer, 1, 1);
      layout_narrow(&its_rows.layout, 0, layer, 1, 1);
      TRY(queue_rows(&cube, &its_rows, to_array, stream));
    }
    return OK;
  }
  ArrayFormat format = level_format(part);
  int64_t size = dtype_size(part->layout.dtype), first = first_index(part);
  for (int64_t done = 0, count = shape_count(&part->layout.shape); done < count;) {
    copy.box = leading_box(&format, first + done, count - done);
    copy.rows = rows->layout.data + done * size;
    copy.pitch = copy.box.size[0] * size;
    copy.rows_per_slice = copy.box.size[1];
    TRY(queue_box(part, rows, copy, stream));
    done += copy.box.size[0] * copy.box.size[1] * copy.box.size[2];
  }
  return OK;
}

static bool needs_no_temporary(const ArrayView *part, const View *view) {
  ArrayCopy unused;
  return view_memory(view) != MEMORY_PAGEABLE &&
         view->storage->resource.device == part->array->resource.device &&
         dtype_equal(view->layout.dtype, part->layout.dtype) &&
         shape_equal(&view->layout.shape, &part->layout.shape) &&
         (layout_is_contiguous(&view->layout) || describe_box(part, &view->layout, &unused));
}

static Status allocate_like(const ArrayView *part, Stream *stream, View *packed) {
  return view_allocate(stream, MEMORY_DEVICE, &part->layout.shape, part->layout.dtype, packed);
}

Status array_write(const ArrayView *dst, const View *src, Stream *stream) {
  bool empty = shape_count(&dst->layout.shape) == 0;
  if (!empty && needs_no_temporary(dst, src)) return queue_rows(dst, src, true, stream);
  View packed;
  TRY(allocate_like(dst, stream, &packed));
  Status status = view_copy(&packed, src, stream);
  if (status == OK && !empty) status = queue_rows(dst, &packed, true, stream);
  view_release(&packed);
  return status;
}

static Status unpack(const ArrayView *src, Stream *stream, View *packed) {
  Device *device = src->array->resource.device;
  if (stream_device(stream) != device) stream = device->reader;
  TRY(allocate_like(src, stream, packed));
  Status status = shape_count(&src->layout.shape) ? queue_rows(src, packed, false, stream) : OK;
  if (status != OK) view_release(packed);
  return status;
}

Status array_read(const View *dst, const ArrayView *src, Stream *stream) {
  if (shape_count(&src->layout.shape) && needs_no_temporary(src, dst))
    return queue_rows(src, dst, false, stream);
  View packed;
  TRY(unpack(src, stream, &packed));
  Status status = view_copy(dst, &packed, stream);
  view_release(&packed);
  return status;
}

Status array_copy(const ArrayView *dst, const ArrayView *src, Stream *stream) {
  View packed;
  TRY(unpack(src, stream, &packed));
  Status status = array_write(dst, &packed, stream);
  view_release(&packed);
  return status;
}

Status array_fill(const ArrayView *dst, const Element *value, Stream *stream) {
  View packed;
  TRY(allocate_like(dst, stream, &packed));
  Status status = view_fill(&packed, value, stream);
  if (status == OK) status = array_write(dst, &packed, stream);
  view_release(&packed);
  return status;
}
