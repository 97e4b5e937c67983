// Starting and ending MPI, and the short strings through which the ranks agree.
#include <lauxlib.h>
#include <lua.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "bind/devices/mpi/job.h"

enum { OFFERED, WANTED, LONGEST_DESCRIPTION = 512 };

Job job;
static pid_t own_process;
static bool has_started_mpi;

// Only here is it known whether the rank has failed: the lua program closes its state in either case.
static void at_exit(int status, void *unused) {
  (void)unused;
  int is_finalized;
  MPI_Finalized(&is_finalized);
  if (getpid() != own_process || is_finalized) return;
  if (status != 0) end_job("it has failed, with exit status %d", status);
  if (has_started_mpi) MPI_Finalize();
}

// MPI_Finalize calls this first, also when a host program calls that.
static int at_finalize(MPI_Comm communicator, int key, void *value, void *unused) {
  (void)communicator, (void)key, (void)value, (void)unused;
  monitor_finish();
  return MPI_SUCCESS;
}

static void start_mpi(lua_State *L) {
  int is_started, threads;
  MPI_Initialized(&is_started);
  if (is_started)
    MPI_Query_thread(&threads);
  else
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &threads);
  has_started_mpi = !is_started;
  if (threads < MPI_THREAD_MULTIPLE)
    luaL_error(L, "cuda.world needs an MPI that runs with MPI_THREAD_MULTIPLE");
}

static MPI_Comm new_communicator(void) {
  MPI_Comm communicator;
  check_mpi(MPI_Comm_dup(MPI_COMM_WORLD, &communicator));
  check_mpi(MPI_Comm_set_errhandler(communicator, MPI_ERRORS_RETURN));
  return communicator;
}

// Gives the rank and the size, in the job and then on this host.
static int start(lua_State *L) {
  static atomic_flag is_taken = ATOMIC_FLAG_INIT;
  if (atomic_flag_test_and_set(&is_taken)) luaL_error(L, "cuda.world can be started only once in a process");
  start_mpi(L);
  MPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &job.size);
  job.data = new_communicator();
  job.control = new_communicator();
  job.announcements = new_communicator();
  job.farewells = new_communicator();

  MPI_Comm host;
  int key, host_rank, host_size;
  check_mpi(MPI_Comm_split_type(job.control, MPI_COMM_TYPE_SHARED, job.rank, MPI_INFO_NULL, &host));
  MPI_Comm_rank(host, &host_rank);
  MPI_Comm_size(host, &host_size);
  MPI_Comm_free(&host);

  monitor_start();
  check_mpi(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, at_finalize, &key, NULL));
  check_mpi(MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL));
  own_process = getpid();
  on_exit(at_exit, NULL);
  lua_pushinteger(L, job.rank);
  lua_pushinteger(L, job.size);
  lua_pushinteger(L, host_rank);
  lua_pushinteger(L, host_size);
  return 4;
}

// (string): gives the list of every rank's.
static int gather(lua_State *L) {
  size_t length;
  const char *own = luaL_checklstring(L, 1, &length);
  int *lengths = lua_newuserdatauv(L, 2 * (size_t)job.size * sizeof(int), 0), *starts = lengths + job.size;
  monitor_count(NO_RANK, NO_RANK);
  check_mpi(MPI_Allgather(&(int){(int)length}, 1, MPI_INT, lengths, 1, MPI_INT, job.control));
  int total = 0;
  for (int rank = 0; rank < job.size; total += lengths[rank++]) starts[rank] = total;
  char *all = lua_newuserdatauv(L, (size_t)total, 0);
  check_mpi(MPI_Allgatherv(own, (int)length, MPI_BYTE, all, lengths, starts, MPI_BYTE, job.control));
  lua_createtable(L, job.size, 0);
  for (int rank = 0; rank < job.size; rank++) {
    lua_pushlstring(L, all + starts[rank], (size_t)lengths[rank]);
    lua_rawseti(L, -2, rank + 1);
  }
  return 1;
}

static int rank_at(lua_State *L, int index) {
  lua_Integer rank = luaL_checkinteger(L, index);
  luaL_argcheck(L, rank >= NO_RANK && rank < job.size, index, "not a rank");
  return (int)rank;
}

static int peer_of(int rank) { return rank == NO_RANK ? MPI_PROC_NULL : rank; }

// (what is sent, to, what is wanted, from): gives what `to` wants and what `from` sends.
static int compare_sides(lua_State *L) {
  size_t offered_length, wanted_length;
  const char *offered = luaL_checklstring(L, 1, &offered_length),
             *wanted = luaL_checklstring(L, 3, &wanted_length);
  int to = rank_at(L, 2), from = rank_at(L, 4);
  char answers[2][LONGEST_DESCRIPTION + 1] = {{0}};
  MPI_Request requests[4];
  MPI_Status statuses[4];
  monitor_count(to, from);
  MPI_Irecv(answers[WANTED], LONGEST_DESCRIPTION, MPI_BYTE, peer_of(to), WANTED, job.control, &requests[0]);
  MPI_Irecv(answers[OFFERED], LONGEST_DESCRIPTION, MPI_BYTE, peer_of(from), OFFERED, job.control,
            &requests[1]);
  MPI_Isend(offered, (int)offered_length, MPI_BYTE, peer_of(to), OFFERED, job.control, &requests[2]);
  MPI_Isend(wanted, (int)wanted_length, MPI_BYTE, peer_of(from), WANTED, job.control, &requests[3]);
  check_mpi(MPI_Waitall(COUNT_OF(requests), requests, statuses));
  lua_pushstring(L, answers[WANTED]);
  lua_pushstring(L, answers[OFFERED]);
  return 2;
}

// (is on a GPU, what is sent or nil, to, what is expected or nil, from)
static int announce_call(lua_State *L) {
  Announcements *queue = lua_toboolean(L, 1) ? &gpu_announcements : &cpu_announcements;
  if (!lua_isnil(L, 2)) announce_send(luaL_checkstring(L, 2), rank_at(L, 3));
  if (!lua_isnil(L, 4)) announce(queue, luaL_checkstring(L, 4), rank_at(L, 5));
  return 0;
}

// (to, from)
static int count(lua_State *L) {
  monitor_count(rank_at(L, 1), rank_at(L, 2));
  return 0;
}

static int watch(lua_State *L) {
  monitor_watch((FindProblem *)lua_touserdata(L, 1));
  return 0;
}

// Gives whether this is the rank itself, and not a fork of it.
static int leave(lua_State *L) {
  bool is_rank = getpid() == own_process;
  if (is_rank) monitor_leave();
  lua_pushboolean(L, is_rank);
  return 1;
}

static int end_all_ranks(lua_State *L) { end_job("%s", luaL_checkstring(L, 1)); }

// (name, value): NCCL takes its settings only from the environment. The user's own are kept.
static int set_default(lua_State *L) {
  setenv(luaL_checkstring(L, 1), luaL_checkstring(L, 2), false);
  return 0;
}

__attribute__((visibility("default"))) int luaopen_cuda_libmpi(lua_State *L);

int luaopen_cuda_libmpi(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"start", start},
      {"gather", gather},
      {"compare_sides", compare_sides},
      {"count", count},
      {"watch", watch},
      {"leave", leave},
      {"end_job", end_all_ranks},
      {"set_default", set_default},
      {"announce", announce_call},
      {NULL, NULL},
  };
  luaL_newlib(L, functions);
  lua_newtable(L);
  for (const Routine *routine = MESSAGE_ROUTINES; routine->name; routine++) {
    lua_pushlightuserdata(L, (void *)routine);
    lua_setfield(L, -2, routine->name);
  }
  lua_setfield(L, -2, "routines");
  static const HostCall await_on_gpu = {await_agreement, &gpu_announcements};
  lua_pushinteger(L, (lua_Integer)(intptr_t)&await_on_gpu);
  lua_setfield(L, -2, "await_on_gpu");
  return 1;
}
