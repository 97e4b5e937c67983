// CUB's own scan and sorts of f32, on lua-cuda's stream and memory: the yardstick for ours.
#include <cstdint>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

extern "C" {
#include <lauxlib.h>
#include <lua.h>
}

namespace {
enum Algorithm { SCAN, SORT, SORT_PAIRS };

template <class T>
T *pointer_at(lua_State *L, int index) {
  return reinterpret_cast<T *>(luaL_optinteger(L, index, 0));
}

// (name, stream, count, results, elements, scratch, its bytes, places, sorted places): the bytes it needs.
int run(lua_State *L) {
  static const char *const names[] = {"scan", "sort", "sort pairs", nullptr};
  const int algorithm = luaL_checkoption(L, 1, nullptr, names), count = int(luaL_checkinteger(L, 3));
  cudaStream_t stream = pointer_at<CUstream_st>(L, 2);
  float *out = pointer_at<float>(L, 4);
  const float *in = pointer_at<float>(L, 5);
  void *scratch = pointer_at<void>(L, 6);
  size_t bytes = size_t(luaL_checkinteger(L, 7));
  cudaError_t error;
  if (algorithm == SCAN)
    error = cub::DeviceScan::InclusiveSum(scratch, bytes, in, out, count, stream);
  else if (algorithm == SORT)
    error = cub::DeviceRadixSort::SortKeys(scratch, bytes, in, out, count, 0, 32, stream);
  else
    error = cub::DeviceRadixSort::SortPairs(scratch, bytes, in, out, pointer_at<uint32_t>(L, 8),
                                            pointer_at<uint32_t>(L, 9), count, 0, 32, stream);
  if (error) return luaL_error(L, "CUB failed: %s", cudaGetErrorName(error));
  lua_pushinteger(L, lua_Integer(bytes));
  return 1;
}
} // namespace

extern "C" int luaopen_bench_cub(lua_State *L) {
  lua_pushcfunction(L, run);
  return 1;
}
