#include "core/setup.h"

#include "core/device.h"

enum { CACHED_SETUPS = 32, KEY_BUFFERS = 2 };

struct Setup {
  Resource resource;
  const Routine *routine;
  Layout buffers[KEY_BUFFERS];
  void *native;
  int64_t workspace_bytes;
  Setup *older;
};

static void destroy_setup(Resource *resource) {
  Setup *setup = (Setup *)resource;
  setup->routine->drop_setup(resource->device->context, setup->native);
  resource_delete(resource);
}

static bool serves(const Setup *setup, const RoutineCall *call) {
  for (int i = 0; i < KEY_BUFFERS; i++) {
    const Layout *known = &setup->buffers[i], *given = &call->arguments[i].buffer;
    if (!dtype_equal(known->dtype, given->dtype) || !shape_equal(&known->shape, &given->shape)) return false;
  }
  return setup->routine == call->routine;
}

static void release_from(Setup **link) {
  while (*link) {
    Setup *setup = *link;
    *link = setup->older;
    resource_release(&setup->resource);
  }
}

static Status create_setup(Device *device, RoutineCall call, Setup **made) {
  static const ResourceType type = {.destroy = destroy_setup};
  retired_poll(device);
  Setup *setup = resource_new(sizeof *setup, &type, device);
  if (!setup) return no_host_memory();
  Status status = call.routine->prepare(device->context, &call);
  if (status != OK) {
    resource_delete(&setup->resource);
    return status;
  }
  setup->routine = call.routine;
  setup->native = call.setup;
  setup->workspace_bytes = call.workspace_bytes;
  for (int i = 0; i < KEY_BUFFERS; i++) setup->buffers[i] = call.arguments[i].buffer;
  *made = setup;
  return OK;
}

Status setup_find(Device *device, RoutineCall *call, Resource **resource) {
  Setup **link = &device->setups;
  for (int place = 1; *link && !serves(*link, call); place++) {
    if (place == CACHED_SETUPS)
      release_from(link);
    else
      link = &(*link)->older;
  }
  Setup *setup = *link;
  if (setup)
    *link = setup->older;
  else
    TRY(create_setup(device, *call, &setup));
  setup->older = device->setups;
  device->setups = setup;
  call->setup = setup->native;
  call->workspace_bytes = setup->workspace_bytes;
  *resource = &setup->resource;
  return OK;
}

void setups_release(Device *device) { release_from(&device->setups); }
