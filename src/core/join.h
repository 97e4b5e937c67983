// Copies buffers side by side into one.
#pragma once

#include "core/storage.h"

// `dst` is new and packed. The parts have its dtype and device, and together its shape along `axis`.
Status view_join(const View *dst, const View *parts, int64_t count, int axis, Stream *stream);
