// Threads that share one host-side task. They call neither Lua nor a back end.
#pragma once

typedef struct Workers Workers;

// Sized from the cores that the process may use, so there may be no threads. NULL without memory.
Workers *workers_create(void);
void workers_destroy(Workers *workers);
int workers_count(const Workers *workers);

// Has up to `threads` threads call `task`. Those that are late for workers_finish do not call it. If another
// thread has started a task, this first waits for that thread to finish it.
void workers_start(Workers *workers, int threads, void (*task)(void *), void *argument);
void workers_finish(Workers *workers);
