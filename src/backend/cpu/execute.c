// Carries out one command on the CPU device.
#include <math.h>
#include <string.h>

#include "backend/cpu/cpu.h"
#include "base/convert.h"
#include "base/host_copy.h"

static void run_sequence(const Sequence *sequence) {
  enum { BATCH = 512 };
  union {
    double real;
    uint64_t integer;
  } values[BATCH];
  int size = scalar_size(sequence->type);
  ConvertRun *convert = converter(sequence->type, sequence->is_real ? F64 : I64);
  for (int64_t done = 0; done < sequence->count; done += BATCH) {
    int64_t count = min64(BATCH, sequence->count - done);
    for (int64_t i = 0, k = done; i < count; i++, k++) {
      if (!sequence->is_real)
        values[i].integer = (uint64_t)sequence->first + (uint64_t)k * (uint64_t)sequence->step;
      else if (k == sequence->count - 1)
        values[i].real = sequence->real_last;
      else
        values[i].real = sequence->real_first + (double)k * sequence->real_step;
    }
    convert(sequence->dst + done * size, size, (const char *)values, sizeof *values, count);
  }
}

static void run_array_copy(const ArrayCopy *copy) {
  const int64_t *whole = copy->array->format.size, *origin = copy->box.origin, *size = copy->box.size;
  for (int64_t z = 0; z < size[2]; z++)
    for (int64_t y = 0; y < size[1]; y++) {
      int64_t index = ((origin[2] + z) * whole[1] + origin[1] + y) * whole[0] + origin[0];
      char *inside = copy->array->data + index * copy->element_size;
      char *outside = copy->rows + (z * copy->rows_per_slice + y) * copy->pitch;
      memcpy(copy->to_array ? inside : outside, copy->to_array ? outside : inside,
             (size_t)(size[0] * copy->element_size));
    }
}

static void run_sample(const Sample *sample) {
  size_t point_bytes = (size_t)sample->dimensions * sizeof(float);
  int size = scalar_size(sample->result.scalar);
  for (int64_t i = 0; i < sample->count; i++) {
    CpuTextureRead read = {.layer = sample->layer};
    float *point = read.point;
    uint32_t lanes[MAX_LANES];
    memcpy(point, sample->points + (size_t)i * point_bytes, point_bytes);
    if (sample->lods) memcpy(&read.lod, sample->lods + (size_t)i * sizeof read.lod, sizeof read.lod);
    if (sample->linear_memory)
      cpu_texture_fetch(sample->texture, point[0] >= 0 && point[0] < 0x1p31f ? (int)point[0] : -1, lanes);
    else
      cpu_texture_read(sample->texture, &read, lanes);
    for (int lane = 0; lane < sample->result.lanes; lane++)
      memcpy(sample->dst + (i * sample->result.lanes + lane) * size, &lanes[lane], (size_t)size);
  }
}

// Runs a chain up to node `last`, and other chains only as far as it must, so that a missing wait shows.
static void run_chain(Context *context, const NativeGraph *graph, int chain, int last, int *done) {
  while (done[chain] < last && !context->lost) {
    const GraphNode *node = &graph->nodes[done[chain]++];
    if (node->chain != chain) continue;
    for (int other = 0; other < GRAPH_CHAINS; other++)
      run_chain(context, graph, other, node->after[other], done);
    cpu_execute(context, &node->command);
  }
}

static void run_graph(Context *context, const NativeGraph *graph) {
  int done[GRAPH_CHAINS] = {0};
  for (int chain = GRAPH_CHAINS - 1; chain >= 0; chain--)
    run_chain(context, graph, chain, graph->count, done);
}

static void run_routine(CpuContext *cpu, const RoutineCall *call) {
  if (call->routine->run(&cpu->base, NULL, call) != OK)
    cpu_report(cpu, call->routine->name, failure_message());
}

void cpu_execute(Context *context, const Command *command) {
  switch (command->kind) {
    case COMMAND_FILL: host_fill(&command->fill); break;
    case COMMAND_COPY: host_copy(&command->transfer.copy); break;
    case COMMAND_SEQUENCE: run_sequence(&command->sequence); break;
    case COMMAND_ARRAY_COPY: run_array_copy(&command->array_copy); break;
    case COMMAND_SAMPLE: run_sample(&command->sample); break;
    case COMMAND_LAUNCH: cpu_launch((CpuContext *)context, &command->launch); break;
    case COMMAND_ROUTINE: run_routine((CpuContext *)context, &command->call); break;
    case COMMAND_GRAPH: run_graph(context, command->graph); break;
    case COMMAND_RECORD:
    case COMMAND_WAIT:
    case COMMAND_NOTHING: break;
  }
}
