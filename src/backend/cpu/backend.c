// The CPU device's description and textures, and its table of operations.
#include <stdio.h>
#include <stdlib.h>

#include "backend/cpu/cpu.h"

enum { CPU_DEVICES = 8, LINEAR_TEXTURE_LIMIT = 1 << 28 };

// The limits are a current GPU's, so that what runs here runs there.
static const struct {
  const char *name;
  int value;
} ATTRIBUTES[] = {
    {"compute_capability_major", 0},
    {"compute_capability_minor", 0},
    {"multiprocessor_count", 1},
    {"warp_size", 32},
    {"pci_domain_id", -1},
    {"pci_bus_id", -1},
    {"pci_device_id", -1},
    {"max_threads_per_block", 1024},
    {"max_threads_per_multiprocessor", 2048},
    {"max_block_dim_x", 1024},
    {"max_block_dim_y", 1024},
    {"max_block_dim_z", 64},
    {"max_grid_dim_x", INT32_MAX},
    {"max_grid_dim_y", 65535},
    {"max_grid_dim_z", 65535},
    {"max_shared_memory_per_block", 49152},
    {"max_shared_memory_per_block_optin", 232448},
    {"max_shared_memory_per_multiprocessor", 233472},
    {"total_constant_memory", 65536},
    {"max_pitch", INT32_MAX},
    {"texture_alignment", 512},
    {"texture_pitch_alignment", 32},
    {"maximum_texture1d_width", 131072},
    {"maximum_texture1d_linear_width", LINEAR_TEXTURE_LIMIT},
    {"maximum_texture1d_layered_width", 32768},
    {"maximum_texture1d_layered_layers", 2048},
    {"maximum_texture2d_width", 131072},
    {"maximum_texture2d_height", 65536},
    {"maximum_texture2d_linear_width", 131072},
    {"maximum_texture2d_linear_height", 65000},
    {"maximum_texture2d_linear_pitch", 2097120},
    {"maximum_texture2d_layered_width", 32768},
    {"maximum_texture2d_layered_height", 32768},
    {"maximum_texture2d_layered_layers", 2048},
    {"maximum_texture3d_width", 16384},
    {"maximum_texture3d_height", 16384},
    {"maximum_texture3d_depth", 16384},
    {"maximum_texture1d_mipmapped_width", 32768},
    {"maximum_texture2d_mipmapped_width", 32768},
    {"maximum_texture2d_mipmapped_height", 32768},
    {"maximum_texturecubemap_width", 32768},
    {"maximum_texturecubemap_layered_width", 32768},
    {"maximum_texturecubemap_layered_layers", 2046},
    {"maximum_surface1d_width", 32768},
};

static Status count(int *devices, const char **absent) {
  *devices = CPU_DEVICES;
  *absent = NULL;
  return OK;
}

static Status describe(int id, DeviceInfo *info) {
  (void)id;
  snprintf(info->name, sizeof info->name, "CPU device");
  info->total_memory = host_memory_size();
  return OK;
}

static const char *attribute_name(int index) {
  return index < COUNT_OF(ATTRIBUTES) ? ATTRIBUTES[index].name : NULL;
}

static bool attribute(int id, int index, int *value) {
  (void)id;
  *value = ATTRIBUTES[index].value;
  return true;
}

static Status open_context(int id, Context **context) {
  CpuContext *opened = calloc(1, sizeof *opened);
  if (!opened) return no_host_memory();
  opened->id = id;
  *context = &opened->base;
  return OK;
}

static void close_context(Context *context) {
  cpu_close_queues((CpuContext *)context);
  cpu_trim(context);
  cpu_scheduler_destroy(((CpuContext *)context)->scheduler);
  free(context);
}

static Status allocate_pinned(Context *context, int64_t bytes, char **memory) {
  (void)context;
  *memory = host_allocate(bytes);
  return *memory ? OK : no_host_memory();
}

static void release_pinned(Context *context, char *memory, int64_t bytes) {
  (void)context;
  host_release(memory, bytes);
}

// An array is a list of its levels, whose memory follows on.
static Status array_create(Context *context, const ArrayFormat *format, NativeArray **created) {
  NativeArray *levels = calloc((size_t)array_level_count(format), sizeof *levels);
  if (!levels) return no_host_memory();
  char *data = NULL;
  Status status = cpu_allocate(context, NULL, array_bytes(format), &data);
  if (status != OK) {
    free(levels);
    return status;
  }
  for (int i = 0; i < array_level_count(format); i++)
    levels[i] = (NativeArray){array_level_format(format, i), data + array_bytes_before(format, i)};
  *created = levels;
  return OK;
}

static void array_destroy(Context *context, const ArrayFormat *format, NativeArray *array) {
  cpu_release_now(context, array->data, array_bytes(format));
  free(array);
}

static Status array_level(Context *context, NativeArray *array, int level, NativeArray **found) {
  (void)context;
  *found = array + level;
  return OK;
}

static Status linear_texture_limit(Context *context, DType dtype, int64_t *limit) {
  (void)context;
  (void)dtype;
  *limit = LINEAR_TEXTURE_LIMIT;
  return OK;
}

// A handle is the address of the texture's format, with `data` and `pitch` always filled in.
static Status texture_create(Context *context, const TextureFormat *format, TextureHandle *handle) {
  (void)context;
  TextureFormat *texture = malloc(sizeof *texture);
  if (!texture) return no_host_memory();
  *texture = *format;
  if (format->array) {
    texture->data = format->array->data;
    texture->pitch = format->format.size[0] * dtype_size(format->format.dtype);
  }
  *handle = (uintptr_t)texture;
  return OK;
}

static void texture_destroy(Context *context, const TextureFormat *format, TextureHandle handle) {
  (void)format;
  (void)context;
  free((void *)(uintptr_t)handle);
}

static Status graph_create(Context *context, const GraphNode *nodes, int node_count, NativeGraph **graph) {
  (void)context;
  *graph = malloc(sizeof **graph);
  if (!*graph) return no_host_memory();
  **graph = (NativeGraph){nodes, node_count};
  return OK;
}

static void graph_destroy(Context *context, NativeGraph *graph) {
  (void)context;
  free(graph);
}

static Library *const LIBRARIES[] = {&cpu_own_library, &blas_library, &lapack_library, &cpu_fft_library,
                                     NULL};

const Backend cpu_backend = {
    .kind = "cpu",
    .libraries = LIBRARIES,
    .shares_host_memory = true,
    .count = count,
    .describe = describe,
    .attribute_name = attribute_name,
    .attribute = attribute,
    .open = open_context,
    .close = close_context,
    .allocate = cpu_allocate,
    .release = cpu_release,
    .allocate_pinned = allocate_pinned,
    .release_pinned = release_pinned,
    .memory_info = cpu_memory_info,
    .trim = cpu_trim,
    .stream_create = cpu_stream_create,
    .stream_destroy = cpu_stream_destroy,
    .stream_query = cpu_stream_query,
    .stream_synchronize = cpu_stream_synchronize,
    .run = cpu_run,
    .event_create = cpu_event_create,
    .event_destroy = cpu_event_destroy,
    .event_query = cpu_event_query,
    .event_poll = cpu_event_poll,
    .event_watch = cpu_event_watch,
    .event_unwatch = cpu_event_unwatch,
    .event_synchronize = cpu_event_synchronize,
    .event_elapsed = cpu_event_elapsed,
    .array_create = array_create,
    .array_destroy = array_destroy,
    .array_level = array_level,
    .linear_texture_limit = linear_texture_limit,
    .texture_create = texture_create,
    .texture_destroy = texture_destroy,
    .module_load = cpu_module_load,
    .module_unload = cpu_module_unload,
    .module_function = cpu_module_function,
    .module_global = cpu_module_global,
    .function_occupancy = cpu_function_occupancy,
    .graph_create = graph_create,
    .graph_destroy = graph_destroy,
};
