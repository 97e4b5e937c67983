// Files to and from contiguous host buffers. A fault of the file is ERR_INVALID.
#pragma once

#include "core/storage.h"

// Each waits for the queued work that conflicts with it.
Status file_read(int descriptor, int64_t offset, const View *dst);
// The write goes on in a thread of its own. Releasing it waits for that.
Status file_start_write(int descriptor, int64_t offset, const View *src, Resource **write);
Status file_finish_write(Resource *write);
