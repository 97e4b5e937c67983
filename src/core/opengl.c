#include "core/opengl.h"

#include "core/device.h"
#include "core/graph.h"

typedef struct {
  union {
    Storage storage;
    Array array;
  };
  Registration *registration; // counted
} Mapped;

static void destroy_registration(Resource *resource) {
  BACKEND(resource->device, opengl->unregister_object, ((Registration *)resource)->native);
  resource_delete(resource);
}

Status gl_register(Device *device, const GlObject *object, Registration **made) {
  static const ResourceType type = {.destroy = destroy_registration};
  Registration *registration = resource_new(sizeof *registration, &type, device);
  if (!registration) return no_host_memory();
  registration->image = object->target != 0;
  Status status = BACKEND(device, opengl->register_object, object, &registration->native);
  if (status == OK)
    *made = registration;
  else
    resource_delete(&registration->resource);
  return status;
}

static void unmap(Resource *resource) {
  Registration *registration = ((Mapped *)resource)->registration;
  BACKEND(resource->device, opengl->unmap, registration->native, resource->device->reader->native);
  resource_delete(resource);
  resource_release(&registration->resource);
}

Status gl_map(Registration *registration, Stream *stream, Resource **made, int64_t *bytes) {
  static const ResourceType type = {.destroy = unmap, .recycle = resource_destroy_now, .is_borrowed = true};
  Device *device = stream_device(stream);
  TRY(graph_forbids(device, "map an OpenGL object"));
  Mapped *mapped = resource_new(sizeof *mapped, &type, device);
  if (!mapped) return no_host_memory();
  Resource *resource = &mapped->storage.resource;
  GlMapping mapping = {0};
  Status status =
      BACKEND(device, opengl->map, registration->native, registration->image, stream->native, &mapping);
  if (status != OK) {
    resource_delete(resource);
    return status;
  }
  if (registration->image) {
    mapped->array.native = mapping.array;
    mapped->array.format = mapping.format;
  } else {
    mapped->storage.data = mapping.data;
  }
  mapped->registration = registration;
  resource_retain(&registration->resource);
  order_begin(resource, stream, ++stream->submitted);
  *made = resource;
  *bytes = mapping.bytes;
  return OK;
}

Status gl_find_devices(const Device *device, int *ids, int room, int *count) {
  if (!device->backend->opengl)
    return invalid("OpenGL sharing needs a GPU, and the current device is the CPU device %s", device->label);
  return device->backend->opengl->devices(ids, room, count);
}
