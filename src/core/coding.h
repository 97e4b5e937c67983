// Runs a codec between a file and a contiguous host view, at once or on a thread of its own.
#pragma once

#include "base/codec.h"
#include "base/draft.h"
#include "core/storage.h"

typedef struct {
  Codec *codec;
  int descriptor;
  const View *view; // or NULL, for coding_run
  Use use;          // of the view: a codec that reads it writes the file
  Coding coding;    // the caller gives its numbers
  Draft draft;      // If it is open, coding_start takes it over, and commits it once the file is written.
  bool syncs;
} CodingCall;

// The codec's own fault is left in the call.
Status coding_run(CodingCall *call);
// The resource keeps the view's memory, and waits for the thread before it goes. So does an exit, for a
// draft.
Status coding_start(const CodingCall *call, Resource **started);
const Coding *coding_finish(Resource *started);
