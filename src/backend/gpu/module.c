// Modules that users compile or load.
#include "backend/gpu/gpu.h"

Status gpu_module_load(Context *context, const char *image, size_t size, NativeModule **module) {
  (void)size;
  char log[600] = "";
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void *values[] = {log, (void *)sizeof log};
  Status status =
      GPU_CALL(context, "loading a module",
               cu.ModuleLoadDataEx((CUmodule *)module, image, COUNT_OF(options), options, values));
  return status == ERR_DEVICE && log[0] ? fail(status, "%s\n%s", log, failure_message()) : status;
}

void gpu_module_unload(Context *context, NativeModule *module) {
  GPU_CLEAN_UP(context, cu.ModuleUnload((CUmodule)module));
}

static void describe_parameters(CUfunction function, FunctionInfo *info) {
  info->parameter_bytes = cu.FuncGetParamInfo ? 0 : -1;
  info->parameter_count = 0;
  size_t offset, size;
  while (cu.FuncGetParamInfo &&
         cu.FuncGetParamInfo(function, (size_t)info->parameter_count, &offset, &size) == CUDA_SUCCESS) {
    info->parameter_count++;
    info->parameter_bytes = (int)(offset + size);
  }
}

static Status prepare_function(Context *context, CUfunction function, FunctionInfo *info) {
  const struct {
    CUfunction_attribute attribute;
    int *value;
  } wanted[] = {{CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, &info->max_threads},
                {CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, &info->shared_bytes},
                {CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES, &info->constant_bytes},
                {CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, &info->local_bytes},
                {CU_FUNC_ATTRIBUTE_NUM_REGS, &info->registers},
                {CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, &info->cluster[0]},
                {CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT, &info->cluster[1]},
                {CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH, &info->cluster[2]}};
  for (int i = 0; i < COUNT_OF(wanted); i++)
    TRY(gpu_check(context, cu.FuncGetAttribute(wanted[i].value, wanted[i].attribute, function),
                  "describing a kernel"));
  describe_parameters(function, info);

  // Opting in to all shared memory costs nothing until a launch asks for it.
  int most = 0;
  TRY(gpu_check(context,
                cu.DeviceGetAttribute(&most, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
                                      ((GpuContext *)context)->id),
                "allowing shared memory"));
  return gpu_check(context,
                   cu.FuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                       most - info->shared_bytes),
                   "allowing shared memory");
}

Status gpu_module_function(Context *context, NativeModule *module, const char *symbol, NativeFunction **found,
                           FunctionInfo *info) {
  CUfunction function = NULL;
  TRY(GPU_CALL(context, "finding a kernel", cu.ModuleGetFunction(&function, (CUmodule)module, symbol)));
  *found = (NativeFunction *)function;
  return GPU_DO(context, prepare_function(context, function, info));
}

Status gpu_module_global(Context *context, NativeModule *module, const char *symbol, char **address,
                         int64_t *bytes) {
  CUdeviceptr found = 0;
  size_t size = 0;
  TRY(GPU_CALL(context, "finding a global", cu.ModuleGetGlobal(&found, &size, (CUmodule)module, symbol)));
  *address = (char *)(uintptr_t)found;
  *bytes = (int64_t)size;
  return OK;
}

Status gpu_function_occupancy(Context *context, NativeFunction *function, int threads, int shared_bytes,
                              int *blocks) {
  return GPU_CALL(context, "computing occupancy",
                  cu.OccupancyMaxActiveBlocksPerMultiprocessor(blocks, (CUfunction)function, threads,
                                                               (size_t)shared_bytes));
}

Status gpu_parameter_offset(Context *context, NativeFunction *function, int index, int *offset) {
  size_t found = 0, size = 0;
  TRY(GPU_CALL(context, "describing a kernel",
               cu.FuncGetParamInfo((CUfunction)function, (size_t)index, &found, &size)));
  *offset = (int)found;
  return OK;
}

CUlaunchConfig gpu_launch_config(const Launch *launch, CUstream stream, CUlaunchAttribute attributes[2]) {
  const uint32_t *grid = launch->grid, *block = launch->block;
  const uint8_t *cluster = launch->cluster;
  unsigned count = 0;
  if (cluster[0])
    attributes[count++] = (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                              .value.clusterDim = {cluster[0], cluster[1], cluster[2]}};
  if (launch->cooperative)
    attributes[count++] = (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
  return (CUlaunchConfig){grid[0], grid[1],    grid[2], block[0], block[1], block[2], launch->shared_bytes,
                          stream,  attributes, count};
}

Status gpu_function_clusters(Context *context, const Launch *launch, int *clusters) {
  enum { MOST_PORTABLE_BLOCKS = 8 };
  CUfunction function = (CUfunction)launch->function;
  if (launch_cluster_blocks(launch) > MOST_PORTABLE_BLOCKS)
    TRY(GPU_CALL(context, "allowing a large cluster",
                 cu.FuncSetAttribute(function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1)));
  Launch one = *launch;
  one.cooperative = false;
  for (int i = 0; i < 3; i++) one.grid[i] = one.cluster[i];
  CUlaunchAttribute attributes[2];
  CUlaunchConfig config = gpu_launch_config(&one, NULL, attributes);
  return GPU_CALL(context, "fitting a cluster", cu.OccupancyMaxActiveClusters(clusters, function, &config));
}
