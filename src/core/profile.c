#include "core/profile.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BUCKETS = 1024, TIMINGS = 1024 };
// A driver that takes longer to queue a kernel is loading it, and the device is idle meanwhile.
#define SLOW_QUEUEING_MS 0.2
#define SHORTEST_MS 0.001

// A command between its two events.
typedef struct {
  NativeEvent *start, *stop; // made at the slot's first use
  ProfileRow *row, *loading;
  uint64_t stream;
  double queued_at;
} Timing;

typedef struct Timer {
  struct Timer *next;
  Device *device;
  NativeEvent *origin;
  double origin_ms; // on the host's clock
  uint64_t begun, finished;
  Timing timings[TIMINGS]; // a ring
} Timer;

struct Profile {
  int users, host_depth;
  Spent host_work; // the outermost
  bool lacked_memory;
  uint64_t call;
  int64_t call_bytes; // or -1
  int line;
  char file[PATH_MAX];
  Timer *timers;
  ProfileLog log;
  ProfileRow *buckets[BUCKETS];
};

// Lists grow at powers of two.
static bool make_room(void *list, int count, size_t size) {
  if (count & (count - 1)) return true;
  void *grown = realloc(*(void **)list, (size_t)max64(2 * (int64_t)count, 1) * size);
  if (grown) *(void **)list = grown;
  return grown != NULL;
}

static ProfileRow *add_row(Profile *profile, ProfileRow **bucket, Spent spent, const char *label) {
  ProfileLog *log = &profile->log;
  size_t file_bytes = strlen(profile->file) + 1, label_bytes = strlen(label) + 1;
  bool has_room = make_room(&log->rows, log->row_count, sizeof(ProfileRow *));
  ProfileRow *row = has_room ? malloc(sizeof *row + file_bytes + label_bytes) : NULL;
  if (!row) return NULL;
  char *file = memcpy(row + 1, profile->file, file_bytes);
  *row = (ProfileRow){.next = *bucket,
                      .file = file,
                      .label = memcpy(file + file_bytes, label, label_bytes),
                      .number = log->row_count,
                      .line = profile->line,
                      .spent = spent};
  return *bucket = log->rows[log->row_count++] = row;
}

// The row of the present place. Several commands of one call count once.
static ProfileRow *count_call(Profile *profile, Spent spent, const char *label) {
  ProfileRow **bucket = &profile->buckets[(unsigned)profile->line % BUCKETS], *row = *bucket;
  while (row && (row->line != profile->line || row->spent != spent || strcmp(row->label, label) != 0 ||
                 strcmp(row->file, profile->file) != 0))
    row = row->next;
  if (!row) row = add_row(profile, bucket, spent, label);
  if (!row) {
    profile->lacked_memory = true;
    return NULL;
  }
  if (row->last_call != profile->call) row->calls++;
  row->last_call = profile->call;
  return row;
}

static void add_span(Profile *profile, ProfileRow *row, ProfileSpan span) {
  ProfileLog *log = &profile->log;
  if (!row) return;
  row->milliseconds += span.milliseconds;
  span.row = row->number;
  if (log->span_count == MAX_PROFILE_SPANS) return;
  if (make_room(&log->spans, log->span_count, sizeof span))
    log->spans[log->span_count++] = span;
  else
    profile->lacked_memory = true;
}

void profile_set_place(Profile *profile, const char *file, int line) {
  snprintf(profile->file, sizeof profile->file, "%s", file);
  profile->line = line;
  profile->call++;
  profile->call_bytes = -1;
}

void profile_set_bytes(Profile *profile, int64_t bytes) { profile->call_bytes = bytes; }

void profile_add(Profile *profile, double start, Spent spent, const char *label) {
  ProfileSpan span = {.start = start, .milliseconds = clock_ms() - start};
  add_span(profile, count_call(profile, spent, label), span);
}

double profile_enter(Profile *profile, Spent spent) {
  if (profile->host_depth++ == 0) profile->host_work = spent;
  return clock_ms();
}

Status profile_leave(Profile *profile, double start, Spent spent, const char *label, Status status) {
  if (--profile->host_depth == 0) profile_add(profile, start, spent, label);
  return status;
}

static Status record(Device *device, NativeEvent **event, const Stream *stream) {
  if (!*event) TRY(BACKEND(device, event_create, true, event));
  return BACKEND(device, run, stream->native, &(Command){.kind = COMMAND_RECORD, .event = *event});
}

static Status find_timer(Profile *profile, Device *device, Timer **found) {
  Timer *timer = profile->timers;
  while (timer && timer->device != device) timer = timer->next;
  if (!timer) {
    timer = calloc(1, sizeof *timer);
    if (!timer) return no_host_memory();
    timer->device = device;
    timer->next = profile->timers;
    profile->timers = timer;
  }
  if (timer->origin_ms == 0) {
    TRY(record(device, &timer->origin, device->reader));
    TRY(BACKEND(device, event_synchronize, timer->origin));
    timer->origin_ms = clock_ms();
  }
  *found = timer;
  return OK;
}

static Status finish_oldest(Profile *profile, Timer *timer) {
  const Timing *timing = &timer->timings[timer->finished % TIMINGS];
  Device *device = timer->device;
  ProfileSpan span = {.stream = timing->stream};
  TRY(BACKEND(device, event_synchronize, timing->stop));
  TRY(BACKEND(device, event_elapsed, timer->origin, timing->start, &span.start));
  TRY(BACKEND(device, event_elapsed, timing->start, timing->stop, &span.milliseconds));
  timer->finished++;
  span.start += timer->origin_ms;
  double idle = fmin(timing->queued_at - span.start, span.milliseconds - SHORTEST_MS);
  if (timing->loading && idle > 0) {
    add_span(profile, timing->loading, (ProfileSpan){.start = span.start, .milliseconds = idle});
    span.start += idle;
    span.milliseconds -= idle;
  }
  memcpy(span.device, device->label, sizeof span.device);
  add_span(profile, timing->row, span);
  return OK;
}

static bool is_transfer(const Command *command) {
  return command->kind == COMMAND_COPY && command->transfer.dst_memory != command->transfer.src_memory;
}

// Others keep the host busy while the device works.
static bool only_queues(const Command *command) {
  if (command->kind == COMMAND_ROUTINE) return command->call.routine->only_queues;
  return command->kind != COMMAND_GRAPH && !is_transfer(command);
}

static int64_t bytes_moved(Profile *profile, const Command *command, const Access *accesses, int count) {
  int64_t bytes = profile->call_bytes;
  if (bytes >= 0) {
    profile->call_bytes = 0;
    return bytes;
  }
  if (command->kind == COMMAND_COPY) {
    const Copy *copy = &command->transfer.copy;
    return nest_count(&copy->nest) * (copy->dst_size + (is_transfer(command) ? 0 : copy->src_size));
  }
  if (command->kind == COMMAND_FILL) return nest_count(&command->fill.nest);
  bytes = 0;
  for (const Access *access = accesses; access < accesses + count; access++)
    if (access->span.high != UINTPTR_MAX) bytes += (int64_t)(access->span.high - access->span.low);
  return command->kind == COMMAND_GRAPH ? 0 : bytes;
}

Status profile_run(Profile *profile, Stream *stream, const Command *command, const Access *accesses,
                   int count) {
  Device *device = stream_device(stream);
  bool fetches_element = profile->host_depth > 0 && profile->host_work == SPENT_ON_ELEMENT;
  if (command_is_on_event(command) || fetches_element) return BACKEND(device, run, stream->native, command);
  Timer *timer = NULL;
  TRY(find_timer(profile, device, &timer));
  if (timer->begun - timer->finished == TIMINGS) TRY(finish_oldest(profile, timer));
  Timing *timing = &timer->timings[timer->begun % TIMINGS];
  bool is_queued_transfer = is_transfer(command) && profile->host_depth == 0;
  timing->row = count_call(profile, is_queued_transfer ? SPENT_ON_QUEUED_TRANSFER : SPENT_ON_DEVICE,
                           command_label(command));
  if (timing->row) timing->row->bytes += bytes_moved(profile, command, accesses, count);
  timing->stream = stream->id;

  double before = clock_ms();
  TRY(record(device, &timing->start, stream));
  TRY(BACKEND(device, run, stream->native, command));
  timing->queued_at = clock_ms();
  TRY(record(device, &timing->stop, stream));
  timer->begun++;
  bool was_loading =
      !device_is_cpu(device) && only_queues(command) && timing->queued_at - before > SLOW_QUEUEING_MS;
  timing->loading = was_loading ? count_call(profile, SPENT_COMPILING, "load") : NULL;
  // The CPU device runs the command now, or the script's own time could fall between the events.
  return device_is_cpu(device) ? BACKEND(device, event_query, timing->stop, &(bool){false}) : OK;
}

Status profile_read(Runtime *runtime, const ProfileLog **log) {
  Profile *profile = runtime->profile;
  for (Device *device = runtime->devices; device; device = device->next)
    if (device_is_usable(device)) TRY(device_synchronize(device));
  profile->log.idle_at = clock_ms();
  for (Timer *timer = profile->timers; timer; timer = timer->next)
    while (timer->finished < timer->begun && device_is_usable(timer->device))
      TRY(finish_oldest(profile, timer));
  *log = &profile->log;
  return profile->lacked_memory ? no_host_memory() : OK;
}

Status profile_start(Runtime *runtime) {
  if (!runtime->profile) runtime->profile = calloc(1, sizeof(Profile));
  if (!runtime->profile) return no_host_memory();
  runtime->profile->users++;
  return OK;
}

static void destroy_event(Device *device, NativeEvent *event) {
  if (event && device_is_open_here(device)) BACKEND(device, event_destroy, event);
}

void profile_stop(Runtime *runtime) {
  Profile *profile = runtime->profile;
  if (--profile->users > 0) return;
  runtime->profile = NULL;
  for (Timer *timer = profile->timers, *next; timer; timer = next) {
    next = timer->next;
    destroy_event(timer->device, timer->origin);
    for (int i = 0; i < TIMINGS; i++) {
      destroy_event(timer->device, timer->timings[i].start);
      destroy_event(timer->device, timer->timings[i].stop);
    }
    free(timer);
  }
  for (int i = 0; i < profile->log.row_count; i++) free(profile->log.rows[i]);
  free(profile->log.rows);
  free(profile->log.spans);
  free(profile);
}
