// The routines that carry buffers between ranks. MPI's and NCCL's take the same arguments.
#pragma once

#include "backend/command.h"

// Buffers are packed. Each call first names a buffer that it only pretends to write, which keeps the calls of
// all streams in program order.
enum { ALLREDUCE_DATA = 1, ALLREDUCE_OPERATION };
enum { BROADCAST_DATA = 1, BROADCAST_ROOT };
enum { ALLGATHER_ALL = 1, ALLGATHER_OWN };
enum { SEND_DATA = 1, SEND_RANK, RECEIVE_DATA, RECEIVE_RANK };
enum { AGREE_HOST_CALL = 1 }; // the address of a HostCall, which a GPU's queue waits for

typedef struct {
  void (*function)(void *argument);
  void *argument;
} HostCall;

enum { NO_RANK = -1 }; // that side is skipped, and has no buffer
enum { REDUCE_SUM, REDUCE_PRODUCT, REDUCE_MIN, REDUCE_MAX };

static inline int integer_at(const RoutineCall *call, int index) {
  return (int)call->arguments[index].integer;
}

// Gives a failure that has happened in the background, or NULL. Any thread may call it.
typedef const char *FindProblem(void);

enum { NETWORK_ID_BYTES = 128 };
typedef struct {
  char bytes[NETWORK_ID_BYTES];
} NetworkId;

// How the GPUs of a job find each other. One rank makes the id, and all join with it.
typedef struct {
  Status (*make_id)(Context *context, NetworkId *id);
  Status (*join)(Context *context, const NetworkId *id, int rank, int size);
  FindProblem *find_problem;
} Network;
