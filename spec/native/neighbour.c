// A host program's own use of the driver, beside lua-cuda's. It builds without the toolkit.
#include <dlfcn.h>
#include <lauxlib.h>
#include <lua.h>
#include <pthread.h>
#include <stdint.h>

enum { NON_BLOCKING = 1, GLOBAL_CAPTURE = 0 };

static void *find(const char *name, int version) {
  int (*get)(const char *, void **, int, uint64_t, void *);
  *(void **)&get = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetProcAddress_v2");
  void *function = NULL;
  get(name, &function, version, 0, NULL);
  return function;
}

#define CALL(name, version, ...) ((int (*)(__VA_ARGS__))find(#name, version))

static int current_context(lua_State *L) {
  void *context = NULL;
  CALL(cuCtxGetCurrent, 4000, void **)(&context);
  lua_pushlightuserdata(L, context);
  return 1;
}

// Makes a context of its own current, and gives it.
static int create_context(lua_State *L) {
  void *context = NULL;
  if (CALL(cuCtxCreate, 3020, void **, unsigned, int)(&context, 0, 0))
    return luaL_error(L, "no context was made");
  return current_context(L);
}

static int capture_mode(lua_State *L) {
  int mode = GLOBAL_CAPTURE;
  CALL(cuThreadExchangeStreamCaptureMode, 10010, int *)(&mode);
  lua_pushinteger(L, mode);
  CALL(cuThreadExchangeStreamCaptureMode, 10010, int *)(&mode);
  return 1;
}

typedef struct {
  pthread_barrier_t barrier;
  int result;
} Capture;

static void *capture(void *shared) {
  Capture *state = shared;
  void *context = NULL, *stream = NULL, *graph = NULL;
  CALL(cuDevicePrimaryCtxRetain, 7000, void **, int)(&context, 0);
  CALL(cuCtxSetCurrent, 4000, void *)(context);
  CALL(cuStreamCreateWithPriority, 5050, void **, unsigned, int)(&stream, NON_BLOCKING, 0);
  state->result = CALL(cuStreamBeginCapture, 10010, void *, int)(stream, GLOBAL_CAPTURE);
  pthread_barrier_wait(&state->barrier);
  pthread_barrier_wait(&state->barrier);
  if (!state->result) state->result = CALL(cuStreamEndCapture, 10000, void *, void **)(stream, &graph);
  if (graph) CALL(cuGraphDestroy, 10000, void *)(graph);
  CALL(cuStreamDestroy, 4000, void *)(stream);
  return NULL;
}

// (f): calls f while another thread captures a graph in the default mode. Gives the capture's CUresult.
static int during_capture(lua_State *L) {
  Capture state;
  pthread_t thread;
  pthread_barrier_init(&state.barrier, NULL, 2);
  pthread_create(&thread, NULL, capture, &state);
  pthread_barrier_wait(&state.barrier);
  int status = lua_pcall(L, 0, 0, 0);
  pthread_barrier_wait(&state.barrier);
  pthread_join(thread, NULL);
  pthread_barrier_destroy(&state.barrier);
  if (status != LUA_OK) return lua_error(L);
  lua_pushinteger(L, state.result);
  return 1;
}

__attribute__((visibility("default"))) int luaopen_spec_native_neighbour(lua_State *L) {
  static const luaL_Reg functions[] = {{"current_context", current_context},
                                       {"create_context", create_context},
                                       {"capture_mode", capture_mode},
                                       {"during_capture", during_capture},
                                       {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
