#include "core/readiness.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "core/device.h"

struct Descriptor {
  int number;
  Descriptor *next;
};

static bool is_pending_write(const Mark *mark, Span span) {
  return mark->use == USE_WRITE && spans_meet(mark->span, span) && mark->stream->completed < mark->sequence;
}

Status view_is_written(const View *view, bool *done) {
  const Resource *resource = &view->storage->resource;
  Span span = layout_span(&view->layout);
  *done = true;
  for (const Mark *mark = resource->marks; mark < resource->marks + resource->mark_count; mark++) {
    if (!is_pending_write(mark, span)) continue;
    TRY(stream_poll(mark->stream, mark->sequence));
    if (is_pending_write(mark, span)) *done = false;
  }
  return OK;
}

// The stream whose present end is as early a point after the writes as can be had, or NULL.
static Stream *stream_ending_in_writes(const View *view) {
  const Resource *resource = &view->storage->resource;
  Span span = layout_span(&view->layout);
  Stream *found = NULL;
  for (const Mark *mark = resource->marks; mark < resource->marks + resource->mark_count; mark++) {
    if (!is_pending_write(mark, span)) continue;
    if (found && found != mark->stream) return NULL;
    if (stream_is_fenced_early(mark->stream, mark->sequence)) return NULL;
    found = mark->stream;
  }
  return found ? found : resource->device->reader;
}

Status event_record_after_writes(Event *event, const View *view) {
  Stream *stream = stream_ending_in_writes(view);
  if (stream) return event_record(event, stream);
  // A stream of its own joins the writers, and holds none of them up.
  TRY(stream_create(event->resource.device, 0, true, &stream));
  Access access = view_access(view, USE_READ);
  Status status = order_follow(stream, &access);
  if (status == OK) status = event_record(event, stream);
  resource_release(&stream->resource);
  return status;
}

static Status take_descriptor(Device *device, Descriptor **taken) {
  if (device->spare_descriptors) {
    *taken = device->spare_descriptors;
    device->spare_descriptors = (*taken)->next;
    return OK;
  }
  int number = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  if (number < 0) return invalid("cannot make a descriptor for the event: %s", strerror(errno));
  *taken = malloc(sizeof **taken);
  if (!*taken) {
    close(number);
    return no_host_memory();
  }
  (*taken)->number = number;
  return OK;
}

Status event_descriptor(Event *event, int *number) {
  if (!event->descriptor) {
    TRY(take_descriptor(event->resource.device, &event->descriptor));
    event_disarm(event);
    TRY(event_arm(event));
  }
  *number = event->descriptor->number;
  return OK;
}

void event_disarm(Event *event) {
  if (!event->descriptor) return;
  BACKEND(event->resource.device, event_unwatch, event->native);
  eventfd_read(event->descriptor->number, &(eventfd_t){0});
}

Status event_arm(Event *event) {
  if (!event->descriptor) return OK;
  if (!event->recorded) {
    eventfd_write(event->descriptor->number, 1);
    return OK;
  }
  Status status = BACKEND(event->resource.device, event_watch, event->native, event->descriptor->number);
  if (status != OK) event_drop_descriptor(event);
  return status;
}

// It stays open for a later event: cqueues hangs or fails if a descriptor that it has just polled is closed.
void event_drop_descriptor(Event *event) {
  if (!event->descriptor) return;
  Device *device = event->resource.device;
  BACKEND(device, event_unwatch, event->native);
  eventfd_write(event->descriptor->number, 1); // for whoever still waits
  event->descriptor->next = device->spare_descriptors;
  device->spare_descriptors = event->descriptor;
  event->descriptor = NULL;
}

void descriptors_close(Device *device) {
  while (device->spare_descriptors) {
    Descriptor *descriptor = device->spare_descriptors;
    device->spare_descriptors = descriptor->next;
    close(descriptor->number);
    free(descriptor);
  }
}
