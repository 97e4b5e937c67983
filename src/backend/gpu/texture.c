// CUDA arrays and texture objects.
#include <string.h>

#include "backend/gpu/gpu.h"

static CUarray_format channel_format(DType dtype) {
  static const CUarray_format formats[SCALAR_COUNT] = {
      [I8] = CU_AD_FORMAT_SIGNED_INT8,   [U8] = CU_AD_FORMAT_UNSIGNED_INT8,
      [I16] = CU_AD_FORMAT_SIGNED_INT16, [U16] = CU_AD_FORMAT_UNSIGNED_INT16,
      [I32] = CU_AD_FORMAT_SIGNED_INT32, [U32] = CU_AD_FORMAT_UNSIGNED_INT32,
      [F16] = CU_AD_FORMAT_HALF,         [F32] = CU_AD_FORMAT_FLOAT};
  return formats[dtype.scalar];
}

Status gpu_array_create(Context *context, const ArrayFormat *format, NativeArray **array) {
  CUDA_ARRAY3D_DESCRIPTOR described = {
      .Width = (size_t)format->size[0],
      .Height = format->dimensions > 1 ? (size_t)format->size[1] : 0,
      .Depth = format->dimensions > 2 || format->layered || format->cubemap ? (size_t)format->size[2] : 0,
      .Format = channel_format(format->dtype),
      .NumChannels = format->dtype.lanes,
      .Flags = (format->layered ? CUDA_ARRAY3D_LAYERED : 0) |
               (format->surface ? CUDA_ARRAY3D_SURFACE_LDST : 0) |
               (format->cubemap ? CUDA_ARRAY3D_CUBEMAP : 0)};
  if (format->levels)
    return GPU_CALL(context, "allocating an array",
                    cu.MipmappedArrayCreate((CUmipmappedArray *)array, &described, (unsigned)format->levels));
  return GPU_CALL(context, "allocating an array", cu.Array3DCreate((CUarray *)array, &described));
}

Status gpu_array_describe(Context *context, NativeArray *array, ArrayFormat *format) {
  CUDA_ARRAY3D_DESCRIPTOR found = {0};
  TRY(GPU_CALL(context, "describing an array", cu.Array3DGetDescriptor(&found, (CUarray)array)));
  *format = (ArrayFormat){
      .layered = found.Flags & CUDA_ARRAY3D_LAYERED,
      .surface = found.Flags & CUDA_ARRAY3D_SURFACE_LDST,
      .size = {(int64_t)found.Width, max64((int64_t)found.Height, 1), max64((int64_t)found.Depth, 1)}};
  format->dimensions = 1 + (found.Height > 0) + (found.Depth > 0 && !format->layered);
  for (int scalar = 0; scalar < SCALAR_COUNT; scalar++) {
    format->dtype = dtype_of(scalar, (int)found.NumChannels);
    if (channel_format(format->dtype) == found.Format) return OK;
  }
  return invalid("the image's format (CUarray_format 0x%x) has no dtype", (unsigned)found.Format);
}

void gpu_array_destroy(Context *context, const ArrayFormat *format, NativeArray *array) {
  GPU_CLEAN_UP(context, format->levels ? cu.MipmappedArrayDestroy((CUmipmappedArray)array)
                                       : cu.ArrayDestroy((CUarray)array));
}

Status gpu_array_level(Context *context, NativeArray *array, int level, NativeArray **found) {
  return GPU_CALL(context, "finding a level",
                  cu.MipmappedArrayGetLevel((CUarray *)found, (CUmipmappedArray)array, (unsigned)level));
}

Status gpu_linear_texture_limit(Context *context, DType dtype, int64_t *limit) {
  size_t most = 0;
  TRY(GPU_CALL(context, "creating a texture",
               cu.DeviceGetTexture1DLinearMaxWidth(&most, channel_format(dtype), dtype.lanes,
                                                   ((GpuContext *)context)->id)));
  *limit = (int64_t)most;
  return OK;
}

static CUDA_RESOURCE_DESC describe_source(const TextureFormat *texture) {
  const ArrayFormat *format = &texture->format;
  CUDA_RESOURCE_DESC source;
  memset(&source, 0, sizeof source);
  if (format->levels) {
    source.resType = CU_RESOURCE_TYPE_MIPMAPPED_ARRAY;
    source.res.mipmap.hMipmappedArray = (CUmipmappedArray)texture->array;
  } else if (texture->array) {
    source.resType = CU_RESOURCE_TYPE_ARRAY;
    source.res.array.hArray = (CUarray)texture->array;
  } else if (texture_is_linear_memory(texture)) {
    source.resType = CU_RESOURCE_TYPE_LINEAR;
    source.res.linear.devPtr = (uintptr_t)texture->data;
    source.res.linear.format = channel_format(format->dtype);
    source.res.linear.numChannels = format->dtype.lanes;
    source.res.linear.sizeInBytes = (size_t)(format->size[0] * dtype_size(format->dtype));
  } else {
    source.resType = CU_RESOURCE_TYPE_PITCH2D;
    source.res.pitch2D.devPtr = (uintptr_t)texture->data;
    source.res.pitch2D.format = channel_format(format->dtype);
    source.res.pitch2D.numChannels = format->dtype.lanes;
    source.res.pitch2D.width = (size_t)format->size[0];
    source.res.pitch2D.height = (size_t)format->size[1];
    source.res.pitch2D.pitchInBytes = (size_t)texture->pitch;
  }
  return source;
}

Status gpu_texture_create(Context *context, const TextureFormat *texture, TextureHandle *handle) {
  static const CUaddress_mode modes[] = {[ADDRESS_CLAMP] = CU_TR_ADDRESS_MODE_CLAMP,
                                         [ADDRESS_WRAP] = CU_TR_ADDRESS_MODE_WRAP,
                                         [ADDRESS_MIRROR] = CU_TR_ADDRESS_MODE_MIRROR,
                                         [ADDRESS_BORDER] = CU_TR_ADDRESS_MODE_BORDER};
  CUDA_RESOURCE_DESC source = describe_source(texture);
  bool integers = texture_result(texture).scalar != F32;
  CUDA_TEXTURE_DESC sampling = {
      .filterMode = texture->linear_filter ? CU_TR_FILTER_MODE_LINEAR : CU_TR_FILTER_MODE_POINT,
      .mipmapFilterMode = texture->linear_mip_filter ? CU_TR_FILTER_MODE_LINEAR : CU_TR_FILTER_MODE_POINT,
      .maxMipmapLevelClamp = (float)(array_level_count(&texture->format) - 1),
      .maxAnisotropy = (unsigned)texture->anisotropy,
      .flags = (texture->normalized_coordinates ? CU_TRSF_NORMALIZED_COORDINATES : 0) |
               (integers ? CU_TRSF_READ_AS_INTEGER : 0) | (texture->srgb ? CU_TRSF_SRGB : 0) |
               (texture->seamless ? CU_TRSF_SEAMLESS_CUBEMAP : 0)};
  // The hardware would otherwise skip the blend near whole levels.
  if (texture->linear_mip_filter) sampling.flags |= CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION;
  for (int i = 0; i < 3; i++) sampling.addressMode[i] = modes[texture->address[i]];
  for (int i = 0; i < MAX_LANES; i++) {
    sampling.borderColor[i] = (float)texture->border[i];
    if (!integers) continue;
    uint32_t bits =
        (uint32_t)(int64_t)texture->border[i]; // integer reads return the colour's bits as they are
    memcpy(&sampling.borderColor[i], &bits, sizeof bits);
  }
  CUtexObject created = 0;
  TRY(GPU_CALL(context, "creating a texture",
               texture->surface ? cu.SurfObjectCreate(&created, &source)
                                : cu.TexObjectCreate(&created, &source, &sampling, NULL)));
  *handle = created;
  return OK;
}

void gpu_texture_destroy(Context *context, const TextureFormat *format, TextureHandle texture) {
  GPU_CLEAN_UP(context, format->surface ? cu.SurfObjectDestroy(texture) : cu.TexObjectDestroy(texture));
}
