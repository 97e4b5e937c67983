// Sharing OpenGL's buffers and images. The driver finds the current context itself, so nothing links to GL.
#include "backend/gpu/gpu.h"

enum { ALL_GL_DEVICES = 1 };

static Status list_devices(int *ids, int room, int *count) {
  unsigned found = 0;
  CUresult result = cu.GLGetDevices(&found, ids, (unsigned)room, ALL_GL_DEVICES);
  *count = (int)min64(found, room); // the driver counts those that did not fit too
  if (result == CUDA_SUCCESS) return OK;
  return driver_failure(result,
                        "no OpenGL context on an NVIDIA GPU is current in this thread: looking for one");
}

static Status register_object(Context *context, const GlObject *object, NativeGlResource **resource) {
  CUgraphicsResource *made = (CUgraphicsResource *)resource;
  unsigned flags = object->access | (object->surface ? CU_GRAPHICS_REGISTER_FLAGS_SURFACE_LDST : 0);
  if (!object->target)
    return GPU_CALL(context, "registering an OpenGL buffer (it must exist, and have storage)",
                    cu.GLRegisterBuffer(made, object->name, flags));
  return GPU_CALL(context, "registering an OpenGL image (it must exist, and have 1, 2 or 4 channels)",
                  cu.GLRegisterImage(made, object->name, object->target, flags));
}

static void unregister_object(Context *context, NativeGlResource *resource) {
  GPU_CLEAN_UP(context, cu.GraphicsUnregisterResource((CUgraphicsResource)resource));
}

static void unmap(Context *context, NativeGlResource *resource, NativeStream *stream) {
  GPU_CLEAN_UP(context, cu.GraphicsUnmapResources(1, (CUgraphicsResource *)&resource, (CUstream)stream));
}

// A subresource is one layer, and a level of the mipmapped array is all of them. A renderbuffer has only the
// first.
static Status find_array(Context *context, CUgraphicsResource resource, CUarray *array) {
  const char *doing = "mapping an OpenGL image";
  CUmipmappedArray levels;
  CUresult result = cu.GraphicsResourceGetMappedMipmappedArray(&levels, resource);
  if (result == CUDA_ERROR_NOT_MAPPED_AS_ARRAY)
    return gpu_check(context, cu.GraphicsSubResourceGetMappedArray(array, resource, 0, 0), doing);
  TRY(gpu_check(context, result, doing));
  return gpu_check(context, cu.MipmappedArrayGetLevel(array, levels, 0), doing);
}

static Status find_memory(Context *context, CUgraphicsResource resource, bool image, GlMapping *mapping) {
  if (image) {
    TRY(find_array(context, resource, (CUarray *)&mapping->array));
    return gpu_array_describe(context, mapping->array, &mapping->format);
  }
  CUdeviceptr address = 0;
  size_t bytes = 0;
  TRY(gpu_check(context, cu.GraphicsResourceGetMappedPointer(&address, &bytes, resource),
                "mapping an OpenGL buffer"));
  mapping->data = (char *)(uintptr_t)address;
  mapping->bytes = (int64_t)bytes;
  return OK;
}

static Status map(Context *context, NativeGlResource *resource, bool image, NativeStream *stream,
                  GlMapping *mapping) {
  TRY(GPU_CALL(context, "mapping an OpenGL object",
               cu.GraphicsMapResources(1, (CUgraphicsResource *)&resource, (CUstream)stream)));
  Status status = GPU_DO(context, find_memory(context, (CUgraphicsResource)resource, image, mapping));
  if (status != OK) unmap(context, resource, stream);
  return status;
}

const OpenGl gpu_opengl = {list_devices, register_object, unregister_object, map, unmap};
