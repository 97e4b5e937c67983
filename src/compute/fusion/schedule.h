// Decides which kernels the pending graph becomes, and in what order. A caller first marks the nodes that it
// needs in memory, and then takes kernels from schedule_next until none is marked.
#pragma once

#include "compute/fusion/fusion.h"

// Each of these gives whether it marked any.

// Every store, and every result that the script may use.
bool need_all(PendingGraph *pending);
// What must be queued before other work makes this use of a resource: all of it, or only the `part`.
bool need_before_use(PendingGraph *pending, const Resource *resource, const Layout *part, Use use);
// After a failure, so that what was marked is not queued for no reason.
void need_nothing(PendingGraph *pending);

// Gives the bytes of the needed results. The script may never use them, so many bytes justify a collection.
int64_t unasked_bytes(const PendingGraph *pending);

// Gives the next kernel, or false when nothing is needed. It may mark more.
bool schedule_next(PendingGraph *pending, Fusion *fusion);
// Notes that the fusion's kernel has been queued. `made` is as fusion_lay_out has it.
void schedule_finish(PendingGraph *pending, const Fusion *fusion, Storage *const *made);
