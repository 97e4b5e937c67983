// What a kind of device provides. Everything else is shared, and lives in core.
#pragma once

#include "backend/library.h"
#include "backend/messages.h"

typedef struct {
  char name[256], uuid[48]; // uuid is empty when unknown
  int64_t total_memory;
} DeviceInfo;

typedef struct {
  int max_threads, shared_bytes, constant_bytes, local_bytes, registers;
  int parameter_count, parameter_bytes; // the bytes are -1 where the back end cannot tell
  int cluster[3];                       // as __cluster_dims__ gives it, or zeros
} FunctionInfo;

// One Lua state's use of one device. Each back end extends it.
struct Context {
  _Atomic(const char *) lost; // set for good by a fault that the device does not survive
};

#define HOW_TO_CHECK "to find the line, run again with LUA_CUDA_CHECKS=1 or cuda.set_checks(true)"

static inline Status context_status(const Context *context) {
  return context->lost ? fail(ERR_DEVICE, "%s", context->lost) : OK;
}

typedef struct NativeGlResource NativeGlResource;

typedef struct {
  unsigned name, target; // a buffer has no target
  unsigned access;       // 0 for both, 1 to read, 2 to write
  bool surface;
} GlObject;

// The memory of a buffer, or the array of an image.
typedef struct {
  char *data;
  int64_t bytes;
  NativeArray *array;
  ArrayFormat format;
} GlMapping;

typedef struct {
  Status (*devices)(int *ids, int room, int *count);
  Status (*register_object)(Context *context, const GlObject *object, NativeGlResource **resource);
  void (*unregister_object)(Context *context, NativeGlResource *resource);
  Status (*map)(Context *context, NativeGlResource *resource, bool image, NativeStream *stream,
                GlMapping *mapping);
  void (*unmap)(Context *context, NativeGlResource *resource, NativeStream *stream);
} OpenGl;

// Operations that return nothing are clean-up, and stay quiet on a lost device.
typedef struct {
  const char *kind;
  bool shares_host_memory;
  const OpenGl *opengl;      // or NULL
  const Network *network;    // or NULL
  Library *const *libraries; // ending with NULL

  // With no devices, `*absent` says why. A driver that is there and fails is an error.
  Status (*count)(int *count, const char **absent);
  Status (*describe)(int id, DeviceInfo *info);
  // Attributes have CUDA's names, in lower case without the prefix. NULL follows the last name.
  const char *(*attribute_name)(int index);
  bool (*attribute)(int id, int index, int *value);
  // As 1000 * major + 10 * minor, or 0 where absent. Only the GPU back end has it.
  void (*versions)(int *toolkit, int *driver);

  Status (*open)(int id, Context **context);
  void (*close)(Context *context);

  // Device memory is allocated and released in stream order.
  Status (*allocate)(Context *context, NativeStream *stream, int64_t bytes, char **memory);
  void (*release)(Context *context, NativeStream *stream, char *memory, int64_t bytes);
  Status (*allocate_pinned)(Context *context, int64_t bytes, char **memory);
  void (*release_pinned)(Context *context, char *memory, int64_t bytes);
  // Optional: whether the driver knows this host memory, or may do.
  bool (*is_page_locked)(Context *context, const char *memory);
  Status (*memory_info)(Context *context, int64_t *free_bytes, int64_t *cached_bytes);
  void (*trim)(Context *context);

  Status (*stream_create)(Context *context, int priority, NativeStream **stream);
  void (*stream_destroy)(Context *context, NativeStream *stream);
  Status (*stream_query)(Context *context, NativeStream *stream, bool *done);
  Status (*stream_synchronize)(Context *context, NativeStream *stream);
  Status (*run)(Context *context, NativeStream *stream, const Command *command);
  // Optional: makes the stream wait for all that any code has queued on the device.
  Status (*follow_context)(Context *context, NativeStream *stream);

  Status (*event_create)(Context *context, bool timing, NativeEvent **event);
  void (*event_destroy)(Context *context, NativeEvent *event);
  Status (*event_query)(Context *context, NativeEvent *event, bool *done);
  // These two are for a recorded event, and leave its work to another thread where a query would run it.
  Status (*event_poll)(Context *context, NativeEvent *event, bool *done);
  // Writes to an eventfd when the event has happened or the device is lost.
  Status (*event_watch)(Context *context, NativeEvent *event, int descriptor);
  void (*event_unwatch)(Context *context, NativeEvent *event);
  Status (*event_synchronize)(Context *context, NativeEvent *event);
  Status (*event_elapsed)(Context *context, NativeEvent *start, NativeEvent *stop, double *milliseconds);

  Status (*array_create)(Context *context, const ArrayFormat *format, NativeArray **array);
  void (*array_destroy)(Context *context, const ArrayFormat *format, NativeArray *array);
  // Copies and surfaces reach an array with mipmaps only through its levels, which it owns.
  Status (*array_level)(Context *context, NativeArray *array, int level, NativeArray **found);
  // The most elements of a texture over a 1-D buffer.
  Status (*linear_texture_limit)(Context *context, DType dtype, int64_t *limit);
  Status (*texture_create)(Context *context, const TextureFormat *format, TextureHandle *texture);
  void (*texture_destroy)(Context *context, const TextureFormat *format, TextureHandle texture);

  Status (*module_load)(Context *context, const char *image, size_t size, NativeModule **module);
  void (*module_unload)(Context *context, NativeModule *module);
  Status (*module_function)(Context *context, NativeModule *module, const char *symbol,
                            NativeFunction **function, FunctionInfo *info);
  // The bytes are -1 where the back end cannot tell.
  Status (*module_global)(Context *context, NativeModule *module, const char *symbol, char **address,
                          int64_t *bytes);
  Status (*function_occupancy)(Context *context, NativeFunction *function, int threads, int shared_bytes,
                               int *blocks);
  // Only a GPU has these three. The first gives how many of a launch's clusters it holds at once.
  Status (*function_clusters)(Context *context, const Launch *launch, int *clusters);
  // For a kernel whose FunctionInfo has its parameters' bytes.
  Status (*parameter_offset)(Context *context, NativeFunction *function, int index, int *offset);
  Status (*tensor_map_encode)(Context *context, const TensorMapFormat *format, char bytes[TENSOR_MAP_BYTES]);

  // The nodes outlive the graph.
  Status (*graph_create)(Context *context, const GraphNode *nodes, int count, NativeGraph **graph);
  void (*graph_destroy)(Context *context, NativeGraph *graph);
} Backend;

extern const Backend cpu_backend, gpu_backend;
