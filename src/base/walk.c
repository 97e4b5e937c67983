#include "base/walk.h"

#include <string.h>

static void add_axis(Walk *walk, Axis axis) {
  if (axis.extent == 1) return;
  if (axis.dst < 0) {
    walk->dst += (axis.extent - 1) * axis.dst;
    if (axis.src) walk->src += (axis.extent - 1) * axis.src;
    axis = (Axis){axis.extent, -axis.dst, -axis.src};
  }
  int at = walk->ndim++;
  for (; at > 0 && walk->axes[at - 1].dst > axis.dst; at--) walk->axes[at] = walk->axes[at - 1];
  walk->axes[at] = axis;
}

static void merge_axes(Walk *walk) {
  int kept = 0;
  for (int i = 1; i < walk->ndim; i++) {
    Axis *inner = &walk->axes[kept], outer = walk->axes[i];
    if (outer.dst == inner->dst * inner->extent && outer.src == inner->src * inner->extent)
      inner->extent *= outer.extent;
    else
      walk->axes[++kept] = outer;
  }
  walk->ndim = kept + 1;
}

void copy_describe(Copy *copy, const Layout *dst, const Layout *src) {
  DType reals = dtype_as_reals(dst->dtype);
  Scalar to = reals.scalar, from = dtype_as_reals(src->dtype).scalar;
  copy->dst_size = scalar_size(to);
  copy->src_size = scalar_size(from);
  bool keeps_bits = copy->dst_size == copy->src_size && scalar_is_integer(to) && scalar_is_integer(from);
  copy->dst_type = to;
  copy->src_type = keeps_bits ? to : from;

  Walk *walk = &copy->walk;
  walk->dst = dst->data;
  walk->src = src->data;
  walk->ndim = 0;
  Axis lanes = {reals.lanes, copy->dst_size, copy->src_size};
  add_axis(walk, lanes);
  for (int axis = dst->shape.ndim - 1; axis >= 0; axis--)
    add_axis(walk, (Axis){dst->shape.extents[axis], dst->strides[axis], src->strides[axis]});
  if (walk->ndim == 0) walk->axes[walk->ndim++] = lanes;
  merge_axes(walk);
}

void fill_describe(Fill *fill, const Layout *dst, const Element *value) {
  int size = dtype_size(dst->dtype);
  memcpy(fill->pattern, value, sizeof fill->pattern);
  int period = 1;
  while (size % period || memcmp(fill->pattern, fill->pattern + period, (size_t)(size - period)) != 0)
    period++;
  fill->period = period;

  Walk outer = {.dst = dst->data};
  for (int axis = dst->shape.ndim - 1; axis >= 0; axis--)
    add_axis(&outer, (Axis){dst->shape.extents[axis], dst->strides[axis], 0});
  fill->walk = (Walk){.dst = outer.dst, .ndim = outer.ndim + 1, .axes = {{size, 1, 0}}};
  memcpy(fill->walk.axes + 1, outer.axes, (size_t)outer.ndim * sizeof(Axis));
  merge_axes(&fill->walk);
}

int64_t walk_count(const Walk *walk) {
  int64_t count = 1;
  for (int i = 0; i < walk->ndim; i++) count *= walk->axes[i].extent;
  return count;
}

int walk_source_axis(const Walk *walk) {
  int best = 0;
  for (int i = 1; i < walk->ndim; i++) {
    int64_t stride = abs64(walk->axes[i].src), least = abs64(walk->axes[best].src);
    if (stride != 0 && (least == 0 || stride < least)) best = i;
  }
  return best;
}

static void use_unit(Copy *copy, int unit) {
  Walk *walk = &copy->walk;
  walk->axes[0] = (Axis){walk->axes[0].extent * copy->dst_size / unit, unit, unit};
  copy->dst_size = copy->src_size = unit;
  if (walk->axes[0].extent == 1 && walk->ndim > 1)
    memmove(walk->axes, walk->axes + 1, (size_t)--walk->ndim * sizeof(Axis));
}

void copy_use_bytes(Copy *copy) {
  if (!copy_converts(copy) && copy_has_dense_rows(copy)) use_unit(copy, 1);
}

void copy_use_widest_unit(Copy *copy) {
  if (copy_converts(copy) || !copy_has_dense_rows(copy)) return;
  const Walk *walk = &copy->walk;
  uint64_t bits =
      (uintptr_t)walk->dst | (uintptr_t)walk->src | (uint64_t)(walk->axes[0].extent * copy->dst_size);
  for (int i = 1; i < walk->ndim; i++) bits |= (uint64_t)(walk->axes[i].dst | walk->axes[i].src);
  use_unit(copy, common_alignment(bits, 16));
}
