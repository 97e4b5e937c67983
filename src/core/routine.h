// Calls of a back end's routines, ordered like all other work.
#pragma once

#include "core/order.h"

// Opens the back end's library of this name.
Status routine_open_library(const Device *device, const char *name, const char *path);
Status routine_find(const Device *device, const char *name, const Routine **routine);

// `accesses` names all that the routine reads and writes. If the routine prepares, it has room for these
// more.
enum { PREPARED_ACCESSES = 2 };
Status routine_submit(Stream *stream, RoutineCall call, Access *accesses, int count);
