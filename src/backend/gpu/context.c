// Opening a GPU, and remembering the fault that lost it.
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/gpu/gpu.h"

// The primary context is retained for the life of the process: the last release would reset it under
// any memory that other code still holds, and a fault outlives it anyway.
static struct {
  CUcontext primary;
  _Atomic(const char *) lost;
  char fault[512];
} gpus[MAX_GPUS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

// By number, since an older toolkit lacks some of the names.
static bool is_fatal(CUresult result) {
  static const int fatal[] = {214, 226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911};
  for (int i = 0; i < COUNT_OF(fatal); i++)
    if ((int)result == fatal[i]) return true;
  return false;
}

static bool is_bad_access(CUresult result) {
  return result == CUDA_ERROR_ILLEGAL_ADDRESS || result == CUDA_ERROR_MISALIGNED_ADDRESS ||
         result == CUDA_ERROR_INVALID_ADDRESS_SPACE;
}

Status gpu_failure(Context *context, CUresult result, const char *doing) {
  if (!is_fatal(result)) return driver_failure(result, doing);
  int id = ((GpuContext *)context)->id;
  driver_failure_with_advice(result, "a kernel", is_bad_access(result) ? "; " HOW_TO_CHECK : "");
  pthread_mutex_lock(&lock);
  if (!gpus[id].lost) {
    snprintf(gpus[id].fault, sizeof gpus[id].fault,
             "gpu:%d is lost, and the process must restart to use it: %.400s", id, failure_message());
    gpus[id].lost = gpus[id].fault;
  }
  pthread_mutex_unlock(&lock);
  context->lost = gpus[id].lost;
  return context_status(context);
}

Status gpu_enter_to_launch(Context *context) {
  GpuContext *gpu = (GpuContext *)context;
  if (gpus[gpu->id].lost) context->lost = gpus[gpu->id].lost;
  TRY(context_status(context));
  if (gpu->depth == 0) {
    CUcontext current = NULL;
    TRY(gpu_check(context, cu.CtxGetCurrent(&current), "making the GPU current"));
    if (current != gpu->native)
      TRY(gpu_check(context, cu.CtxSetCurrent(gpu->native), "making the GPU current"));
    gpu->hosts_context = current == gpu->native ? NULL : current;
  }
  gpu->depth++;
  return OK;
}

Status gpu_enter(Context *context) {
  GpuContext *gpu = (GpuContext *)context;
  TRY(gpu_enter_to_launch(context));
  if (gpu->is_relaxed) return OK;
  gpu->hosts_capture_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  cu.ThreadExchangeStreamCaptureMode(&gpu->hosts_capture_mode);
  gpu->is_relaxed = true;
  return OK;
}

// A thread that had no context keeps ours, which spares the next call a switch.
Status gpu_leave(Context *context, Status status) {
  GpuContext *gpu = (GpuContext *)context;
  if (--gpu->depth > 0) return status;
  if (gpu->is_relaxed) cu.ThreadExchangeStreamCaptureMode(&gpu->hosts_capture_mode);
  gpu->is_relaxed = false;
  if (gpu->hosts_context) cu.CtxSetCurrent(gpu->hosts_context);
  return status;
}

static CUresult retain_primary(int id) {
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  cu.ThreadExchangeStreamCaptureMode(&mode);
  CUresult result = cu.DevicePrimaryCtxRetain(&gpus[id].primary, id);
  cu.ThreadExchangeStreamCaptureMode(&mode);
  return result;
}

static Status set_up(GpuContext *gpu) {
  Context *context = &gpu->base;
  pthread_mutex_lock(&lock);
  CUresult result = gpus[gpu->id].primary ? CUDA_SUCCESS : retain_primary(gpu->id);
  gpu->native = gpus[gpu->id].primary;
  pthread_mutex_unlock(&lock);
  TRY(gpu_check(context, result, "opening the GPU"));
  TRY(gpu_check(context,
                cu.DeviceGetAttribute(&gpu->multiprocessor_shared_bytes,
                                      CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, gpu->id),
                "opening the GPU"));
  return GPU_DO(context, gpu_pool_create(gpu));
}

Status gpu_open(int id, Context **context) {
  const char *absent;
  TRY(driver_open(&absent));
  GpuContext *gpu = calloc(1, sizeof *gpu);
  if (!gpu) return no_host_memory();
  gpu->id = id;
  Status status = set_up(gpu);
  if (status == OK)
    *context = &gpu->base;
  else
    gpu_close(&gpu->base);
  return status;
}

void gpu_close(Context *context) {
  GpuContext *gpu = (GpuContext *)context;
  gpu_watcher_close(gpu);
  cublas_close(gpu);
  cusolver_close(gpu);
  cusparse_close(gpu);
  nvjpeg_close(gpu);
  if (gpu->bounce) GPU_CLEAN_UP(context, cu.MemFreeHost(gpu->bounce));
  if (gpu->pool) GPU_CLEAN_UP(context, cu.MemPoolDestroy(gpu->pool));
  free(gpu);
}
