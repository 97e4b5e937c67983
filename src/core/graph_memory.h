// Memory that is made and freed while a graph is recording serves the later buffers of that graph.
#pragma once

#include "core/graph.h"

// For a resource with one reference left: if that is the recording graph's, it becomes a spare.
void graph_offer_spare(Resource *resource);

typedef bool SpareTest(const Resource *spare, const void *wanted);
// A spare of `bytes` or somewhat more that passes the test, with a new reference; or NULL.
Resource *graph_take_spare(Graph *graph, const Stream *stream, int64_t bytes, SpareTest *fits,
                           const void *wanted);
void graph_close_spares(Graph *graph);

// A new buffer that nothing has written may get its contents from the script, between launches. If it was a
// spare and outlives the recording, each launch saves it, and puts it back after the earlier owners' work.
Status graph_preserve(Graph *graph, const Stream *stream, Storage *storage);
Status graph_plan_saves(Graph *graph);
