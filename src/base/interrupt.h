// Ctrl-C at the prompt, which ends a wait for the device and leaves the work running.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "base/error.h"

// Only on the prompt's thread, while it runs a statement.
extern _Thread_local bool interrupts_are_heeded;
extern atomic_bool interrupt_is_pending;

static inline bool is_interrupted(void) { return interrupt_is_pending && interrupts_are_heeded; }

#define interrupted() fail(ERR_DEVICE, "interrupted!")
static inline Status interrupt_status(void) { return is_interrupted() ? interrupted() : OK; }
