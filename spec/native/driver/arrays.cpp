// CUDA arrays, textures, and OpenGL objects of any name: buffers of 64 bytes, and RGBA8 images of 2 x 3.
#include <algorithm>
#include <cstring>
#include <vector>

#include "stand_in.h"

struct CUarray_st {
  CUDA_ARRAY3D_DESCRIPTOR format;
  std::vector<char> bytes;

  explicit CUarray_st(const CUDA_ARRAY3D_DESCRIPTOR &wanted) : format(wanted) {
    bytes.resize(row_bytes() * rows() * std::max(format.Depth, size_t(1)));
  }

  size_t rows() const { return std::max(format.Height, size_t(1)); }

  size_t row_bytes() const {
    CUarray_format channel = format.Format;
    bool is_byte = channel == CU_AD_FORMAT_SIGNED_INT8 || channel == CU_AD_FORMAT_UNSIGNED_INT8;
    bool is_short = channel == CU_AD_FORMAT_SIGNED_INT16 || channel == CU_AD_FORMAT_UNSIGNED_INT16 ||
                    channel == CU_AD_FORMAT_HALF;
    return format.Width * format.NumChannels * (is_byte ? 1 : is_short ? 2 : 4);
  }

  char *at(size_t x_bytes, size_t y, size_t z) { return &bytes[(z * rows() + y) * row_bytes() + x_bytes]; }
};

struct CUmipmappedArray_st {
  std::vector<CUarray_st> levels;
};

struct CUgraphicsResource_st {
  alignas(512) char buffer[64] = {};
  CUmipmappedArray_st levels;
  CUarray_st first_layer;
};

namespace stand_in {
namespace {
constexpr unsigned GL_TEXTURE_2D_ARRAY = 0x8c1a;

CUarray_st image_of(size_t layers) {
  unsigned flags = layers ? CUDA_ARRAY3D_LAYERED : 0;
  return CUarray_st({3, 2, layers, CU_AD_FORMAT_UNSIGNED_INT8, 4, flags});
}

CUresult hand_out_number(unsigned long long *handle) {
  char *object = nullptr;
  CUresult result = hand_out(&object, new char);
  *handle = reinterpret_cast<uintptr_t>(object);
  return result;
}
} // namespace

CUresult Array3DCreate(CUarray *array, const CUDA_ARRAY3D_DESCRIPTOR *format) {
  BEGIN(UNSAFE);
  return hand_out(array, new CUarray_st(*format));
}

CUresult ArrayDestroy(CUarray array) { return destroy(__func__, UNSAFE, array); }

CUresult MipmappedArrayCreate(CUmipmappedArray *array, const CUDA_ARRAY3D_DESCRIPTOR *format,
                              unsigned count) {
  BEGIN(UNSAFE);
  std::vector<CUarray_st> levels;
  for (CUDA_ARRAY3D_DESCRIPTOR level = *format; levels.size() < count;) {
    levels.emplace_back(level);
    if (level.Width > 1) level.Width /= 2;
    if (level.Height > 1) level.Height /= 2;
    if (level.Depth > 1 && !(level.Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP))) level.Depth /= 2;
  }
  return hand_out(array, new CUmipmappedArray_st{levels});
}

CUresult MipmappedArrayDestroy(CUmipmappedArray array) { return destroy(__func__, UNSAFE, array); }

CUresult Array3DGetDescriptor(CUDA_ARRAY3D_DESCRIPTOR *format, CUarray array) {
  BEGIN(CONTEXT);
  *format = array->format;
  return CUDA_SUCCESS;
}

CUresult Memcpy3DAsync(const CUDA_MEMCPY3D *described, CUstream stream) {
  BEGIN(CONTEXT);
  return enqueue(stream, [c = *described] {
    for (size_t z = 0; z < c.Depth; z++)
      for (size_t y = 0; y < c.Height; y++) {
        char *dst = c.dstArray ? c.dstArray->at(c.dstXInBytes, c.dstY + y, c.dstZ + z)
                               : reinterpret_cast<char *>(c.dstDevice + (z * c.dstHeight + y) * c.dstPitch);
        char *src = c.srcArray ? c.srcArray->at(c.srcXInBytes, c.srcY + y, c.srcZ + z)
                               : reinterpret_cast<char *>(c.srcDevice + (z * c.srcHeight + y) * c.srcPitch);
        std::copy_n(src, c.WidthInBytes, dst);
      }
  });
}

CUresult TexObjectCreate(CUtexObject *texture, const CUDA_RESOURCE_DESC *, const CUDA_TEXTURE_DESC *,
                         const CUDA_RESOURCE_VIEW_DESC *) {
  BEGIN(UNSAFE);
  return hand_out_number(texture);
}

CUresult SurfObjectCreate(CUsurfObject *surface, const CUDA_RESOURCE_DESC *) {
  BEGIN(UNSAFE);
  return hand_out_number(surface);
}

CUresult TexObjectDestroy(CUtexObject texture) {
  return destroy(__func__, UNSAFE, reinterpret_cast<char *>(texture));
}
CUresult SurfObjectDestroy(CUsurfObject surface) {
  return destroy(__func__, UNSAFE, reinterpret_cast<char *>(surface));
}

CUresult GLGetDevices(unsigned *count, CUdevice *devices, unsigned, int) {
  BEGIN(NOTHING);
  *count = 1;
  devices[0] = 0;
  return CUDA_SUCCESS;
}

CUresult GraphicsGLRegisterImage(CUgraphicsResource *resource, unsigned, unsigned target, unsigned) {
  BEGIN(UNSAFE);
  return hand_out(resource, new CUgraphicsResource_st{
                                {}, {{image_of(target == GL_TEXTURE_2D_ARRAY ? 4 : 0)}}, image_of(0)});
}

CUresult GraphicsGLRegisterBuffer(CUgraphicsResource *resource, unsigned name, unsigned flags) {
  return GraphicsGLRegisterImage(resource, name, 0, flags);
}

CUresult GraphicsUnregisterResource(CUgraphicsResource resource) {
  return destroy(__func__, UNSAFE, resource);
}

CUresult GraphicsMapResources(unsigned, CUgraphicsResource *, CUstream) {
  BEGIN(CONTEXT);
  return CUDA_SUCCESS;
}

CUresult GraphicsUnmapResources(unsigned, CUgraphicsResource *, CUstream) {
  BEGIN(CONTEXT);
  return CUDA_SUCCESS;
}

CUresult GraphicsResourceGetMappedPointer(CUdeviceptr *address, size_t *bytes, CUgraphicsResource resource) {
  BEGIN(CONTEXT);
  *address = reinterpret_cast<uintptr_t>(resource->buffer);
  *bytes = sizeof resource->buffer;
  return CUDA_SUCCESS;
}

CUresult GraphicsSubResourceGetMappedArray(CUarray *array, CUgraphicsResource resource, unsigned, unsigned) {
  BEGIN(CONTEXT);
  *array = &resource->first_layer;
  return CUDA_SUCCESS;
}

CUresult GraphicsResourceGetMappedMipmappedArray(CUmipmappedArray *levels, CUgraphicsResource resource) {
  BEGIN(CONTEXT);
  *levels = &resource->levels;
  return CUDA_SUCCESS;
}

CUresult MipmappedArrayGetLevel(CUarray *array, CUmipmappedArray levels, unsigned level) {
  BEGIN(CONTEXT);
  *array = &levels->levels.at(level);
  return CUDA_SUCCESS;
}

} // namespace stand_in
