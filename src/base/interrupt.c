#include "base/interrupt.h"

_Thread_local bool interrupts_are_heeded;
atomic_bool interrupt_is_pending;
