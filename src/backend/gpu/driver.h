// The CUDA driver, opened on first use and shared by every Lua state in the process.
#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>

#include "base/error.h"

// Each entry point with the version of its signature, so that toolkits 12 and 13 build the same code.
#define FOR_EACH_DRIVER_FUNCTION(X)                  \
  X(Init, 2000)                                      \
  X(DriverGetVersion, 2020)                          \
  X(GetErrorName, 6000)                              \
  X(GetErrorString, 6000)                            \
  X(DeviceGetCount, 2000)                            \
  X(DeviceGetName, 2000)                             \
  X(DeviceGetUuid, 11040)                            \
  X(DeviceTotalMem, 3020)                            \
  X(DeviceGetAttribute, 2000)                        \
  X(DevicePrimaryCtxRetain, 7000)                    \
  X(CtxGetCurrent, 4000)                             \
  X(CtxSynchronize, 2000)                            \
  X(CtxSetCurrent, 4000)                             \
  X(ThreadExchangeStreamCaptureMode, 10010)          \
  X(DeviceGetTexture1DLinearMaxWidth, 11010)         \
  X(PointerGetAttributes, 7000)                      \
  X(MemAlloc, 3020)                                  \
  X(MemFree, 3020)                                   \
  X(MemGetInfo, 3020)                                \
  X(MemPoolCreate, 11020)                            \
  X(MemPoolDestroy, 11020)                           \
  X(MemPoolSetAttribute, 11020)                      \
  X(MemPoolGetAttribute, 11020)                      \
  X(MemPoolTrimTo, 11020)                            \
  X(MemAllocFromPoolAsync, 11020)                    \
  X(MemFreeAsync, 11020)                             \
  X(MemHostAlloc, 2020)                              \
  X(MemFreeHost, 2000)                               \
  X(MemcpyAsync, 4000)                               \
  X(MemcpyHtoDAsync, 3020)                           \
  X(MemcpyDtoHAsync, 3020)                           \
  X(Memcpy2DAsync, 3020)                             \
  X(Memcpy3DAsync, 3020)                             \
  X(MemsetD8Async, 3020)                             \
  X(MemsetD16Async, 3020)                            \
  X(MemsetD32Async, 3020)                            \
  X(StreamCreateWithPriority, 5050)                  \
  X(StreamDestroy, 4000)                             \
  X(StreamQuery, 2000)                               \
  X(StreamSynchronize, 2000)                         \
  X(StreamWaitEvent, 3020)                           \
  X(EventCreate, 2000)                               \
  X(EventDestroy, 4000)                              \
  X(EventRecord, 2000)                               \
  X(EventQuery, 2000)                                \
  X(EventSynchronize, 2000)                          \
  X(EventElapsedTime, 2000)                          \
  X(Array3DCreate, 3020)                             \
  X(ArrayDestroy, 2000)                              \
  X(MipmappedArrayCreate, 5000)                      \
  X(MipmappedArrayDestroy, 5000)                     \
  X(TexObjectCreate, 5000)                           \
  X(TexObjectDestroy, 5000)                          \
  X(ModuleLoadData, 2000)                            \
  X(ModuleGetFunction, 2000)                         \
  X(SurfObjectCreate, 5000)                          \
  X(SurfObjectDestroy, 5000)                         \
  X(ModuleLoadDataEx, 2010)                          \
  X(ModuleUnload, 2000)                              \
  X(ModuleGetGlobal, 3020)                           \
  X(FuncGetAttribute, 2020)                          \
  X(FuncSetAttribute, 9000)                          \
  X(OccupancyMaxActiveBlocksPerMultiprocessor, 6050) \
  X(StreamBeginCapture, 10010)                       \
  X(StreamEndCapture, 10000)                         \
  X(GraphInstantiateWithFlags, 11040)                \
  X(GraphDestroy, 10000)                             \
  X(GraphExecDestroy, 10000)                         \
  X(GraphLaunch, 10000)                              \
  X(Array3DGetDescriptor, 3020)                      \
  X(GraphicsMapResources, 3000)                      \
  X(GraphicsUnmapResources, 3000)                    \
  X(GraphicsUnregisterResource, 3000)                \
  X(GraphicsResourceGetMappedPointer, 3020)          \
  X(GraphicsSubResourceGetMappedArray, 3000)         \
  X(GraphicsResourceGetMappedMipmappedArray, 5000)   \
  X(MipmappedArrayGetLevel, 5000)                    \
  X(LaunchHostFunc, 10000)                           \
  X(OccupancyMaxActiveClusters, 11070)               \
  X(TensorMapEncodeTiled, 12000)                     \
  X(LaunchKernelEx, 11060)                           \
  X(LaunchKernel, 4000)

// The members lack the "cu", which keeps them clear of the macros in cuda.h.
typedef struct {
#define DRIVER_MEMBER(name, version) PFN_cu##name##_v##version name;
  FOR_EACH_DRIVER_FUNCTION(DRIVER_MEMBER)
#undef DRIVER_MEMBER
  // Declared here, because cudaGL.h needs OpenGL's headers.
  CUresult (*GLGetDevices)(unsigned *count, CUdevice *devices, unsigned room, int which);
  CUresult (*GLRegisterBuffer)(CUgraphicsResource *resource, unsigned name, unsigned flags);
  CUresult (*GLRegisterImage)(CUgraphicsResource *resource, unsigned name, unsigned target, unsigned flags);
  // NULL before CUDA 12.4, whose headers have no type for it.
  CUresult (*FuncGetParamInfo)(CUfunction function, size_t index, size_t *offset, size_t *size);
  CUresult (*CtxRecordEvent)(CUcontext context, CUevent event); // the same before 12.5
} Driver;

extern Driver cu;

// Loads and initialises the driver. With no driver or no GPU it succeeds, and `*absent` says which.
Status driver_open(const char **absent);
int driver_version(void);
// "`doing` failed: reason [NAME]"
Status driver_failure(CUresult result, const char *doing);
// The advice follows the reason.
Status driver_failure_with_advice(CUresult result, const char *doing, const char *advice);
