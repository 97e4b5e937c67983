#include "core/module.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/device.h"

struct Label {
  Label *next;
  char text[];
};

static const char *keep_label(Module *module, const char *text) {
  for (const Label *label = module->labels; label; label = label->next)
    if (strcmp(label->text, text) == 0) return label->text;
  size_t bytes = strlen(text) + 1;
  Label *label = malloc(sizeof *label + bytes);
  if (!label) return NULL;
  label->next = module->labels;
  module->labels = label;
  return memcpy(label->text, text, bytes);
}

static void destroy_module(Resource *resource) {
  Module *module = (Module *)resource;
  BACKEND(resource->device, module_unload, module->native);
  for (Label *label = module->labels, *next; label; label = next) {
    next = label->next;
    free(label);
  }
  resource_delete(resource);
}

Status module_load(Device *device, const char *image, size_t size, bool has_variables, Module **loaded) {
  static const ResourceType type = {.destroy = destroy_module};
  retired_poll(device);
  Module *module = resource_new(sizeof *module, &type, device);
  if (!module) return no_host_memory();
  module->use = has_variables ? USE_WRITE : USE_READ;
  Status status = BACKEND(device, module_load, image, size, &module->native);
  if (status == OK)
    *loaded = module;
  else
    resource_delete(&module->storage.resource);
  return status;
}

Status module_function(Module *module, const char *symbol, const char *label, Function *function) {
  static const char *const grid_limits[] = {"max_grid_dim_x", "max_grid_dim_y", "max_grid_dim_z"};
  static const char *const block_limits[] = {"max_block_dim_x", "max_block_dim_y", "max_block_dim_z"};
  Device *device = module->storage.resource.device;
  function->module = module;
  function->label = keep_label(module, label);
  if (!function->label) return no_host_memory();
  for (int i = 0; i < 3; i++) {
    function->max_grid[i] = device_attribute(device, grid_limits[i]);
    function->max_block[i] = device_attribute(device, block_limits[i]);
  }
  function->max_shared = device_attribute(device, "max_shared_memory_per_block_optin");
  bool has_limits = function->max_shared >= 0;
  for (int i = 0; i < 3; i++)
    has_limits = has_limits && function->max_grid[i] > 0 && function->max_block[i] > 0;
  if (!has_limits) return fail(ERR_DEVICE, "the driver did not give the limits of %s", device->label);
  return BACKEND(device, module_function, module->native, symbol, &function->native, &function->info);
}

Status module_global(Module *module, const char *symbol, char **address, int64_t *bytes) {
  return BACKEND(module->storage.resource.device, module_global, module->native, symbol, address, bytes);
}

Status function_occupancy(const Function *function, const Launch *launch, int *blocks) {
  int threads = (int)(launch->block[0] * launch->block[1] * launch->block[2]);
  return BACKEND(function->module->storage.resource.device, function_occupancy, function->native, threads,
                 (int)launch->shared_bytes, blocks);
}

Status function_resident_blocks(const Function *function, const Launch *launch, int *blocks) {
  Device *device = function->module->storage.resource.device;
  if (launch->cluster[0]) {
    TRY(BACKEND(device, function_clusters, launch, blocks));
    *blocks *= launch_cluster_blocks(launch);
  } else {
    TRY(function_occupancy(function, launch, blocks));
    *blocks *= device_attribute(device, "multiprocessor_count");
  }
  return OK;
}

// A grid that follows from a number of threads grows to whole clusters.
static Status prepare_cluster(const Function *function, const Geometry *geometry, Launch *launch) {
  const Device *device = function->module->storage.resource.device;
  const int *fixed = function->info.cluster;
  if (device_attribute(device, "cluster_launch") < 1)
    return invalid("the option cluster needs a GPU of sm_90 or later, which %s is not", device->label);
  for (int i = 0; i < 3; i++) {
    int extent = geometry->cluster[0] ? geometry->cluster[i] : fixed[i];
    if (fixed[0] && extent != fixed[i])
      return invalid("the kernel's __cluster_dims__ are {%d, %d, %d}, so cluster cannot differ", fixed[0],
                     fixed[1], fixed[2]);
    if (geometry->counts_blocks && launch->grid[i] % (uint32_t)extent)
      return invalid("a grid of %u blocks along %c is not a multiple of the cluster's %d", launch->grid[i],
                     "xyz"[i], extent);
    launch->cluster[i] = (uint8_t)extent;
    launch->grid[i] = (uint32_t)round_up(launch->grid[i], extent);
  }
  return OK;
}

static Status prepare_blocks_together(const Function *function, const Geometry *geometry, Launch *launch) {
  const Device *device = function->module->storage.resource.device;
  if (geometry->cooperative && device_attribute(device, "cooperative_launch") < 1)
    return invalid("the option cooperative needs a GPU that runs a grid's blocks at once, which %s is not",
                   device->label);
  if (geometry->cluster[0] || function->info.cluster[0]) TRY(prepare_cluster(function, geometry, launch));
  launch->cooperative = geometry->cooperative;
  int most = 0;
  TRY(function_resident_blocks(function, launch, &most));
  double blocks = (double)launch->grid[0] * launch->grid[1] * launch->grid[2];
  if (launch->cooperative && blocks > most)
    return invalid(
        "a cooperative grid of %.0f blocks cannot be resident: %s holds at most %d such blocks (see "
        "k:max_grid)",
        blocks, device->label, most);
  if (most == 0)
    return invalid("%s cannot hold a cluster of %d such blocks", device->label,
                   launch_cluster_blocks(launch));
  return OK;
}

// Up to 256 threads, with a warp along x, so that its accesses are contiguous.
static void choose_block(const Function *function, const int64_t size[3], int64_t block[3]) {
  block[2] = size[2] > 1 ? 2 : 1;
  block[1] = size[1] > 1 ? 8 / block[2] : 1;
  block[0] = 256 / block[1] / block[2];
  for (int i = 2; i >= 0; i--)
    while (block[0] * block[1] * block[2] > function->info.max_threads && block[i] > 1) block[i] /= 2;
}

Status function_prepare(const Function *function, const Geometry *geometry, Launch *launch) {
  static const char AXES[] = "xyz";
  int64_t block[3] = {geometry->block[0], geometry->block[1], geometry->block[2]};
  if (block[0] == 0) choose_block(function, geometry->size, block);
  for (int i = 0; i < 3; i++) {
    if (block[i] > function->max_block[i])
      return invalid("a block of %" PRId64 " threads along %c is past the limit of %" PRId64, block[i],
                     AXES[i], function->max_block[i]);
    int64_t size = geometry->size[i],
            blocks = geometry->counts_blocks || size <= 1 ? size : (size - 1) / block[i] + 1;
    if (blocks > function->max_grid[i])
      return invalid("a grid of %" PRId64 " blocks along %c is past the limit of %" PRId64, blocks, AXES[i],
                     function->max_grid[i]);
    launch->block[i] = (uint32_t)block[i];
    launch->grid[i] = (uint32_t)blocks;
  }
  if (block[0] * block[1] * block[2] > function->info.max_threads)
    return invalid("a block of %" PRId64 " threads is past this kernel's limit of %d",
                   block[0] * block[1] * block[2], function->info.max_threads);
  if (geometry->shared_bytes > function->max_shared - function->info.shared_bytes)
    return invalid("%" PRId64
                   " bytes of shared memory, with the kernel's own %d, is past the limit of %" PRId64,
                   geometry->shared_bytes, function->info.shared_bytes, function->max_shared);
  launch->shared_bytes = (uint32_t)geometry->shared_bytes;
  launch->function = function->native;
  launch->label = function->label;
  if (!geometry->cooperative && !geometry->cluster[0] && !function->info.cluster[0]) return OK;
  return prepare_blocks_together(function, geometry, launch);
}

Status function_launch(const Function *function, const Launch *launch, Access *accesses, int count,
                       Stream *stream) {
  if (!launch->grid[0] || !launch->grid[1] || !launch->grid[2]) return OK;
  accesses[count++] = (Access){&function->module->storage.resource, EVERYTHING, function->module->use};
  Command command;
  command.kind = COMMAND_LAUNCH;
  command.launch = *launch;
  return submit(stream, &command, accesses, count);
}
