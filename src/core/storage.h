// Blocks of memory: where they come from, and how they are counted and reused.
#pragma once

#include "core/order.h"

typedef struct {
  Resource resource;
  Memory memory;
  char *data;
  int64_t capacity;
  uint64_t home; // the id of the stream that allocated it
  int anchor;    // for foreign memory: what keeps its owner alive, or 0
} Storage;

enum { SMALL_CLASSES = 12 }; // powers of two from 512 bytes to 1 MiB

typedef struct {
  int64_t used, limit; // device memory held by live objects
  int64_t most_used;   // since the pool was last emptied
  Resource *small[SMALL_CLASSES], *large, *pinned;
  int64_t small_bytes, large_bytes, pinned_bytes;
} Pool;

// The memory is ready for work on `stream`, and other streams are ordered after it.
Status storage_allocate(Stream *stream, Memory memory, int64_t bytes, Storage **storage);
// The same, but a graph that is recording never shares the memory with another buffer.
Status storage_allocate_apart(Stream *stream, Memory memory, int64_t bytes, Storage **storage);
Status storage_wrap(Device *device, Memory memory, char *data, Storage **storage);

// Counts device memory against the limit; a negative amount gives it back.
Status pool_charge(Device *device, int64_t bytes);
void pool_empty(Device *device);

// Elements in storage. Host memory that lasts only for the call, such as a string's, has no storage.
typedef struct {
  Storage *storage;
  Layout layout;
} View;

static inline Memory view_memory(const View *view) {
  return view->storage ? view->storage->memory : MEMORY_PAGEABLE;
}

static inline Access view_access(const View *view, Use use) {
  return (Access){&view->storage->resource, layout_span(&view->layout), use};
}

// A packed view of new storage, which the caller releases.
Status view_allocate(Stream *stream, Memory memory, const Shape *shape, DType dtype, View *view);
static inline void view_release(const View *view) { resource_release(&view->storage->resource); }
