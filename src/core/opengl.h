// OpenGL objects that are registered with a device, and their memory while it is mapped.
#pragma once

#include "core/array.h"

typedef struct {
  Resource resource;
  NativeGlResource *native;
  bool image;
} Registration;

Status gl_register(Device *device, const GlObject *object, Registration **registration);
// Gives a Storage of `*bytes`, or an Array for an image. Releasing it waits for its uses, and unmaps it.
Status gl_map(Registration *registration, Stream *stream, Resource **mapped, int64_t *bytes);
