// A routine of an outside library, for each kind of device: y = y + a * x by way of a workspace. On a GPU it
// is cuBLAS's.
#include <dlfcn.h>
#include <lauxlib.h>
#include <lua.h>

#include "backend/command.h"

enum { Y, X, A, WORKSPACE };

static Status on_cpu(Context *context, NativeStream *stream, const RoutineArgument *arguments, int count) {
  (void)context;
  (void)stream;
  if (count != WORKSPACE + 1) return ERR_INVALID;
  float *y = (void *)arguments[Y].buffer.data, *x = (void *)arguments[X].buffer.data,
        *workspace = (void *)arguments[WORKSPACE].buffer.data;
  for (int64_t i = 0; i < arguments[X].buffer.shape.extents[0]; i++) {
    workspace[i] = x[i];
    y[i] += (float)arguments[A].real * workspace[i];
  }
  return OK;
}

static void *cublas, *handle;

static Status on_gpu(Context *context, NativeStream *stream, const RoutineArgument *arguments, int count) {
  (void)context;
  int (*create)(void **) = dlsym(cublas, "cublasCreate_v2");
  int (*set_stream)(void *, void *) = dlsym(cublas, "cublasSetStream_v2");
  int (*copy)(void *, int, const void *, int, void *, int) = dlsym(cublas, "cublasScopy_v2");
  int (*axpy)(void *, int, const float *, const void *, int, void *, int) = dlsym(cublas, "cublasSaxpy_v2");
  if (count != WORKSPACE + 1 || (!handle && create(&handle))) return ERR_INVALID;
  int length = (int)arguments[X].buffer.shape.extents[0];
  float a = (float)arguments[A].real;
  char *workspace = arguments[WORKSPACE].buffer.data;
  bool failed = set_stream(handle, stream) ||
                copy(handle, length, arguments[X].buffer.data, 1, workspace, 1) ||
                axpy(handle, length, &a, workspace, 1, arguments[Y].buffer.data, 1);
  return failed ? ERR_DEVICE : OK;
}

// (kind of device, the path of cuBLAS?): gives the routine's address.
static int find(lua_State *L) {
  static const char *const kinds[] = {"cpu", "gpu", NULL};
  static const Routine routines[] = {{"axpy", on_cpu}, {"axpy", on_gpu}};
  int kind = luaL_checkoption(L, 1, NULL, kinds);
  if (kind == 1 && !cublas) cublas = dlopen(luaL_checkstring(L, 2), RTLD_NOW);
  if (kind == 1 && !cublas) return luaL_error(L, "%s", dlerror());
  lua_pushlightuserdata(L, (void *)&routines[kind]);
  return 1;
}

__attribute__((visibility("default"))) int luaopen_spec_native_routine(lua_State *L) {
  lua_pushcfunction(L, find);
  return 1;
}
