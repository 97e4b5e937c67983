// Fills and copies in their simplest form: axes sorted by the destination's strides, and merged.
#pragma once

#include "base/layout.h"

enum { MAX_NEST_AXES = MAX_AXES + 1 }; // lanes are an axis too

typedef struct {
  int64_t extent, dst, src; // dst and src are strides in bytes; dst is positive
} Axis;

// At least one axis, fastest first.
typedef struct {
  char *dst;
  const char *src;
  int ndim;
  Axis axes[MAX_NEST_AXES];
} LoopNest;

// A copy that keeps the bits has equal types, and moves units of any of 1, 2, 4, 8 or 16 bytes.
typedef struct {
  LoopNest nest;
  Scalar dst_type, src_type;
  int dst_size, src_size;
} Copy;

// The first axis is a run of bytes, which holds a whole number of periods.
typedef struct {
  LoopNest nest;
  int period;
  uint8_t pattern[MAX_ELEMENT_BYTES];
} Fill;

// The layouts are not empty, and have the same shape and lanes. Both or neither are complex.
void copy_describe(Copy *copy, const Layout *dst, const Layout *src);
void fill_describe(Fill *fill, const Layout *dst, const Element *value);

static inline bool copy_converts(const Copy *copy) { return copy->dst_type != copy->src_type; }

static inline bool copy_has_dense_rows(const Copy *copy) {
  return copy->nest.axes[0].dst == copy->dst_size && copy->nest.axes[0].src == copy->src_size;
}

static inline bool copy_is_memcpy(const Copy *copy) {
  return copy->nest.ndim == 1 && !copy_converts(copy) && copy_has_dense_rows(copy);
}

int64_t nest_count(const LoopNest *nest);
// The axis along which the source moves least, standing still aside.
int nest_source_axis(const LoopNest *nest);
// Changes the unit of a copy that keeps the bits.
void copy_use_bytes(Copy *copy);
void copy_use_widest_unit(Copy *copy);
