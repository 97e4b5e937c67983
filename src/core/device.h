// One Lua state's devices, and what it holds on each.
#pragma once

#include "core/storage.h"
#include "core/workers.h"

typedef struct Loan Loan;
typedef struct Profile Profile;
typedef struct Runtime Runtime;
typedef struct Setup Setup;

enum { STAGING_SLOTS = 24, INDEXED_STREAMS = 256 };

struct Runtime {
  Device *devices;
  Graph *recording;
  CallPlan *call_plan; // that is being recorded, or NULL
  Profile *profile;    // or NULL
  uint64_t graphs_begun;
  int64_t live_bytes; // in every kind of memory
  // Told when wrapped memory is no longer in use, so that its owner can go.
  void (*unanchor)(Runtime *runtime, int anchor);
};

struct Device {
  Runtime *runtime;
  const Backend *backend;
  int id;
  char label[16]; // "gpu:0"
  DeviceInfo info;

  Context *context; // NULL until first used
  unsigned generation;
  Stream *streams; // newest first
  Stream *default_stream;
  Stream *reader;   // carries reads into Lua, so that they do not queue behind other work
  Stream *follower; // waits for the work of code that has borrowed memory; made when first needed
  uint64_t streams_created;
  Stream *indexed_streams[INDEXED_STREAMS]; // by id
  ResourceQueue abandoned_streams;          // freed, with work that may still run
  Handle handles;                           // the head of a ring
  ResourceQueue retired;
  int64_t retired_bytes;
  Pool pool;
  Storage unallocated;           // stands in for the memory of results that have none yet; it is not counted
  Storage *slots[STAGING_SLOTS]; // pinned; each is made when first needed
  Setup *setups;                 // the latest first
  Workers *workers;
  Descriptor *spare_descriptors;
  Device *next;

  // Other threads touch these. The device lasts while its Lua state or any loan does.
  atomic_int holders;
  _Atomic(Loan *) ended_loans;
  Runtime own_runtime; // its runtime once the Lua state has gone
};

#define BACKEND(device, operation, ...) ((device)->backend->operation((device)->context, __VA_ARGS__))

typedef enum { DEVICE_CPU, DEVICE_GPU } DeviceKind;

// With no GPUs, `*absent` says why.
Status gpus_count(int *count, const char **absent);
// As 1000 * major + 10 * minor, or 0 where absent.
void gpu_versions(int *toolkit, int *driver);

// The one Device with this id.
Status runtime_device(Runtime *runtime, DeviceKind kind, int64_t id, Device **device);
void runtime_close(Runtime *runtime);
// Drops one holder. The last closes the device, on whichever thread that is.
void device_let_go(Device *device);

static inline bool device_is_inherited(const Device *device) {
  return device->context && device->generation != fork_generation;
}

static inline bool device_is_open_here(const Device *device) {
  return device->context && !device_is_inherited(device);
}

static inline bool device_is_usable(const Device *device) {
  return device_is_open_here(device) && !device->context->lost;
}

// Opens the device on first use, and refuses one that is lost or was opened before a fork.
Status device_prepare(Device *device);
static inline Status device_use(Device *device) {
  return device_is_usable(device) ? OK : device_prepare(device);
}

static inline bool device_is_cpu(const Device *device) { return device->backend == &cpu_backend; }
// It differs for each device of either kind.
static inline int device_key(const Device *device) { return 2 * device->id + device_is_cpu(device); }
static inline const char *device_kind_name(const Device *device) { return device->backend->kind; }
Status device_memory(Device *device, int64_t *free_bytes, int64_t *cached_bytes);
// Gives the attribute's name, or NULL after the last.
const char *device_attribute_at(const Device *device, int index, int *value, bool *is_known);
// Gives -1 for an attribute that the device does not have.
int device_attribute(const Device *device, const char *name);
// See Network. Only GPUs have one.
Status device_make_network_id(Device *device, NetworkId *id);
Status device_join_network(Device *device, const NetworkId *id, int rank, int size,
                           FindProblem **find_problem);
// Started on first use. NULL without memory.
Workers *device_workers(Device *device);
Status device_synchronize(Device *device);
Status device_trim(Device *device);
Status device_reset(Device *device);
