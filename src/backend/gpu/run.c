// Turns one command into driver calls and launches of the prebuilt kernels.
#include <stdlib.h>
#include <string.h>

#include "backend/gpu/gpu.h"

// NVTX is a header that does nothing until a tool such as Nsight attaches. conda's toolkit may lack it.
#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#else
#define nvtxRangePushA(label) (void)(label)
#define nvtxRangePop() (void)0
#endif

enum { SMALL_FILL_BYTES = 1 << 22, MIN_ENGINE_ROW = 512, MAX_STRIDING_BLOCKS = 1 << 20 };

typedef struct {
  GpuContext *gpu;
  CUstream stream;
  const Command *command;
} Target;

static Status check(const Target *target, CUresult result) {
  if (result == CUDA_SUCCESS) return OK;
  return gpu_failure(&target->gpu->base, result,
                     text_of("queuing %.150s", command_label(target->command)).text);
}

static Status launch_plan(void *where, const Plan *plan) {
  const Target *target = where;
  CUfunction function;
  TRY(gpu_prebuilt_kernel(target->gpu, &plan->kernel, &function));
  void *parameters[] = {(void *)&plan->fill};
  return check(target, cu.LaunchKernel(function, plan->blocks, 1, 1, KERNEL_THREADS, 1, 1, plan->shared_bytes,
                                       target->stream, parameters, NULL));
}

static Status run_fill(Target *target, const Fill *fill) {
  const LoopNest *nest = &fill->nest;
  CUdeviceptr dst = (uintptr_t)nest->dst;
  size_t bytes = (size_t)nest->axes[0].extent;
  // The driver's memset is quicker to call than a kernel, and no quicker to run.
  if (nest->ndim > 1 || bytes > SMALL_FILL_BYTES || 4 % fill->period || dst % (size_t)fill->period)
    return plan_fill(fill, launch_plan, target);
  uint32_t word = 0;
  for (int i = 0; i < 4; i++) word |= (uint32_t)fill->pattern[i & (fill->period - 1)] << 8 * i;
  CUresult result = (dst | bytes) % 4 == 0 ? cu.MemsetD32Async(dst, word, bytes / 4, target->stream)
                    : fill->period == 2    ? cu.MemsetD16Async(dst, (uint16_t)word, bytes / 2, target->stream)
                                           : cu.MemsetD8Async(dst, (uint8_t)word, bytes, target->stream);
  return check(target, result);
}

static Status download_pageable(Target *target, char *dst, CUdeviceptr src, size_t bytes) {
  GpuContext *gpu = target->gpu;
  bool bounce = bytes <= BOUNCE_BYTES;
  if (bounce && !gpu->bounce) TRY(check(target, cu.MemHostAlloc((void **)&gpu->bounce, BOUNCE_BYTES, 0)));
  TRY(check(target, cu.MemcpyDtoHAsync(bounce ? gpu->bounce : dst, src, bytes, target->stream)));
  TRY(check(target, cu.StreamSynchronize(target->stream)));
  if (bounce) memcpy(dst, gpu->bounce, bytes);
  return OK;
}

// The copy engines leave the multiprocessors free, and are the faster way over the bus.
static bool engine_can_copy(const Copy *copy) {
  const LoopNest *nest = &copy->nest;
  if (nest->ndim != 2 || copy_converts(copy) || !copy_has_dense_rows(copy)) return copy_is_memcpy(copy);
  int64_t width = nest->axes[0].extent * copy->dst_size;
  Axis rows = nest->axes[1];
  return width >= MIN_ENGINE_ROW && min64(rows.dst, rows.src) >= width &&
         max64(rows.dst, rows.src) <= INT32_MAX;
}

static Status run_transfer(Target *target, const Transfer *transfer) {
  const Copy *copy = &transfer->copy;
  const LoopNest *nest = &copy->nest;
  PlanDevice device = {target->gpu->multiprocessor_shared_bytes, transfer->dst_memory == MEMORY_DEVICE};
  if (transfer->dst_memory == transfer->src_memory || !engine_can_copy(copy))
    return plan_copy(copy, device, launch_plan, target);

  CUdeviceptr dst = (uintptr_t)nest->dst, src = (uintptr_t)nest->src;
  size_t width = (size_t)(nest->axes[0].extent * copy->dst_size);
  if (transfer->dst_memory == MEMORY_PAGEABLE) return download_pageable(target, nest->dst, src, width);
  if (transfer->src_memory == MEMORY_PAGEABLE)
    return check(target, cu.MemcpyHtoDAsync(dst, nest->src, width, target->stream));
  if (nest->ndim == 1) return check(target, cu.MemcpyAsync(dst, src, width, target->stream));
  CUDA_MEMCPY2D rows = {.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                        .srcDevice = src,
                        .srcPitch = (size_t)nest->axes[1].src,
                        .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                        .dstDevice = dst,
                        .dstPitch = (size_t)nest->axes[1].dst,
                        .WidthInBytes = width,
                        .Height = (size_t)nest->axes[1].extent};
  return check(target, cu.Memcpy2DAsync(&rows, target->stream));
}

static Status run_array_copy(Target *target, const ArrayCopy *copy) {
  const Box *box = &copy->box;
  size_t x = (size_t)(box->origin[0] * copy->element_size), y = (size_t)box->origin[1],
         z = (size_t)box->origin[2];
  CUDA_MEMCPY3D described;
#define ARRAY_SIDE(side)                                                                             \
  .side##MemoryType = CU_MEMORYTYPE_ARRAY, .side##Array = (CUarray)copy->array, .side##XInBytes = x, \
  .side##Y = y, .side##Z = z
#define ROW_SIDE(side)                                                              \
  .side##MemoryType = CU_MEMORYTYPE_UNIFIED, .side##Device = (uintptr_t)copy->rows, \
  .side##Pitch = (size_t)copy->pitch, .side##Height = (size_t)copy->rows_per_slice
  if (copy->to_array)
    described = (CUDA_MEMCPY3D){ARRAY_SIDE(dst), ROW_SIDE(src)};
  else
    described = (CUDA_MEMCPY3D){ROW_SIDE(dst), ARRAY_SIDE(src)};
  described.WidthInBytes = (size_t)(box->size[0] * copy->element_size);
  described.Height = (size_t)box->size[1];
  described.Depth = (size_t)box->size[2];
  return check(target, cu.Memcpy3DAsync(&described, target->stream));
}

static uint32_t striding_blocks(int64_t count, int per_thread) {
  return (uint32_t)min64(ceil_div(count, (int64_t)KERNEL_THREADS * per_thread), MAX_STRIDING_BLOCKS);
}

static Status run_sequence(Target *target, const Sequence *sequence) {
  Plan plan = {
      .kernel = {FAMILY_FILL, "sequence", {0}},
      .blocks = striding_blocks(sequence->count, 8),
      .sequence = {sequence->dst, sequence->count, sequence->first, sequence->step, sequence->real_first,
                   sequence->real_step, sequence->real_last, (uint8_t)sequence->type, sequence->is_real}};
  return launch_plan(target, &plan);
}

static Status run_sample(Target *target, const Sample *sample) {
  Plan plan = {.kernel = {FAMILY_SAMPLE, "sample", {0}},
               .blocks = striding_blocks(sample->count, 1),
               .sample = {.texture = sample->texture,
                          .dst = sample->dst,
                          .points = (const float *)(const void *)sample->points,
                          .lods = (const float *)(const void *)sample->lods,
                          .count = sample->count,
                          .dimensions = sample->dimensions,
                          .layer = sample->layer,
                          .lanes = sample->result.lanes,
                          .lane_size = scalar_size(sample->result.scalar),
                          .layered = sample->layered,
                          .cubemap = sample->cubemap,
                          .linear_memory = sample->linear_memory,
                          .is_float = sample->result.scalar == F32}};
  return launch_plan(target, &plan);
}

// A cooperative launch refuses packed arguments, and takes only the address of each.
static Status run_cooperative(Target *target, const Launch *launch, const CUlaunchConfig *config) {
  CUfunction function = (CUfunction)launch->function;
  if (!cu.FuncGetParamInfo) return invalid("a cooperative launch needs driver 550 or later");
  void **addresses = (void **)calloc(launch->argument_bytes + 1, sizeof *addresses);
  if (!addresses) return no_host_memory();
  CUresult result = CUDA_SUCCESS;
  for (size_t i = 0, offset = 0, size = 0; result == CUDA_SUCCESS && offset + size < launch->argument_bytes;
       i++) {
    result = cu.FuncGetParamInfo(function, i, &offset, &size);
    addresses[i] = (char *)launch->arguments + offset;
  }
  if (result == CUDA_SUCCESS) result = cu.LaunchKernelEx(config, function, addresses, NULL);
  free((void *)addresses);
  return check(target, result);
}

static Status run_launch(Target *target, const Launch *launch) {
  size_t bytes = launch->argument_bytes;
  void *packed[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, launch->arguments, CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes,
                    CU_LAUNCH_PARAM_END};
  if (launch->cooperative || launch->cluster[0]) {
    CUlaunchAttribute attributes[2];
    CUlaunchConfig config = gpu_launch_config(launch, target->stream, attributes);
    if (launch->cooperative) return run_cooperative(target, launch, &config);
    return check(target,
                 cu.LaunchKernelEx(&config, (CUfunction)launch->function, NULL, bytes ? packed : NULL));
  }
  const uint32_t *grid = launch->grid, *block = launch->block;
  return check(target,
               cu.LaunchKernel((CUfunction)launch->function, grid[0], grid[1], grid[2], block[0], block[1],
                               block[2], launch->shared_bytes, target->stream, NULL, bytes ? packed : NULL));
}

static Status run(Context *context, NativeStream *stream, const Command *command) {
  Target target = {(GpuContext *)context, (CUstream)stream, command};
  switch (command->kind) {
    case COMMAND_FILL: return run_fill(&target, &command->fill);
    case COMMAND_COPY: return run_transfer(&target, &command->transfer);
    case COMMAND_SEQUENCE: return run_sequence(&target, &command->sequence);
    case COMMAND_ARRAY_COPY: return run_array_copy(&target, &command->array_copy);
    case COMMAND_SAMPLE: return run_sample(&target, &command->sample);
    case COMMAND_LAUNCH: return run_launch(&target, &command->launch);
    case COMMAND_ROUTINE: return command->call.routine->run(context, stream, &command->call);
    case COMMAND_GRAPH: return check(&target, cu.GraphLaunch((CUgraphExec)command->graph, target.stream));
    case COMMAND_RECORD: return check(&target, cu.EventRecord((CUevent)command->event, target.stream));
    case COMMAND_WAIT: return check(&target, cu.StreamWaitEvent(target.stream, (CUevent)command->event, 0));
    case COMMAND_NOTHING: break;
  }
  return OK;
}

Status gpu_run(Context *context, NativeStream *stream, const Command *command) {
  bool only_launches =
      command->kind == COMMAND_LAUNCH || command->kind == COMMAND_FILL ||
      (command->kind == COMMAND_COPY && command->transfer.dst_memory == command->transfer.src_memory);
  TRY(only_launches ? gpu_enter_to_launch(context) : gpu_enter(context));
  if (command_is_on_event(command)) return gpu_leave(context, run(context, stream, command));
  nvtxRangePushA(command_label(command));
  Status status = run(context, stream, command);
  nvtxRangePop();
  return gpu_leave(context, status);
}
