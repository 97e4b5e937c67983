// What every binding shares: the module's state, errors, and the userdata types.
//
// A binding does its Lua work first, checks liveness last, and calls no Lua while it holds a raw pointer:
// any Lua allocation may run a finalizer, and a finalizer may free anything.
#pragma once

#include <lauxlib.h>
#include <lua.h>

#include "core/device.h"

// A view type has no __gc, which makes it several times cheaper, and follows the type that it views.
typedef enum {
  TYPE_DEVICE,
  TYPE_BUFFER,
  TYPE_BUFFER_VIEW,
  TYPE_ARRAY,
  TYPE_ARRAY_VIEW,
  TYPE_VECTOR,
  TYPE_COMPLEX,
  TYPE_STREAM,
  TYPE_EVENT,
  TYPE_TEXTURE,
  TYPE_SURFACE,
  TYPE_TENSOR_MAP,
  TYPE_GRAPH,
  TYPE_MODULE,
  TYPE_KERNEL,
  TYPE_GL_RESOURCE,
  TYPE_WRITER,
  TYPE_GROUPS,
  TYPE_FRAME,
  TYPE_PROFILE,
  TYPE_WORLD,
  TYPE_PLOT,
  TYPE_SPARSE,
  TYPE_SAVER,
  TYPE_NULL, // this and the rest are not named by cuda.type
  TYPE_COLUMN_TYPE,
  TYPE_CALL_PLAN,
  TYPE_COMPILE,
  TYPE_CODE,
  TYPE_REGISTRATION,
  TYPE_CODING,
  TYPE_DRAFT,
  TYPE_SPOOL,
  TYPE_PROGRAM,
  TYPE_DATABASE,
  TYPE_SCOPE,
  TYPE_PROFILING,
  TYPE_BORROWING,
  TYPE_SHAPE,
  TYPE_COUNT,
} Type;

typedef struct ColumnType ColumnType;
typedef struct Scope Scope;
typedef struct Fuser Fuser;
#define FUSION_REFS 7

// The first upvalue of every C function of the module.
typedef struct {
  Runtime runtime;
  bool closed, emulates_generated, checks_kernels;
  bool is_fusing;    // calls are deferred: a body of cuda.fuse is running, and neither of the next two holds
  bool is_launching; // a launcher's workspace is open. It may keep what it computes, so its calls run at once
  bool is_queueing;  // what has been deferred; only finalizers and the compiling of kernels run meanwhile
  bool has_deferred; // so other work may have to wait
  int tunings_wanted;      // reasons to wait for tuned kernels: the user's setting, and each timing that runs
  double calls_per_launch; // 1, or more while a launcher runs in the place of its plan's earlier replays
  Fuser *fuser;
  int fusion_refs[FUSION_REFS];
  lua_State *main_thread, *spare_thread; // the spare one lends its stack to callbacks from core
  const void *metatables[TYPE_COUNT];
  const char *type_names[TYPE_COUNT];
  int metatable_refs[TYPE_COUNT];
  int objects_ref; // the userdata of devices and default streams, by address
  int scopes_ref;  // each coroutine's innermost scope
  int rows_ref;    // the registry of operations, by name
  int folder_ref;  // how the chunk names of the module's Lua files start
  Scope *main_scope;
  Device *device;                     // current outside any scope
  int64_t collected_at_bytes;         // the live bytes after the last collection or step
  int64_t kept_on_gpus, kept_on_host; // those after the last whole collection
} State;

// raise.c

// Raises at the nearest line of the user's code.
__attribute__((format(printf, 2, 3), noreturn)) void raise_error(lua_State *L, const char *format, ...);
__attribute__((noreturn)) void raise_expected(lua_State *L, int index, const char *what,
                                              const char *expected);
// Such as `the string "abc"`, `2.5` or `a stream`.
Text describe_value(lua_State *L, int index);

static inline void check(lua_State *L, Status status) {
  if (status != OK) raise_error(L, "%s", failure_message());
}

static inline State *state_of_device(const Device *device) { return (State *)device->runtime; }

static inline State *state_of(lua_State *L) {
  State *state = lua_touserdata(L, lua_upvalueindex(1));
  if (state->closed) raise_error(L, "the cuda module has shut down, because the Lua state is closing");
  return state;
}

// The nearest frame of the user's code; its line is 0 if there is none.
void find_users_frame(lua_State *L, lua_Debug *frame);
// After a call that may not yield has failed: raises `instead` if the message on the stack is of a yield.
void explain_yield(lua_State *L, const char *instead);

// suggest.c

// "unknown `what` 'name'", suggesting a near string key of the table on top of the stack.
__attribute__((noreturn)) void raise_unknown(lua_State *L, const char *what, const char *name);
bool is_public_function(lua_State *L, const char *name);

// pressure.c

bool collector_runs(lua_State *L);
// Collects garbage if much memory has been allocated since the last time.
void relieve_pressure(lua_State *L);
// Collects garbage if few more files can be opened: a dropped object may be holding some.
void make_room_for_files(lua_State *L);
// Raises any failure but a lack of memory that another attempt may cure.
bool should_retry(lua_State *L, Status status, int attempt);
// `call` is evaluated afresh after each collection, so it must check liveness itself.
#define WITH_RETRIES(L, call) \
  for (int attempt = 0; should_retry(L, call, attempt);) attempt++

// object.c

// The start of each userdata that stands for a resource.
typedef struct {
  Handle *handle;           // its own, or for a view its base's
  Handle *source;           // what a texture reads or a global belongs to, or NULL
  const ColumnType *column; // NULL for all but columns
  bool owns, freed;
  bool is_deferred;    // a result of cuda.fuse, or a view of one
  bool is_unallocated; // its layout does not have the address yet
  uint8_t type;
  uint16_t file_type; // of a column; see tables/column.h
} Object;

typedef struct {
  const char *name;
  int (*get)(lua_State *L, void *self);
} Property;

typedef struct {
  const char *name;
  Type type;
  bool is_object, has_views;
  const luaL_Reg *methods[6], *metamethods;
  const Property *properties;
} Class;

// Adds the class to the module table on top of the stack. Its metamethods get the table of members as
// their second upvalue.
void define_class(lua_State *L, const Class *class);
void define_functions(lua_State *L, const luaL_Reg *functions);
int index_member(lua_State *L, Type type);

// TYPE_COUNT for a value that is not one of ours. A view has the type of what it views.
Type type_of(lua_State *L, int index);
void *test_type(lua_State *L, int index, Type type);
void *check_type(lua_State *L, int index, Type type, const char *what);
// The same for the receiver of a method, where the usual mistake is a dot for a colon.
void *check_self(lua_State *L, Type type);

void set_type(lua_State *L, Type type);
// A zeroed object that owns nothing yet: give it a resource with handle_adopt.
void *push_owner(lua_State *L, Type type, size_t size, int user_values);
// A copy of `viewed` that owns nothing, and keeps alive the owner of the object at index 1.
void *push_view_of(lua_State *L, const Object *viewed, size_t size);

static inline bool object_is_freed(const Object *object) {
  return object->freed || !object->handle->resource || (object->source && !object->source->resource);
}

__attribute__((noreturn)) void raise_freed(lua_State *L, const Object *object);

// The resource of an object that is alive, on a device that is usable. It may stand in for a deferred
// result's, so it serves only for facts such as its device.
static inline const void *describe(lua_State *L, const Object *object) {
  if (object_is_freed(object)) raise_freed(L, object);
  check(L, device_use(object->handle->resource->device));
  return object->handle->resource;
}

static inline Device *device_of(lua_State *L, const Object *object) {
  return ((const Resource *)describe(L, object))->device;
}

// arrays/fusion/queue.c

// Queues the deferred work that must come before this use, and gives a buffer's layout its address. Lua runs
// meanwhile, but frees nothing that is still reachable.
void queue_deferred_before(lua_State *L, const Object *object, Use use);
void queue_deferred_before_free(lua_State *L, Object *object);
void queue_all_deferred(lua_State *L);
// The same, but it leaves a failure's message on the stack and gives false.
bool try_queue_all_deferred(lua_State *L);
// The collector has taken a buffer that deferred work may still read.
void note_orphan(const Resource *resource);

// arrays/fusion/fuse.c. Raises if the object is freed because its body of cuda.fuse has ended.
void explain_dropped(lua_State *L, const Object *object);

// The resource, ready for this use. Read a buffer's layout only afterwards.
static inline void *live_for(lua_State *L, const Object *object, Use use) {
  const Device *device = device_of(L, object);
  if (object->is_unallocated || state_of_device(device)->has_deferred) queue_deferred_before(L, object, use);
  return object->handle->resource;
}

static inline void *live(lua_State *L, const Object *object) { return live_for(L, object, USE_WRITE); }

// tables/column.c. Gives the buffer on top of the stack the column type of the one at index 1.
void inherit_column_type(lua_State *L);

// console/profile.c

void tell_profile_the_place(lua_State *L, Profile *profile);
// The work and the waits that follow are those of the script's present line.
static inline void note_place(lua_State *L, const State *state) {
  if (state->runtime.profile) tell_profile_the_place(L, state->runtime.profile);
}

// graph.c

void check_not_recording(lua_State *L, const char *doing);

// device.c

void push_device(lua_State *L, Device *device);
Device *check_device(lua_State *L, int index);
Device *first_device(lua_State *L);
// The `device` option, or else the current device; opened.
Device *device_option(lua_State *L, int options);

// stream.c

const Object *push_event(lua_State *L, Device *device, bool timing);

// readiness.c

extern const luaL_Reg READINESS_METHODS[];
int get_pollfd(lua_State *L, void *self);
int get_poll_events(lua_State *L, void *self);
int get_poll_timeout(lua_State *L, void *self);

// scope.c

Device *current_device(lua_State *L);
// `chosen`, which must be on the device; or, if it is NULL, the current stream for the device.
Stream *stream_for(lua_State *L, Device *device, const Object *chosen);
// The `stream` option, left on the stack; or NULL.
const Object *stream_option(lua_State *L, int options);
// The same for options that have no other field.
const Object *only_stream_option(lua_State *L, int options);

// Each adds its part to the module table on top of the stack.
void open_errors(lua_State *L);
void open_suggestions(lua_State *L);
void open_arguments(lua_State *L);
void open_dtypes(lua_State *L);
void open_vectors(lua_State *L);
void open_complex(lua_State *L);
void open_devices(lua_State *L);
void open_scopes(lua_State *L);
void open_streams(lua_State *L);
void open_buffers(lua_State *L);
void open_columns(lua_State *L);
void open_creation(lua_State *L);
void open_joins(lua_State *L);
void open_routines(lua_State *L);
void open_arrays(lua_State *L);
void open_textures(lua_State *L);
void open_tensor_maps(lua_State *L);
void open_files(lua_State *L);
void open_coding(lua_State *L);
void open_programs(lua_State *L);
void open_databases(lua_State *L);
void open_terminal(lua_State *L);
void open_profiles(lua_State *L);
void open_interrupts(lua_State *L);
void open_editor(lua_State *L);
void open_warm_up(lua_State *L);
void open_folders(lua_State *L);
void open_file_streams(lua_State *L);
void open_graphs(lua_State *L);
void open_operations(lua_State *L);
void open_planned_calls(lua_State *L);
void open_registry(lua_State *L);
void open_tuning(lua_State *L);
void open_fusion(lua_State *L);
void close_fusion(State *state);
void open_opengl(lua_State *L);
void open_lua_classes(lua_State *L);
void open_code(lua_State *L);
void open_compilers(lua_State *L);
void open_checks(lua_State *L);
void open_dlpack(lua_State *L);
void open_c_api(lua_State *L);
void open_world(lua_State *L);
