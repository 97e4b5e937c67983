// The one call of a back end's routine, with which Lua drives an outside library.
#include "core/routine.h"

#include "bind/memory/buffer.h"

enum { FIRST_ARGUMENT = 3 };

static Status try_routine(lua_State *L, Device *device, const Routine *routine, int count) {
  RoutineArgument arguments[MAX_ROUTINE_ARGUMENTS];
  Access accesses[MAX_ROUTINE_ARGUMENTS + PREPARED_ACCESSES];
  int access_count = 0;
  uint32_t buffers = 0;
  for (int i = 0, index = FIRST_ARGUMENT; i < count; i++, index++) {
    if (lua_isinteger(L, index)) {
      arguments[i].integer = lua_tointeger(L, index);
    } else if (lua_type(L, index) == LUA_TNUMBER) {
      arguments[i].real = lua_tonumber(L, index);
    } else {
      const Buffer *buffer = check_type(L, index, TYPE_BUFFER, "an operand");
      Use use = buffer->readonly ? USE_READ : USE_WRITE;
      View view = view_for(L, buffer, use);
      Memory wanted = routine->reads_pinned && use == USE_READ ? MEMORY_PINNED : MEMORY_DEVICE;
      if (view_memory(&view) != wanted || view.storage->resource.device != device)
        return invalid("%s needs all its buffers in the memory of %s; move them with :to", routine->name,
                       device->label);
      arguments[i].buffer = view.layout;
      buffers |= 1U << i;
      accesses[access_count++] = view_access(&view, use);
    }
  }
  RoutineCall call = {.routine = routine, .count = count, .arguments = arguments, .buffers = buffers};
  return routine_submit(stream_for(L, device, NULL), call, accesses, access_count);
}

// (device, a routine's name or address, buffers and numbers...). A buffer is written unless it is read-only.
static int run_routine(lua_State *L) {
  Device *device = check_device(L, 1);
  check(L, device_use(device));
  const Routine *routine = lua_islightuserdata(L, 2) ? lua_touserdata(L, 2) : NULL;
  if (!routine) check(L, routine_find(device, check_string(L, 2, "a routine"), &routine));
  int count = lua_gettop(L) - FIRST_ARGUMENT + 1;
  if (count > MAX_ROUTINE_ARGUMENTS)
    raise_error(L, "a routine has a limit of %d arguments", MAX_ROUTINE_ARGUMENTS);
  WITH_RETRIES(L, try_routine(L, device, routine, count));
  return 0;
}

// (device, a library's name, its path): gives the reason if it does not open.
static int open_library(lua_State *L) {
  const Device *device = check_device(L, 1);
  Status status = routine_open_library(device, check_string(L, 2, "a library"), check_string(L, 3, "a path"));
  lua_pushstring(L, status == OK ? NULL : failure_message());
  return 1;
}

void open_routines(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"run_routine", run_routine}, {"open_library", open_library}, {NULL, NULL}};
  define_functions(L, functions);
}
