// Streams and events of the CPU device. A stream runs as late as it can, so that a missing wait gives
// a wrong answer every time.
//
// For example, after a fill on stream A and a copy on stream B that waits for it, nothing has run. Reading
// the copy's result runs B, which runs A as far as the event that it waits for, and no further.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>

#include "backend/cpu/cpu.h"
#include "base/interrupt.h"

enum { MAX_QUEUED = 256 };

struct NativeEvent {
  Signal *signal;
};

struct NativeStream {
  Entry *first, *last;
  int length;
  int64_t pending_release;
  uint64_t ticket;         // of its last entry that went to the runner
  NativeStream *waiter;    // the stream that is running this one, to end a wait of its own
  NativeStream *destroyed; // the next on the context's list
};

typedef enum { FOREGROUND, BACKGROUND } Ground;

void cpu_report(CpuContext *cpu, const char *label, const char *problem) {
  if (cpu->has_problem) return;
  snprintf(cpu->problem, sizeof cpu->problem, "%.100s failed: %.400s", label, problem);
  cpu->has_problem = true;
}

static Status status_after_waiting(CpuContext *cpu) {
  if (!cpu->has_problem) return context_status(&cpu->base);
  Status status = fail(ERR_DEVICE, "%s", cpu->problem);
  cpu->has_problem = false;
  return status;
}

static void signal_release(Signal *signal) {
  if (signal && --signal->references == 0) free(signal);
}

static Entry *take_first(NativeStream *stream) {
  Entry *entry = stream->first;
  stream->first = entry->next;
  stream->length--;
  stream->pending_release -= entry->released_bytes;
  if (entry->command.kind == COMMAND_RECORD) entry->signal->stream = NULL;
  return entry;
}

static void dispose(CpuContext *cpu, Entry *entry) {
  if (entry->released) cpu_release_now(&cpu->base, entry->released, entry->released_bytes);
  signal_release(entry->signal);
  free(entry);
}

static bool has_finished(CpuContext *cpu, uint64_t ticket) {
  while (cpu->taken_back < ticket) {
    Entry *entry = cpu_runner_take_finished(cpu->runner);
    if (!entry) return false;
    dispose(cpu, entry);
    cpu->taken_back++;
  }
  return true;
}

static bool runner_is_idle(CpuContext *cpu) { return has_finished(cpu, cpu->handed_over); }

// This and the functions that call it give false after Ctrl-C.
static bool await_ticket(CpuContext *cpu, uint64_t ticket) {
  if (cpu->taken_back < ticket) cpu_runner_wait(cpu->runner, ticket);
  return has_finished(cpu, ticket);
}

// False if there is no thread to be had.
static bool hand_over_first(CpuContext *cpu, NativeStream *stream) {
  if (!cpu->runner) cpu->runner = cpu_runner_create(&cpu->base);
  if (!cpu->runner) return false;
  Entry *entry = take_first(stream);
  stream->ticket = ++cpu->handed_over;
  if (entry->command.kind == COMMAND_RECORD) entry->signal->ticket = stream->ticket;
  cpu_runner_add(cpu->runner, entry);
  return true;
}

static bool may_take_long(CommandKind kind) {
  return kind == COMMAND_LAUNCH || kind == COMMAND_ROUTINE || kind == COMMAND_GRAPH;
}

static bool takes_no_time(CommandKind kind) {
  return kind == COMMAND_RECORD || kind == COMMAND_WAIT || kind == COMMAND_NOTHING;
}

// What the runner must have finished before this thread may run the stream's first entry.
static uint64_t ticket_before_first(const CpuContext *cpu, const NativeStream *stream) {
  const Entry *entry = stream->first;
  if (may_take_long(entry->command.kind)) return cpu->handed_over; // there is one scheduler
  if (entry->signal && entry->signal->ticket > stream->ticket) return entry->signal->ticket;
  return stream->ticket;
}

static bool advance_first(CpuContext *cpu, NativeStream *stream, Ground ground) {
  CommandKind kind = stream->first->command.kind;
  uint64_t before = ticket_before_first(cpu, stream);
  if (ground == BACKGROUND) {
    bool is_instant = takes_no_time(kind) && has_finished(cpu, before);
    if (!is_instant && hand_over_first(cpu, stream)) return true;
  } else if (interrupts_are_heeded && may_take_long(kind) && hand_over_first(cpu, stream)) {
    return await_ticket(cpu, stream->ticket);
  }
  if (!await_ticket(cpu, before)) return false;
  Entry *entry = take_first(stream);
  if (kind == COMMAND_RECORD) entry->signal->time = clock_ms();
  if (!cpu->base.lost) cpu_execute(&cpu->base, &entry->command);
  dispose(cpu, entry);
  return true;
}

static NativeStream *awaited_stream(const Entry *entry) {
  return entry->command.kind == COMMAND_WAIT && entry->signal ? entry->signal->stream : NULL;
}

// A chain of waits can be as long as there are streams, so it is followed without recursion.
static bool run_first(CpuContext *cpu, NativeStream *stream, Ground ground) {
  if (ground == FOREGROUND && is_interrupted()) return false;
  stream->waiter = NULL;
  while (stream) {
    NativeStream *awaited = awaited_stream(stream->first);
    if (awaited) {
      awaited->waiter = stream;
      stream = awaited;
    } else {
      if (!advance_first(cpu, stream, ground)) return false;
      stream = stream->waiter;
    }
  }
  return true;
}

static void start_towards(CpuContext *cpu, const Signal *signal) {
  while (signal->stream) run_first(cpu, signal->stream, BACKGROUND);
}

static bool reach(CpuContext *cpu, const Signal *signal) {
  if (!signal) return true;
  while (signal->stream)
    if (!run_first(cpu, signal->stream, FOREGROUND)) return false;
  return await_ticket(cpu, signal->ticket);
}

static bool run_all(CpuContext *cpu, NativeStream *stream) {
  while (stream->first)
    if (!run_first(cpu, stream, FOREGROUND)) return false;
  return await_ticket(cpu, stream->ticket);
}

static void append(CpuContext *cpu, NativeStream *stream, Entry *entry) {
  *(stream->first ? &stream->last->next : &stream->first) = entry;
  stream->last = entry;
  if (++stream->length > MAX_QUEUED) run_first(cpu, stream, FOREGROUND);
}

static Entry *entry_new(const Command *command, size_t payload_bytes) {
  Entry *entry = malloc(sizeof *entry + payload_bytes);
  if (!entry) return NULL;
  entry->next = NULL;
  entry->signal = NULL;
  entry->released = NULL;
  entry->released_bytes = 0;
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
    *signal = (Signal){.references = 1, .stream = stream, .descriptor = -1};
    signal_release(event->signal);
    event->signal = signal;
  }
  entry->signal = event->signal;
  if (entry->signal) entry->signal->references++;
  return entry;
}

static Entry *entry_for(NativeStream *stream, const Command *command) {
  if (command_is_on_event(command)) return event_entry(stream, command);
  if (command->kind == COMMAND_COPY && command->transfer.src_memory == MEMORY_PAGEABLE) {
    const Copy *copy = &command->transfer.copy;
    size_t bytes = (size_t)(copy->nest.axes[0].extent * copy->src_size);
    Entry *entry = entry_new(command, bytes);
    if (entry) entry->command.transfer.copy.nest.src = memcpy(entry->payload, copy->nest.src, bytes);
    return entry;
  }
  Entry *entry = entry_new(command, command_payload_bytes(command));
  if (entry) command_move_payload(&entry->command, entry->payload);
  return entry;
}

Status cpu_run(Context *context, NativeStream *stream, const Command *command) {
  CpuContext *cpu = (CpuContext *)context;
  if (command->kind == COMMAND_COPY && command->transfer.dst_memory == MEMORY_PAGEABLE) {
    if (!run_all(cpu, stream)) return interrupted();
    if (!context->lost) cpu_execute(context, command);
    return context_status(context);
  }
  Entry *entry = entry_for(stream, command);
  if (!entry) return no_host_memory();
  append(cpu, stream, entry);
  return context_status(context);
}

void cpu_release(Context *context, NativeStream *stream, char *memory, int64_t bytes) {
  CpuContext *cpu = (CpuContext *)context;
  // A large block is wanted back soon, while the processor's caches still hold it.
  bool is_urgent = stream->pending_release + bytes >= LARGE_BLOCK && runner_is_idle(cpu);
  Entry *entry = is_urgent && run_all(cpu, stream) ? NULL : entry_new(&(Command){.kind = COMMAND_NOTHING}, 0);
  if (!entry) {
    if (run_all(cpu, stream)) cpu_release_now(context, memory, bytes);
    return;
  }
  entry->released = memory;
  entry->released_bytes = bytes;
  stream->pending_release += bytes;
  append(cpu, stream, entry);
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

void cpu_close_queues(CpuContext *cpu) {
  cpu->base.lost = "the device has closed"; // so the work that is left is skipped
  while (cpu->destroyed_streams) {
    NativeStream *stream = cpu->destroyed_streams;
    cpu->destroyed_streams = stream->destroyed;
    run_all(cpu, stream);
    free(stream);
  }
  if (!cpu->runner) return;
  cpu_runner_stop(cpu->runner);
  runner_is_idle(cpu); // to dispose of its entries
  free(cpu->runner);
}

Status cpu_stream_synchronize(Context *context, NativeStream *stream) {
  CpuContext *cpu = (CpuContext *)context;
  return run_all(cpu, stream) ? status_after_waiting(cpu) : interrupted();
}

// A query runs the work, unless it would have to wait for the runner.
Status cpu_stream_query(Context *context, NativeStream *stream, bool *done) {
  CpuContext *cpu = (CpuContext *)context;
  *done = stream->first ? runner_is_idle(cpu) && run_all(cpu, stream) : has_finished(cpu, stream->ticket);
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
  CpuContext *cpu = (CpuContext *)context;
  return reach(cpu, event->signal) ? status_after_waiting(cpu) : interrupted();
}

Status cpu_event_query(Context *context, NativeEvent *event, bool *done) {
  CpuContext *cpu = (CpuContext *)context;
  const Signal *signal = event->signal;
  if (signal && signal->stream)
    *done = runner_is_idle(cpu) && reach(cpu, signal);
  else
    *done = !signal || has_finished(cpu, signal->ticket);
  return context_status(context);
}

// Work that this call starts counts as unfinished, however short it is.
Status cpu_event_poll(Context *context, NativeEvent *event, bool *done) {
  CpuContext *cpu = (CpuContext *)context;
  uint64_t before = cpu->handed_over;
  start_towards(cpu, event->signal);
  *done = cpu->handed_over == before && has_finished(cpu, event->signal->ticket);
  return context_status(context);
}

Status cpu_event_watch(Context *context, NativeEvent *event, int descriptor) {
  CpuContext *cpu = (CpuContext *)context;
  start_towards(cpu, event->signal);
  bool is_ahead = cpu->runner && cpu_runner_watch(cpu->runner, event->signal, descriptor);
  if (!is_ahead) eventfd_write(descriptor, 1);
  return OK;
}

void cpu_event_unwatch(Context *context, NativeEvent *event) {
  CpuContext *cpu = (CpuContext *)context;
  if (cpu->runner && event->signal) cpu_runner_watch(cpu->runner, event->signal, -1);
}

Status cpu_event_elapsed(Context *context, NativeEvent *start, NativeEvent *stop, double *milliseconds) {
  *milliseconds = stop->signal->time - start->signal->time;
  return context_status(context);
}
