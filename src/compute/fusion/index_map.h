// An index map says where each point of a kernel's axes lies in some value, through any chain of views. It is
// affine: the transpose of a 3 by 4 result has the steps 1 and 4 in that result's flat indices.
#pragma once

#include "base/layout.h"

// The inner axis is that of a short reduction inside another, and is not among the `count` axes.
enum { INNER_AXIS = MAX_AXES, SPACE_AXES };

typedef struct {
  int count;
  int64_t extents[SPACE_AXES]; // those that are not in use are 1, and no map moves along an axis of 1
} Space;

// offset + steps[0] * x0 + steps[1] * x1 + ...
typedef struct {
  int64_t offset, steps[SPACE_AXES];
} IndexMap;

// Counts the points of the chosen axes in row-major order. Bit k of `axes` stands for axis k.
IndexMap index_map_over(const Space *space, unsigned axes);
// The axes along which it moves.
unsigned index_map_axes(const IndexMap *map);
bool index_maps_equal(const IndexMap *a, const IndexMap *b);

// From flat indices in the layout's shape to bytes from its first element. False if those are not evenly
// spaced, as in a broadcast that has been flattened.
bool map_into(const Space *space, const IndexMap *indices, const Layout *layout, IndexMap *bytes);
// From bytes to elements. False if some point lies inside an element.
bool index_map_divide(IndexMap *map, int element_bytes);
