// Chooses the prebuilt kernel for a fill or a copy, and its parameters. It is pure, and needs no CUDA.
//
// The copy comes as a loop nest, with its axes sorted by the destination's strides and merged. Dense rows on
// both sides take the kernel `rows`, a source that runs along another axis takes `tile`, and the rest take
// `general`. For example, the transpose of a 1000 by 1000 matrix is dense along different axes on its two
// sides, so each block moves a tile through shared memory, and both reads and writes are coalesced.
#pragma once

#include "base/divider.h"
#include "base/loop_nest.h"

enum { SECTOR = 32 }; // bytes; the least that the GPU moves to or from its memory

typedef enum {
  FAMILY_FILL,
  FAMILY_ROWS,
  FAMILY_GENERAL,
  FAMILY_TILE,
  FAMILY_SAMPLE,
  FAMILY_JOIN,
  FAMILY_COUNT
} Family;

// A kernel is `name`, `name_A` or `name_A_B` after the sizes that are not 0.
typedef struct {
  Family family;
  const char *name;
  int sizes[2];
} KernelName;

Text kernel_name_text(const KernelName *kernel);

typedef struct {
  KernelName kernel;
  uint32_t blocks, shared_bytes;
  union {
    FillParameters fill;
    RowParameters rows;
    GeneralParameters general;
    TileParameters tile;
    SequenceParameters sequence;
    SampleParameters sample;
  };
} Plan;

// Kernels index with 32 bits, so larger work comes as several plans.
typedef Status PlanSink(void *target, const Plan *plan);
Status plan_fill(const Fill *fill, PlanSink *sink, void *target);
typedef struct {
  int multiprocessor_shared_bytes;
  bool writes_own_memory; // not the host's, over the bus
} PlanDevice;
Status plan_copy(const Copy *copy, PlanDevice device, PlanSink *sink, void *target);

// Shared with plan_tile.c, which declines copies that tiles would not help.
bool plan_tile(const Copy *copy, int multiprocessor_shared_bytes, Plan *plan);

static inline Step step_of(int64_t extent, int64_t dst, int64_t src) {
  Step step = {divider(extent), dst, src};
  return step;
}
