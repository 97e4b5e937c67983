// Counted objects that queued work may use, and the handles through which scripts own them.
#pragma once

#include "base/layout.h"

typedef struct CallPlan CallPlan;
typedef struct Device Device;
typedef struct Graph Graph;
typedef struct Stream Stream;
typedef struct Resource Resource;

typedef enum {
  USE_READ,
  USE_WRITE,
  USE_ALLOCATE, // the memory is not ours before this point, so even unordered streams wait for it
} Use;

// A use that may still be running: command number `sequence` of `stream`.
typedef struct {
  Span span;
  Stream *stream; // counted
  uint64_t sequence;
  Use use;
} Mark;

enum { INLINE_MARKS = 4 };

typedef struct {
  void (*destroy)(Resource *resource);
  // Optional: disposes of the resource without waiting for its uses, where that is possible.
  bool (*recycle)(Resource *resource);
  bool is_borrowed; // it must go when its handle does, so no graph may keep it
} ResourceType;

struct Resource {
  const ResourceType *type;
  Device *device;
  int references;
  int graph_slot; // where the graph being recorded lists it, if it does
  int mark_count, mark_capacity, marks_reserved;
  Mark *marks, inline_marks[INLINE_MARKS];
  int64_t bytes;    // memory that goes with it
  uint64_t made_in; // the id of the graph that may reuse it, which was recording when it was made
  Resource *next;   // in a queue, or on a free list
};

typedef struct {
  Resource *first, *last;
} ResourceQueue;

void queue_append(ResourceQueue *queue, Resource *resource);
Resource *queue_take(ResourceQueue *queue);

// Zeroed memory that starts with a Resource holding one reference, or NULL.
void *resource_new(size_t size, const ResourceType *type, Device *device);
// Frees that memory; the last step of every `destroy`.
void resource_delete(Resource *resource);

static inline void resource_retain(Resource *resource) { resource->references++; }
// After the last reference, the resource is destroyed once its uses have run.
void resource_release(Resource *resource);

// A `recycle` for what another owner takes back at once: it waits for the uses, where others are retired.
bool resource_destroy_now(Resource *resource);

// Destroys retired resources whose uses have run, and waits if they hold too much memory. One whose
// wait fails stays retired.
void retired_poll(Device *device);
void retired_drain(Device *device);

// One reference that the device can revoke. It lives inside a userdata, which never moves.
typedef struct Handle {
  Resource *resource; // NULL once freed
  struct Handle *previous, *next;
  Span exposed; // the memory whose address the script has asked for
  bool survives_reset;
} Handle;

void handle_adopt(Handle *handle, Resource *resource);
void handle_release(Handle *handle);
