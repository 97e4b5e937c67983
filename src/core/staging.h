// Moves data between pageable memory and a device through a ring of pinned slots. Worker threads copy
// between the host's memory and the slots while the device converts and rearranges on its side.
#pragma once

#include "core/storage.h"

// The shapes are equal and not empty. Both are finished with the host's memory on return.
Status staging_upload(const View *dst, const Layout *src, Stream *stream);
Status staging_download(const Layout *dst, const View *src, Stream *stream);

// A source that is not memory. `read` fills a slot with one piece of the source's layout, on any thread.
typedef struct {
  void (*read)(void *context, const Layout *slot, const Layout *piece);
  void *context;
} PieceReader;

Status staging_upload_from(const View *dst, const Layout *src, const PieceReader *reader, Stream *stream);
