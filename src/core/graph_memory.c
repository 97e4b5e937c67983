#include "core/graph_memory.h"

#include <stdlib.h>

#include "core/device.h"

enum { SPARES_TO_TRY = 64 };

static Resource **spares_of_size(Graph *graph, int64_t bytes) {
  return &graph->spares[63 - __builtin_clzll((uint64_t)bytes | 1)];
}

// Spares are not live bytes: collecting garbage is what makes them, and must not wait for more to pile up.
void graph_offer_spare(Resource *resource) {
  Runtime *runtime = resource->device->runtime;
  Graph *graph = runtime->recording;
  if (!graph || graph->id != resource->made_in || !graph_find(graph, resource)) return;
  Resource **spares = spares_of_size(graph, resource->bytes);
  resource->next = *spares;
  *spares = resource;
  runtime->live_bytes -= resource->bytes;
}

void graph_close_spares(Graph *graph) {
  for (int i = 0; i < SPARE_CLASSES; i++)
    for (; graph->spares[i]; graph->spares[i] = graph->spares[i]->next)
      graph->resource.device->runtime->live_bytes += graph->spares[i]->bytes;
}

static int last_use(const GraphResource *held, int chain) {
  return (int)max64(held->uses[chain][USE_READ].node, held->uses[chain][USE_WRITE].node);
}

static void hand_over(GraphResource *held) {
  for (int chain = 0; chain < GRAPH_CHAINS; chain++) held->handover[chain] = last_use(held, chain);
}

static bool is_finished_at(const GraphResource *held, const int point[GRAPH_CHAINS]) {
  for (int chain = 0; chain < GRAPH_CHAINS; chain++)
    if (last_use(held, chain) > point[chain]) return false;
  return true;
}

// A spare that another stream still uses ties the two together, so it is taken only when there are many.
static Resource **find_spare(Graph *graph, const int point[GRAPH_CHAINS], int64_t bytes, SpareTest *fits,
                             const void *wanted) {
  Resource **link = spares_of_size(graph, bytes);
  for (int tried = 0, busy = 0; *link && tried < SPARES_TO_TRY; tried++, link = &(*link)->next) {
    if ((*link)->bytes < bytes || !fits(*link, wanted)) continue;
    if (is_finished_at(graph_find(graph, *link), point) || ++busy > GRAPH_CHAINS) return link;
  }
  return NULL;
}

Resource *graph_take_spare(Graph *graph, const Stream *stream, int64_t bytes, SpareTest *fits,
                           const void *wanted) {
  int point[GRAPH_CHAINS];
  if (graph_point(graph, stream, point) != OK) return NULL; // it is on another device
  Resource **link = find_spare(graph, point, bytes, fits, wanted);
  if (!link) return NULL;
  Resource *spare = *link;
  *link = spare->next;
  GraphResource *held = graph_find(graph, spare);
  hand_over(held);
  held->restoring_node = 0;
  spare->device->runtime->live_bytes += spare->bytes;
  resource_retain(spare);
  return spare;
}

static View bytes_of(Storage *storage) {
  return (View){storage,
                layout_packed(storage->data, &(Shape){1, {storage->resource.bytes}}, dtype_of(U8, 1))};
}

Status graph_preserve(Graph *graph, const Stream *stream, Storage *storage) {
  if (!graph_find(graph, &storage->resource)) return OK; // it has had no other owner
  View whole = bytes_of(storage);
  Access access = view_access(&whole, USE_WRITE);
  TRY(graph_record(graph, stream, &(Command){.kind = COMMAND_NOTHING}, &access, 1));
  graph->placeholder_count++;
  GraphResource *held = graph_find(graph, &storage->resource);
  hand_over(held);
  held->restoring_node = graph->node_count;
  return OK;
}

static bool needs_saving(const GraphResource *held) {
  return held->restoring_node && held->resource->references > 1;
}

static Status plan_save(Graph *graph, const GraphResource *held) {
  Storage *storage = (Storage *)held->resource, *backup;
  TRY(storage_allocate_apart(graph->resource.device->default_stream, storage->memory, held->resource->bytes,
                             &backup));
  SavedBuffer *saved = &graph->saved[graph->saved_count++];
  *saved = (SavedBuffer){bytes_of(storage), bytes_of(backup)};
  Command *restore = &graph->nodes[held->restoring_node - 1].command;
  restore->kind = COMMAND_COPY;
  restore->transfer.dst_memory = restore->transfer.src_memory = storage->memory;
  copy_describe(&restore->transfer.copy, &saved->buffer.layout, &saved->backup.layout);
  return OK;
}

Status graph_plan_saves(Graph *graph) {
  size_t count = 0;
  for (int i = 0; i < graph->resource_count; i++) count += needs_saving(&graph->resources[i]);
  if (count == 0) return OK;
  graph->saved = malloc(count * sizeof *graph->saved);
  if (!graph->saved) return no_host_memory();
  for (int i = 0; i < graph->resource_count; i++)
    if (needs_saving(&graph->resources[i])) TRY(plan_save(graph, &graph->resources[i]));
  return OK;
}
