#include "core/texture.h"

#include <inttypes.h>

#include "core/device.h"

static Status check_mipmaps_and_faces(const TextureFormat *texture) {
  const ArrayFormat *format = &texture->format;
  if (!format->levels && (texture->linear_mip_filter || texture->anisotropy > 1))
    return invalid("%s needs an array that was made with {levels = true}",
                   texture->linear_mip_filter ? "mip_filter = \"linear\"" : "anisotropy");
  if ((format->levels || format->cubemap) && !texture->normalized_coordinates && !texture->surface)
    return invalid("a texture over %s needs normalized = true", format->levels ? "mipmaps" : "a cubemap");
  if (texture->seamless && !format->cubemap)
    return invalid("seamless needs an array that was made with {cubemap = true}");
  for (int i = 0; i < 3; i++)
    if (texture->seamless && texture->address[i] != ADDRESS_CLAMP)
      return invalid("a seamless cubemap has no edges, so it ignores address");
  return OK;
}

static Status check_options(const TextureFormat *texture) {
  DType dtype = texture->format.dtype;
  bool is_float = scalar_is_float(dtype.scalar);
  TRY(check_mipmaps_and_faces(texture));
  if (texture->srgb && dtype.scalar != U8)
    return invalid("srgb needs texels of u8, not %s", dtype_name(dtype));
  if (texture->srgb && !texture->normalized_read) return invalid("srgb needs read = \"normalized\"");
  if (texture->normalized_read && (is_float || scalar_size(dtype.scalar) > 2))
    return invalid("read = \"normalized\" needs 8-bit or 16-bit integers, not %s", dtype_name(dtype));
  if (texture_is_linear_memory(texture) && (texture->linear_filter || texture->normalized_coordinates))
    return invalid("a texture over a 1-D buffer ignores %s; copy the buffer to a cuda.texture_array",
                   texture->linear_filter ? "filter = \"linear\"" : "normalized = true");
  const char *blend = texture->anisotropy > 1 ? "anisotropy" : NULL;
  if (texture->linear_mip_filter) blend = "mip_filter = \"linear\"";
  if (texture->linear_filter) blend = "filter = \"linear\"";
  if (blend && !is_float && !texture->normalized_read)
    return invalid("%s needs float results, and %s gives integers; use %s", blend, dtype_name(dtype),
                   scalar_size(dtype.scalar) > 2 ? "f32" : "read = \"normalized\"");
  for (int i = 0; i < 3; i++)
    if (!texture->normalized_coordinates &&
        (texture->address[i] == ADDRESS_WRAP || texture->address[i] == ADDRESS_MIRROR))
      return invalid("address = \"%s\" needs normalized = true",
                     texture->address[i] == ADDRESS_WRAP ? "wrap" : "mirror");
  return OK;
}

static void destroy_texture(Resource *resource) {
  BACKEND(resource->device, texture_destroy, &((Texture *)resource)->format, ((Texture *)resource)->native);
  resource_delete(resource);
}

static Status create(const TextureFormat *format, Access source, Texture **created) {
  static const ResourceType type = {.destroy = destroy_texture};
  TRY(check_options(format));
  Device *device = source.resource->device;
  retired_poll(device);
  Texture *texture = resource_new(sizeof *texture, &type, device);
  if (!texture) return no_host_memory();
  texture->format = *format;
  texture->source = source;
  Status status = BACKEND(device, texture_create, format, &texture->native);
  if (status == OK)
    *created = texture;
  else
    resource_delete(&texture->resource);
  return status;
}

Status texture_over_array(Array *array, int level, TextureFormat format, Texture **texture) {
  format.format = array->format;
  format.array = array->native;
  if (level != ALL_LEVELS) {
    format.format = array_level_format(&array->format, level);
    TRY(array_native_level(array, level, &format.array));
  }
  return create(&format, (Access){&array->resource, EVERYTHING, format.surface ? USE_WRITE : USE_READ},
                texture);
}

Status surface_over_array(Array *array, int level, Texture **surface) {
  if (!array->format.surface) return invalid("a surface needs an array that was made with {surface = true}");
  return texture_over_array(array, level, (TextureFormat){.surface = true}, surface);
}

static Status check_rows(const Device *device, const Layout *layout, int64_t pitch) {
  int last = layout->shape.ndim - 1, size = dtype_size(layout->dtype);
  const char *remedy = last ? ":clone{pitched = true}" : ":clone()";
  if (layout->shape.extents[last] > 1 && layout->strides[last] != size)
    return invalid("a texture needs dense rows, and this view steps %" PRId64
                   " bytes between elements; use %s",
                   layout->strides[last], remedy);
  int offset = (int)((uintptr_t)layout->data % BLOCK_ALIGNMENT);
  if (offset)
    return invalid(
        "a texture must start at an address aligned to %d bytes, and this view starts %d bytes past one; use "
        "%s",
        BLOCK_ALIGNMENT, offset, remedy);
  int alignment = device_attribute(device, "texture_pitch_alignment");
  if (pitch % alignment || pitch < layout->shape.extents[last] * size)
    return invalid(
        "a texture needs rows in order, with a pitch aligned to %d bytes, and this pitch is %" PRId64
        "; allocate with {pitched = true}, or use %s",
        alignment, pitch, remedy);
  return OK;
}

static Status check_linear_size(const Device *device, const ArrayFormat *format) {
  int64_t limit;
  TRY(BACKEND(device, linear_texture_limit, format->dtype, &limit));
  if (format->size[0] <= limit) return OK;
  return invalid("a width of %" PRId64 " is past the limit of %" PRId64 " on %s, for a texture over 1-D %s",
                 format->size[0], limit, device->label, dtype_name(format->dtype));
}

Status texture_over_view(const View *view, TextureFormat format, Texture **texture) {
  const Layout *layout = &view->layout;
  const Device *device = view->storage->resource.device;
  if (view_memory(view) != MEMORY_DEVICE)
    return invalid("a texture needs device memory; move the buffer with :to(device)");
  if (layout->shape.ndim > 2)
    return invalid("a texture over a buffer has 1 or 2 axes, not shape %s; copy it to a cuda.texture_array",
                   shape_text(&layout->shape).text);
  format.format = (ArrayFormat){.dtype = layout->dtype};
  TRY(array_describe(&layout->shape, &format.format));
  const int64_t *size = format.format.size;
  format.data = layout->data;
  format.pitch =
      size[1] > 1 ? layout->strides[0] : round_up(size[0] * dtype_size(layout->dtype), BLOCK_ALIGNMENT);
  TRY(check_rows(device, layout, format.pitch));
  static const char *const names[] = {"width", "height", "pitch"};
  if (layout->shape.ndim == 1)
    TRY(check_linear_size(device, &format.format));
  else
    TRY(texture_check_size(device, "maximum_texture2d_linear", names,
                           (int64_t[]){size[0], size[1], format.pitch}, 3));
  return create(&format, view_access(view, USE_READ), texture);
}

Status texture_sample(Texture *texture, const View *dst, const View *points, const View *lods, int layer,
                      Stream *stream) {
  const TextureFormat *format = &texture->format;
  Sample sample = {.texture = texture->native,
                   .dst = dst->layout.data,
                   .points = points->layout.data,
                   .lods = lods ? lods->layout.data : NULL,
                   .count = shape_count(&dst->layout.shape),
                   .result = dst->layout.dtype,
                   .dimensions = format->format.dimensions + format->format.cubemap,
                   .layer = layer,
                   .layered = format->format.layered,
                   .cubemap = format->format.cubemap,
                   .linear_memory = texture_is_linear_memory(format)};
  if (sample.count == 0) return OK;
  Access accesses[] = {{&texture->resource, EVERYTHING, USE_READ},
                       texture->source,
                       view_access(points, USE_READ),
                       view_access(lods ? lods : points, USE_READ),
                       view_access(dst, USE_WRITE)};
  return submit(stream, &(Command){.kind = COMMAND_SAMPLE, .sample = sample}, accesses, COUNT_OF(accesses));
}
