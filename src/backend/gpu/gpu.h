// The GPU back end's context, and its checked way to call the driver.
#pragma once

#include "backend/backend.h"
#include "backend/gpu/driver.h"
#include "backend/gpu/plan.h"

enum { MAX_GPUS = 64, SIZE_CHOICES = 6, BOUNCE_BYTES = 4096 };

typedef struct Watcher Watcher;

typedef struct {
  void *state;
  CUevent finished; // with its last batch
  int count;        // of the pictures that it is set up for
} JpegDecoder;

typedef struct {
  Context base;
  int id;
  CUcontext native;
  CUmemoryPool pool; // NULL on a device that has no pools
  int multiprocessor_shared_bytes;
  int depth;               // of gpu_enter
  CUcontext hosts_context; // to be made current again, or NULL
  bool is_relaxed;
  CUstreamCaptureMode hosts_capture_mode;
  int stream_count;
  Watcher *watcher; // started at first use
  char *bounce;     // pinned, for the smallest downloads
  void *cublas, *cusolver, *cusolver_options, *jacobi_svd_options,
      *jacobi_eigh_options; // each made at first use
  int64_t cublas_workspace_bytes;
  void *cusparse, *nvjpeg;
  JpegDecoder jpeg_decoders[2];
  unsigned jpeg_batches;
  double jpeg_waited_ms;
  CUfunction kernels[FAMILY_COUNT][SIZE_CHOICES][SIZE_CHOICES];
} GpuContext;

// Every operation runs between these, which may nest. They make our context current, and relax the capture
// mode so that our calls neither fail during another thread's capture nor break it; then they put back both.
Status gpu_enter(Context *context);
// For work that only launches, which no capture forbids. It spares two calls.
Status gpu_enter_to_launch(Context *context);
Status gpu_leave(Context *context, Status status);
Status gpu_failure(Context *context, CUresult result, const char *doing);

static inline Status gpu_check(Context *context, CUresult result, const char *doing) {
  return result == CUDA_SUCCESS ? OK : gpu_failure(context, result, doing);
}

// `work` gives a Status, and `call` a CUresult.
#define GPU_DO(context, work) (gpu_enter(context) == OK ? gpu_leave(context, work) : ERR_DEVICE)
#define GPU_CALL(context, doing, call) GPU_DO(context, gpu_check(context, call, doing))
#define GPU_CLEAN_UP(context, call)                     \
  do {                                                  \
    if (!(context)->lost && gpu_enter(context) == OK) { \
      (void)(call);                                     \
      gpu_leave(context, OK);                           \
    }                                                   \
  } while (0)

// context.c
Status gpu_open(int id, Context **context);
void gpu_close(Context *context);

// memory.c
Status gpu_pool_create(GpuContext *gpu);
void gpu_pool_count_streams(GpuContext *gpu, int change);
Status gpu_allocate(Context *context, NativeStream *stream, int64_t bytes, char **memory);
void gpu_release(Context *context, NativeStream *stream, char *memory, int64_t bytes);
Status gpu_allocate_pinned(Context *context, int64_t bytes, char **memory);
void gpu_release_pinned(Context *context, char *memory, int64_t bytes);
bool gpu_is_page_locked(Context *context, const char *memory);
Status gpu_memory_info(Context *context, int64_t *free_bytes, int64_t *cached_bytes);
void gpu_trim(Context *context);

// prebuilt.c
Status gpu_prebuilt_kernel(GpuContext *gpu, const KernelName *kernel, CUfunction *function);

// run.c
Status gpu_run(Context *context, NativeStream *stream, const Command *command);

// watcher.c
Status gpu_event_watch(Context *context, NativeEvent *event, int descriptor);
void gpu_event_unwatch(Context *context, NativeEvent *event);
void gpu_watcher_close(GpuContext *gpu);

// libraries/
extern Library gpu_own_library, cublas_library, cusolver_library, cufft_library, cusparse_library,
    nvjpeg_library, nccl_library;
extern const Network nccl_network;
void cusparse_close(GpuContext *gpu);
void nvjpeg_close(GpuContext *gpu);
void cublas_close(GpuContext *gpu);
void cusolver_close(GpuContext *gpu);

// opengl.c
extern const OpenGl gpu_opengl;

// tensor_map.c
Status gpu_tensor_map_encode(Context *context, const TensorMapFormat *format, char bytes[TENSOR_MAP_BYTES]);

// texture.c
Status gpu_array_describe(Context *context, NativeArray *array, ArrayFormat *format);
Status gpu_array_create(Context *context, const ArrayFormat *format, NativeArray **array);
void gpu_array_destroy(Context *context, const ArrayFormat *format, NativeArray *array);
Status gpu_array_level(Context *context, NativeArray *array, int level, NativeArray **found);
Status gpu_linear_texture_limit(Context *context, DType dtype, int64_t *limit);
Status gpu_texture_create(Context *context, const TextureFormat *format, TextureHandle *texture);
void gpu_texture_destroy(Context *context, const TextureFormat *format, TextureHandle texture);

// module.c
Status gpu_module_load(Context *context, const char *image, size_t size, NativeModule **module);
void gpu_module_unload(Context *context, NativeModule *module);
Status gpu_module_function(Context *context, NativeModule *module, const char *symbol,
                           NativeFunction **function, FunctionInfo *info);
Status gpu_module_global(Context *context, NativeModule *module, const char *symbol, char **address,
                         int64_t *bytes);
Status gpu_function_clusters(Context *context, const Launch *launch, int *clusters);
Status gpu_parameter_offset(Context *context, NativeFunction *function, int index, int *offset);
// The config points to the attributes.
CUlaunchConfig gpu_launch_config(const Launch *launch, CUstream stream, CUlaunchAttribute attributes[2]);
Status gpu_function_occupancy(Context *context, NativeFunction *function, int threads, int shared_bytes,
                              int *blocks);

// graph.c
Status gpu_graph_create(Context *context, const GraphNode *nodes, int count, NativeGraph **graph);
void gpu_graph_destroy(Context *context, NativeGraph *graph);
