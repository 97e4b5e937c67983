// The GPU's routines that need no outside library.
#include "backend/gpu/gpu.h"

// See core/join.c for its arguments.
static Status join(Context *context, NativeStream *stream, const RoutineCall *call) {
  const RoutineArgument *arguments = call->arguments;
  int count = call->count;
  const Layout *dst = &arguments[0].buffer;
  uint64_t bits = (uintptr_t)dst->data | (uint64_t)(dst->shape.extents[0] > 1 ? dst->strides[0] : 0);
  for (int i = 1; i < count; i++)
    bits |= (uintptr_t)arguments[i].buffer.data | (uint64_t)arguments[i].buffer.shape.extents[1];
  JoinParameters p = {.dst = dst->data,
                      .pitch = dst->strides[0],
                      .rows = (uint32_t)dst->shape.extents[0],
                      .unit = (uint32_t)common_alignment(bits, CHUNK_BYTES)};
  int64_t offset = 0, widest = 0;
  for (int i = 1; i < count; i++) {
    int64_t width = arguments[i].buffer.shape.extents[1] / p.unit;
    p.parts[i - 1].src = arguments[i].buffer.data;
    p.parts[i - 1].offset = (uint32_t)offset;
    p.parts[i - 1].width = (uint32_t)width;
    offset += width;
    widest = max64(widest, width);
  }
  p.blocks = divider(max64(1, ceil_div(widest * p.rows, (int64_t)KERNEL_THREADS * JOIN_UNROLL)));

  CUfunction function;
  TRY(gpu_prebuilt_kernel((GpuContext *)context, &(KernelName){FAMILY_JOIN, "join", {0}}, &function));
  void *parameters[] = {&p};
  return gpu_check(context,
                   cu.LaunchKernel(function, p.blocks.divisor * (uint32_t)(count - 1), 1, 1, KERNEL_THREADS,
                                   1, 1, 0, (CUstream)stream, parameters, NULL),
                   "queuing join");
}

static const Routine ROUTINES[] = {{.name = "join", .run = join, .only_queues = true}, {0}};
Library gpu_own_library = {.routines = ROUTINES};
