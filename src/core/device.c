#include "core/device.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/foreign.h"
#include "core/profile.h"
#include "core/readiness.h"
#include "core/setup.h"

Status gpus_count(int *count, const char **absent) { return gpu_backend.count(count, absent); }

void gpu_versions(int *toolkit, int *driver) { gpu_backend.versions(toolkit, driver); }

static Status check_id(const Backend *backend, int64_t id) {
  int count;
  const char *absent;
  TRY(backend->count(&count, &absent));
  if (count == 0)
    return invalid("there is no %s:%" PRId64 ": %s [CUDA_ERROR_NO_DEVICE]", backend->kind, id, absent);
  if (id < 0 || id >= count)
    return invalid("there is no %s:%" PRId64 ": the ids run from 0 to %d [CUDA_ERROR_INVALID_DEVICE]",
                   backend->kind, id, count - 1);
  return OK;
}

Status runtime_device(Runtime *runtime, DeviceKind kind, int64_t wanted_id, Device **found) {
  const Backend *backend = kind == DEVICE_GPU ? &gpu_backend : &cpu_backend;
  TRY(check_id(backend, wanted_id));
  int id = (int)wanted_id;
  for (*found = runtime->devices; *found; *found = (*found)->next)
    if ((*found)->backend == backend && (*found)->id == id) return OK;

  DeviceInfo info = {0};
  TRY(backend->describe(id, &info));
  Device *device = malloc(sizeof *device);
  if (!device) return no_host_memory();
  *device =
      (Device){.runtime = runtime, .backend = backend, .id = id, .info = info, .next = runtime->devices};
  snprintf(device->label, sizeof device->label, "%s:%d", backend->kind, id);
  device->handles.next = device->handles.previous = &device->handles;
  device->pool.limit = INT64_MAX;
  device->holders = 1;
  device->unallocated = (Storage){.resource.device = device, .memory = MEMORY_DEVICE};
  *found = runtime->devices = device;
  return OK;
}

static void release_handles(Device *device, bool all) {
  for (Handle *handle = device->handles.next, *next; handle != &device->handles; handle = next) {
    next = handle->next;
    if (all || !handle->survives_reset) handle_release(handle);
  }
}

// Leaves only what loans need.
static void empty_device(Device *device) {
  if (device->workers) workers_destroy(device->workers);
  device->workers = NULL;
  for (int i = 0; i < STAGING_SLOTS; i++) {
    if (device->slots[i]) resource_release(&device->slots[i]->resource);
    device->slots[i] = NULL;
  }
  device_trim(device);
  descriptors_close(device);
}

static void close_device(Device *device) {
  device_trim(device); // loans may have ended since it was emptied
  if (device->follower) resource_release(&device->follower->resource);
  if (device->reader) resource_release(&device->reader->resource);
  if (device->default_stream) resource_release(&device->default_stream->resource);
  streams_reap(device, true);
  device->backend->close(device->context);
  device->follower = device->reader = device->default_stream = NULL;
  device->context = NULL;
}

void device_let_go(Device *device) {
  if (--device->holders > 0) return;
  if (device_is_open_here(device)) close_device(device);
  free(device);
}

// One device's buffer may hold another's loan, whose memory holds a third.
static void collect_all_loans(const Runtime *runtime) {
  for (bool has_collected = true; has_collected;) {
    has_collected = false;
    for (Device *device = runtime->devices; device; device = device->next)
      if (device_is_open_here(device) && loans_collect(device)) has_collected = true;
  }
}

static void keep_anchor(Runtime *runtime, int anchor) {
  (void)runtime;
  (void)anchor;
}

void runtime_close(Runtime *runtime) {
  while (runtime->profile) profile_stop(runtime);
  for (Device *device = runtime->devices; device; device = device->next) {
    if (device_is_open_here(device)) device_synchronize(device);
    release_handles(device, true);
  }
  collect_all_loans(runtime);
  while (runtime->devices) {
    Device *device = runtime->devices;
    runtime->devices = device->next;
    if (device_is_open_here(device)) empty_device(device);
    device->own_runtime.unanchor = keep_anchor;
    device->runtime = &device->own_runtime;
    device_let_go(device);
  }
}

Status device_prepare(Device *device) {
  if (device_is_inherited(device))
    return fail(
        ERR_DEVICE,
        "%s was in use before this process was made by fork, and cannot be used in it; fork before the "
        "first use [CUDA_ERROR_NOT_INITIALIZED]",
        device->label);
  if (device->context) return context_status(device->context);

  TRY(device->backend->open(device->id, &device->context));
  device->generation = fork_generation;
  Status status = stream_create(device, 0, true, &device->default_stream);
  if (status == OK) status = stream_create(device, 0, true, &device->reader);
  if (status != OK) close_device(device);
  return status;
}

Status device_memory(Device *device, int64_t *free_bytes, int64_t *cached_bytes) {
  loans_collect(device);
  retired_poll(device);
  TRY(BACKEND(device, memory_info, free_bytes, cached_bytes));
  *cached_bytes += device->pool.small_bytes + device->pool.large_bytes;
  return OK;
}

const char *device_attribute_at(const Device *device, int index, int *value, bool *is_known) {
  const char *name = device->backend->attribute_name(index);
  *is_known = name && device->backend->attribute(device->id, index, value);
  return name;
}

int device_attribute(const Device *device, const char *name) {
  int value = -1;
  for (int i = 0; device->backend->attribute_name(i); i++)
    if (strcmp(device->backend->attribute_name(i), name) == 0)
      return device->backend->attribute(device->id, i, &value) ? value : -1;
  return -1;
}

static Status use_network(Device *device) {
  if (!device->backend->network) return invalid("%s is not a GPU", device->label);
  return device_use(device);
}

Status device_make_network_id(Device *device, NetworkId *id) {
  TRY(use_network(device));
  return BACKEND(device, network->make_id, id);
}

Status device_join_network(Device *device, const NetworkId *id, int rank, int size,
                           FindProblem **find_problem) {
  TRY(use_network(device));
  *find_problem = device->backend->network->find_problem;
  return BACKEND(device, network->join, id, rank, size);
}

Workers *device_workers(Device *device) {
  if (!device->workers) device->workers = workers_create();
  return device->workers;
}

Status device_synchronize(Device *device) {
  loans_collect(device);
  for (Stream *stream = device->streams; stream; stream = stream->next) TRY(stream_synchronize(stream));
  retired_drain(device);
  streams_reap(device, false);
  return OK;
}

Status device_trim(Device *device) {
  setups_release(device);
  loans_collect(device);
  retired_drain(device);
  pool_empty(device);
  // The back end can return only memory whose release has run.
  Status status = device_synchronize(device);
  device->backend->trim(device->context);
  return status;
}

Status device_reset(Device *device) {
  TRY(device_synchronize(device));
  release_handles(device, false);
  return device_trim(device);
}
