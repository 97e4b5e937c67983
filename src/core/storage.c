#include "core/storage.h"

#include <stdlib.h>

#include "core/call_plan.h"
#include "core/device.h"
#include "core/foreign.h"
#include "core/graph_memory.h"

#define LARGEST_SMALL_BLOCK ((int64_t)BLOCK_ALIGNMENT << (SMALL_CLASSES - 1))
#define MAX_SMALL_CACHE (64 * MIB)
#define MAX_PINNED_CACHE (2 * GIB)
#define LEAST_LARGE_BLOCK (64 * MIB) // Keeping the smaller ones, such as pieces of files, raises the peak.
#define LARGE_ALLOWANCE (16 * MIB)
enum { BLOCKS_TO_TRY = 4, MOST_LARGE_BLOCKS = 32 };

Status pool_charge(Device *device, int64_t bytes) {
  Pool *pool = &device->pool;
  if (bytes > 0 && bytes > pool->limit - pool->used)
    return fail(
        ERR_NO_MEMORY,
        "out of memory on %s: %s wanted, with %s in use and a memory limit of %s [CUDA_ERROR_OUT_OF_MEMORY]",
        device->label, bytes_text(bytes).text, bytes_text(pool->used).text, bytes_text(pool->limit).text);
  pool->used += bytes;
  device->runtime->live_bytes += bytes;
  return OK;
}

static Status charge(Device *device, Memory memory, int64_t bytes) {
  if (memory == MEMORY_DEVICE) return pool_charge(device, bytes);
  device->runtime->live_bytes += bytes;
  return OK;
}

static int small_class(int64_t bytes) {
  return bytes <= BLOCK_ALIGNMENT ? 0 : 64 - __builtin_clzll((uint64_t)(bytes - 1) / BLOCK_ALIGNMENT);
}

static int64_t capacity_for(Memory memory, int64_t bytes) {
  if (bytes <= LARGEST_SMALL_BLOCK) return (int64_t)BLOCK_ALIGNMENT << small_class(bytes);
  return round_up(bytes, memory == MEMORY_PINNED ? MIB : BLOCK_ALIGNMENT);
}

static void push(Resource **list, Resource *resource) {
  resource->next = *list;
  *list = resource;
}

static Storage *pop(Resource **list) {
  Resource *resource = *list;
  *list = resource->next;
  return (Storage *)resource;
}

// The driver is quickest to reuse memory on the stream that released it, so idle memory goes back where it
// came from.
static Stream *releasing_stream(const Storage *storage) {
  const Resource *resource = &storage->resource;
  if (resource->mark_count) return resource->marks[0].stream;
  Stream *home = stream_with_id(resource->device, storage->home);
  return home ? home : resource->device->default_stream;
}

static void release_block(Storage *storage) {
  Resource *resource = &storage->resource;
  Device *device = resource->device;
  if (storage->memory == MEMORY_DEVICE) {
    Stream *stream = releasing_stream(storage);
    BACKEND(device, release, stream->native, storage->data, storage->capacity);
    stream->submitted++;
  } else if (storage->memory == MEMORY_PINNED) {
    BACKEND(device, release_pinned, storage->data, storage->capacity);
  } else {
    host_release(storage->data, storage->capacity);
  }
  resource_delete(resource);
}

// Keeps the latest large blocks that, with all that is in use, are no more than has been in use before, so
// that they hardly make the driver's pool grow. The allowance keeps a small temporary from evicting one.
static void evict_large(Pool *pool) {
  int64_t room = pool->most_used + LARGE_ALLOWANCE - pool->used;
  Resource **link = &pool->large;
  for (int kept = 0; *link;) {
    int64_t capacity = ((Storage *)*link)->capacity;
    if (kept < MOST_LARGE_BLOCKS && capacity <= room) {
      kept++, room -= capacity;
      link = &(*link)->next;
    } else {
      pool->large_bytes -= capacity;
      release_block(pop(link));
    }
  }
}

// Once the driver's pool is fragmented, it can map memory anew for every large block, which takes twice as
// long as a pass over that block. So a loop gets its own blocks back.
static void keep_large(Pool *pool, Storage *storage) {
  push(&pool->large, &storage->resource);
  pool->large_bytes += storage->capacity;
  evict_large(pool);
}

// Device memory whose uses are on one stream at most can be reused or released in stream order.
static void dispose_device_block(Storage *storage) {
  Pool *pool = &storage->resource.device->pool;
  if (storage->capacity >= LEAST_LARGE_BLOCK && !device_is_cpu(storage->resource.device)) {
    keep_large(pool, storage);
    return;
  }
  if (storage->capacity > LARGEST_SMALL_BLOCK || pool->small_bytes >= MAX_SMALL_CACHE) {
    release_block(storage);
    return;
  }
  push(&pool->small[small_class(storage->capacity)], &storage->resource);
  pool->small_bytes += storage->capacity;
}

static bool recycle_storage(Resource *resource) {
  Storage *storage = (Storage *)resource;
  charge(resource->device, storage->memory, -resource->bytes);
  if (storage->memory != MEMORY_DEVICE) return false;
  const Mark *latest = order_sole_stream(resource);
  if (!latest) return false;
  order_begin(resource, latest->stream, latest->sequence);
  dispose_device_block(storage);
  return true;
}

static void destroy_storage(Resource *resource) {
  Storage *storage = (Storage *)resource;
  Pool *pool = &resource->device->pool;
  order_forget(resource);
  if (storage->memory == MEMORY_DEVICE) {
    dispose_device_block(storage);
  } else if (storage->memory == MEMORY_PINNED && storage->capacity <= MAX_PINNED_CACHE) {
    while (pool->pinned_bytes + storage->capacity > MAX_PINNED_CACHE) {
      Storage *evicted = pop(&pool->pinned);
      pool->pinned_bytes -= evicted->capacity;
      release_block(evicted);
    }
    push(&pool->pinned, resource);
    pool->pinned_bytes += storage->capacity;
  } else {
    release_block(storage);
  }
}

void pool_empty(Device *device) {
  Pool *pool = &device->pool;
  for (int i = 0; i < SMALL_CLASSES; i++)
    while (pool->small[i]) release_block(pop(&pool->small[i]));
  while (pool->large) release_block(pop(&pool->large));
  while (pool->pinned) release_block(pop(&pool->pinned));
  pool->small_bytes = pool->large_bytes = pool->pinned_bytes = 0;
  pool->most_used = pool->used;
}

// Passes over blocks that another stream still uses: taking one would tie the two streams together.
static Storage *reuse_small(Pool *pool, const Stream *stream, int64_t capacity) {
  Resource **link = &pool->small[small_class(capacity)];
  for (int tried = 0; *link && tried < BLOCKS_TO_TRY; tried++, link = &(*link)->next) {
    if ((*link)->mark_count && (*link)->marks[0].stream != stream && !order_is_idle(*link)) continue;
    pool->small_bytes -= capacity;
    return pop(link);
  }
  return NULL;
}

// Blocks stay with their streams. The driver's pool would grow without end if one stream kept allocating what
// another released.
static Storage *reuse_large(Pool *pool, const Stream *stream, int64_t capacity) {
  for (Resource **link = &pool->large; *link; link = &(*link)->next) {
    const Storage *block = (const Storage *)*link;
    if (block->capacity != capacity || releasing_stream(block) != stream) continue;
    pool->large_bytes -= capacity;
    return pop(link);
  }
  return NULL;
}

static Storage *reuse_pinned(Pool *pool, int64_t capacity) {
  for (Resource **link = &pool->pinned; *link; link = &(*link)->next) {
    int64_t offered = ((Storage *)*link)->capacity;
    if (offered < capacity || offered > capacity + capacity / 4) continue;
    pool->pinned_bytes -= offered;
    return pop(link);
  }
  return NULL;
}

static Status obtain_memory(Stream *stream, Storage *storage) {
  Device *device = stream_device(stream);
  if (storage->memory == MEMORY_PAGEABLE) {
    storage->data = host_allocate(storage->capacity);
    return storage->data ? OK : ERR_NO_MEMORY;
  }
  if (storage->memory == MEMORY_PINNED) {
    if (storage->capacity > host_memory_size()) return ERR_NO_MEMORY;
    return BACKEND(device, allocate_pinned, storage->capacity, &storage->data);
  }
  if (storage->capacity > device->info.total_memory) return ERR_NO_MEMORY;
  evict_large(&device->pool);
  TRY(BACKEND(device, allocate, stream->native, storage->capacity, &storage->data));
  storage->home = stream->id;
  order_begin(&storage->resource, stream, ++stream->submitted);
  stream_fence(stream); // only to spare other streams a longer wait
  return OK;
}

static Status out_of_device_memory(Device *device, int64_t wanted) {
  int64_t free_bytes, cached;
  TRY(BACKEND(device, memory_info, &free_bytes, &cached));
  cached += device->pool.small_bytes + device->pool.large_bytes;
  return fail(ERR_NO_MEMORY,
              "out of memory on %s: %s wanted, with %s of %s in use, %s cached or scattered between buffers, "
              "and %s free [CUDA_ERROR_OUT_OF_MEMORY]",
              device->label, bytes_text(wanted).text, bytes_text(device->pool.used - wanted).text,
              bytes_text(device->info.total_memory).text, bytes_text(cached).text,
              bytes_text(free_bytes).text);
}

static Status obtain_block(Stream *stream, Memory memory, int64_t bytes, Storage **block) {
  static const ResourceType type = {.destroy = destroy_storage, .recycle = recycle_storage};
  Device *device = stream_device(stream);
  int64_t capacity = capacity_for(memory, bytes);
  *block = NULL;
  if (memory == MEMORY_PINNED) *block = reuse_pinned(&device->pool, capacity);
  if (memory == MEMORY_DEVICE && capacity <= LARGEST_SMALL_BLOCK)
    *block = reuse_small(&device->pool, stream, capacity);
  if (memory == MEMORY_DEVICE && capacity >= LEAST_LARGE_BLOCK)
    *block = reuse_large(&device->pool, stream, capacity);
  if (*block) return OK;

  Storage *storage = resource_new(sizeof *storage, &type, device);
  if (!storage) return no_host_memory();
  storage->memory = memory;
  storage->capacity = capacity;
  Status status = obtain_memory(stream, storage);
  if (status == OK) {
    *block = storage;
    return OK;
  }
  resource_delete(&storage->resource);
  if (status != ERR_NO_MEMORY) return status;
  if (memory != MEMORY_DEVICE)
    return fail(status, "out of host memory: %s wanted [CUDA_ERROR_OUT_OF_MEMORY]", bytes_text(bytes).text);
  return out_of_device_memory(device, bytes);
}

Status storage_allocate_apart(Stream *stream, Memory memory, int64_t bytes, Storage **storage) {
  Device *device = stream_device(stream);
  if (device->ended_loans) loans_collect(device);
  if (device->retired.first) retired_poll(device);
  TRY(charge(device, memory, bytes));
  Status status = obtain_block(stream, memory, bytes, storage);
  if (status != OK) {
    charge(device, memory, -bytes);
    return status;
  }
  device->pool.most_used = max64(device->pool.most_used, device->pool.used);
  (*storage)->resource.references = 1;
  (*storage)->resource.bytes = bytes;
  (*storage)->resource.made_in = 0;
  if (device->runtime->call_plan) call_plan_note_allocation(device->runtime->call_plan, *storage);
  return OK;
}

static bool is_in_memory(const Resource *spare, const void *memory) {
  return spare->type->destroy == destroy_storage &&
         ((const Storage *)spare)->memory == *(const Memory *)memory;
}

Status storage_allocate(Stream *stream, Memory memory, int64_t bytes, Storage **storage) {
  Graph *recording = stream_device(stream)->runtime->recording;
  if (!recording) return storage_allocate_apart(stream, memory, bytes, storage);
  *storage = (Storage *)graph_take_spare(recording, stream, bytes, is_in_memory, &memory);
  if (!*storage) TRY(storage_allocate_apart(stream, memory, bytes, storage));
  (*storage)->resource.made_in = recording->id;
  return OK;
}

static void release_foreign(Resource *resource) {
  Runtime *runtime = resource->device->runtime;
  int anchor = ((Storage *)resource)->anchor;
  resource_delete(resource);
  if (anchor) runtime->unanchor(runtime, anchor);
}

Status storage_wrap(Device *device, Memory memory, char *data, Storage **wrapped) {
  static const ResourceType type = {.destroy = release_foreign, .recycle = resource_destroy_now};
  Storage *storage = resource_new(sizeof *storage, &type, device);
  if (!storage) return no_host_memory();
  storage->memory = memory;
  storage->data = data;
  *wrapped = storage;
  return OK;
}

Status view_allocate(Stream *stream, Memory memory, const Shape *shape, DType dtype, View *view) {
  view->layout = layout_packed(NULL, shape, dtype);
  TRY(storage_allocate(stream, memory, layout_bytes(&view->layout), &view->storage));
  view->layout.data = view->storage->data;
  return OK;
}
