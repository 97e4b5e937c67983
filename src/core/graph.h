// Graphs are commands that are recorded instead of run. Each stream that is used becomes a chain of nodes,
// and a node follows the nodes of other chains whose accesses conflict with its own, as submit would have
// ordered them.
//
// For example, a fill of x on stream A and a copy from x on stream B are two chains of one node each, and the
// copy names the fill in its `after`. A launch replays each chain on a stream of the graph's own.
#pragma once

#include "core/storage.h"

enum { MAX_GRAPH_NODES = 1 << 20, SPARE_CLASSES = 64 };

// The last node of each chain to read, and to write, a resource. Each span covers all such uses.
typedef struct {
  Resource *resource; // counted
  struct {
    Span span;
    int node;
  } uses[GRAPH_CHAINS][2];
  int handover[GRAPH_CHAINS]; // the last nodes of its earlier owners, which every use follows
  int restoring_node;         // a place that is kept for putting back what those overwrite, or 0
} GraphResource;

typedef struct {
  View buffer, backup;
} SavedBuffer;

struct Graph {
  Resource resource;
  uint64_t id;
  NativeGraph *native;
  GraphNode *nodes;
  int node_count, node_capacity;
  Access *accesses; // of a launch
  int access_count;
  int placeholder_count; // nodes that are not the script's
  View launch_count;     // one u64, written before each launch; it has no storage unless work reads it
  uint64_t launches;
  SavedBuffer *saved; // before each launch
  int saved_count;

  Resource *spares[SPARE_CLASSES]; // by the number of bits in their size
  GraphResource *resources;
  int resource_count, resource_capacity;
  uint64_t chain_streams[GRAPH_CHAINS];
  int reached[GRAPH_CHAINS][GRAPH_CHAINS]; // for each chain, the last node of every chain that it follows
  int chain_count;
};

// From begin to end, all work in the runtime is recorded. A graph that is not kept is only to be released.
Status graph_begin(Device *device, Graph **graph);
Status graph_end(Graph *graph, bool keep);
Status graph_launch(Graph *graph, Stream *stream);

Status graph_record(Graph *graph, const Stream *stream, const Command *command, const Access *accesses,
                    int count);
// What the graph knows of a resource; NULL if none of its work uses it.
GraphResource *graph_find(const Graph *graph, const Resource *resource);
// The number of the launch that is running, for work that must differ from one to the next.
Status graph_launch_count(Graph *graph, Stream *stream, View *count);
// A point in a stream's work is the last node of every chain that it follows.
Status graph_point(Graph *graph, const Stream *stream, int point[GRAPH_CHAINS]);
Status graph_follow(Graph *graph, const Stream *stream, const int point[GRAPH_CHAINS]);

// Refuses `doing` while a graph is being recorded.
Status graph_forbids(const Device *device, const char *doing);
