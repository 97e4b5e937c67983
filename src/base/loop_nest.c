#include "base/loop_nest.h"

#include <string.h>

static void add_axis(LoopNest *nest, Axis axis) {
  if (axis.extent == 1) return;
  if (axis.dst < 0) {
    nest->dst += (axis.extent - 1) * axis.dst;
    if (axis.src) nest->src += (axis.extent - 1) * axis.src;
    axis = (Axis){axis.extent, -axis.dst, -axis.src};
  }
  int at = nest->ndim++;
  for (; at > 0 && nest->axes[at - 1].dst > axis.dst; at--) nest->axes[at] = nest->axes[at - 1];
  nest->axes[at] = axis;
}

static void merge_axes(LoopNest *nest) {
  int kept = 0;
  for (int i = 1; i < nest->ndim; i++) {
    Axis *inner = &nest->axes[kept], outer = nest->axes[i];
    if (outer.dst == inner->dst * inner->extent && outer.src == inner->src * inner->extent)
      inner->extent *= outer.extent;
    else
      nest->axes[++kept] = outer;
  }
  nest->ndim = kept + 1;
}

void copy_describe(Copy *copy, const Layout *dst, const Layout *src) {
  DType reals = dtype_as_reals(dst->dtype);
  Scalar to = reals.scalar, from = dtype_as_reals(src->dtype).scalar;
  copy->dst_size = scalar_size(to);
  copy->src_size = scalar_size(from);
  bool keeps_bits = copy->dst_size == copy->src_size && scalar_is_integer(to) && scalar_is_integer(from);
  copy->dst_type = to;
  copy->src_type = keeps_bits ? to : from;

  LoopNest *nest = &copy->nest;
  nest->dst = dst->data;
  nest->src = src->data;
  nest->ndim = 0;
  Axis lanes = {reals.lanes, copy->dst_size, copy->src_size};
  add_axis(nest, lanes);
  for (int axis = dst->shape.ndim - 1; axis >= 0; axis--)
    add_axis(nest, (Axis){dst->shape.extents[axis], dst->strides[axis], src->strides[axis]});
  if (nest->ndim == 0) nest->axes[nest->ndim++] = lanes;
  merge_axes(nest);
}

void fill_describe(Fill *fill, const Layout *dst, const Element *value) {
  int size = dtype_size(dst->dtype);
  memcpy(fill->pattern, value, sizeof fill->pattern);
  int period = 1;
  while (size % period || memcmp(fill->pattern, fill->pattern + period, (size_t)(size - period)) != 0)
    period++;
  fill->period = period;

  LoopNest outer = {.dst = dst->data};
  for (int axis = dst->shape.ndim - 1; axis >= 0; axis--)
    add_axis(&outer, (Axis){dst->shape.extents[axis], dst->strides[axis], 0});
  fill->nest = (LoopNest){.dst = outer.dst, .ndim = outer.ndim + 1, .axes = {{size, 1, 0}}};
  memcpy(fill->nest.axes + 1, outer.axes, (size_t)outer.ndim * sizeof(Axis));
  merge_axes(&fill->nest);
}

int64_t nest_count(const LoopNest *nest) {
  int64_t count = 1;
  for (int i = 0; i < nest->ndim; i++) count *= nest->axes[i].extent;
  return count;
}

int nest_source_axis(const LoopNest *nest) {
  int best = 0;
  for (int i = 1; i < nest->ndim; i++) {
    int64_t stride = abs64(nest->axes[i].src), least = abs64(nest->axes[best].src);
    if (stride != 0 && (least == 0 || stride < least)) best = i;
  }
  return best;
}

static void use_unit(Copy *copy, int unit) {
  LoopNest *nest = &copy->nest;
  nest->axes[0] = (Axis){nest->axes[0].extent * copy->dst_size / unit, unit, unit};
  copy->dst_size = copy->src_size = unit;
  if (nest->axes[0].extent == 1 && nest->ndim > 1)
    memmove(nest->axes, nest->axes + 1, (size_t)--nest->ndim * sizeof(Axis));
}

void copy_use_bytes(Copy *copy) {
  if (!copy_converts(copy) && copy_has_dense_rows(copy)) use_unit(copy, 1);
}

void copy_use_widest_unit(Copy *copy) {
  if (copy_converts(copy) || !copy_has_dense_rows(copy)) return;
  const LoopNest *nest = &copy->nest;
  uint64_t bits =
      (uintptr_t)nest->dst | (uintptr_t)nest->src | (uint64_t)(nest->axes[0].extent * copy->dst_size);
  for (int i = 1; i < nest->ndim; i++) bits |= (uint64_t)(nest->axes[i].dst | nest->axes[i].src);
  use_unit(copy, common_alignment(bits, 16));
}
