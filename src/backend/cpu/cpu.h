// The CPU device: the same commands, run by the calling thread when something waits for them.
#pragma once

#include "backend/backend.h"
#include "kernels/runtime/cpu/host.h"

typedef struct Runner Runner;
typedef struct Scheduler Scheduler;

#define LARGE_BLOCK (4 * MIB)
enum { SPARE_BLOCKS = 8 };

typedef struct {
  char *memory;
  int64_t bytes;
} Spare;

typedef struct {
  Context base;
  int id;
  int64_t allocated, spare_bytes;
  Spare spares[SPARE_BLOCKS]; // oldest first
  int spare_count;
  Scheduler *scheduler;
  Runner *runner;
  NativeStream *busy;              // whose first command is with the runner, or NULL
  NativeStream *destroyed_streams; // with work that nothing has waited for
  char problem[512];               // of some work, to be reported once by the next wait
  char fault[512];
} CpuContext;

struct NativeArray {
  ArrayFormat format;
  char *data; // packed
};

struct NativeFunction {
  void (*entry)(const void *arguments);
  CpuHost *host;
  NativeFunction *next;
};

struct NativeGraph {
  const GraphNode *nodes;
  int count;
};

// memory.c
Status cpu_memory_info(Context *context, int64_t *free_bytes, int64_t *cached_bytes);
Status cpu_allocate(Context *context, NativeStream *stream, int64_t bytes, char **memory);
void cpu_release_now(Context *context, char *memory, int64_t bytes);
void cpu_trim(Context *context);

// queue.c
void cpu_report(CpuContext *cpu, const char *label, const char *problem);
Status cpu_stream_create(Context *context, int priority, NativeStream **stream);
void cpu_stream_destroy(Context *context, NativeStream *stream);
void cpu_drop_destroyed_streams(CpuContext *cpu);
Status cpu_stream_query(Context *context, NativeStream *stream, bool *done);
Status cpu_stream_synchronize(Context *context, NativeStream *stream);
Status cpu_run(Context *context, NativeStream *stream, const Command *command);
void cpu_release(Context *context, NativeStream *stream, char *memory, int64_t bytes);
Status cpu_event_create(Context *context, bool timing, NativeEvent **event);
void cpu_event_destroy(Context *context, NativeEvent *event);
Status cpu_event_query(Context *context, NativeEvent *event, bool *done);
Status cpu_event_synchronize(Context *context, NativeEvent *event);
Status cpu_event_elapsed(Context *context, NativeEvent *start, NativeEvent *stop, double *milliseconds);

// execute.c: every command but those on events.
void cpu_execute(Context *context, const Command *command);

// runner.c

// False if there is no thread to be had.
bool cpu_runner_start(CpuContext *cpu, const Command *command);
// Gives whether the command has ended; if it `waits`, false means Ctrl-C.
bool cpu_runner_finish(Runner *runner, bool waits);
void cpu_runner_destroy(Runner *runner);

// sampler.c: writes four 32-bit lanes, floats or integers as the texture reads them.
void cpu_texture_read(TextureHandle texture, const float point[3], int layer, void *lanes);
void cpu_texture_fetch(TextureHandle texture, int index, void *lanes);
void *cpu_surface_address(TextureHandle surface, int x, int y, int z, int size, int clamp);

// module.c
Status cpu_module_load(Context *context, const char *image, size_t size, NativeModule **module);
void cpu_module_unload(Context *context, NativeModule *module);
Status cpu_module_function(Context *context, NativeModule *module, const char *symbol,
                           NativeFunction **function, FunctionInfo *info);
Status cpu_module_global(Context *context, NativeModule *module, const char *symbol, char **address,
                         int64_t *bytes);
Status cpu_function_occupancy(Context *context, NativeFunction *function, int threads, int shared_bytes,
                              int *blocks);

// libraries/
extern Library cpu_own_library, blas_library, lapack_library, cpu_fft_library;

// faults.c: names the kernel that this thread is running, or NULL.
void cpu_watch_faults(const CpuHost *host);

// threads.c
void cpu_launch(CpuContext *context, const Launch *launch);
void cpu_scheduler_destroy(Scheduler *scheduler);
