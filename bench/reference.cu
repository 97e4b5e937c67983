// Random data for the benchmark, and a naive check of every element of its results. It shares no code with
// lua-cuda. Built by nvcc it serves both kinds of device; built as C++, the CPU device alone.
#include <cmath>
#include <cstdint>
#include <cstring>

extern "C" {
#include <lauxlib.h>
#include <lua.h>
}

#ifdef __CUDACC__
#define ANYWHERE __host__ __device__
#else
#define ANYWHERE
#endif

namespace {
enum Type { U8, I16, I32, I64, F16, F32, F64 };

struct View {
  char *data;
  Type type;
  int ndim;
  int64_t count, shape[8], strides[8];

  ANYWHERE char *at(int64_t index) const {
    char *address = data;
    for (int axis = ndim - 1; axis >= 0; index /= shape[axis--])
      address += index % shape[axis] * strides[axis];
    return address;
  }

  ANYWHERE double read(int64_t index) const {
    const char *address = at(index);
    switch (type) {
      case U8: return *reinterpret_cast<const uint8_t *>(address);
      case I16: return *reinterpret_cast<const int16_t *>(address);
      case I32: return *reinterpret_cast<const int32_t *>(address);
      case I64: return double(*reinterpret_cast<const int64_t *>(address));
      case F32: return *reinterpret_cast<const float *>(address);
      case F64: return *reinterpret_cast<const double *>(address);
      default: break;
    }
    int bits = *reinterpret_cast<const uint16_t *>(address), exponent = bits >> 10 & 31;
    return ldexp(double(exponent ? 1024 + (bits & 1023) : 2 * (bits & 1023)), exponent - 25) *
           (bits >> 15 ? -1 : 1);
  }
};

// Values from 1 to 255, which every type can hold.
struct Randomize {
  View view;
  ANYWHERE bool operator()(int64_t index) const {
    uint64_t x = uint64_t(index + 1) * 0x9e3779b97f4a7c15U;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9U;
    x = (x ^ x >> 27) * 0x94d049bb133111ebU;
    double value = 1 + double(x >> 11) * 0x1p-53 * 254;
    char *address = view.at(index);
    if (view.type == U8) *reinterpret_cast<uint8_t *>(address) = uint8_t(value);
    if (view.type == I16) *reinterpret_cast<int16_t *>(address) = int16_t(value);
    if (view.type == I32) *reinterpret_cast<int32_t *>(address) = int32_t(value);
    if (view.type == I64) *reinterpret_cast<int64_t *>(address) = int64_t(value);
    if (view.type == F16) *reinterpret_cast<uint16_t *>(address) = uint16_t(0x3c00 + (x >> 40) % 0x1ff8);
    if (view.type == F32) *reinterpret_cast<float *>(address) = float(value);
    if (view.type == F64) *reinterpret_cast<double *>(address) = value;
    return false;
  }
};

struct Differs {
  View dst, src;
  ANYWHERE bool operator()(int64_t index) const {
    double found = dst.read(index), wanted = src.read(index);
    if (dst.type == F16 && src.type != F16) return !(fabs(found - wanted) <= wanted * 0x1p-11);
    return found != (dst.type < F16 ? trunc(wanted) : dst.type == F32 ? float(wanted) : wanted);
  }
};

#ifdef __CUDACC__
__device__ unsigned long long device_total;

template <typename Test>
__global__ void count_on_device(Test test, int64_t count) {
  for (int64_t i = int64_t(blockIdx.x) * blockDim.x + threadIdx.x; i < count;
       i += int64_t(gridDim.x) * blockDim.x)
    if (test(i)) atomicAdd(&device_total, 1ULL);
}
#endif

template <typename Test>
int count_where(lua_State *L, const Test &test, int64_t count, [[maybe_unused]] bool on_gpu) {
  unsigned long long total = 0;
#ifdef __CUDACC__
  if (on_gpu) {
    cudaDeviceSynchronize();
    cudaMemcpyToSymbol(device_total, &total, sizeof total);
    count_on_device<<<4096, 256>>>(test, count);
    if (cudaMemcpyFromSymbol(&total, device_total, sizeof total) || cudaGetLastError())
      return luaL_error(L, "the reference kernel failed");
    count = 0;
  }
#endif
  for (int64_t i = 0; i < count; i++) total += test(i);
  lua_pushinteger(L, lua_Integer(total));
  return 1;
}

View read_view(lua_State *L, int index) {
  static const char *const names[] = {"u8", "i16", "i32", "i64", "f16", "f32", "f64", nullptr};
  View view = {};
  lua_getfield(L, index, "ptr");
  view.data = reinterpret_cast<char *>(lua_tointeger(L, -1));
  lua_getfield(L, index, "dtype");
  view.type = Type(luaL_checkoption(L, -1, nullptr, names));
  view.count = 1;
  lua_getfield(L, index, "shape");
  lua_getfield(L, index, "strides");
  for (; view.ndim < luaL_len(L, -1); view.ndim++) {
    lua_geti(L, -2, view.ndim + 1);
    lua_geti(L, -2, view.ndim + 1);
    view.count *= view.shape[view.ndim] = lua_tointeger(L, -2);
    view.strides[view.ndim] = lua_tointeger(L, -1);
    lua_pop(L, 2);
  }
  return view;
}

// (buffer, whether it is in a GPU's memory)
int randomize(lua_State *L) {
  View view = read_view(L, 1);
  return count_where(L, Randomize{view}, view.count, lua_toboolean(L, 2));
}

// (dst, src of the same shape, whether they are in a GPU's memory): counts the elements that differ.
int differences(lua_State *L) {
  View dst = read_view(L, 1), src = read_view(L, 2);
  return count_where(L, Differs{dst, src}, dst.count, lua_toboolean(L, 3));
}
} // namespace

extern "C" int luaopen_bench_reference(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"randomize", randomize}, {"differences", differences}, {nullptr, nullptr}};
  luaL_newlib(L, functions);
  return 1;
}
