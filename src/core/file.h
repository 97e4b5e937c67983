// Files to and from contiguous host buffers, and to the device. A fault of the file is ERR_INVALID.
#pragma once

#include "base/codec.h"
#include "core/storage.h"

// Each waits for the queued work that conflicts with it.
Status file_read(int descriptor, int64_t offset, const View *dst);
// Into any view of device memory that is not empty, from row-major elements that a copy can convert.
Status file_upload(int descriptor, int64_t offset, DType stored, const View *dst, Stream *stream);

// Of plain bytes, from the offset that is their first number.
Codec file_read_codec, file_parallel_read_codec, file_write_codec;
