// Files to and from contiguous host buffers. A fault of the file is ERR_INVALID.
#pragma once

#include "core/storage.h"

// Each waits for the queued work that conflicts with it.
Status file_read(int descriptor, int64_t offset, const View *dst);
Status file_write(int descriptor, int64_t offset, const View *src);
