// The one fill and the one copy, for any layouts, dtypes, memories and devices.
#pragma once

#include "core/storage.h"

Status view_fill(const View *dst, const Element *value, Stream *stream);
// `dst` is packed.
Status view_sequence(const View *dst, Sequence sequence, Stream *stream);

// Broadcasts and converts `src`. `stream` is on the destination's device, or the source's for a download.
Status view_copy(const View *dst, const View *src, Stream *stream);
// Copies into the host's memory, waiting only for the work that wrote `src`.
Status view_read(const Layout *dst, const View *src);

// One copy command, between views of equal shape that the stream's device can reach.
Status copy_queue(const View *dst, const View *src, Stream *stream);
