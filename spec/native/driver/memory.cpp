// Linear memory, and copies and fills of it.
#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>

#include "stand_in.h"

struct CUmemPoolHandle_st {};

namespace stand_in {
namespace {
struct Block {
  size_t bytes;
  bool is_pinned;
};

std::map<const char *, Block> blocks;
size_t used, reserved;

char *pointer(CUdeviceptr address) { return reinterpret_cast<char *>(address); }

const Block *block_at(const char *address) {
  auto after = blocks.upper_bound(address);
  if (after == blocks.begin()) return nullptr;
  --after;
  return address < after->first + after->second.bytes ? &after->second : nullptr;
}

CUresult allocate(void **memory, size_t bytes, bool is_pinned) {
  size_t counted = is_pinned ? 0 : bytes;
  if (used + counted > TOTAL_MEMORY || posix_memalign(memory, 512, bytes)) return CUDA_ERROR_OUT_OF_MEMORY;
  used += counted;
  reserved = std::max(reserved, used);
  blocks[static_cast<char *>(*memory)] = {bytes, is_pinned};
  live_objects++;
  return CUDA_SUCCESS;
}

// Work that still reads the memory finds it spoiled.
void release(char *memory) {
  Block block = blocks.at(memory);
  blocks.erase(memory);
  explicit_bzero(memory, std::min(block.bytes, size_t(1) << 20));
  free(memory);
  used -= block.is_pinned ? 0 : block.bytes;
  live_objects--;
}

CUresult release_now(const char *name, char *memory) {
  std::lock_guard guard(lock);
  if (CUresult refused = check_demand(UNSAFE)) return refused;
  release(memory);
  if (!card().has_pools) reserved = used;
  return planned_failure(name);
}

template <typename Word>
CUresult fill(CUdeviceptr dst, Word value, size_t count, CUstream stream) {
  return enqueue(stream, [=] { std::fill_n(reinterpret_cast<Word *>(dst), count, value); });
}
} // namespace

CUresult MemGetInfo(size_t *available, size_t *total) {
  BEGIN(CONTEXT);
  *available = TOTAL_MEMORY - reserved;
  *total = TOTAL_MEMORY;
  return CUDA_SUCCESS;
}

CUresult MemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *) {
  BEGIN(UNSAFE);
  return card().has_pools ? hand_out(pool, new CUmemPoolHandle_st) : CUDA_ERROR_NOT_SUPPORTED;
}

CUresult MemPoolDestroy(CUmemoryPool pool) { return destroy(__func__, UNSAFE, pool); }

CUresult MemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute, void *) {
  BEGIN(CONTEXT);
  return pool ? CUDA_SUCCESS : CUDA_ERROR_NOT_SUPPORTED;
}

CUresult MemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value) {
  BEGIN(CONTEXT);
  *static_cast<cuuint64_t *>(value) = attribute == CU_MEMPOOL_ATTR_USED_MEM_CURRENT ? used : reserved;
  return pool ? CUDA_SUCCESS : CUDA_ERROR_NOT_SUPPORTED;
}

CUresult MemPoolTrimTo(CUmemoryPool, size_t) {
  BEGIN(UNSAFE);
  reserved = used;
  return CUDA_SUCCESS;
}

// Memory whose release is still queued can serve only its own stream.
CUresult MemAllocFromPoolAsync(CUdeviceptr *address, size_t bytes, CUmemoryPool pool, CUstream stream) {
  BEGIN(UNSAFE);
  if (!pool) return CUDA_ERROR_NOT_SUPPORTED;
  if (used + bytes > TOTAL_MEMORY) run_all(stream);
  return allocate(reinterpret_cast<void **>(address), bytes, false);
}

CUresult MemFreeAsync(CUdeviceptr address, CUstream stream) {
  std::lock_guard guard(lock);
  if (CUresult refused = check_demand(UNSAFE)) return refused;
  if (!card().has_pools) return CUDA_ERROR_NOT_SUPPORTED;
  enqueue(stream, [=] { release(pointer(address)); });
  return planned_failure(__func__);
}

CUresult MemAlloc(CUdeviceptr *address, size_t bytes) {
  BEGIN(UNSAFE);
  return allocate(reinterpret_cast<void **>(address), bytes, false);
}

CUresult MemHostAlloc(void **memory, size_t bytes, unsigned) {
  BEGIN(UNSAFE);
  return allocate(memory, bytes, true);
}

CUresult MemFree(CUdeviceptr address) { return release_now(__func__, pointer(address)); }
CUresult MemFreeHost(void *memory) { return release_now(__func__, static_cast<char *>(memory)); }

CUresult PointerGetAttributes(unsigned, CUpointer_attribute *, void **answers, CUdeviceptr address) {
  BEGIN(CONTEXT);
  const Block *block = block_at(pointer(address));
  *static_cast<unsigned *>(answers[0]) = !block             ? 0
                                         : block->is_pinned ? CU_MEMORYTYPE_HOST
                                                            : CU_MEMORYTYPE_DEVICE;
  return CUDA_SUCCESS;
}

CUresult MemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t bytes, CUstream stream) {
  BEGIN(CONTEXT);
  return enqueue(stream, [=] { memcpy(pointer(dst), pointer(src), bytes); });
}

// Only memory that is not page-locked is read before the call returns.
CUresult MemcpyHtoDAsync(CUdeviceptr dst, const void *src, size_t bytes, CUstream stream) {
  BEGIN(CONTEXT);
  const char *from = static_cast<const char *>(src);
  if (block_at(from)) return enqueue(stream, [=] { memcpy(pointer(dst), from, bytes); });
  return enqueue(stream, [=, kept = std::string(from, bytes)] { memcpy(pointer(dst), kept.data(), bytes); });
}

CUresult MemcpyDtoHAsync(void *dst, CUdeviceptr src, size_t bytes, CUstream stream) {
  BEGIN(CONTEXT);
  enqueue(stream, [=] { memcpy(dst, pointer(src), bytes); });
  if (!block_at(static_cast<char *>(dst))) run_all(stream);
  return CUDA_SUCCESS;
}

CUresult Memcpy2DAsync(const CUDA_MEMCPY2D *rows, CUstream stream) {
  BEGIN(CONTEXT);
  return enqueue(stream, [copy = *rows] {
    for (size_t y = 0; y < copy.Height; y++)
      memcpy(pointer(copy.dstDevice + y * copy.dstPitch), pointer(copy.srcDevice + y * copy.srcPitch),
             copy.WidthInBytes);
  });
}

CUresult MemsetD8Async(CUdeviceptr dst, unsigned char value, size_t count, CUstream stream) {
  BEGIN(CONTEXT);
  return fill(dst, value, count, stream);
}

CUresult MemsetD16Async(CUdeviceptr dst, unsigned short value, size_t count, CUstream stream) {
  BEGIN(CONTEXT);
  return fill(dst, value, count, stream);
}

CUresult MemsetD32Async(CUdeviceptr dst, unsigned value, size_t count, CUstream stream) {
  BEGIN(CONTEXT);
  return fill(dst, value, count, stream);
}

} // namespace stand_in
