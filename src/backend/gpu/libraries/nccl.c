// Messages between GPUs, by NCCL. A process has one communicator, which lasts until it exits: to destroy one
// waits for the other ranks, and for every graph that has used it.
#include "backend/gpu/libraries/common.h"

enum { NCCL_BYTE = 1, IN_PROGRESS = 7 };

static struct {
  int (*GetUniqueId)(NetworkId *id);
  int (*CommInitRank)(void **communicator, int size, NetworkId id, int rank);
  int (*CommGetAsyncError)(void *communicator, int *result);
  const char *(*GetErrorString)(int result);
  int (*AllReduce)(const void *in, void *out, size_t count, int type, int operation, void *, NativeStream *);
  int (*Broadcast)(const void *in, void *out, size_t count, int type, int root, void *, NativeStream *);
  int (*AllGather)(const void *in, void *out, size_t count, int type, void *, NativeStream *);
  int (*Send)(const void *data, size_t count, int type, int rank, void *, NativeStream *);
  int (*Recv)(void *data, size_t count, int type, int rank, void *, NativeStream *);
  int (*GroupStart)(void);
  int (*GroupEnd)(void);
} nccl;

static void *communicator;

static Status check(int result) {
  if (result == 0) return OK;
  return fail(ERR_DEVICE, "NCCL failed: %s", nccl.GetErrorString(result));
}

static Status make_id(Context *context, NetworkId *id) {
  return GPU_DO(context, check(nccl.GetUniqueId(id)));
}

static Status join(Context *context, const NetworkId *id, int rank, int size) {
  return GPU_DO(context, check(nccl.CommInitRank(&communicator, size, *id, rank)));
}

static const char *find_problem(void) {
  int state = 0, result = nccl.CommGetAsyncError(communicator, &state);
  if (result) return nccl.GetErrorString(result);
  return state && state != IN_PROGRESS ? nccl.GetErrorString(state) : NULL;
}

static size_t bytes_at(const RoutineCall *call, int index) {
  return (size_t)layout_bytes(buffer_at(call, index));
}

static Status allreduce(Context *context, NativeStream *stream, const RoutineCall *call) {
  static const int types[SCALAR_COUNT] = {[I8] = 0,  [U8] = 1,  [I32] = 2, [U32] = 3, [I64] = 4,
                                          [U64] = 5, [F16] = 6, [F32] = 7, [F64] = 8, [BF16] = 9};
  static const int operations[] = {
      [REDUCE_SUM] = 0, [REDUCE_PRODUCT] = 1, [REDUCE_MAX] = 2, [REDUCE_MIN] = 3};
  (void)context;
  const Layout *data = buffer_at(call, ALLREDUCE_DATA);
  return check(nccl.AllReduce(data->data, data->data, (size_t)shape_count(&data->shape),
                              types[data->dtype.scalar], operations[integer_at(call, ALLREDUCE_OPERATION)],
                              communicator, stream));
}

static Status broadcast(Context *context, NativeStream *stream, const RoutineCall *call) {
  (void)context;
  char *data = buffer_at(call, BROADCAST_DATA)->data;
  return check(nccl.Broadcast(data, data, bytes_at(call, BROADCAST_DATA), NCCL_BYTE,
                              integer_at(call, BROADCAST_ROOT), communicator, stream));
}

static Status allgather(Context *context, NativeStream *stream, const RoutineCall *call) {
  (void)context;
  return check(nccl.AllGather(buffer_at(call, ALLGATHER_OWN)->data, buffer_at(call, ALLGATHER_ALL)->data,
                              bytes_at(call, ALLGATHER_OWN), NCCL_BYTE, communicator, stream));
}

// In a group the two sides run at once, so a ring cannot deadlock.
static Status send_receive(Context *context, NativeStream *stream, const RoutineCall *call) {
  (void)context;
  int to = integer_at(call, SEND_RANK), from = integer_at(call, RECEIVE_RANK), result = 0;
  TRY(check(nccl.GroupStart()));
  if (to != NO_RANK)
    result = nccl.Send(buffer_at(call, SEND_DATA)->data, bytes_at(call, SEND_DATA), NCCL_BYTE, to,
                       communicator, stream);
  if (from != NO_RANK && !result)
    result = nccl.Recv(buffer_at(call, RECEIVE_DATA)->data, bytes_at(call, RECEIVE_DATA), NCCL_BYTE, from,
                       communicator, stream);
  int ended = nccl.GroupEnd();
  return check(result ? result : ended);
}

static Status agree(Context *context, NativeStream *stream, const RoutineCall *call) {
  const HostCall *host = (const HostCall *)(intptr_t)call->arguments[AGREE_HOST_CALL].integer;
  return gpu_check(context, cu.LaunchHostFunc((CUstream)stream, host->function, host->argument),
                   "a call between ranks");
}

// clang-format off
#define ONE(name) {"nccl" #name, &nccl.name, false}
static const LibrarySymbol SYMBOLS[] = {
    ONE(GetUniqueId), ONE(CommInitRank), ONE(CommGetAsyncError), ONE(GetErrorString), ONE(AllReduce), ONE(Broadcast),
    ONE(AllGather), ONE(Send), ONE(Recv), ONE(GroupStart), ONE(GroupEnd), {0}};
// clang-format on
static const Routine ROUTINES[] = {{.name = "agree", .run = agree},
                                   {.name = "allreduce", .run = allreduce},
                                   {.name = "broadcast", .run = broadcast},
                                   {.name = "allgather", .run = allgather},
                                   {.name = "send_receive", .run = send_receive},
                                   {0}};
Library nccl_library = {.name = "NCCL", .symbols = SYMBOLS, .routines = ROUTINES};
const Network nccl_network = {make_id, join, find_problem};
