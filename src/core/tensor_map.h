// Tensor maps, which describe a buffer to a kernel's bulk copies. Like a texture, one does not keep its
// source alive.
#pragma once

#include "core/storage.h"

typedef struct {
  Resource resource;
  char bytes[TENSOR_MAP_BYTES];
} TensorMap;

// `format` holds the options, and this fills in the rest. An error names the rule that is broken.
Status tensor_map_create(const View *view, const Shape *box, TensorMapFormat format, TensorMap **map);
