// A stand-in for libcuda.so.1, so that a machine without a GPU runs the GPU back end. Device memory is host
// memory, streams run as late as they may, the prebuilt kernels are emulated, and other kernels do nothing.
// STAND_IN_CARD names the card that it claims to be.
#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <type_traits>

extern "C" {
#include "backend/gpu/driver.h"
}

namespace stand_in {

struct Card {
  const char *name;
  int architecture, multiprocessor_shared_kib;
  bool has_pools, is_integrated;
};

const Card &card();

constexpr size_t TOTAL_MEMORY = size_t(1) << 30;

// Each of the driver's functions, with the type that the toolkit gives it.
#define DECLARE(name, version) std::remove_pointer_t<PFN_cu##name##_v##version> name;
FOR_EACH_DRIVER_FUNCTION(DECLARE)
#undef DECLARE
CUresult GLGetDevices(unsigned *count, CUdevice *devices, unsigned room, int which);
CUresult GraphicsGLRegisterBuffer(CUgraphicsResource *resource, unsigned name, unsigned flags);
CUresult GraphicsGLRegisterImage(CUgraphicsResource *resource, unsigned name, unsigned target,
                                 unsigned flags);
CUresult CtxCreate(CUcontext *context, unsigned flags, CUdevice device);

enum Demand {
  NOTHING = 0,
  CONTEXT = 1,          // the primary context is current
  UNSAFE = CONTEXT | 2, // it breaks any capture in the global mode, unless this thread is relaxed
};

extern std::recursive_mutex lock;
extern int live_objects;

// Whether the call is to fail, and with what.
CUresult planned_failure(const char *name);
CUresult check_demand(int demand);
// False if that breaks a capture.
bool allow_unsafe_call();

#define BEGIN(demand)                                          \
  std::lock_guard guard(lock);                                 \
  if (CUresult refused = check_demand(demand)) return refused; \
  if (CUresult planned = planned_failure(__func__)) return planned

// A call that destroys something does so even if it reports a failure, so that only our leaks are counted.
template <typename Object>
CUresult destroy(const char *name, int demand, Object *object) {
  std::lock_guard guard(lock);
  if (CUresult refused = check_demand(demand)) return refused;
  delete object;
  live_objects--;
  return planned_failure(name);
}

template <typename Object>
CUresult hand_out(Object **handle, Object *object) {
  *handle = object;
  live_objects++;
  return CUDA_SUCCESS;
}

// streams.cpp
CUresult enqueue(CUstream stream, std::function<void()> work);
void run_all(CUstream stream);

// code.cpp: such as "cubin 90", "ptx 80" or "none".
extern std::string last_image;

} // namespace stand_in
