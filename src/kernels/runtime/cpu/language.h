// CUDA C++'s keywords, types and built-in variables, for the host's compiler.
#pragma once

namespace lua_cuda {
#include "cpu/host.h"
}

#define LUA_CUDA_CPU 1
#define __CUDACC__ 1
#define __CUDA_ARCH__ 750
#define __global__ \
  __attribute__((__used__, __section__("lua_cuda_kernels"))) // the section tells kernels from functions
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __shared__ \
  thread_local // blocks run one at a time; the storage class tells shared memory from globals
#define LUA_CUDA_SHARED_ALIGNMENT 128 // of dynamic shared memory
#define __forceinline__ inline __attribute__((__always_inline__))
#define __noinline__ __attribute__((noinline))
// The bound becomes so many no-ops before the kernel's code, where signature.h counts them. Only GCC lets
// such a number depend on a template's parameters. Our own kernels are launched within their bounds.
#define LUA_CUDA_NOPS_PER_THREAD 32 // more than any padding between functions
#if defined(__clang__) || defined(LUA_CUDA_OWN_KERNELS)
#define __launch_bounds__(...)
#else
#define __launch_bounds__(threads, ...)                                                           \
  __attribute__((                                                                                 \
      __patchable_function_entry__(LUA_CUDA_NOPS_PER_THREAD * ((threads) < 1024 ? (threads) : 0), \
                                   LUA_CUDA_NOPS_PER_THREAD * ((threads) < 1024 ? (threads) : 0))))
#endif
#define __managed__ _Pragma("GCC error \"lua-cuda has no __managed__ variables; use __device__ ones\"")
#define __cluster_dims__(...) _Pragma("GCC error \"the CPU device has no clusters; this kernel needs a GPU\"")
#define __align__(bytes) __attribute__((__aligned__(bytes)))
#define NULL __null

typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;
typedef long clock_t;

extern "C" {
int printf(const char *, ...);
void *malloc(size_t) noexcept;
void free(void *) noexcept;
void *memcpy(void *, const void *, size_t) noexcept;
void *memset(void *, int, size_t) noexcept;
clock_t clock() noexcept;
__attribute__((visibility("default"), used)) lua_cuda::CpuHost lua_cuda_host;
}
inline long long clock64() { return clock(); }

#define LUA_CUDA_FOUR(name, T, alignment) \
  struct alignas(alignment) name {        \
    T x, y, z, w;                         \
  };                                      \
  inline name make_##name(T x, T y, T z, T w) { return {x, y, z, w}; }
#define LUA_CUDA_VECTOR_TYPES(stem, T)                               \
  struct stem##1 {                                                   \
    T x;                                                             \
  };                                                                 \
  struct alignas(2 * sizeof(T)) stem##2 {                            \
    T x, y;                                                          \
  };                                                                 \
  struct stem##3 {                                                   \
    T x, y, z;                                                       \
  };                                                                 \
  inline stem##1 make_##stem##1(T x) { return {x}; }                 \
  inline stem##2 make_##stem##2(T x, T y) { return {x, y}; }         \
  inline stem##3 make_##stem##3(T x, T y, T z) { return {x, y, z}; } \
  LUA_CUDA_FOUR(stem##4, T, sizeof(T) < 4 ? 4 * sizeof(T) : 16)
#define LUA_CUDA_WIDE_VECTOR_TYPES(stem, T) \
  LUA_CUDA_VECTOR_TYPES(stem, T) LUA_CUDA_FOUR(stem##4_16a, T, 16) LUA_CUDA_FOUR(stem##4_32a, T, 32)
LUA_CUDA_VECTOR_TYPES(char, signed char)
LUA_CUDA_VECTOR_TYPES(uchar, unsigned char)
LUA_CUDA_VECTOR_TYPES(short, short)
LUA_CUDA_VECTOR_TYPES(ushort, unsigned short)
LUA_CUDA_VECTOR_TYPES(int, int)
LUA_CUDA_VECTOR_TYPES(uint, unsigned int)
LUA_CUDA_VECTOR_TYPES(float, float)
LUA_CUDA_WIDE_VECTOR_TYPES(long, long)
LUA_CUDA_WIDE_VECTOR_TYPES(ulong, unsigned long)
LUA_CUDA_WIDE_VECTOR_TYPES(longlong, long long)
LUA_CUDA_WIDE_VECTOR_TYPES(ulonglong, unsigned long long)
LUA_CUDA_WIDE_VECTOR_TYPES(double, double)

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
  constexpr operator uint3() const { return {x, y, z}; }
};

struct cudaPitchedPtr {
  void *ptr;
  size_t pitch, xsize, ysize;
};
struct cudaExtent {
  size_t width, height, depth;
};
struct cudaPos {
  size_t x, y, z;
};

static const uint3 &threadIdx = *(const uint3 *)lua_cuda_host.thread;
static const uint3 &blockIdx = *(const uint3 *)lua_cuda_host.block;
static const dim3 &blockDim = *(const dim3 *)lua_cuda_host.block_size;
static const dim3 &gridDim = *(const dim3 *)lua_cuda_host.grid_size;
constexpr int warpSize = 32;

namespace lua_cuda {
// The user's source may define these for itself.
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned int uint32_t;
typedef unsigned long long uint64_t;
typedef long long int64_t;
#include "base/float16.h"
#include "base/float8.h"

template <class To, class From>
inline To bits_as(From from) {
  To to{};
  __builtin_memcpy((void *)&to, &from, sizeof to < sizeof from ? sizeof to : sizeof from);
  return to;
}

[[noreturn]] inline void fault(CpuFault kind, const char *reason) {
  lua_cuda_host.fault(lua_cuda_host.scheduler, kind, reason);
  __builtin_unreachable();
}
} // namespace lua_cuda

[[noreturn]] inline void lua_cuda_assert(const char *reason) {
  lua_cuda::fault(lua_cuda::CPU_FAULT_ASSERT, reason);
}
[[noreturn]] inline void __trap() { lua_cuda::fault(lua_cuda::CPU_FAULT_TRAP, "it called __trap()"); }
#ifdef NDEBUG
#define assert(...) ((void)0)
#else
#define assert(...) ((__VA_ARGS__) ? (void)0 : lua_cuda_assert("assert(" #__VA_ARGS__ ") failed"))
#endif

#include "cpu/maths.h"
#include "cpu/threads.h"
