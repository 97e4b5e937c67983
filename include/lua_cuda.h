/* lua-cuda for other C and C++ modules: use a buffer's memory in stream order, and return new buffers.
 * It links to nothing. `lua-cuda --cflags` prints the flags that find it.
 *
 * Later versions only add to the ends of the two structs, so a module that is built now keeps working. */
#ifndef LUA_CUDA_H
#define LUA_CUDA_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#include <lauxlib.h>
#include <lua.h>

#define LUA_CUDA_API_VERSION 1
#define LUA_CUDA_API_KEY "lua_cuda.api" /* in the registry */
#define LUA_CUDA_MAX_AXES 8

enum { LUA_CUDA_READ, LUA_CUDA_WRITE }; /* writing includes reading */
enum { LUA_CUDA_CPU, LUA_CUDA_GPU };
enum { LUA_CUDA_DEVICE_MEMORY, LUA_CUDA_PINNED_MEMORY, LUA_CUDA_PAGEABLE_MEMORY };

/* A borrowed buffer. In a GPU's own memory, use it only in work that you queue on `stream`, in the GPU's
 * primary context. Any other memory is ready for the host at once. */
typedef struct LuaCudaBuffer {
  void *data;        /* its first element */
  void *stream;      /* a cudaStream_t or CUstream; NULL on the CPU device */
  const char *dtype; /* such as "f32" or "u8x3" */
  int element_bytes;
  int ndim;
  int64_t size;                       /* in elements */
  int64_t shape[LUA_CUDA_MAX_AXES];   /* the slowest axis first */
  int64_t strides[LUA_CUDA_MAX_AXES]; /* in bytes; they may be negative or 0 */
  int is_contiguous;
  int device_kind, device_id;
  int memory;
} LuaCudaBuffer;

/* A loan is a value on the stack. It ends when your function returns or raises, or pops it; later work on the
 * buffer then follows all that you have queued. Do not move it on the stack. Failures are Lua errors. */
typedef struct LuaCudaApi {
  int version;
  int (*is_buffer)(lua_State *L, int index);
  /* Pushes a loan of the buffer at `index`. `use` is LUA_CUDA_READ or LUA_CUDA_WRITE. */
  const LuaCudaBuffer *(*borrow)(lua_State *L, int index, int use);
  /* Pushes a loan for writing, and then the buffer, which is contiguous and not filled. It is on the device
   * of `beside`, or on the current one if that is NULL. */
  const LuaCudaBuffer *(*new_buffer)(lua_State *L, const char *dtype, int ndim, const int64_t *shape,
                                     const LuaCudaBuffer *beside);
} LuaCudaApi;

/* Loads lua-cuda into this state if need be. The table is the same for every state, so it may be kept. */
static inline const LuaCudaApi *lua_cuda_api(lua_State *L) {
  const LuaCudaApi *api;
  lua_getglobal(L, "require");
  lua_pushliteral(L, "cuda");
  lua_call(L, 1, 0);
  lua_getfield(L, LUA_REGISTRYINDEX, LUA_CUDA_API_KEY);
  api = (const LuaCudaApi *)lua_touserdata(L, -1);
  lua_pop(L, 1);
  if (!api || api->version < LUA_CUDA_API_VERSION)
    luaL_error(L, "this module needs a newer lua-cuda: version %d of lua_cuda.h, where it has %d",
               LUA_CUDA_API_VERSION, api ? api->version : 0);
  return api;
}

#ifdef __cplusplus
}
#endif

#endif
