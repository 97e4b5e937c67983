// What the CPU device offers to a kernel that it runs. Valid as C and as C++.
#pragma once

typedef enum { CPU_FAULT_TRAP, CPU_FAULT_ASSERT, CPU_FAULT_ADDRESS } CpuFault;
typedef enum { CPU_ROUND_TO_NEAREST, CPU_ROUND_DOWN, CPU_ROUND_UP, CPU_ROUND_TO_ZERO } CpuRounding;

typedef enum { CPU_READ_LEVEL, CPU_READ_GRADIENTS, CPU_READ_GATHER } CpuReadKind;

typedef struct {
  float point[3];
  int layer;
  CpuReadKind kind;
  float lod, gradients[2][3];
  int gathered_lane;
} CpuTextureRead;

// What a checked thread does to shared memory. An idempotent atomic, such as a maximum, is commonly guarded
// by a plain read, so those two do not race. An exchange is the same, and needs no earlier value.
typedef enum {
  CPU_READS,
  CPU_WRITES,
  CPU_UPDATES,
  CPU_UPDATES_IDEMPOTENTLY,
  CPU_EXCHANGES,
  CPU_WAITS,
  CPU_FENCES
} CpuDeed;
typedef enum { CPU_NO_HAZARD, CPU_UNWRITTEN, CPU_RACE, CPU_OTHER_BARRIER, CPU_SKIPPED_BARRIER } CpuHazardKind;
enum { CPU_CALLS = 4 };

// The return addresses that led to a deed, the innermost first.
typedef struct {
  const void *calls[CPU_CALLS];
} CpuSite;

// The first hazard of a checked launch, which kernels/checks/hazards.lua reads. A checked module has one.
typedef struct {
  int allows_returns; // a thread that has ended counts as having reached every barrier
  CpuHazardKind kind;
  long long block, offset, bytes; // the offset is from the start of dynamic shared memory
  struct {
    int thread;
    CpuDeed deed;
    long long line; // of a barrier
    CpuSite site;
  } parties[2];
} CpuHazard;

typedef struct {
  CpuDeed deed;
  CpuSite site;
  const char *address; // null unless it is in shared memory
  // The number counts the bytes of all shared arrays in a row. The offset is as in a CpuHazard.
  long long bytes, number, offset, shared_bytes;
  int counts_as_written;
  int line; // of a barrier
} CpuEvent;

// Each loaded module has its own, named lua_cuda_host.
typedef struct {
  unsigned thread[3], block[3], block_size[3], grid_size[3];
  void *scheduler;
  // Waits for the block. Gives how many threads voted yes.
  int (*barrier)(void *scheduler, int vote);
  // Waits for the lanes of `mask`, or with 0 for whichever come. Fills `values` by lane, and gives who took
  // part.
  unsigned (*exchange)(void *scheduler, unsigned mask, unsigned long long value, unsigned long long *values);
  void (*fault)(void *scheduler, CpuFault fault, const char *reason); // does not return
  void (*set_rounding)(CpuRounding mode);
  void (*texture_read)(unsigned long texture, const CpuTextureRead *read, void *lanes);
  void (*texture_fetch)(unsigned long texture, int index, void *lanes);
  // The address of `size` bytes of a surface, where x is in bytes; or null if they are outside.
  void *(*surface_address)(unsigned long surface, int x, int y, int z, int size, int clamp);

  // For checked kernels: what the running thread may touch besides buffers, and the way out after a bad
  // access.
  const char *stack_top;
  const void *arguments, *texel;
  unsigned long argument_bytes, texel_bytes;
  void (*note_event)(void *scheduler, const CpuEvent *event);
  void (*end_thread)(void *scheduler, int ends_launch); // does not return
} CpuHost;
