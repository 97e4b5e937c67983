// The cards that the stand-in can claim to be, and contexts.
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "stand_in.h"

struct CUctx_st {};

namespace stand_in {
namespace {
const Card CARDS[] = {
    {"H100", 90, 228, true, false},    {"T4", 75, 64, true, false},       {"RTX 4090", 89, 100, true, false},
    {"Orin", 87, 164, true, true},     {"vGPU", 80, 164, false, false},   {"unlisted", 107, 228, true, false},
    {"future", 190, 228, true, false}, {"too old", 35, 48, false, false},
};

CUctx_st primary, other;
thread_local CUcontext current;
} // namespace

const Card &card() {
  const char *chosen = getenv("STAND_IN_CARD");
  for (const Card &known : CARDS)
    if (!chosen || strcmp(known.name, chosen) == 0) return known;
  abort();
}

CUresult check_demand(int demand) {
  if (demand != NOTHING && current != &primary) return CUDA_ERROR_INVALID_CONTEXT;
  return demand == UNSAFE && !allow_unsafe_call() ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : CUDA_SUCCESS;
}

CUresult Init(unsigned) {
  BEGIN(NOTHING);
  return CUDA_SUCCESS;
}

// It is as new as any NVRTC.
CUresult DriverGetVersion(int *version) {
  *version = 19000;
  return CUDA_SUCCESS;
}

CUresult GetErrorName(CUresult result, const char **name) {
  *name = result == CUDA_ERROR_OUT_OF_MEMORY       ? "CUDA_ERROR_OUT_OF_MEMORY"
          : result == CUDA_ERROR_NO_BINARY_FOR_GPU ? "CUDA_ERROR_NO_BINARY_FOR_GPU"
          : result == CUDA_ERROR_INVALID_CONTEXT   ? "CUDA_ERROR_INVALID_CONTEXT"
          : result == CUDA_ERROR_NOT_SUPPORTED     ? "CUDA_ERROR_NOT_SUPPORTED"
                                                   : "CUDA_ERROR_UNKNOWN";
  return CUDA_SUCCESS;
}

CUresult GetErrorString(CUresult result, const char **reason) {
  *reason = result == CUDA_ERROR_UNKNOWN ? "planned failure" : "refused by the stand-in";
  return CUDA_SUCCESS;
}

CUresult DeviceGetCount(int *count) {
  BEGIN(NOTHING);
  *count = 1;
  return CUDA_SUCCESS;
}

CUresult DeviceGetName(char *name, int room, CUdevice) {
  BEGIN(NOTHING);
  snprintf(name, size_t(room), "Stand-in %s", card().name);
  return CUDA_SUCCESS;
}

CUresult DeviceGetUuid(CUuuid *uuid, CUdevice) {
  BEGIN(NOTHING);
  *uuid = {};
  return CUDA_SUCCESS;
}

CUresult DeviceTotalMem(size_t *bytes, CUdevice) {
  BEGIN(NOTHING);
  *bytes = TOTAL_MEMORY;
  return CUDA_SUCCESS;
}

CUresult DeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice) {
  BEGIN(NOTHING);
#define ANSWER(name, answer) \
  case CU_DEVICE_ATTRIBUTE_##name: *value = (answer); return CUDA_SUCCESS
  switch (attribute) {
    ANSWER(COMPUTE_CAPABILITY_MAJOR, card().architecture / 10);
    ANSWER(COMPUTE_CAPABILITY_MINOR, card().architecture % 10);
    ANSWER(INTEGRATED, card().is_integrated);
    ANSWER(MEMORY_POOLS_SUPPORTED, card().has_pools);
    ANSWER(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, card().multiprocessor_shared_kib * 1024);
    ANSWER(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, (card().multiprocessor_shared_kib - 1) * 1024);
    ANSWER(MAX_SHARED_MEMORY_PER_BLOCK, 48 * 1024);
    ANSWER(MULTIPROCESSOR_COUNT, 40);
    ANSWER(WARP_SIZE, 32);
    ANSWER(MAX_THREADS_PER_BLOCK, 1024);
    ANSWER(MAX_BLOCK_DIM_X, 1024);
    ANSWER(MAX_BLOCK_DIM_Y, 1024);
    ANSWER(MAX_BLOCK_DIM_Z, 64);
    ANSWER(MAX_GRID_DIM_X, INT32_MAX);
    ANSWER(MAX_GRID_DIM_Y, 65535);
    ANSWER(MAX_GRID_DIM_Z, 65535);
    ANSWER(TEXTURE_PITCH_ALIGNMENT, 32);
    ANSWER(MAXIMUM_TEXTURE1D_LINEAR_WIDTH, 1); // deprecated, and not to be believed
    default: return CUDA_ERROR_INVALID_VALUE;
  }
}

CUresult DeviceGetTexture1DLinearMaxWidth(size_t *width, CUarray_format, unsigned channels, CUdevice) {
  BEGIN(NOTHING);
  *width = (size_t(1) << 20) / channels;
  return CUDA_SUCCESS;
}

CUresult DevicePrimaryCtxRetain(CUcontext *context, CUdevice) {
  BEGIN(NOTHING);
  *context = &primary;
  return CUDA_SUCCESS;
}

CUresult CtxCreate(CUcontext *context, unsigned, CUdevice) {
  *context = current = &other;
  return CUDA_SUCCESS;
}

CUresult CtxGetCurrent(CUcontext *context) {
  BEGIN(NOTHING);
  *context = current;
  return CUDA_SUCCESS;
}

CUresult CtxSetCurrent(CUcontext context) {
  BEGIN(NOTHING);
  current = context;
  return CUDA_SUCCESS;
}

} // namespace stand_in
