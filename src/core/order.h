// Keeps program order across streams. All work passes through submit, naming the spans that it reads and
// writes. Each resource has a mark for each use that may still be running, and a command whose access
// conflicts with another stream's mark first makes its stream wait for that use. Two reads never conflict.
//
// For example, stream A fills x, which leaves the mark (write, A, command 7). A copy from x on stream B finds
// it, so A records an event and B waits for that. A copy on A itself would wait for nothing.
#pragma once

#include "core/stream.h"

#define EVERYTHING ((Span){0, UINTPTR_MAX})

typedef struct {
  Resource *resource;
  Span span;
  Use use;
} Access;

Status submit(Stream *stream, const Command *command, const Access *accesses, int count);
// Makes the stream wait for the queued uses that conflict with the access.
Status order_follow(Stream *stream, const Access *access);
// The same, and then counts the stream's work so far, which other code has queued, as that access.
Status order_note(Stream *stream, const Access *access);

// Makes the host wait for the queued uses that conflict with `use` of `span`.
Status order_wait(Resource *resource, Span span, Use use);
// Whether all uses have run. It asks the device, and does not wait.
bool order_is_idle(Resource *resource);
// Waits for all uses, for clean-up that cannot report a failure. False means that some may still be running.
bool order_finish(Resource *resource);

// Notes that the resource's memory is ours from command number `sequence` on.
void order_begin(Resource *resource, Stream *stream, uint64_t sequence);
// Drops the marks known to have run; drops all marks; fences every stream with a mark.
void order_prune(Resource *resource);
void order_forget(Resource *resource);
void order_fence(Resource *resource);
// The latest use, if all uses are on one stream.
const Mark *order_sole_stream(const Resource *resource);
