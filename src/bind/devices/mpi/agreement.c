// Keeps ranks that disagree from moving data. The script announces each call that it queues, and goes on. The
// device's queue then waits for the other ranks' announcements, just before the call itself.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bind/devices/mpi/job.h"

typedef struct {
  char text[128];
} Description;

typedef struct Announced {
  struct Announced *next;
  MPI_Request request;
  int from; // NO_RANK for a call of all ranks
  Description own, theirs[];
} Announced;

struct Announcements {
  pthread_mutex_t lock;
  Announced *first, *last;
};

Announcements cpu_announcements = {.lock = PTHREAD_MUTEX_INITIALIZER};
Announcements gpu_announcements = {.lock = PTHREAD_MUTEX_INITIALIZER};

// A message this short does not wait for its receiver.
void announce_send(const char *text, int to) {
  Description sent = {0};
  snprintf(sent.text, sizeof sent.text, "%s", text);
  check_mpi(MPI_Send(&sent, sizeof sent, MPI_BYTE, to, 0, job.announcements));
}

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): another thread waits for the request.
void announce(Announcements *queue, const char *text, int from) {
  enum { BYTES = sizeof(Description) };
  Announced *call = calloc(1, sizeof *call + (size_t)(from == NO_RANK ? job.size : 1) * BYTES);
  if (!call) end_job("it is out of host memory");
  call->from = from;
  snprintf(call->own.text, BYTES, "%s", text);
  MPI_Comm all = job.announcements;
  if (from == NO_RANK)
    check_mpi(
        MPI_Iallgather(&call->own, BYTES, MPI_BYTE, call->theirs, BYTES, MPI_BYTE, all, &call->request));
  else
    check_mpi(MPI_Irecv(call->theirs, BYTES, MPI_BYTE, from, 0, all, &call->request));
  pthread_mutex_lock(&queue->lock);
  *(queue->first ? &queue->last->next : &queue->first) = call;
  queue->last = call;
  pthread_mutex_unlock(&queue->lock);
}

void await_agreement(void *announcements) {
  Announcements *queue = announcements;
  pthread_mutex_lock(&queue->lock);
  Announced *call = queue->first;
  if (call) queue->first = call->next;
  pthread_mutex_unlock(&queue->lock);
  if (!call) end_job("a call between ranks was run without being announced");
  check_mpi(MPI_Wait(&call->request, MPI_STATUS_IGNORE));
  for (int i = 0; i < (call->from == NO_RANK ? job.size : 1); i++) {
    const char *own = call->own.text, *theirs = call->theirs[i].text;
    if (strcmp(own, theirs) == 0) continue;
    if (call->from == NO_RANK)
      end_job("the ranks disagree: rank %d calls %s, and rank %d calls %s; " HOW_TO_CHECK, job.rank, own, i,
              theirs);
    end_job("the ranks disagree: rank %d sends %s, and rank %d receives %s; " HOW_TO_CHECK, call->from,
            theirs, job.rank, own);
  }
  free(call);
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)
