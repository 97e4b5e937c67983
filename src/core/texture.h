// Texture and surface objects. One does not keep its source alive: each use names the source as well.
#pragma once

#include "core/array.h"

typedef struct {
  Resource resource;
  TextureHandle native;
  TextureFormat format;
  Access source; // valid only while the source lives, which the caller checks
} Texture;

// `format` holds the sampling options; these fill in the source. A level counts from 0.
enum { ALL_LEVELS = -1 };
Status texture_over_array(Array *array, int level, TextureFormat format, Texture **texture);
Status texture_over_view(const View *view, TextureFormat format, Texture **texture);

Status surface_over_array(Array *array, int level, Texture **surface);

// The views are packed, and on the texture's device. `lods` may be NULL.
Status texture_sample(Texture *texture, const View *dst, const View *points, const View *lods, int layer,
                      Stream *stream);
