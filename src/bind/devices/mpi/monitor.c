// Keeps ranks from waiting for one that has ended. Each rank counts its calls, and tells the others its
// counts when it leaves. A thread compares them with its own: a call beyond them can never be answered.
//
// For example, rank 1 raises an error after its third allreduce, and sends the count 3. Rank 0 has started a
// fourth, which can never finish, so its thread ends the job with a message that names rank 1.
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "bind/devices/mpi/job.h"

enum { PAUSE_MICROSECONDS = 5000 };
enum { WITH_ALL, SENDS, RECEIVES, COUNTS };

typedef struct {
  atomic_llong sends, receives; // of ours, to it and from it
  bool has_left;
  int64_t theirs[COUNTS];
} Peer;

static Peer *peers;
static atomic_llong calls_with_all;
static _Atomic(FindProblem *) find_network_problem;
static atomic_bool has_left;
static pthread_t thread;

void end_job(const char *format, ...) {
  char reason[1200];
  va_list args;
  va_start(args, format);
  vsnprintf(reason, sizeof reason, format, args);
  va_end(args);
  fflush(stdout);
  fprintf(stderr, "lua-cuda: rank %d of %d ends the job: %s\n", job.rank, job.size, reason);
  MPI_Abort(MPI_COMM_WORLD, 1);
  _exit(1);
}

void check_mpi(int result) {
  if (result == MPI_SUCCESS) return;
  char text[MPI_MAX_ERROR_STRING];
  int length;
  MPI_Error_string(result, text, &length);
  end_job("MPI failed: %s", text);
}

void monitor_count(int to, int from) {
  if (to != NO_RANK) peers[to].sends++;
  if (from != NO_RANK) peers[from].receives++;
  if (to == NO_RANK && from == NO_RANK) calls_with_all++;
}

void monitor_watch(FindProblem *find_problem) { find_network_problem = find_problem; }

// Gives how many have arrived.
static int read_farewells(void) {
  for (int count = 0;; count++) {
    int has_arrived;
    MPI_Status status;
    check_mpi(MPI_Iprobe(MPI_ANY_SOURCE, 0, job.farewells, &has_arrived, &status));
    if (!has_arrived) return count;
    Peer *peer = &peers[status.MPI_SOURCE];
    check_mpi(MPI_Recv(peer->theirs, COUNTS, MPI_INT64_T, status.MPI_SOURCE, 0, job.farewells, &status));
    peer->has_left = true;
  }
}

static void compare_counts(void) {
  for (int rank = 0; rank < job.size; rank++) {
    const Peer *peer = &peers[rank];
    if (!peer->has_left) continue;
    if (calls_with_all > peer->theirs[WITH_ALL])
      end_job("rank %d has ended without a call that all ranks must make", rank);
    if (peer->receives > peer->theirs[SENDS])
      end_job("rank %d has ended without sending what rank %d awaits", rank, job.rank);
    if (peer->sends > peer->theirs[RECEIVES])
      end_job("rank %d has ended without receiving what rank %d sent", rank, job.rank);
  }
}

static void *run(void *unused) {
  (void)unused;
  for (int remaining = job.size - 1;; usleep(PAUSE_MICROSECONDS)) {
    bool counts_are_final = has_left;
    remaining -= read_farewells();
    compare_counts();
    if (remaining == 0 && counts_are_final) return NULL;
    FindProblem *find_problem = find_network_problem;
    const char *problem = find_problem ? find_problem() : NULL;
    if (problem) end_job("NCCL failed: %s", problem);
  }
}

void monitor_start(void) {
  peers = calloc((size_t)job.size, sizeof *peers);
  if (!peers || thread_start(&thread, run, NULL) != 0) end_job("it cannot start a thread");
}

// Messages this short do not wait for their receiver, whose monitor is reading in any case.
void monitor_leave(void) {
  if (has_left) return;
  for (int rank = 0; rank < job.size; rank++) {
    int64_t counts[COUNTS] = {calls_with_all, peers[rank].sends, peers[rank].receives};
    if (rank != job.rank) check_mpi(MPI_Send(counts, COUNTS, MPI_INT64_T, rank, 0, job.farewells));
  }
  has_left = true;
}

void monitor_finish(void) {
  monitor_leave();
  pthread_join(thread, NULL);
  check_mpi(MPI_Barrier(job.farewells)); // until here, another rank's work may still need this process
}
