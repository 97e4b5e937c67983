// A GPU's memory: from a pool of our own, or by plain allocations where the device has no pools.
#include "backend/gpu/gpu.h"

static CUmemoryPool pool_of(const Context *context) { return ((const GpuContext *)context)->pool; }

Status gpu_pool_create(GpuContext *gpu) {
  Context *context = &gpu->base;
  const char *doing = "creating a memory pool";
  int has_pools = 0;
  TRY(gpu_check(context,
                cu.DeviceGetAttribute(&has_pools, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, gpu->id),
                doing));
  if (!has_pools) return OK;
  CUmemPoolProps properties = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                               .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = gpu->id}};
  TRY(gpu_check(context, cu.MemPoolCreate(&gpu->pool, &properties), doing));
  cuuint64_t keep_everything = UINT64_MAX;
  return gpu_check(
      context, cu.MemPoolSetAttribute(gpu->pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep_everything), doing);
}

// To find memory whose release has run, each allocation polls every stream. Past some hundreds of streams
// that costs more than it saves; freed memory then passes to another stream after a wait or an event.
void gpu_pool_count_streams(GpuContext *gpu, int change) {
  enum { MOST_POLLED_STREAMS = 256 };
  int polled = gpu->stream_count <= MOST_POLLED_STREAMS;
  gpu->stream_count += change;
  int polls = gpu->stream_count <= MOST_POLLED_STREAMS;
  if (gpu->pool && polls != polled)
    GPU_CLEAN_UP(&gpu->base,
                 cu.MemPoolSetAttribute(gpu->pool, CU_MEMPOOL_ATTR_REUSE_ALLOW_OPPORTUNISTIC, &polls));
}

Status gpu_allocate(Context *context, NativeStream *stream, int64_t bytes, char **memory) {
  const char *doing = "allocating memory";
  CUdeviceptr address = 0;
  if (pool_of(context))
    TRY(GPU_CALL(context, doing,
                 cu.MemAllocFromPoolAsync(&address, (size_t)bytes, pool_of(context), (CUstream)stream)));
  else
    TRY(GPU_CALL(context, doing, cu.MemAlloc(&address, (size_t)bytes)));
  *memory = (char *)(uintptr_t)address;
  return OK;
}

// cuMemFree is not promised to wait. Memory whose work may still be running is better kept than reused.
static CUresult free_after(CUstream stream, CUdeviceptr address) {
  CUresult waited = cu.StreamSynchronize(stream);
  return waited == CUDA_SUCCESS ? cu.MemFree(address) : waited;
}

void gpu_release(Context *context, NativeStream *stream, char *memory, int64_t bytes) {
  (void)bytes;
  if (pool_of(context))
    GPU_CLEAN_UP(context, cu.MemFreeAsync((uintptr_t)memory, (CUstream)stream));
  else
    GPU_CLEAN_UP(context, free_after((CUstream)stream, (uintptr_t)memory));
}

Status gpu_allocate_pinned(Context *context, int64_t bytes, char **memory) {
  return GPU_CALL(context, "pinning memory",
                  cu.MemHostAlloc((void **)memory, (size_t)bytes, CU_MEMHOSTALLOC_PORTABLE));
}

void gpu_release_pinned(Context *context, char *memory, int64_t bytes) {
  (void)bytes;
  GPU_CLEAN_UP(context, cu.MemFreeHost(memory));
}

bool gpu_is_page_locked(Context *context, const char *memory) {
  CUpointer_attribute wanted = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
  unsigned type = 0; // it stays so for memory that the driver does not know
  void *answer = &type;
  Status status =
      GPU_CALL(context, "describing memory", cu.PointerGetAttributes(1, &wanted, &answer, (uintptr_t)memory));
  return status != OK || type != 0;
}

Status gpu_memory_info(Context *context, int64_t *free_bytes, int64_t *cached_bytes) {
  const char *doing = "measuring memory";
  size_t available = 0, total = 0;
  cuuint64_t reserved = 0, used = 0;
  CUmemoryPool pool = pool_of(context);
  TRY(GPU_CALL(context, doing, cu.MemGetInfo(&available, &total)));
  if (pool) {
    TRY(GPU_CALL(context, doing,
                 cu.MemPoolGetAttribute(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, &reserved)));
    TRY(GPU_CALL(context, doing, cu.MemPoolGetAttribute(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, &used)));
  }
  *free_bytes = (int64_t)available;
  *cached_bytes = max64((int64_t)reserved - (int64_t)used, 0);
  return OK;
}

void gpu_trim(Context *context) {
  if (pool_of(context)) GPU_CLEAN_UP(context, cu.MemPoolTrimTo(pool_of(context), 0));
}
