// Code that is loaded on a device, and launches of its kernels.
#pragma once

#include "core/storage.h"

typedef struct Label Label;

// A module is the storage of its globals, so launches and buffers over them are ordered alike.
typedef struct {
  Storage storage;
  NativeModule *native;
  Use use;       // by a launch: a write if kernels can change a global
  Label *labels; // of its functions, kept here because queued commands outlive a Function
} Module;

typedef struct {
  Module *module; // the owner of a Function keeps it alive
  NativeFunction *native;
  const char *label;
  FunctionInfo info;
  int64_t max_grid[3], max_block[3], max_shared;
} Function;

enum { MAX_CLUSTER_BLOCKS = 16 };

// Sizes are x, y, z. A block of 0 is chosen for the kernel. Without a grid, it covers `threads`.
typedef struct {
  int64_t size[3], block[3], shared_bytes;
  uint8_t cluster[3]; // or zeros
  bool counts_blocks, cooperative;
} Geometry;

Status module_load(Device *device, const char *image, size_t size, bool has_variables, Module **module);
Status module_function(Module *module, const char *symbol, const char *label, Function *function);
// The bytes are -1 where the back end cannot tell.
Status module_global(Module *module, const char *symbol, char **address, int64_t *bytes);
// How many blocks of the launch a multiprocessor holds.
Status function_occupancy(const Function *function, const Launch *launch, int *blocks);
// How many the whole device holds at once.
Status function_resident_blocks(const Function *function, const Launch *launch, int *blocks);

// Checks the sizes against the limits, and fills in the launch. An empty launch has a 0 in its grid.
Status function_prepare(const Function *function, const Geometry *geometry, Launch *launch);
// `accesses` has room for one more. It does nothing for an empty launch.
Status function_launch(const Function *function, const Launch *launch, Access *accesses, int count,
                       Stream *stream);
