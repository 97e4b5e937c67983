#include "core/graph.h"

#include <stdlib.h>
#include <string.h>

#include "core/copy.h"
#include "core/device.h"
#include "core/graph_memory.h"

Status graph_forbids(const Device *device, const char *doing) {
  if (!device->runtime->recording) return OK;
  return invalid("cannot %s while cuda.graph is recording: the work does not run until the graph is launched",
                 doing);
}

static void destroy_graph(Resource *resource) {
  Graph *graph = (Graph *)resource;
  Runtime *runtime = resource->device->runtime;
  if (runtime->recording == graph) runtime->recording = NULL; // the Lua state is closing in the middle of it
  if (graph->native) BACKEND(resource->device, graph_destroy, graph->native);
  for (int i = 0; i < graph->node_count; i++) free(graph->nodes[i].payload);
  for (int i = 0; i < graph->resource_count; i++) resource_release(graph->resources[i].resource);
  for (int i = 0; i < graph->saved_count; i++) view_release(&graph->saved[i].backup);
  if (graph->launch_count.storage) view_release(&graph->launch_count);
  free(graph->saved);
  free(graph->nodes);
  free(graph->resources);
  free(graph->accesses);
  resource_delete(resource);
}

Status graph_begin(Device *device, Graph **begun) {
  static const ResourceType type = {.destroy = destroy_graph};
  TRY(graph_forbids(device, "record another graph"));
  Graph *graph = resource_new(sizeof *graph, &type, device);
  if (!graph) return no_host_memory();
  graph->id = ++device->runtime->graphs_begun;
  *begun = device->runtime->recording = graph;
  return OK;
}

// Streams past the last chain share it, which keeps them in program order.
static Status find_chain(Graph *graph, const Stream *stream, int *chain) {
  const Device *device = stream_device(stream);
  if (device != graph->resource.device)
    return invalid("a graph covers one device, %s, and this work is on %s", graph->resource.device->label,
                   device->label);
  for (*chain = 0; *chain < graph->chain_count; ++*chain)
    if (graph->chain_streams[*chain] == stream->id || *chain == GRAPH_CHAINS - 1) return OK;
  graph->chain_streams[graph->chain_count++] = stream->id;
  return OK;
}

Status graph_point(Graph *graph, const Stream *stream, int point[GRAPH_CHAINS]) {
  int chain;
  TRY(find_chain(graph, stream, &chain));
  memcpy(point, graph->reached[chain], sizeof graph->reached[chain]);
  return OK;
}

Status graph_follow(Graph *graph, const Stream *stream, const int point[GRAPH_CHAINS]) {
  int chain;
  TRY(find_chain(graph, stream, &chain));
  for (int i = 0; i < GRAPH_CHAINS; i++)
    graph->reached[chain][i] = (int)max64(graph->reached[chain][i], point[i]);
  return OK;
}

// `array` is the address of a pointer.
static Status reserve(void *array, int *capacity, int wanted, size_t size) {
  if (wanted <= *capacity) return OK;
  void *grown = realloc(*(void **)array, 2 * (size_t)wanted * size);
  if (!grown) return no_host_memory();
  *(void **)array = grown;
  *capacity = 2 * wanted;
  return OK;
}

GraphResource *graph_find(const Graph *graph, const Resource *resource) {
  if (resource->graph_slot >= graph->resource_count) return NULL;
  GraphResource *held = &graph->resources[resource->graph_slot];
  return held->resource == resource ? held : NULL;
}

static GraphResource *hold(Graph *graph, Resource *resource) {
  if (!graph_find(graph, resource)) {
    resource->graph_slot = graph->resource_count++;
    graph->resources[resource->graph_slot] = (GraphResource){.resource = resource};
    resource_retain(resource);
  }
  return &graph->resources[resource->graph_slot];
}

static void follow_conflicts(int *reached, const GraphResource *held, const Access *access) {
  for (int chain = 0; chain < GRAPH_CHAINS; chain++)
    for (int use = access->use == USE_READ ? USE_WRITE : USE_READ; use <= USE_WRITE; use++)
      if (spans_meet(held->uses[chain][use].span, access->span))
        reached[chain] = (int)max64(reached[chain], held->uses[chain][use].node);
}

Status graph_record(Graph *graph, const Stream *stream, const Command *command, const Access *accesses,
                    int count) {
  int chain;
  TRY(find_chain(graph, stream, &chain));
  for (int i = 0; i < count; i++)
    if (accesses[i].resource->type->is_borrowed)
      return invalid("a graph cannot use a mapped OpenGL object; copy it first");
  if (graph->node_count - graph->placeholder_count >= MAX_GRAPH_NODES)
    return invalid("a graph has a limit of %d operations", MAX_GRAPH_NODES);
  TRY(reserve(&graph->nodes, &graph->node_capacity, graph->node_count + 1, sizeof(GraphNode)));
  TRY(reserve(&graph->resources, &graph->resource_capacity, graph->resource_count + count,
              sizeof(GraphResource)));
  GraphNode *node = &graph->nodes[graph->node_count];
  *node = (GraphNode){.command = *command, .chain = chain};
  if (command_payload_bytes(command)) {
    node->payload = malloc(command_payload_bytes(command));
    if (!node->payload) return no_host_memory();
    command_move_payload(&node->command, node->payload);
  }

  int *reached = graph->reached[chain], number = ++graph->node_count;
  for (const Access *access = accesses; access < accesses + count; access++) {
    GraphResource *held = hold(graph, access->resource);
    if (stream->ordered) follow_conflicts(reached, held, access);
    for (int other = 0; other < GRAPH_CHAINS; other++)
      reached[other] = (int)max64(reached[other], held->handover[other]);
    held->uses[chain][access->use].span = span_union(held->uses[chain][access->use].span, access->span);
    held->uses[chain][access->use].node = number;
  }
  memcpy(node->after, reached, sizeof node->after);
  node->after[chain] = 0;
  reached[chain] = number;
  return OK;
}

static Status list_accesses(Graph *graph) {
  graph->accesses =
      malloc((2 * (size_t)graph->resource_count + (size_t)graph->saved_count + 1) * sizeof(Access));
  if (!graph->accesses) return no_host_memory();
  graph->accesses[graph->access_count++] = (Access){&graph->resource, EVERYTHING, USE_READ};
  for (int i = 0; i < graph->saved_count; i++)
    graph->accesses[graph->access_count++] = view_access(&graph->saved[i].backup, USE_READ);
  for (const GraphResource *held = graph->resources; held < graph->resources + graph->resource_count; held++)
    for (Use use = USE_READ; use <= USE_WRITE; use++) {
      Access access = {.resource = held->resource, .use = use};
      for (int chain = 0; chain < GRAPH_CHAINS; chain++)
        access.span = span_union(access.span, held->uses[chain][use].span);
      if (access.span.high) graph->accesses[graph->access_count++] = access;
    }
  return OK;
}

Status graph_end(Graph *graph, bool keep) {
  Device *device = graph->resource.device;
  device->runtime->recording = NULL;
  graph_close_spares(graph);
  if (!keep) return OK;
  TRY(graph_plan_saves(graph));
  TRY(list_accesses(graph));
  return BACKEND(device, graph_create, graph->nodes, graph->node_count, &graph->native);
}

Status graph_launch_count(Graph *graph, Stream *stream, View *count) {
  View *own = &graph->launch_count;
  if (!own->storage) {
    Storage *storage;
    TRY(storage_allocate_apart(stream, MEMORY_DEVICE, sizeof graph->launches, &storage));
    *own = (View){storage, layout_packed(storage->data, &(Shape){1, {1}}, dtype_of(U64, 1))};
  }
  *count = *own;
  return OK;
}

Status graph_launch(Graph *graph, Stream *stream) {
  TRY(graph_forbids(graph->resource.device, "launch a graph"));
  if (graph->launch_count.storage)
    TRY(view_fill(&graph->launch_count, &(Element){{++graph->launches}}, stream));
  for (int i = 0; i < graph->saved_count; i++)
    TRY(copy_queue(&graph->saved[i].backup, &graph->saved[i].buffer, stream));
  Command command;
  command.kind = COMMAND_GRAPH;
  command.graph = graph->native;
  return submit(stream, &command, graph->accesses, graph->access_count);
}
