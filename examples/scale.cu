// A C module with CUDA work of its own: scaled(x, factor) gives a new buffer, and in_place(x, factor) changes
// x.
//   nvcc -shared -Xcompiler -fPIC $(lua-cuda --cflags) examples/scale.cu -o scale.so
//   cc -x c -shared -fPIC $(lua-cuda --cflags) examples/scale.cu -o scale.so     (for the CPU device alone)
#include <lua_cuda.h>
#include <stdbool.h>
#include <string.h>

static const LuaCudaApi *api;

#ifdef __CUDACC__
__global__ void scale_kernel(float *out, const float *x, float factor, int64_t count) {
  int64_t i = blockIdx.x * (int64_t)blockDim.x + threadIdx.x;
  if (i < count) out[i] = x[i] * factor;
}

static void launch(lua_State *L, const LuaCudaBuffer *out, const LuaCudaBuffer *x, float factor) {
  cudaSetDevice(x->device_id);
  scale_kernel<<<(unsigned)(x->size / 256 + 1), 256, 0, (cudaStream_t)x->stream>>>(
      (float *)out->data, (const float *)x->data, factor, x->size);
  cudaError_t error = cudaGetLastError();
  if (error != cudaSuccess) luaL_error(L, "scale failed: %s", cudaGetErrorString(error));
}
#else
static void launch(lua_State *L, const LuaCudaBuffer *out, const LuaCudaBuffer *x, float factor) {
  luaL_error(L, "scale was built without nvcc, so it cannot use a GPU");
}
#endif

static const LuaCudaBuffer *borrow_floats(lua_State *L, int use) {
  const LuaCudaBuffer *x = api->borrow(L, 1, use);
  bool fits = strcmp(x->dtype, "f32") == 0 && x->is_contiguous && x->memory == LUA_CUDA_DEVICE_MEMORY;
  luaL_argcheck(L, fits, 1, "contiguous f32 in device memory expected");
  return x;
}

static void multiply(lua_State *L, const LuaCudaBuffer *out, const LuaCudaBuffer *x, float factor) {
  if (x->device_kind == LUA_CUDA_GPU) {
    launch(L, out, x, factor);
    return;
  }
  for (int64_t i = 0; i < x->size; i++) ((float *)out->data)[i] = ((const float *)x->data)[i] * factor;
}

static int scaled(lua_State *L) {
  float factor = (float)luaL_checknumber(L, 2);
  const LuaCudaBuffer *x = borrow_floats(L, LUA_CUDA_READ);
  multiply(L, api->new_buffer(L, "f32", x->ndim, x->shape, x), x, factor);
  return 1;
}

static int in_place(lua_State *L) {
  float factor = (float)luaL_checknumber(L, 2);
  const LuaCudaBuffer *x = borrow_floats(L, LUA_CUDA_WRITE);
  multiply(L, x, x, factor);
  return 0;
}

#ifdef __cplusplus
extern "C"
#endif
    int
    luaopen_scale(lua_State *L) {
  static const luaL_Reg functions[] = {{"scaled", scaled}, {"in_place", in_place}, {NULL, NULL}};
  api = lua_cuda_api(L);
  luaL_newlib(L, functions);
  return 1;
}
