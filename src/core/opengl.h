// OpenGL objects that are registered with a device, and their memory while it is mapped.
#pragma once

#include "core/array.h"

typedef struct {
  Resource resource;
  NativeGlResource *native;
  bool image;
} Registration;

// The ids of the GPUs behind the current OpenGL context.
Status gl_find_devices(const Device *device, int *ids, int room, int *count);
Status gl_register(Device *device, const GlObject *object, Registration **registration);
// Gives a Storage of `*bytes`, or an Array for an image. Releasing it waits for its uses, and unmaps it.
Status gl_map(Registration *registration, Stream *stream, Resource **mapped, int64_t *bytes);
