#include "core/resource.h"

#include <stdlib.h>

#include "core/device.h"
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

void resource_release(Resource *resource) {
  if (--resource->references > 0) return;
  order_prune(resource);
  if (resource->type->recycle && resource->type->recycle(resource)) return;
  if (resource->mark_count == 0) {
    resource->type->destroy(resource);
    return;
  }
  Device *device = resource->device;
  order_fence(resource);
  resource->next = NULL;
  *(device->retired ? &device->last_retired->next : &device->retired) = resource;
  device->last_retired = resource;
  device->retired_bytes += resource->bytes;
}

static void destroy_oldest_retired(Device *device) {
  Resource *resource = device->retired;
  order_wait(resource, EVERYTHING, USE_WRITE); // fails only on a lost device, where nothing runs
  device->retired = resource->next;
  device->retired_bytes -= resource->bytes;
  resource->type->destroy(resource);
}

void retired_poll(Device *device) {
  while (device->retired && (device->retired_bytes > MAX_RETIRED_BYTES || order_is_idle(device->retired)))
    destroy_oldest_retired(device);
}

void retired_drain(Device *device) {
  while (device->retired) destroy_oldest_retired(device);
}

void handle_adopt(Handle *handle, Resource *resource) {
  Handle *head = &resource->device->handles;
  handle->resource = resource;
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
