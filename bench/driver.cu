// The driver called from C, on lua-cuda's own stream and memory: the limits that the benchmark compares with.
#include <cuda.h>

#include <cstdint>

extern "C" {
#include <lauxlib.h>
#include <lua.h>
}

namespace {
__global__ void saxpy(float *y, const float *x, float a, int n) {
  int i = int(blockIdx.x * blockDim.x + threadIdx.x);
  if (i < n) y[i] += a * x[i];
}

enum Operation { MEMSET, MEMCPY, TRANSFER, ALLOCATE, READ, LAUNCH, GRAPH };
enum { GRAPH_KERNELS = 100 };

struct Call {
  CUstream stream;
  CUdeviceptr dst, src;
  size_t bytes;

  CUresult launch() {
    static CUfunction function;
    if (!function) cudaGetFuncBySymbol(&function, reinterpret_cast<const void *>(saxpy));
    float a = 0.5f;
    int n = int(bytes / 4);
    void *arguments[] = {&dst, &src, &a, &n};
    return cuLaunchKernel(function, unsigned(n + 255) / 256, 1, 1, 256, 1, 1, 0, stream, arguments, nullptr);
  }

  CUresult launch_graph() {
    static CUgraphExec executable;
    if (!executable) {
      CUgraph graph;
      launch();
      cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED);
      for (int i = 0; i < GRAPH_KERNELS; i++) launch();
      cuStreamEndCapture(stream, &graph);
      cuGraphInstantiateWithFlags(&executable, graph, 0);
    }
    return cuGraphLaunch(executable, stream);
  }

  CUresult run(Operation operation) {
    CUdeviceptr block;
    float value;
    switch (operation) {
      case MEMSET: return cuMemsetD32Async(dst, 0x3fc00000, bytes / 4, stream);
      case MEMCPY: return cuMemcpyDtoDAsync(dst, src, bytes, stream);
      case TRANSFER: return cuMemcpyAsync(dst, src, bytes, stream);
      case ALLOCATE:
        return cuMemAllocAsync(&block, bytes, stream) ? CUDA_ERROR_OUT_OF_MEMORY
                                                      : cuMemFreeAsync(block, stream);
      case READ: return cuMemcpyDtoH(&value, src, sizeof value);
      case LAUNCH: return launch();
      default: return launch_graph();
    }
  }
};

// (operation, stream handle, dst, src, bytes, repeats)
int run(lua_State *L) {
  static const char *const names[] = {"memset", "memcpy", "transfer", "allocate",
                                      "read",   "launch", "graph",    nullptr};
  auto operation = Operation(luaL_checkoption(L, 1, nullptr, names));
  Call call = {reinterpret_cast<CUstream>(lua_tointeger(L, 2)), CUdeviceptr(lua_tointeger(L, 3)),
               CUdeviceptr(lua_tointeger(L, 4)), size_t(lua_tointeger(L, 5))};
  for (lua_Integer left = lua_tointeger(L, 6); left > 0; left--)
    if (CUresult result = call.run(operation))
      return luaL_error(L, "%s failed with error %d", names[operation], int(result));
  return 0;
}
} // namespace

extern "C" int luaopen_bench_driver(lua_State *L) {
  lua_pushcfunction(L, run);
  return 1;
}
