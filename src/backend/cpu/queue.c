// Streams and events of the CPU device. A stream runs as late as it can, so that a missing wait gives
// a wrong answer every time.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/cpu/cpu.h"
#include "base/interrupt.h"

enum { MAX_QUEUED = 256 };

// One recording of an event. Waits keep hold of it when the event is recorded again.
typedef struct {
  int references;
  NativeStream *stream; // NULL once reached
  double time;
} Signal;

struct NativeEvent {
  Signal *signal;
};

typedef struct Entry {
  struct Entry *next;
  Command command;
  Signal *signal;
  char *released; // not a command: memory to release
  int64_t released_bytes;
  max_align_t payload[]; // the command's own copy of the caller's memory
} Entry;

struct NativeStream {
  Entry *first, *last;
  int length;
  int64_t pending_release;
  NativeStream *waiter;    // the stream that is running this one, to end a wait of its own
  NativeStream *destroyed; // the next on the context's list
};

void cpu_report(CpuContext *cpu, const char *label, const char *problem) {
  snprintf(cpu->problem, sizeof cpu->problem, "%.100s failed: %.400s", label, problem);
}

static Status status_after_waiting(Context *context) {
  CpuContext *cpu = (CpuContext *)context;
  if (!cpu->problem[0]) return context_status(context);
  Status status = fail(ERR_DEVICE, "%s", cpu->problem);
  cpu->problem[0] = 0;
  return status;
}

static void signal_release(Signal *signal) {
  if (signal && --signal->references == 0) free(signal);
}

static void drop_first(NativeStream *stream) {
  Entry *entry = stream->first;
  stream->first = entry->next;
  stream->length--;
  signal_release(entry->signal);
  free(entry);
}

// Gives whether the runner is now free.
static bool settle(CpuContext *cpu, bool waits) {
  if (!cpu->busy) return true;
  if (!cpu_runner_finish(cpu->runner, waits)) return false;
  drop_first(cpu->busy);
  cpu->busy = NULL;
  return true;
}

static bool may_take_long(const Command *command) {
  return command->kind == COMMAND_LAUNCH || command->kind == COMMAND_ROUTINE ||
         command->kind == COMMAND_GRAPH;
}

// This and the functions that call it give false after Ctrl-C.
static bool finish_first(Context *context, NativeStream *stream) {
  CpuContext *cpu = (CpuContext *)context;
  Entry *entry = stream->first;
  if (entry->released) {
    stream->pending_release -= entry->released_bytes;
    cpu_release_now(context, entry->released, entry->released_bytes);
  } else if (entry->signal && entry->command.kind == COMMAND_RECORD) {
    entry->signal->stream = NULL;
    entry->signal->time = clock_ms();
  } else if (!context->lost) {
    if (interrupts_are_heeded && may_take_long(&entry->command) && cpu_runner_start(cpu, &entry->command)) {
      cpu->busy = stream;
      return settle(cpu, true);
    }
    cpu_execute(context, &entry->command);
  }
  drop_first(stream);
  return true;
}

static NativeStream *awaited_stream(const Entry *entry) {
  return entry->command.kind == COMMAND_WAIT && entry->signal ? entry->signal->stream : NULL;
}

// A chain of waits can be as long as there are streams, so it is followed without recursion.
static bool run_first(Context *context, NativeStream *stream) {
  if (((CpuContext *)context)->busy) return settle((CpuContext *)context, true);
  if (is_interrupted()) return false;
  stream->waiter = NULL;
  while (stream) {
    NativeStream *awaited = awaited_stream(stream->first);
    if (awaited) {
      awaited->waiter = stream;
      stream = awaited;
    } else {
      if (!finish_first(context, stream)) return false;
      stream = stream->waiter;
    }
  }
  return true;
}

static bool reach(Context *context, const Signal *signal) {
  while (signal && signal->stream)
    if (!run_first(context, signal->stream)) return false;
  return true;
}

static bool run_all(Context *context, NativeStream *stream) {
  while (stream->first)
    if (!run_first(context, stream)) return false;
  return true;
}

static void append(Context *context, NativeStream *stream, Entry *entry) {
  *(stream->first ? &stream->last->next : &stream->first) = entry;
  stream->last = entry;
  if (++stream->length > MAX_QUEUED) run_first(context, stream);
}

static Entry *entry_new(const Command *command, size_t payload_bytes) {
  Entry *entry = malloc(sizeof *entry + payload_bytes);
  if (!entry) return NULL;
  entry->next = NULL;
  entry->signal = NULL;
  entry->released = NULL;
  entry->command = *command;
  return entry;
}

static Entry *event_entry(NativeStream *stream, const Command *command) {
  Entry *entry = entry_new(command, 0);
  if (!entry) return NULL;
  NativeEvent *event = command->event;
  if (command->kind == COMMAND_RECORD) {
    Signal *signal = malloc(sizeof *signal);
    if (!signal) {
      free(entry);
      return NULL;
    }
    *signal = (Signal){.references = 1, .stream = stream};
    signal_release(event->signal);
    event->signal = signal;
  }
  entry->signal = event->signal;
  if (entry->signal) entry->signal->references++;
  return entry;
}

static Entry *entry_for(NativeStream *stream, const Command *command) {
  if (command->kind == COMMAND_RECORD || command->kind == COMMAND_WAIT) return event_entry(stream, command);
  if (command->kind == COMMAND_COPY && command->transfer.src_memory == MEMORY_PAGEABLE) {
    const Copy *copy = &command->transfer.copy;
    size_t bytes = (size_t)(copy->walk.axes[0].extent * copy->src_size);
    Entry *entry = entry_new(command, bytes);
    if (entry) entry->command.transfer.copy.walk.src = memcpy(entry->payload, copy->walk.src, bytes);
    return entry;
  }
  Entry *entry = entry_new(command, command_payload_bytes(command));
  if (entry) command_move_payload(&entry->command, entry->payload);
  return entry;
}

Status cpu_run(Context *context, NativeStream *stream, const Command *command) {
  if (command->kind == COMMAND_COPY && command->transfer.dst_memory == MEMORY_PAGEABLE) {
    if (!run_all(context, stream)) return interrupted();
    if (!context->lost) cpu_execute(context, command);
    return context_status(context);
  }
  Entry *entry = entry_for(stream, command);
  if (!entry) return no_host_memory();
  append(context, stream, entry);
  return context_status(context);
}

void cpu_release(Context *context, NativeStream *stream, char *memory, int64_t bytes) {
  // A large block is wanted back soon, while the processor's caches still hold it.
  bool is_urgent = stream->pending_release + bytes >= LARGE_BLOCK && !((CpuContext *)context)->busy;
  Entry *entry = is_urgent && run_all(context, stream) ? NULL : entry_new(&(Command){0}, 0);
  if (!entry) {
    if (run_all(context, stream)) cpu_release_now(context, memory, bytes);
    return;
  }
  entry->released = memory;
  entry->released_bytes = bytes;
  stream->pending_release += bytes;
  append(context, stream, entry);
}

Status cpu_stream_create(Context *context, int priority, NativeStream **stream) {
  (void)context;
  (void)priority;
  *stream = calloc(1, sizeof **stream);
  return *stream ? OK : no_host_memory();
}

// As on a GPU, destroying a stream does not wait for its work.
void cpu_stream_destroy(Context *context, NativeStream *stream) {
  CpuContext *cpu = (CpuContext *)context;
  if (!stream->first) {
    free(stream);
    return;
  }
  stream->destroyed = cpu->destroyed_streams;
  cpu->destroyed_streams = stream;
}

void cpu_drop_destroyed_streams(CpuContext *cpu) {
  cpu->base.lost = "the device has closed"; // so their work is skipped
  while (cpu->destroyed_streams) {
    NativeStream *stream = cpu->destroyed_streams;
    cpu->destroyed_streams = stream->destroyed;
    run_all(&cpu->base, stream);
    free(stream);
  }
}

Status cpu_stream_synchronize(Context *context, NativeStream *stream) {
  return run_all(context, stream) ? status_after_waiting(context) : interrupted();
}

Status cpu_stream_query(Context *context, NativeStream *stream, bool *done) {
  *done = (settle((CpuContext *)context, false) || !stream->first) && run_all(context, stream);
  return context_status(context);
}

Status cpu_event_create(Context *context, bool timing, NativeEvent **event) {
  (void)context;
  (void)timing;
  *event = calloc(1, sizeof **event);
  return *event ? OK : no_host_memory();
}

void cpu_event_destroy(Context *context, NativeEvent *event) {
  (void)context;
  signal_release(event->signal);
  free(event);
}

Status cpu_event_synchronize(Context *context, NativeEvent *event) {
  return reach(context, event->signal) ? status_after_waiting(context) : interrupted();
}

Status cpu_event_query(Context *context, NativeEvent *event, bool *done) {
  bool is_reached = !event->signal || !event->signal->stream;
  *done = is_reached || (settle((CpuContext *)context, false) && reach(context, event->signal));
  return context_status(context);
}

Status cpu_event_elapsed(Context *context, NativeEvent *start, NativeEvent *stop, double *milliseconds) {
  *milliseconds = stop->signal->time - start->signal->time;
  return context_status(context);
}
