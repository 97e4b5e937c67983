// The GPU back end's context, and its checked way to call the driver.
#pragma once

#include "backend/backend.h"
#include "backend/gpu/driver.h"
#include "backend/gpu/plan.h"

enum { MAX_GPUS = 64, SIZE_CHOICES = 6, BOUNCE_BYTES = 4096 };

typedef struct {
  Context base;
  int id;
  CUcontext native;
  CUmemoryPool pool;
  char *bounce; // pinned, for the smallest downloads
  CUfunction kernels[FAMILY_COUNT][SIZE_CHOICES][SIZE_CHOICES];
} GpuContext;

// Other libraries change the thread's current context, so every operation starts with this.
Status gpu_enter(Context *context);
Status gpu_failure(Context *context, CUresult result, const char *doing);

static inline Status gpu_check(Context *context, CUresult result, const char *doing) {
  return result == CUDA_SUCCESS ? OK : gpu_failure(context, result, doing);
}

#define GPU_CALL(context, doing, call) \
  (gpu_enter(context) == OK ? gpu_check(context, call, doing) : ERR_DEVICE)
#define GPU_CLEAN_UP(context, call)                                 \
  do {                                                              \
    if (!(context)->lost && gpu_enter(context) == OK) (void)(call); \
  } while (0)

// context.c
Status gpu_open(int id, Context **context);
void gpu_close(Context *context);

// prebuilt.c
Status gpu_prebuilt_kernel(GpuContext *gpu, const KernelName *kernel, CUfunction *function);

// run.c
Status gpu_run(Context *context, NativeStream *stream, const Command *command);

// opengl.c
extern const OpenGl gpu_opengl;

// texture.c
Status gpu_array_describe(Context *context, NativeArray *array, ArrayFormat *format);
Status gpu_array_create(Context *context, const ArrayFormat *format, NativeArray **array);
void gpu_array_destroy(Context *context, NativeArray *array);
Status gpu_texture_create(Context *context, const TextureFormat *format, TextureHandle *texture);
void gpu_texture_destroy(Context *context, const TextureFormat *format, TextureHandle texture);

// module.c
Status gpu_module_load(Context *context, const char *image, size_t size, NativeModule **module);
void gpu_module_unload(Context *context, NativeModule *module);
Status gpu_module_function(Context *context, NativeModule *module, const char *symbol,
                           NativeFunction **function, FunctionInfo *info);
Status gpu_module_global(Context *context, NativeModule *module, const char *symbol, char **address,
                         int64_t *bytes);
Status gpu_function_occupancy(Context *context, NativeFunction *function, int threads, int shared_bytes,
                              int *blocks);

// graph.c
Status gpu_graph_create(Context *context, const GraphNode *nodes, int count, NativeGraph **graph);
void gpu_graph_destroy(Context *context, NativeGraph *graph);
