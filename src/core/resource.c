#include "core/resource.h"

#include <stdlib.h>

#include "core/device.h"
#include "core/graph_memory.h"
#include "core/order.h"

// A host that runs ahead of the device must not pile up memory without end.
#define MAX_RETIRED_BYTES GIB

void *resource_new(size_t size, const ResourceType *type, Device *device) {
  Resource *resource = calloc(1, size);
  if (!resource) return NULL;
  resource->type = type;
  resource->device = device;
  resource->references = 1;
  resource->marks = resource->inline_marks;
  resource->mark_capacity = INLINE_MARKS;
  return resource;
}

void resource_delete(Resource *resource) {
  order_forget(resource);
  if (resource->marks != resource->inline_marks) free(resource->marks);
  free(resource);
}

void queue_append(ResourceQueue *queue, Resource *resource) {
  resource->next = NULL;
  *(queue->first ? &queue->last->next : &queue->first) = resource;
  queue->last = resource;
}

Resource *queue_take(ResourceQueue *queue) {
  Resource *resource = queue->first;
  queue->first = resource->next;
  return resource;
}

void resource_release(Resource *resource) {
  if (--resource->references == 1 && resource->made_in) graph_offer_spare(resource);
  if (resource->references > 0) return;
  order_prune(resource);
  if (resource->type->recycle && resource->type->recycle(resource)) return;
  if (resource->mark_count == 0) {
    resource->type->destroy(resource);
    return;
  }
  order_fence(resource);
  queue_append(&resource->device->retired, resource);
  resource->device->retired_bytes += resource->bytes;
}

bool resource_destroy_now(Resource *resource) {
  if (!order_finish(resource)) return false;
  resource->type->destroy(resource);
  return true;
}

static bool destroy_oldest_retired(Device *device) {
  if (!order_finish(device->retired.first)) return false;
  Resource *resource = queue_take(&device->retired);
  device->retired_bytes -= resource->bytes;
  resource->type->destroy(resource);
  return true;
}

void retired_poll(Device *device) {
  while (device->retired.first &&
         (device->retired_bytes > MAX_RETIRED_BYTES || order_is_idle(device->retired.first)))
    if (!destroy_oldest_retired(device)) return;
}

void retired_drain(Device *device) {
  while (device->retired.first)
    if (!destroy_oldest_retired(device)) return;
}

void handle_adopt(Handle *handle, Resource *resource) {
  Handle *head = &resource->device->handles;
  handle->resource = resource;
  handle->exposed = (Span){0, 0};
  handle->previous = head;
  handle->next = head->next;
  head->next->previous = handle;
  head->next = handle;
}

void handle_release(Handle *handle) {
  Resource *resource = handle->resource;
  if (!resource) return;
  handle->resource = NULL;
  handle->previous->next = handle->next;
  handle->next->previous = handle->previous;
  if (!device_is_inherited(resource->device)) resource_release(resource);
}
