// Loaded code and its entry points, which stand behind the modules and kernels that scripts see.
#pragma once

#include "bind/memory/buffer.h"
#include "core/module.h"

enum { MAX_ARGUMENT_BYTES = 32764, MAX_BOUND_TEXTURES = 64 };

// A module's code on one device.
typedef struct {
  Object object;
  const Object *textures[MAX_BOUND_TEXTURES]; // bound to its globals; kept alive by a user value
  int texture_count;
} Code;

typedef struct {
  Object object;
  const Buffer *buffer; // kept alive by a user value
  Shape box;
} TensorMapObject;

typedef enum {
  ROLE_VALUE,
  ROLE_POINTER,
  ROLE_PITCHED,
  ROLE_EXTENT,
  ROLE_HANDLE,
  ROLE_STRUCT,
  ROLE_TENSOR_MAP
} Role;

typedef struct {
  Role role;
  DType dtype; // of a value, or of what a pointer points to; no lanes if any will do
  bool is_const;
  int offset, size, alignment; // for a pointer, the alignment is that of what it points to
} Parameter;

// A kernel on one device. Its user values are its code, and a list of its name and its parameters' types.
typedef struct {
  Code *code;
  Function function;      // valid while the code is
  Geometry last_geometry; // all zeros is an empty launch, as `last_launch` then is
  Launch last_launch;
  int count, argument_bytes;
  Parameter parameters[];
} Entry;

enum { ENTRY_CODE = 1, ENTRY_NAMES };

// The userdata of a type that is written in Lua. Its user value is a table that only the module sees.
typedef struct {
  Device *device; // for a kernel: where it last ran, and its entry there
  Entry *entry;
} LuaObject;

enum { OBJECT_STATE = 1, OBJECT_ENTRY };

// checks.c

// Pushes the Lua function that makes a checked launch of the kernel, and its private table, if it is to be
// checked.
bool push_checked_launcher(lua_State *L, int kernel);
// As a launch's first argument.
void push_geometry(lua_State *L, const Launch *launch);

// launch.c
int launch_kernel(lua_State *L);
int configure_kernel(lua_State *L);
int kernel_occupancy(lua_State *L);
int kernel_max_grid(lua_State *L);
