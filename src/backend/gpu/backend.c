// The GPU's description, streams and events, and its table of operations.
#include <stdio.h>
#include <unistd.h>

#include "backend/gpu/gpu.h"
#include "base/interrupt.h"

static const struct {
  const char *name;
  CUdevice_attribute attribute;
} ATTRIBUTES[] = {
#include "attributes.inc" // the build lists them from cuda.h
};

static Status count(int *devices, const char **absent) {
  *devices = 0;
  TRY(driver_open(absent));
  if (*absent) return OK;
  CUresult result = cu.DeviceGetCount(devices);
  if (result != CUDA_SUCCESS) return driver_failure(result, "counting GPUs");
  *devices = (int)min64(*devices, MAX_GPUS);
  if (*devices == 0) *absent = "the NVIDIA driver found no GPU";
  return OK;
}

static Status describe(int id, DeviceInfo *info) {
  size_t total = 0;
  CUresult result = cu.DeviceGetName(info->name, sizeof info->name, id);
  if (result == CUDA_SUCCESS) result = cu.DeviceTotalMem(&total, id);
  if (result != CUDA_SUCCESS) return driver_failure(result, "describing a GPU");
  info->total_memory = (int64_t)total;
  CUuuid uuid;
  if (cu.DeviceGetUuid(&uuid, id) != CUDA_SUCCESS) return OK;
  size_t used = (size_t)snprintf(info->uuid, sizeof info->uuid, "GPU");
  for (int i = 0; i < COUNT_OF(uuid.bytes); i++) {
    bool starts_group = i == 0 || (i >= 4 && i <= 10 && i % 2 == 0);
    used += (size_t)snprintf(info->uuid + used, sizeof info->uuid - used, "%s%02x", starts_group ? "-" : "",
                             (unsigned char)uuid.bytes[i]);
  }
  return OK;
}

static const char *attribute_name(int index) {
  return index < COUNT_OF(ATTRIBUTES) ? ATTRIBUTES[index].name : NULL;
}

static bool attribute(int id, int index, int *value) {
  return cu.DeviceGetAttribute(value, ATTRIBUTES[index].attribute, id) == CUDA_SUCCESS;
}

static void versions(int *toolkit, int *driver) {
  *toolkit = CUDA_VERSION;
  *driver = driver_version();
}

static Status stream_create(Context *context, int priority, NativeStream **stream) {
  TRY(GPU_CALL(context, "creating a stream",
               cu.StreamCreateWithPriority((CUstream *)stream, CU_STREAM_NON_BLOCKING, priority)));
  gpu_pool_count_streams((GpuContext *)context, 1);
  return OK;
}

static void stream_destroy(Context *context, NativeStream *stream) {
  GPU_CLEAN_UP(context, cu.StreamDestroy((CUstream)stream));
  gpu_pool_count_streams((GpuContext *)context, -1);
}

static CUresult readiness(CUresult result, bool *done) {
  *done = result == CUDA_SUCCESS;
  return result == CUDA_ERROR_NOT_READY ? CUDA_SUCCESS : result;
}

static Status stream_query(Context *context, NativeStream *stream, bool *done) {
  return GPU_CALL(context, "querying a stream", readiness(cu.StreamQuery((CUstream)stream), done));
}

static Status event_create(Context *context, bool timing, NativeEvent **event) {
  return GPU_CALL(context, "creating an event",
                  cu.EventCreate((CUevent *)event, timing ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING));
}

static void event_destroy(Context *context, NativeEvent *event) {
  GPU_CLEAN_UP(context, cu.EventDestroy((CUevent)event));
}

static CUresult wait_for_context(CUcontext context, CUstream stream, CUevent event) {
  CUresult result = cu.CtxRecordEvent(context, event);
  return result == CUDA_SUCCESS ? cu.StreamWaitEvent(stream, event, 0) : result;
}

// An older driver can only make the host wait.
static Status follow_context(Context *context, NativeStream *stream) {
  const char *doing = "waiting for other code's work";
  if (!cu.CtxRecordEvent) return GPU_CALL(context, doing, cu.CtxSynchronize());
  NativeEvent *event;
  TRY(event_create(context, false, &event));
  Status status = GPU_CALL(
      context, doing, wait_for_context(((GpuContext *)context)->native, (CUstream)stream, (CUevent)event));
  event_destroy(context, event);
  return status;
}

static Status event_query(Context *context, NativeEvent *event, bool *done) {
  return GPU_CALL(context, "querying an event", readiness(cu.EventQuery((CUevent)event), done));
}

// The driver's waits cannot be interrupted, so the prompt first asks until the event has happened, or without
// one until the stream is idle. A long wait sleeps.
static Status ask_until_done(Context *context, NativeStream *stream, NativeEvent *event) {
  enum { SPINNING_MS = 100, SLEEP_MICROSECONDS = 200 };
  double start = clock_ms();
  for (;;) {
    bool done;
    TRY(event ? event_query(context, event, &done) : stream_query(context, stream, &done));
    if (done) return OK;
    if (clock_ms() - start > SPINNING_MS) usleep(SLEEP_MICROSECONDS);
    TRY(interrupt_status());
  }
}

static Status stream_synchronize(Context *context, NativeStream *stream) {
  if (interrupts_are_heeded) TRY(ask_until_done(context, stream, NULL));
  return GPU_CALL(context, "waiting for a stream", cu.StreamSynchronize((CUstream)stream));
}

static Status event_synchronize(Context *context, NativeEvent *event) {
  if (interrupts_are_heeded) TRY(ask_until_done(context, NULL, event));
  return GPU_CALL(context, "waiting for an event", cu.EventSynchronize((CUevent)event));
}

static Status event_elapsed(Context *context, NativeEvent *start, NativeEvent *stop, double *milliseconds) {
  float elapsed = 0;
  TRY(GPU_CALL(context, "timing events", cu.EventElapsedTime(&elapsed, (CUevent)start, (CUevent)stop)));
  *milliseconds = elapsed;
  return OK;
}

static Library *const LIBRARIES[] = {&gpu_own_library,  &cublas_library, &cusolver_library, &cufft_library,
                                     &cusparse_library, &nvjpeg_library, &nccl_library,     NULL};

const Backend gpu_backend = {
    .kind = "gpu",
    .libraries = LIBRARIES,
    .opengl = &gpu_opengl,
    .network = &nccl_network,
    .count = count,
    .describe = describe,
    .attribute_name = attribute_name,
    .attribute = attribute,
    .versions = versions,
    .open = gpu_open,
    .close = gpu_close,
    .allocate = gpu_allocate,
    .release = gpu_release,
    .allocate_pinned = gpu_allocate_pinned,
    .release_pinned = gpu_release_pinned,
    .is_page_locked = gpu_is_page_locked,
    .memory_info = gpu_memory_info,
    .trim = gpu_trim,
    .stream_create = stream_create,
    .stream_destroy = stream_destroy,
    .stream_query = stream_query,
    .stream_synchronize = stream_synchronize,
    .run = gpu_run,
    .follow_context = follow_context,
    .event_create = event_create,
    .event_destroy = event_destroy,
    .event_query = event_query,
    .event_poll = event_query,
    .event_watch = gpu_event_watch,
    .event_unwatch = gpu_event_unwatch,
    .event_synchronize = event_synchronize,
    .event_elapsed = event_elapsed,
    .array_create = gpu_array_create,
    .array_destroy = gpu_array_destroy,
    .array_level = gpu_array_level,
    .linear_texture_limit = gpu_linear_texture_limit,
    .texture_create = gpu_texture_create,
    .texture_destroy = gpu_texture_destroy,
    .module_load = gpu_module_load,
    .module_unload = gpu_module_unload,
    .module_function = gpu_module_function,
    .module_global = gpu_module_global,
    .function_occupancy = gpu_function_occupancy,
    .function_clusters = gpu_function_clusters,
    .parameter_offset = gpu_parameter_offset,
    .tensor_map_encode = gpu_tensor_map_encode,
    .graph_create = gpu_graph_create,
    .graph_destroy = gpu_graph_destroy,
};
