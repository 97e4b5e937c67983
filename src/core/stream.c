#include "core/stream.h"

#include "core/device.h"
#include "core/graph.h"
#include "core/profile.h"
#include "core/readiness.h"

static void destroy_stream(Resource *resource) {
  Stream *stream = (Stream *)resource;
  Device *device = resource->device;
  *(stream->previous ? &stream->previous->next : &device->streams) = stream->next;
  if (stream->next) stream->next->previous = stream->previous;
  if (stream_with_id(device, stream->id) == stream)
    device->indexed_streams[stream->id % INDEXED_STREAMS] = NULL;
  for (int i = 0; i < STREAM_FENCES; i++)
    if (stream->fences[i].event) BACKEND(device, event_destroy, stream->fences[i].event);
  if (stream->native) BACKEND(device, stream_destroy, stream->native);
  resource_delete(resource);
}

// It stays among the device's streams until its work has run, so that waiting for the device covers it.
static bool abandon_stream(Resource *resource) {
  ((Stream *)resource)->submitted++; // for whatever other code has queued through its handle
  queue_append(&resource->device->abandoned_streams, resource);
  return true;
}

void streams_reap(Device *device, bool all) {
  while (device->abandoned_streams.first) {
    Stream *stream = (Stream *)device->abandoned_streams.first;
    if (!stream_has_reached(stream, stream->submitted) && !all) return;
    destroy_stream(queue_take(&device->abandoned_streams));
  }
}

Stream *stream_with_id(const Device *device, uint64_t id) {
  Stream *stream = device->indexed_streams[id % INDEXED_STREAMS];
  return stream && stream->id == id ? stream : NULL;
}

Status stream_create(Device *device, int priority, bool ordered, Stream **created) {
  static const ResourceType type = {.destroy = destroy_stream, .recycle = abandon_stream};
  streams_reap(device, false);
  Stream *stream = resource_new(sizeof *stream, &type, device);
  if (!stream) return no_host_memory();
  stream->ordered = ordered;
  stream->id = ++device->streams_created;
  stream->next = device->streams;
  if (stream->next) stream->next->previous = stream;
  device->streams = device->indexed_streams[stream->id % INDEXED_STREAMS] = stream;
  Status status = BACKEND(device, stream_create, priority, &stream->native);
  if (status == OK)
    *created = stream;
  else
    destroy_stream(&stream->resource);
  return status;
}

static Status wait_for_stream(Device *device, NativeStream *stream) {
  RETURN_PROFILED(device, SPENT_WAITING, "wait", BACKEND(device, stream_synchronize, stream));
}

static Status wait_for_event(Device *device, NativeEvent *event) {
  RETURN_PROFILED(device, SPENT_WAITING, "wait", BACKEND(device, event_synchronize, event));
}

Status stream_synchronize(Stream *stream) {
  TRY(wait_for_stream(stream_device(stream), stream->native));
  stream->completed = stream->submitted;
  return OK;
}

Status stream_query(Stream *stream, bool *done) {
  TRY(BACKEND(stream_device(stream), stream_query, stream->native, done));
  if (*done) stream->completed = stream->submitted;
  return OK;
}

// The earliest fence that follows command number `sequence`, if there is one.
static Fence *fence_after(Stream *stream, uint64_t sequence) {
  Fence *found = NULL;
  for (uint64_t age = 1; age <= stream->fence_count && age <= STREAM_FENCES; age++) {
    Fence *fence = &stream->fences[(stream->fence_count - age) % STREAM_FENCES];
    if (fence->sequence < sequence) break;
    found = fence;
  }
  return found;
}

static Status run_event_command(Stream *stream, CommandKind kind, NativeEvent *event) {
  Command command;
  command.kind = kind;
  command.event = event;
  return BACKEND(stream_device(stream), run, stream->native, &command);
}

Status stream_fence(Stream *stream) {
  if (fence_after(stream, stream->submitted)) return OK;
  Fence *fence = &stream->fences[stream->fence_count % STREAM_FENCES];
  if (!fence->event) TRY(BACKEND(stream_device(stream), event_create, false, &fence->event));
  TRY(run_event_command(stream, COMMAND_RECORD, fence->event));
  fence->sequence = stream->submitted;
  stream->fence_count++;
  return OK;
}

bool stream_is_fenced_early(Stream *stream, uint64_t sequence) {
  const Fence *fence = fence_after(stream, sequence);
  return fence && fence->sequence < stream->submitted;
}

Status stream_poll(Stream *stream, uint64_t sequence) {
  if (!fence_after(stream, sequence)) TRY(stream_fence(stream));
  const Fence *fence = fence_after(stream, sequence);
  bool done;
  TRY(BACKEND(stream_device(stream), event_poll, fence->event, &done));
  if (done) stream->completed = fence->sequence;
  return OK;
}

bool stream_has_reached(Stream *stream, uint64_t sequence) {
  if (stream->completed >= sequence) return true;
  Fence *fence = fence_after(stream, sequence);
  bool done = false;
  Status status =
      fence ? BACKEND(stream_device(stream), event_query, fence->event, &done) : stream_query(stream, &done);
  if (status != OK) return stream_device(stream)->context->lost != NULL; // only then is nothing running
  if (fence && done) stream->completed = fence->sequence;
  return done;
}

Status stream_wait_until(Stream *stream, uint64_t sequence) {
  if (stream->completed >= sequence) return OK;
  Fence *fence = fence_after(stream, sequence);
  if (!fence) return stream_synchronize(stream);
  TRY(wait_for_event(stream_device(stream), fence->event));
  stream->completed = fence->sequence;
  return OK;
}

Status stream_follow(Stream *follower, Stream *leader, uint64_t sequence) {
  if (follower == leader || leader->completed >= sequence) return OK;
  size_t slot = leader->id % REMEMBERED_WAITS;
  if (follower->waited[slot].id == leader->id && follower->waited[slot].sequence >= sequence) return OK;
  if (!fence_after(leader, sequence)) TRY(stream_fence(leader));
  Fence *fence = fence_after(leader, sequence);
  TRY(run_event_command(follower, COMMAND_WAIT, fence->event));
  follower->submitted++;
  follower->waited[slot].id = leader->id;
  follower->waited[slot].sequence = fence->sequence;
  return OK;
}

Status stream_follow_all(Stream *follower, Stream *leader) {
  Graph *recording = stream_device(follower)->runtime->recording;
  if (recording) {
    int point[GRAPH_CHAINS];
    TRY(graph_point(recording, leader, point));
    return graph_follow(recording, follower, point);
  }
  // A new number stands for whatever other code has queued through the stream's handle.
  return stream_follow(follower, leader, ++leader->submitted);
}

static void destroy_event(Resource *resource) {
  event_drop_descriptor((Event *)resource);
  BACKEND(resource->device, event_destroy, ((Event *)resource)->native);
  resource_delete(resource);
}

Status event_create(Device *device, bool timing, Event **created) {
  static const ResourceType type = {.destroy = destroy_event};
  Event *event = resource_new(sizeof *event, &type, device);
  if (!event) return no_host_memory();
  event->timing = timing;
  Status status = BACKEND(device, event_create, timing, &event->native);
  if (status == OK)
    *created = event;
  else
    resource_delete(&event->resource);
  return status;
}

Status event_record(Event *event, Stream *stream) {
  Graph *recording = stream_device(stream)->runtime->recording;
  if (recording) {
    TRY(graph_point(recording, stream, event->point));
    event->graph = recording->id;
    return OK;
  }
  event_disarm(event);
  Status status = submit(stream, &(Command){.kind = COMMAND_RECORD, .event = event->native}, NULL, 0);
  if (status == OK) {
    event->recorded = true;
    event->graph = 0;
  }
  TRY(event_arm(event));
  return status;
}

Status event_check_outside_graphs(const Event *event) {
  if (!event->graph) return OK;
  return invalid("the event was last recorded inside cuda.graph, where it only orders that graph's streams");
}

Status stream_follow_event(Stream *follower, Event *event) {
  Graph *recording = stream_device(follower)->runtime->recording;
  if (recording && event->graph == recording->id) return graph_follow(recording, follower, event->point);
  TRY(event_check_outside_graphs(event));
  if (!event->recorded) return OK;
  if (recording) return event_synchronize(event); // so it has happened before every launch
  return submit(follower, &(Command){.kind = COMMAND_WAIT, .event = event->native}, NULL, 0);
}

Status event_query(Event *event, bool *done) {
  TRY(event_check_outside_graphs(event));
  return BACKEND(event->resource.device, event_query, event->native, done);
}

Status event_synchronize(Event *event) {
  TRY(event_check_outside_graphs(event));
  return wait_for_event(event->resource.device, event->native);
}

Status event_elapsed(Event *start, Event *stop, double *milliseconds) {
  if (!start->timing || !stop->timing)
    return invalid("the %s event was made with timing = false", start->timing ? "stop" : "start");
  TRY(event_check_outside_graphs(start->graph ? start : stop));
  if (!start->recorded || !stop->recorded)
    return invalid("the %s event has not been recorded", start->recorded ? "stop" : "start");
  TRY(event_synchronize(start));
  TRY(event_synchronize(stop));
  return BACKEND(start->resource.device, event_elapsed, start->native, stop->native, milliseconds);
}
