// The CPU device's messages. MPI counts in ints, so large buffers go in pieces.
#include <string.h>

#include "bind/devices/mpi/job.h"

#define PIECE_BYTES GIB

static int piece_at(int64_t done, int64_t bytes) { return (int)min64(bytes - done, PIECE_BYTES); }

static MPI_Datatype type_of(int scalar) {
  switch (scalar) {
    case U8: return MPI_UINT8_T;
    case I32: return MPI_INT32_T;
    case U32: return MPI_UINT32_T;
    case I64: return MPI_INT64_T;
    case U64: return MPI_UINT64_T;
    case F32: return MPI_FLOAT;
    default: return MPI_DOUBLE;
  }
}

static MPI_Op operation_of(int operation) {
  switch (operation) {
    case REDUCE_SUM: return MPI_SUM;
    case REDUCE_PRODUCT: return MPI_PROD;
    case REDUCE_MIN: return MPI_MIN;
    default: return MPI_MAX;
  }
}

static Status allreduce(Context *context, NativeStream *stream, const RoutineCall *call) {
  (void)context;
  (void)stream;
  const Layout *data = buffer_at(call, ALLREDUCE_DATA);
  int64_t bytes = layout_bytes(data);
  for (int64_t done = 0; done < bytes; done += PIECE_BYTES)
    check_mpi(MPI_Allreduce(MPI_IN_PLACE, data->data + done, piece_at(done, bytes) / dtype_size(data->dtype),
                            type_of(data->dtype.scalar), operation_of(integer_at(call, ALLREDUCE_OPERATION)),
                            job.data));
  return OK;
}

static void broadcast_bytes(char *data, int64_t bytes, int root) {
  for (int64_t done = 0; done < bytes; done += PIECE_BYTES)
    check_mpi(MPI_Bcast(data + done, piece_at(done, bytes), MPI_BYTE, root, job.data));
}

static Status broadcast(Context *context, NativeStream *stream, const RoutineCall *call) {
  (void)context;
  (void)stream;
  const Layout *data = buffer_at(call, BROADCAST_DATA);
  broadcast_bytes(data->data, layout_bytes(data), integer_at(call, BROADCAST_ROOT));
  return OK;
}

static Status allgather(Context *context, NativeStream *stream, const RoutineCall *call) {
  (void)context;
  (void)stream;
  const Layout *own = buffer_at(call, ALLGATHER_OWN);
  char *all = buffer_at(call, ALLGATHER_ALL)->data;
  int64_t bytes = layout_bytes(own);
  if (bytes <= PIECE_BYTES) {
    check_mpi(MPI_Allgather(own->data, (int)bytes, MPI_BYTE, all, (int)bytes, MPI_BYTE, job.data));
    return OK;
  }
  memcpy(all + job.rank * bytes, own->data, (size_t)bytes);
  for (int rank = 0; rank < job.size; rank++) broadcast_bytes(all + rank * bytes, bytes, rank);
  return OK;
}

typedef struct {
  char *data;
  int bytes, rank;
} Piece;

static Piece piece_of(const RoutineCall *call, int data, int rank, int64_t done) {
  if (integer_at(call, rank) == NO_RANK) return (Piece){.rank = MPI_PROC_NULL};
  const Layout *layout = buffer_at(call, data);
  if (done > layout_bytes(layout)) return (Piece){.rank = MPI_PROC_NULL};
  return (Piece){layout->data + done, piece_at(done, layout_bytes(layout)), integer_at(call, rank)};
}

static Status send_receive(Context *context, NativeStream *stream, const RoutineCall *call) {
  (void)context;
  (void)stream;
  for (int64_t done = 0;; done += PIECE_BYTES) {
    Piece out = piece_of(call, SEND_DATA, SEND_RANK, done),
          in = piece_of(call, RECEIVE_DATA, RECEIVE_RANK, done);
    if (out.rank == MPI_PROC_NULL && in.rank == MPI_PROC_NULL) return OK;
    check_mpi(MPI_Sendrecv(out.data, out.bytes, MPI_BYTE, out.rank, 0, in.data, in.bytes, MPI_BYTE, in.rank,
                           0, job.data, MPI_STATUS_IGNORE));
  }
}

static Status agree(Context *context, NativeStream *stream, const RoutineCall *call) {
  (void)context, (void)stream, (void)call;
  await_agreement(&cpu_announcements);
  return OK;
}

const Routine MESSAGE_ROUTINES[] = {{.name = "agree", .run = agree},
                                    {.name = "allreduce", .run = allreduce},
                                    {.name = "broadcast", .run = broadcast},
                                    {.name = "allgather", .run = allgather},
                                    {.name = "send_receive", .run = send_receive},
                                    {0}};
