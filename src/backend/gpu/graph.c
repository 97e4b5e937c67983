// Captures a finished list of commands as a CUDA graph, with a private stream for each chain.
#include <stdlib.h>

#include "backend/gpu/gpu.h"

typedef struct {
  Context *context;
  CUstream chains[GRAPH_CHAINS];
  int chain_count;
  CUevent join, *after; // for each node that another chain waits for
} Capture;

static Status check(const Capture *capture, CUresult result) {
  return gpu_check(capture->context, result, "building a graph");
}

static Status follow(const Capture *capture, int follower, int leader) {
  TRY(check(capture, cu.EventRecord(capture->join, capture->chains[leader])));
  return check(capture, cu.StreamWaitEvent(capture->chains[follower], capture->join, 0));
}

static Status prepare(Capture *capture, const GraphNode *nodes, int count) {
  TRY(check(capture, cu.EventCreate(&capture->join, CU_EVENT_DISABLE_TIMING)));
  for (const GraphNode *node = nodes; node < nodes + count; node++) {
    capture->chain_count = (int)max64(capture->chain_count, node->chain + 1);
    for (int chain = 0; chain < GRAPH_CHAINS; chain++)
      if (node->after[chain] && !capture->after[node->after[chain]])
        TRY(check(capture, cu.EventCreate(&capture->after[node->after[chain]], CU_EVENT_DISABLE_TIMING)));
  }
  for (int chain = 0; chain < capture->chain_count; chain++)
    TRY(check(capture, cu.StreamCreateWithPriority(&capture->chains[chain], CU_STREAM_NON_BLOCKING, 0)));
  return OK;
}

static Status replay(const Capture *capture, const GraphNode *nodes, int count) {
  for (int chain = 1; chain < capture->chain_count; chain++) TRY(follow(capture, chain, 0));
  for (int number = 1; number <= count; number++) {
    const GraphNode *node = &nodes[number - 1];
    CUstream stream = capture->chains[node->chain];
    for (int chain = 0; chain < GRAPH_CHAINS; chain++)
      if (node->after[chain])
        TRY(check(capture, cu.StreamWaitEvent(stream, capture->after[node->after[chain]], 0)));
    TRY(gpu_run(capture->context, (NativeStream *)stream, &node->command));
    if (capture->after[number]) TRY(check(capture, cu.EventRecord(capture->after[number], stream)));
  }
  for (int chain = 1; chain < capture->chain_count; chain++) TRY(follow(capture, 0, chain));
  return OK;
}

static Status build(Capture *capture, const GraphNode *nodes, int count, CUgraphExec *executable) {
  TRY(prepare(capture, nodes, count));
  TRY(check(capture, cu.StreamBeginCapture(capture->chains[0], CU_STREAM_CAPTURE_MODE_RELAXED)));
  Status status = replay(capture, nodes, count);
  CUgraph graph = NULL;
  CUresult ended = cu.StreamEndCapture(capture->chains[0], &graph);
  if (status == OK) status = check(capture, ended);
  if (status == OK) status = check(capture, cu.GraphInstantiateWithFlags(executable, graph, 0));
  if (graph) cu.GraphDestroy(graph);
  return status;
}

static Status create(Context *context, const GraphNode *nodes, int count, NativeGraph **graph) {
  Capture capture = {
      .context = context, .chain_count = 1, .after = calloc((size_t)count + 1, sizeof(CUevent))};
  if (!capture.after) return no_host_memory();
  Status status = build(&capture, nodes, count, (CUgraphExec *)graph);
  for (int number = 1; number <= count; number++)
    if (capture.after[number]) cu.EventDestroy(capture.after[number]);
  for (int chain = 0; chain < GRAPH_CHAINS; chain++)
    if (capture.chains[chain]) cu.StreamDestroy(capture.chains[chain]);
  if (capture.join) cu.EventDestroy(capture.join);
  free(capture.after);
  return status;
}

Status gpu_graph_create(Context *context, const GraphNode *nodes, int count, NativeGraph **graph) {
  return GPU_DO(context, create(context, nodes, count, graph));
}

void gpu_graph_destroy(Context *context, NativeGraph *graph) {
  GPU_CLEAN_UP(context, cu.GraphExecDestroy((CUgraphExec)graph));
}
