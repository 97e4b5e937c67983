// Texture and surface objects. One does not keep its source alive: each use names the source as well.
#pragma once

#include "core/array.h"

typedef struct {
  Resource resource;
  TextureHandle native;
  TextureFormat format;
  Access source; // valid only while the source lives, which the caller checks
} Texture;

// `format` holds the sampling options; these fill in the source.
Status texture_over_array(Array *array, TextureFormat format, Texture **texture);
Status texture_over_view(const View *view, TextureFormat format, Texture **texture);

Status surface_over_array(Array *array, Texture **surface);

// `points` and `dst` are packed, and on the texture's device.
Status texture_sample(Texture *texture, const View *dst, const View *points, int layer, Stream *stream);
