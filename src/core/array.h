// CUDA arrays: memory in the texture units' own layout, reached only by copies, textures and surfaces.
#pragma once

#include "core/storage.h"

typedef struct {
  Resource resource;
  NativeArray *native;
  ArrayFormat format;
} Array;

// A box of one level of an array, or a run of its elements. The layout is that of a packed copy of all the
// levels at the Array's own address, so that views of arrays are made as views of buffers are.
typedef struct {
  Array *array;
  Layout layout;
} ArrayView;

// `limits` starts the names of the attributes that bound `count` sizes, such as "maximum_texture2d".
Status texture_check_size(const Device *device, const char *limits, const char *const *names,
                          const int64_t *sizes, int count);

// Fills in the sizes of a format that has its dtype, and says whether it is layered and a cubemap.
Status array_describe(const Shape *shape, ArrayFormat *format);
// Down to a single texel.
int array_most_levels(const ArrayFormat *format);
// These count levels from 0.
Layout array_level_layout(Array *array, int level);
int array_level_of(const ArrayView *part);
Status array_native_level(const Array *array, int level, NativeArray **native);

// `filled_on` is NULL unless all of the array is about to be written, which lets a graph reuse an old one.
Status array_create(Device *device, const ArrayFormat *format, const Stream *filled_on, Array **array);

// `stream` is on the device that carries out the copy, as for buffers.
Status array_write(const ArrayView *dst, const View *src, Stream *stream);
Status array_read(const View *dst, const ArrayView *src, Stream *stream);
Status array_copy(const ArrayView *dst, const ArrayView *src, Stream *stream);
Status array_fill(const ArrayView *dst, const Element *value, Stream *stream);
