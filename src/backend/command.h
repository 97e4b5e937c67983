// The work that a back end can be asked to queue.
#pragma once

#include "base/loop_nest.h"

// Objects of a back end, opaque above it.
typedef struct NativeStream NativeStream;
typedef struct NativeEvent NativeEvent;
typedef struct NativeArray NativeArray;
typedef struct NativeGraph NativeGraph;
typedef struct NativeModule NativeModule;
typedef struct NativeFunction NativeFunction;
typedef uint64_t TextureHandle; // as kernels receive it; surfaces too

typedef enum { MEMORY_DEVICE, MEMORY_PINNED, MEMORY_PAGEABLE } Memory;

// Pageable memory appears only in a plain memcpy, and is finished with when the back end returns.
typedef struct {
  Copy copy;
  Memory dst_memory, src_memory;
} Transfer;

// Element k is first + k * step. A real sequence ends on exactly `last`.
typedef struct {
  char *dst;
  int64_t count;
  Scalar type;
  bool is_real;
  int64_t first, step;
  double real_first, real_step, real_last;
} Sequence;

enum { CUBE_FACES = 6, MAX_LEVELS = 32 };

// Sizes are x, y, z in elements, of the first level. Layers, and the faces of each, count along z.
typedef struct {
  DType dtype;
  int dimensions; // of one layer or face
  int levels;     // 0 without mipmaps
  bool layered, cubemap, surface;
  int64_t size[3];
} ArrayFormat;

// Levels count from 0.
static inline ArrayFormat array_level_format(const ArrayFormat *format, int level) {
  ArrayFormat one = *format;
  one.levels = 0;
  for (int i = 0; i < one.dimensions; i++) one.size[i] = max64(one.size[i] >> level, 1);
  return one;
}

// Those of a packed copy of the levels before this one.
static inline int64_t array_bytes_before(const ArrayFormat *format, int level) {
  int64_t texels = 0;
  for (int i = 0; i < level; i++) {
    ArrayFormat one = array_level_format(format, i);
    texels += one.size[0] * one.size[1] * one.size[2];
  }
  return texels * dtype_size(format->dtype);
}

static inline int array_level_count(const ArrayFormat *format) { return format->levels ? format->levels : 1; }

static inline int64_t array_bytes(const ArrayFormat *format) {
  return array_bytes_before(format, array_level_count(format));
}

typedef struct {
  int64_t origin[3], size[3];
} Box;

// Between a box of an array and dense rows in device or pinned memory.
typedef struct {
  NativeArray *array;
  Box box;
  int element_size;
  bool to_array;
  char *rows;
  int64_t pitch, rows_per_slice;
} ArrayCopy;

typedef enum { ADDRESS_CLAMP, ADDRESS_WRAP, ADDRESS_MIRROR, ADDRESS_BORDER } AddressMode;

// Over `array`, or else over the rows at `data`.
typedef struct {
  ArrayFormat format;
  NativeArray *array;
  char *data;
  int64_t pitch;
  AddressMode address[3];
  bool surface; // a surface has none of the sampling options
  bool linear_filter, linear_mip_filter, normalized_coordinates, normalized_read, srgb, seamless;
  int anisotropy;
  double border[MAX_LANES];
} TextureFormat;

static inline bool texture_is_linear_memory(const TextureFormat *texture) {
  return !texture->array && texture->format.dimensions == 1;
}

// The stored integer that a normalized read turns into 1.
static inline double normalized_one(int scalar) {
  return (1 << (8 * scalar_size(scalar) - (SCALARS[scalar].kind == KIND_SIGNED))) - 1;
}

static inline DType texture_result(const TextureFormat *texture) {
  DType stored = texture->format.dtype;
  return texture->normalized_read || scalar_is_float(stored.scalar) ? dtype_of(F32, stored.lanes) : stored;
}

// Reads at `count` packed points, into packed results.
typedef struct {
  TextureHandle texture;
  char *dst;
  const char *points, *lods; // without lods, it reads the first level
  int64_t count;
  DType result;
  int dimensions, layer; // a cubemap's points have 3
  bool layered, cubemap, linear_memory;
} Sample;

typedef struct {
  NativeFunction *function;
  const char *label; // it lasts as long as the function
  uint32_t grid[3], block[3], shared_bytes;
  uint8_t cluster[3]; // in blocks, or zeros
  bool cooperative;
  size_t argument_bytes;
  void *arguments; // laid out as the kernel's parameters; read before the back end returns
  // Where the arguments hold addresses. Only a call plan reads this, so it is set only while one is recorded.
  const uint16_t *address_offsets;
  int address_count;
} Launch;

static inline int launch_cluster_blocks(const Launch *launch) {
  return launch->cluster[0] * launch->cluster[1] * launch->cluster[2];
}

enum { TENSOR_MAP_AXES = 5, TENSOR_MAP_BYTES = 128 };

// The tiles that bulk copies move between a buffer and shared memory. The box lists the slowest axis first.
typedef struct {
  Layout layout;
  int64_t box[TENSOR_MAP_AXES];
  int swizzle_bytes; // or 0
  bool fills_with_nan;
} TensorMapFormat;

typedef struct Context Context;

typedef union {
  Layout buffer;
  int64_t integer;
  double real;
} RoutineArgument;

typedef struct Routine Routine;
enum { MAX_ROUTINE_ARGUMENTS = 32 };

typedef struct {
  const Routine *routine;
  int count;
  RoutineArgument *arguments; // read before the back end returns
  uint32_t buffers;           // a bit for each argument that is a buffer, if those hold all its addresses
  char *workspace;            // from the pool, for this call alone
  int64_t workspace_bytes;
  void *setup;
} RoutineCall;

// Host code that queues work by itself, as an outside library's functions do. A graph runs it on a stream
// of the graph's own, so it must give the library `stream` each time. The CPU device gives no stream, and
// runs it when its turn has come.
struct Routine {
  const char *name;
  Status (*run)(Context *context, NativeStream *stream, const RoutineCall *call);
  // Optional. It runs at once, and so outside any capture; it makes handles, and sets `workspace_bytes`.
  Status (*prepare)(Context *context, RoutineCall *call);
  // With this, `prepare` also makes a setup, which then serves all calls whose first two buffers have the
  // same shapes and dtypes.
  void (*drop_setup)(Context *context, void *setup);
  const void *detail; // for routines that share their functions
  bool only_queues;   // on a GPU it never waits for its own work
  bool reads_pinned;  // its read-only buffers are in pinned memory, and already written
};

static inline const Layout *buffer_at(const RoutineCall *call, int index) {
  return &call->arguments[index].buffer;
}

typedef enum {
  COMMAND_FILL,
  COMMAND_COPY,
  COMMAND_SEQUENCE,
  COMMAND_ARRAY_COPY,
  COMMAND_SAMPLE,
  COMMAND_LAUNCH,
  COMMAND_ROUTINE,
  COMMAND_GRAPH,
  COMMAND_RECORD,
  COMMAND_WAIT,
  COMMAND_NOTHING, // keeps a place in a graph
} CommandKind;

typedef struct {
  CommandKind kind;
  union {
    Fill fill;
    Transfer transfer;
    Sequence sequence;
    ArrayCopy array_copy;
    Sample sample;
    Launch launch;
    RoutineCall call;
    NativeGraph *graph;
    NativeEvent *event;
  };
} Command;

static inline bool command_is_on_event(const Command *command) {
  return command->kind == COMMAND_RECORD || command->kind == COMMAND_WAIT;
}

// What errors and tools call the work.
const char *command_label(const Command *command);
// Whoever keeps a command copies its payload, the arguments that lie in the caller's memory.
size_t command_payload_bytes(const Command *command);
void command_move_payload(Command *command, void *room);

enum { GRAPH_CHAINS = 8 };

// Nodes are numbered from 1, in program order. Those of a chain run in order, and each runs after the nodes
// of other chains that it names.
typedef struct {
  Command command;
  void *payload; // the graph's own copy, or NULL
  int chain, after[GRAPH_CHAINS];
} GraphNode;
