#include "core/order.h"

#include <stdlib.h>
#include <string.h>

#include "core/call_plan.h"
#include "core/device.h"
#include "core/graph.h"
#include "core/profile.h"

enum { LONG_MARK_LIST = 16, MAX_MARKS = 256, MOST_REPEATED = 16 };

static bool conflicts(const Mark *mark, Span span, Use use) {
  return (mark->use != USE_READ || use != USE_READ) && spans_meet(mark->span, span);
}

static void remove_mark(Resource *resource, int index) {
  Stream *stream = resource->marks[index].stream;
  resource->marks[index] = resource->marks[--resource->mark_count];
  resource_release(&stream->resource);
}

void order_prune(Resource *resource) {
  for (int i = resource->mark_count - 1; i >= 0; i--)
    if (resource->marks[i].stream->completed >= resource->marks[i].sequence) remove_mark(resource, i);
}

void order_forget(Resource *resource) {
  while (resource->mark_count) remove_mark(resource, resource->mark_count - 1);
}

void order_fence(Resource *resource) {
  // Without the fence, a later query waits for the whole stream, which is as safe.
  for (int i = 0; i < resource->mark_count; i++) stream_fence(resource->marks[i].stream);
}

bool order_is_idle(Resource *resource) {
  for (int i = 0; i < resource->mark_count; i++)
    if (!stream_has_reached(resource->marks[i].stream, resource->marks[i].sequence)) return false;
  return true;
}

const Mark *order_sole_stream(const Resource *resource) {
  const Mark *latest = NULL;
  for (const Mark *mark = resource->marks; mark < resource->marks + resource->mark_count; mark++) {
    if (latest && mark->stream != latest->stream) return NULL;
    if (!latest || mark->sequence > latest->sequence) latest = mark;
  }
  return latest;
}

Status order_wait(Resource *resource, Span span, Use use) {
  CallPlan *plan = resource->device->runtime->call_plan;
  if (plan) call_plan_note_wait(plan, resource);
  for (const Mark *mark = resource->marks; mark < resource->marks + resource->mark_count; mark++)
    if (conflicts(mark, span, use)) TRY(stream_wait_until(mark->stream, mark->sequence));
  return OK;
}

bool order_finish(Resource *resource) {
  // Asking first leaves a kernel's error on the CPU device for the script's own wait to report.
  return order_is_idle(resource) || order_wait(resource, EVERYTHING, USE_WRITE) == OK ||
         resource->device->context->lost;
}

// Leaves one mark for each stream and kind of use. A wider mark can only cause more waiting.
static void merge_marks(Resource *resource) {
  for (int i = resource->mark_count - 1; i > 0; i--) {
    const Mark *mark = &resource->marks[i];
    for (Mark *kept = resource->marks; kept < mark; kept++) {
      if (kept->stream != mark->stream || kept->use != mark->use) continue;
      kept->span = span_union(kept->span, mark->span);
      if (mark->sequence > kept->sequence) kept->sequence = mark->sequence;
      remove_mark(resource, i);
      break;
    }
  }
}

// Makes one stream follow all the uses and stand for them, so that a use costs the same among any number.
static Status gather_marks(Resource *resource, Stream *stream) {
  for (Mark *mark = resource->marks; mark < resource->marks + resource->mark_count; mark++) {
    TRY(stream_follow(stream, mark->stream, mark->sequence));
    resource_retain(&stream->resource);
    resource_release(&mark->stream->resource);
    mark->stream = stream;
    mark->sequence = stream->submitted;
  }
  merge_marks(resource);
  return OK;
}

// Room is made before a command is queued, because nothing may fail afterwards.
static Status reserve_marks(Resource *resource, int wanted, Stream *stream) {
  if (resource->mark_count + wanted <= resource->mark_capacity) return OK;
  order_prune(resource);
  if (resource->mark_count >= LONG_MARK_LIST) merge_marks(resource);
  if (resource->mark_count >= LONG_MARK_LIST) { // many streams, most of which will have ended
    for (int i = 0; i < resource->mark_count; i++)
      stream_has_reached(resource->marks[i].stream, resource->marks[i].sequence);
    order_prune(resource);
  }
  if (resource->mark_count >= MAX_MARKS) TRY(gather_marks(resource, stream));
  // Room for as many again, or the work above would be repeated for each new mark.
  if (2 * resource->mark_count + wanted <= resource->mark_capacity) return OK;
  int capacity = 2 * (resource->mark_count + wanted);
  Mark *marks = malloc((size_t)capacity * sizeof *marks);
  if (!marks) return no_host_memory();
  memcpy(marks, resource->marks, (size_t)resource->mark_count * sizeof *marks);
  if (resource->marks != resource->inline_marks) free(resource->marks);
  resource->marks = marks;
  resource->mark_capacity = capacity;
  return OK;
}

// Whether everything that would wait for `mark` will wait for the new use, which follows it.
static bool supersedes(const Stream *stream, const Access *access, const Mark *mark) {
  if (mark->use == USE_ALLOCATE) return false;
  if (access->span.low > mark->span.low || access->span.high < mark->span.high) return false;
  if (access->use == USE_WRITE) return stream->ordered || mark->stream == stream;
  return mark->use == USE_READ && mark->stream == stream;
}

static void add_mark(Stream *stream, const Access *access, uint64_t sequence) {
  Resource *resource = access->resource;
  resource_retain(&stream->resource);
  for (int i = resource->mark_count - 1; i >= 0; i--)
    if (supersedes(stream, access, &resource->marks[i])) remove_mark(resource, i);
  resource->marks[resource->mark_count++] = (Mark){access->span, stream, sequence, access->use};
}

void order_begin(Resource *resource, Stream *stream, uint64_t sequence) {
  resource_retain(&stream->resource);
  order_forget(resource);
  resource->marks[resource->mark_count++] = (Mark){EVERYTHING, stream, sequence, USE_ALLOCATE};
}

Status order_follow(Stream *stream, const Access *access) {
  const Resource *resource = access->resource;
  for (const Mark *mark = resource->marks; mark < resource->marks + resource->mark_count; mark++)
    if (mark->stream != stream && (stream->ordered || mark->use == USE_ALLOCATE) &&
        conflicts(mark, access->span, access->use))
      TRY(stream_follow(stream, mark->stream, mark->sequence));
  return OK;
}

// The mark that the very same use left before, if no other stream has one.
static Mark *repeated_mark(const Stream *stream, const Access *access) {
  Resource *resource = access->resource;
  Mark *found = NULL;
  for (Mark *mark = resource->marks; mark < resource->marks + resource->mark_count; mark++) {
    if (mark->stream != stream) return NULL;
    if (mark->use == access->use && mark->span.low == access->span.low &&
        mark->span.high == access->span.high)
      found = mark;
  }
  return found;
}

static inline Status run(Stream *stream, const Command *command, const Access *accesses, int count) {
  Device *device = stream_device(stream);
  if (device->runtime->profile)
    return profile_run(device->runtime->profile, stream, command, accesses, count);
  return BACKEND(device, run, stream->native, command);
}

// A loop on one stream has nothing to wait for, and only moves its marks forward.
static bool submit_repeat(Stream *stream, const Command *command, const Access *accesses, int count,
                          Status *status) {
  Mark *marks[MOST_REPEATED];
  if (count > MOST_REPEATED) return false;
  for (int i = 0; i < count; i++) {
    marks[i] = repeated_mark(stream, &accesses[i]);
    if (!marks[i]) return false;
  }
  *status = run(stream, command, accesses, count);
  stream->submitted++;
  for (int i = 0; i < count; i++) marks[i]->sequence = stream->submitted;
  return true;
}

Status submit(Stream *stream, const Command *command, const Access *accesses, int count) {
  const Runtime *runtime = stream_device(stream)->runtime;
  if (runtime->recording) return graph_record(runtime->recording, stream, command, accesses, count);
  if (runtime->call_plan) call_plan_note_command(runtime->call_plan, stream, command, accesses, count);
  Status status;
  if (submit_repeat(stream, command, accesses, count, &status)) return status;
  for (int i = 0; i < count; i++) accesses[i].resource->marks_reserved = 0;
  for (int i = 0; i < count; i++) {
    TRY(reserve_marks(accesses[i].resource, ++accesses[i].resource->marks_reserved, stream));
    TRY(order_follow(stream, &accesses[i]));
  }
  // A command that fails may have queued part of its work, so it is marked all the same.
  status = run(stream, command, accesses, count);
  stream->submitted++;
  for (int i = 0; i < count; i++) add_mark(stream, &accesses[i], stream->submitted);
  return status;
}

Status order_note(Stream *stream, const Access *access) {
  TRY(reserve_marks(access->resource, 1, stream));
  TRY(order_follow(stream, access));
  add_mark(stream, access, ++stream->submitted);
  return OK;
}
