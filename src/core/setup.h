// What libraries keep for calls of one kind, such as cuFFT's plans. A device caches the latest few. Each is a
// resource, so queued work and graphs keep theirs after the cache has let go.
#pragma once

#include "backend/command.h"
#include "core/resource.h"

// Gives the call its setup and the size of its workspace. The resource is the cache's.
Status setup_find(Device *device, RoutineCall *call, Resource **resource);
void setups_release(Device *device);
