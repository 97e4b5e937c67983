// CUDA arrays: memory in the texture units' own layout, reached only by copies, textures and surfaces.
#pragma once

#include "core/storage.h"

typedef struct {
  Resource resource;
  NativeArray *native;
  ArrayFormat format;
} Array;

// A box of an array, or a run of its elements. The layout is that of a packed copy of the whole array
// at the Array's own address, so that views of arrays are made as views of buffers are.
typedef struct {
  Array *array;
  Layout layout;
} ArrayView;

// `limits` starts the names of the attributes that bound `count` sizes, such as "maximum_texture2d".
Status texture_check_size(const Device *device, const char *limits, const char *const *names,
                          const int64_t *sizes, int count);

Status array_describe(const Shape *shape, DType dtype, bool layered, ArrayFormat *format);
// `filled_on` is NULL unless all of the array is about to be written, which lets a graph reuse an old one.
Status array_create(Device *device, const ArrayFormat *format, const Stream *filled_on, Array **array);

// `stream` is on the device that carries out the copy, as for buffers.
Status array_write(const ArrayView *dst, const View *src, Stream *stream);
Status array_read(const View *dst, const ArrayView *src, Stream *stream);
Status array_copy(const ArrayView *dst, const ArrayView *src, Stream *stream);
Status array_fill(const ArrayView *dst, const Element *value, Stream *stream);
