// The arguments of a launch, as the kernel's parameters lay them out.
#pragma once

#include "bind/kernels/kernel.h"

typedef struct {
  lua_State *L;
  Device *device;
  const Entry *entry;
  int entry_index; // on the stack
  Access *accesses;
  int access_count;
} Call;

// arguments.c

// A shape as x, y and z.
void size_over(lua_State *L, const Shape *shape, int64_t size[3]);
// Lists may run metamethods, so the values come before any resource.
void pack_values(const Call *call, int first, int count, char *arguments);
// Adds up to two accesses for each argument, and for each texture that is bound to the module.
void pack_resources(Call *call, int first, char *arguments);

// plain_arguments.c

// Each may take a slot of Lua's stack, which has 20 to spare.
enum { MAX_PLAIN_ARGUMENTS = 12 };
// Packs the arguments for the kernel's last entry, and gives the number of accesses; or 0, unless all are
// plain and one is a buffer. It may leave values on the stack, and runs no Lua.
int pack_plain_arguments(lua_State *L, const LuaObject *kernel, int first, char *arguments, Access *accesses);
