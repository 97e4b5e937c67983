// Learning that work has ended without waiting for it, as an event loop must.
#pragma once

#include "core/storage.h"

// Whether the queued writes to the view have run.
Status view_is_written(const View *view, bool *done);
Status event_record_after_writes(Event *event, const View *view);

// An eventfd that is readable once the event has happened or its device is lost. The event owns it.
Status event_descriptor(Event *event, int *number);
// These go round each recording, and do nothing for an event without a descriptor.
void event_disarm(Event *event);
Status event_arm(Event *event);
void event_drop_descriptor(Event *event);
void descriptors_close(Device *device);
