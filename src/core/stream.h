// Streams with numbered commands, and events.
#pragma once

#include "backend/backend.h"
#include "core/resource.h"

enum { STREAM_FENCES = 64, REMEMBERED_WAITS = 8 };

// An event that follows command number `sequence`.
typedef struct {
  NativeEvent *event;
  uint64_t sequence;
} Fence;

struct Stream {
  Resource resource;
  NativeStream *native;
  bool ordered;
  uint64_t id;
  uint64_t submitted, completed; // `completed` is what the host knows, and may lag
  uint64_t fence_count;
  Fence fences[STREAM_FENCES]; // a ring of the latest
  struct {
    uint64_t id, sequence;
  } waited[REMEMBERED_WAITS];
  Stream *previous, *next;
};

static inline Device *stream_device(const Stream *stream) { return stream->resource.device; }

Status stream_create(Device *device, int priority, bool ordered, Stream **stream);
// Destroys freed streams whose work has run; or `all` of them, for a device that is closing.
void streams_reap(Device *device, bool all);
// NULL if it is gone, or if a newer stream has taken its place in the index.
Stream *stream_with_id(const Device *device, uint64_t id);
Status stream_synchronize(Stream *stream);
Status stream_query(Stream *stream, bool *done);

// Marks the present end of the stream, so that a later wait for it ignores newer work.
Status stream_fence(Stream *stream);
// Whether a fence follows command number `sequence` and precedes later work.
bool stream_is_fenced_early(Stream *stream, uint64_t sequence);
// Brings `completed` up to `sequence` if that command has run. It never runs the CPU device's work itself.
Status stream_poll(Stream *stream, uint64_t sequence);
// Whether command number `sequence` has run; and the host's and another stream's wait for it.
bool stream_has_reached(Stream *stream, uint64_t sequence);
Status stream_wait_until(Stream *stream, uint64_t sequence);
Status stream_follow(Stream *follower, Stream *leader, uint64_t sequence);
Status stream_follow_all(Stream *follower, Stream *leader);

typedef struct Descriptor Descriptor;

typedef struct {
  Resource resource;
  NativeEvent *native;
  Descriptor *descriptor; // once it has been asked for
  bool timing, recorded;
  uint64_t graph; // if it was last recorded in one, where it only orders streams
  int point[GRAPH_CHAINS];
} Event;

Status event_create(Device *device, bool timing, Event **event);
Status event_record(Event *event, Stream *stream);
Status event_check_outside_graphs(const Event *event);
Status event_query(Event *event, bool *done);
Status event_synchronize(Event *event);
Status event_elapsed(Event *start, Event *stop, double *milliseconds);
Status stream_follow_event(Stream *follower, Event *event);
