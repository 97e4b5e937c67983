// The private module cuda.libmpi. It is apart from the core because each maker's MPI has a binary interface
// of its own.
#pragma once

#include <mpi.h>

#include "backend/backend.h"

// Each kind of traffic has a thread of its own, and so a communicator.
typedef struct {
  int rank, size;
  MPI_Comm data;          // the CPU device's routines
  MPI_Comm control;       // the script's waiting calls
  MPI_Comm announcements; // the descriptions of the calls that do not wait
  MPI_Comm farewells;     // the monitor
} Job;

extern Job job;

// routines.c
extern const Routine MESSAGE_ROUTINES[];

// agreement.c

// The calls that a device's queue has yet to reach, in order.
typedef struct Announcements Announcements;
extern Announcements cpu_announcements, gpu_announcements;

// `text` describes a call of all ranks, if `from` is NO_RANK, or else what is received.
void announce(Announcements *queue, const char *text, int from);
void announce_send(const char *text, int to);
// Ends the job unless the other ranks agree on the first call of these Announcements.
void await_agreement(void *announcements);

// monitor.c

// Prints the reason, and ends every rank.
__attribute__((format(printf, 1, 2), noreturn)) void end_job(const char *format, ...);
// The others cannot go on without this rank, so a failure of MPI ends the job.
void check_mpi(int result);

void monitor_start(void);
void monitor_watch(FindProblem *find_problem);
// A call is counted before it is made, since it may block. With NO_RANK on both sides it is one of all ranks.
void monitor_count(int to, int from);
// Tells the others that this rank will make no more calls.
void monitor_leave(void);
// Leaves, and waits until all ranks have.
void monitor_finish(void);
