// The CPU device: the same commands, run by the calling thread when something waits for them.
#pragma once

#include "backend/backend.h"
#include "kernels/runtime/cpu/host.h"

typedef struct Runner Runner;
typedef struct Scheduler Scheduler;

#define LARGE_BLOCK MIB
enum { SPARE_BLOCKS = 16 };

typedef struct {
  char *memory;
  int64_t bytes;
} Spare;

// One recording of an event. Waits keep hold of it when the event is recorded again.
typedef struct {
  int references;
  NativeStream *stream; // NULL once it has left that queue
  uint64_t ticket;      // or 0 if it never went to the runner
  int descriptor;       // to be made readable, or -1
  double time;
} Signal;

typedef struct Entry {
  struct Entry *next;
  Command command;
  Signal *signal;
  char *released; // memory to release, where the command is nothing
  int64_t released_bytes;
  max_align_t payload[]; // the command's own copy of the caller's memory
} Entry;

typedef struct {
  Context base;
  int id;
  int64_t allocated, spare_bytes;
  Spare spares[SPARE_BLOCKS]; // oldest first
  int spare_count;
  Scheduler *scheduler;
  Runner *runner;
  uint64_t handed_over, taken_back; // entries that went to the runner; each one's number is its ticket
  NativeStream *destroyed_streams;  // with work that nothing has waited for
  atomic_bool has_problem;
  char problem[512]; // of some work, to be reported once by the next wait
  char fault[512];
} CpuContext;

struct NativeArray {
  ArrayFormat format;
  char *data; // packed
};

struct NativeFunction {
  void (*entry)(const void *arguments);
  CpuHost *host;
  CpuHazard *hazard; // if the module is checked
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
void cpu_close_queues(CpuContext *cpu);
Status cpu_stream_query(Context *context, NativeStream *stream, bool *done);
Status cpu_stream_synchronize(Context *context, NativeStream *stream);
Status cpu_run(Context *context, NativeStream *stream, const Command *command);
void cpu_release(Context *context, NativeStream *stream, char *memory, int64_t bytes);
Status cpu_event_create(Context *context, bool timing, NativeEvent **event);
void cpu_event_destroy(Context *context, NativeEvent *event);
Status cpu_event_query(Context *context, NativeEvent *event, bool *done);
Status cpu_event_poll(Context *context, NativeEvent *event, bool *done);
Status cpu_event_watch(Context *context, NativeEvent *event, int descriptor);
void cpu_event_unwatch(Context *context, NativeEvent *event);
Status cpu_event_synchronize(Context *context, NativeEvent *event);
Status cpu_event_elapsed(Context *context, NativeEvent *start, NativeEvent *stop, double *milliseconds);

// execute.c: every command but those on events.
void cpu_execute(Context *context, const Command *command);

// runner.c

// NULL if there is no thread to be had. Free it after it has stopped.
Runner *cpu_runner_create(Context *context);
// Entries run in the order in which they are added.
void cpu_runner_add(Runner *runner, Entry *entry);
// Returns when that many have run, or at Ctrl-C.
void cpu_runner_wait(Runner *runner, uint64_t ticket);
Entry *cpu_runner_take_finished(Runner *runner);
// Sets the signal's descriptor. False means that the signal has been passed already.
bool cpu_runner_watch(Runner *runner, Signal *signal, int descriptor);
// Waits for all its entries.
void cpu_runner_stop(Runner *runner);

// sampler.c: writes four 32-bit lanes, floats or integers as the texture reads them.
void cpu_texture_read(TextureHandle texture, const CpuTextureRead *read, void *lanes);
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
