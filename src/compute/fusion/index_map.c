#include "compute/fusion/index_map.h"

#include <string.h>

IndexMap index_map_over(const Space *space, unsigned axes) {
  IndexMap map = {0};
  int64_t step = 1;
  for (int axis = space->count - 1; axis >= 0; axis--) {
    if (!(axes >> axis & 1)) continue;
    map.steps[axis] = step;
    step *= space->extents[axis];
  }
  return map;
}

unsigned index_map_axes(const IndexMap *map) {
  unsigned axes = 0;
  for (int axis = 0; axis < SPACE_AXES; axis++) axes |= (unsigned)(map->steps[axis] != 0) << axis;
  return axes;
}

bool index_maps_equal(const IndexMap *a, const IndexMap *b) { return memcmp(a, b, sizeof *a) == 0; }

// A flat index is a number with a digit for each run of evenly spaced elements.
typedef struct {
  int64_t weight, extent, stride;
} Digit;

static int list_digits(const Layout *layout, Digit *digits) {
  int count = 0;
  int64_t weight = 1;
  for (int axis = layout->shape.ndim - 1; axis >= 0; axis--) {
    int64_t extent = layout->shape.extents[axis], stride = layout->strides[axis];
    if (extent == 1) continue;
    if (count > 0 && stride == digits[count - 1].stride * digits[count - 1].extent)
      digits[count - 1].extent *= extent;
    else
      digits[count++] = (Digit){weight, extent, stride};
    weight *= extent;
  }
  return count;
}

// False if the digit would carry into the next.
static bool add_digit(const Space *space, const IndexMap *indices, Digit digit, IndexMap *bytes) {
  int64_t first = indices->offset / digit.weight % digit.extent, low = first, high = first;
  bytes->offset += first * digit.stride;
  for (int axis = 0; axis < SPACE_AXES; axis++) {
    if (indices->steps[axis] == 0) continue;
    int64_t step = indices->steps[axis] / digit.weight % digit.extent;
    *(step < 0 ? &low : &high) += step * (space->extents[axis] - 1);
    bytes->steps[axis] += step * digit.stride;
  }
  return low >= 0 && high < digit.extent;
}

bool map_into(const Space *space, const IndexMap *indices, const Layout *layout, IndexMap *bytes) {
  Digit digits[MAX_AXES];
  int count = list_digits(layout, digits);
  if (count == 1) { // the usual case, which needs no division
    bytes->offset = indices->offset * digits[0].stride;
    for (int axis = 0; axis < SPACE_AXES; axis++)
      bytes->steps[axis] = indices->steps[axis] * digits[0].stride;
    return true;
  }
  *bytes = (IndexMap){0};
  for (int i = 0; i < count; i++)
    if (!add_digit(space, indices, digits[i], bytes)) return false;
  return true;
}

static bool divide_exactly(int64_t *value, int by) {
  if (*value == 0) return true;
  bool is_exact = *value % by == 0;
  *value /= by;
  return is_exact;
}

bool index_map_divide(IndexMap *map, int element_bytes) {
  for (int axis = 0; axis < SPACE_AXES; axis++)
    if (!divide_exactly(&map->steps[axis], element_bytes)) return false;
  return divide_exactly(&map->offset, element_bytes);
}
