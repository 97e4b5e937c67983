// The userdata of buffers, which arrays share: each is a layout over a resource.
#pragma once

#include "bind/memory/value.h"
#include "core/array.h"

typedef struct {
  Object object;
  Layout layout;
  bool readonly, unchecked;
  bool is_flag; // see arrays/planned_call.c
} Buffer;

extern const char *const MEMORY_NAMES[];

static inline View view_for(lua_State *L, const Buffer *buffer, Use use) {
  Storage *storage = live_for(L, &buffer->object, use);
  return (View){storage, buffer->layout};
}

static inline View view_of(lua_State *L, const Buffer *buffer) { return view_for(L, buffer, USE_WRITE); }

Buffer *test_buffer_or_array(lua_State *L, int index);
// The receiver of a method of buffers, or of one that arrays have too. It is not yet freed.
Buffer *self_buffer(lua_State *L);
Buffer *self_buffer_or_array(lua_State *L);
void check_writable(lua_State *L, const Buffer *buffer);
int get_shape(lua_State *L, void *self);
int get_dtype_name(lua_State *L, void *self);
int get_size(lua_State *L, void *self);
int get_nbytes(lua_State *L, void *self);

// create.c
extern const luaL_Reg COPYING_METHODS[];
Buffer *push_buffer(lua_State *L, Device *device, Memory memory, const Shape *shape, DType dtype,
                    bool pitched);

// arrays/fusion/defer.c. Inside cuda.fuse, each gives whether it has deferred the call.

// Pushes the result.
bool defer_conversion(lua_State *L, const Buffer *src, DType dtype);
bool defer_copy(lua_State *L, const Buffer *dst, const Buffer *src);
bool defer_fill(lua_State *L, const Buffer *dst, const Element *value);

// arrays/fusion/fuse.c
int buffer_keep(lua_State *L);
// The same for a value that another object is to hold: a buffer, or the buffers in tables at any depth.
void keep_results_in(lua_State *L, int index);

// arrays/registry.c

// Calls a function of a row of the registry with the whole stack, and gives its result.
int pass_to_row(lua_State *L, const char *name, const char *field);

// index.c

// Applies the `count` positions and ranges from stack index `first` on. It may leave no axes.
void slice_layout(lua_State *L, Layout *layout, int first, int count, bool steps_allowed);
// A view of the buffer or array at index 1.
Buffer *push_view(lua_State *L, const Layout *layout);
int raise_boolean_key(lua_State *L);
int buffer_index(lua_State *L);
int buffer_newindex(lua_State *L);
int buffer_slice(lua_State *L);
int buffer_get(lua_State *L);
int buffer_set(lua_State *L);

// embedding/dlpack.c
extern const luaL_Reg DLPACK_METHODS[];

// view.c
extern const luaL_Reg VIEW_METHODS[], VIEW_FUNCTIONS[];

// transfer.c: `dst` and `src` are buffers or arrays.
void fill_from(lua_State *L, const Buffer *dst, int value, const Object *stream);
void fill_with(lua_State *L, const Buffer *dst, const Element *value, const Object *stream);
void copy_from(lua_State *L, const Buffer *dst, int source, const Object *stream);
void copy_between(lua_State *L, const Buffer *dst, const Buffer *src, const Object *stream);
void copy_from_host(lua_State *L, const Buffer *dst, const Layout *src, const Object *stream);
void push_only_element(lua_State *L, const Buffer *src);
extern const luaL_Reg TRANSFER_METHODS[];
