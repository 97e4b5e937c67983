// Calls of a back end's routines, ordered like all other work.
#pragma once

#include "core/order.h"

Status routine_find(const Device *device, const char *name, const Routine **routine);
// `accesses` names all that the routine reads and writes, its workspace too.
Status routine_submit(Stream *stream, RoutineCall call, const Access *accesses, int count);
