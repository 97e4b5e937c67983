// Barriers, warp functions and atomics on the CPU device, where one thread runs at a time.
#pragma once

namespace lua_cuda {
template <class T>
struct same {
  typedef T type;
};

inline int lane() { return ((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x) % warpSize; }

template <class T>
struct warp_values {
  unsigned long long bits[warpSize];
  unsigned present;

  warp_values(unsigned mask, T value)
      : present(lua_cuda_host.exchange(lua_cuda_host.scheduler, mask, bits_as<unsigned long long>(value),
                                       bits)) {}
  T at(int source) const { return bits_as<T>(bits[present >> source & 1 ? source : lane()]); }

  unsigned lanes_holding(T value) const {
    unsigned found = 0;
    for (int i = 0; i < warpSize; i++)
      if (present >> i & 1 && bits[i] == bits_as<unsigned long long>(value)) found |= 1U << i;
    return found;
  }
};

// A source outside the thread's own group of `width` lanes gives the thread's own value.
template <class T>
inline T shuffle(unsigned mask, T value, long long source, int width, bool earlier_groups = false) {
  int own = lane(), first = own / width * width;
  bool inside = source >= (earlier_groups ? 0 : first) && source < first + width;
  return warp_values<T>(mask, value).at(inside ? int(source) : own);
}

// Checks are told of atomics, fences and barriers, and must not take an atomic for a plain read and write.
#ifdef LUA_CUDA_CHECKS
#define LUA_CUDA_UNCHECKED __attribute__((__no_sanitize__("address", "kernel-address", "alignment")))
extern "C" __attribute__((__visibility__("hidden"))) void lua_cuda_will(CpuDeed deed, const void *address,
                                                                        size_t bytes_or_line);

template <class T>
inline T *opaque(T *pointer) {
  asm("" : "+r"(pointer));
  return pointer;
}
// See kernels/checks/shared_names.lua. The reference is static, so that lambdas need not capture it.
#define LUA_CUDA_SHARED_NAME(name) static thread_local auto &name = *lua_cuda::opaque(&lc_shared_##name);
#else
#define LUA_CUDA_UNCHECKED
inline void lua_cuda_will(CpuDeed, const void *, size_t) {}
#endif
} // namespace lua_cuda

inline int __syncthreads_count(int vote, int line = __builtin_LINE()) {
  lua_cuda::lua_cuda_will(lua_cuda::CPU_WAITS, nullptr, line);
  return lua_cuda_host.barrier(lua_cuda_host.scheduler, vote != 0);
}
inline void __syncthreads(int line = __builtin_LINE()) { __syncthreads_count(0, line); }
inline int __syncthreads_or(int vote, int line = __builtin_LINE()) {
  return __syncthreads_count(vote, line) != 0;
}
inline int __syncthreads_and(int vote, int line = __builtin_LINE()) {
  return __syncthreads_count(!vote, line) == 0;
}
inline void __threadfence() {
  lua_cuda::lua_cuda_will(lua_cuda::CPU_FENCES, nullptr, 0);
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
}
inline void __threadfence_block() { __threadfence(); }
inline void __threadfence_system() { __threadfence(); }
inline void __nanosleep(unsigned) {}

inline unsigned __ballot_sync(unsigned mask, int vote) {
  return lua_cuda::warp_values<bool>(mask, vote).lanes_holding(true);
}
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, !vote) == 0; }
inline unsigned __activemask() { return __ballot_sync(0, 1); }
inline void __syncwarp(unsigned mask = ~0U) { __ballot_sync(mask, 0); }

template <class T>
inline unsigned __match_any_sync(unsigned mask, T value) {
  return lua_cuda::warp_values<T>(mask, value).lanes_holding(value);
}
template <class T>
inline unsigned __match_all_sync(unsigned mask, T value, int *all_match) {
  lua_cuda::warp_values<T> values(mask, value);
  *all_match = values.lanes_holding(value) == values.present;
  return *all_match ? mask : 0;
}
template <class T>
inline T __shfl_sync(unsigned mask, T value, int source, int width = warpSize) {
  return lua_cuda::shuffle(mask, value, lua_cuda::lane() / width * width + (source & (width - 1)), width);
}
template <class T>
inline T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
  return lua_cuda::shuffle(mask, value, lua_cuda::lane() - (long long)delta, width);
}
template <class T>
inline T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
  return lua_cuda::shuffle(mask, value, lua_cuda::lane() + (long long)delta, width);
}
template <class T>
inline T __shfl_xor_sync(unsigned mask, T value, int bits, int width = warpSize) {
  return lua_cuda::shuffle(mask, value, lua_cuda::lane() ^ bits, width, true);
}

#define LUA_CUDA_ATOMIC_SCOPE(name, deed, result)                                        \
  template <class T>                                                                     \
  LUA_CUDA_UNCHECKED inline T name(T *address, typename lua_cuda::same<T>::type value) { \
    lua_cuda::lua_cuda_will(lua_cuda::CPU_##deed, address, sizeof(T));                   \
    const T old = *address;                                                              \
    *address = T(result);                                                                \
    return old;                                                                          \
  }
#define LUA_CUDA_ATOMIC(name, deed, result) \
  LUA_CUDA_ATOMIC_SCOPE(name, deed, result) \
  LUA_CUDA_ATOMIC_SCOPE(name##_block, deed, result) LUA_CUDA_ATOMIC_SCOPE(name##_system, deed, result)
LUA_CUDA_ATOMIC(atomicAdd, UPDATES, old + value)
LUA_CUDA_ATOMIC(atomicSub, UPDATES, old - value)
LUA_CUDA_ATOMIC(atomicExch, EXCHANGES, value)
LUA_CUDA_ATOMIC(atomicMin, UPDATES_IDEMPOTENTLY, value < old ? value : old)
LUA_CUDA_ATOMIC(atomicMax, UPDATES_IDEMPOTENTLY, value > old ? value : old)
LUA_CUDA_ATOMIC(atomicInc, UPDATES, old >= value ? 0 : old + 1)
LUA_CUDA_ATOMIC(atomicDec, UPDATES, old == 0 || old > value ? value : old - 1)
LUA_CUDA_ATOMIC(atomicAnd, UPDATES_IDEMPOTENTLY, old &value)
LUA_CUDA_ATOMIC(atomicOr, UPDATES_IDEMPOTENTLY, old | value)
LUA_CUDA_ATOMIC(atomicXor, UPDATES, old ^ value)

template <class T>
LUA_CUDA_UNCHECKED inline T atomicCAS(T *address, typename lua_cuda::same<T>::type expected,
                                      typename lua_cuda::same<T>::type value) {
  lua_cuda::lua_cuda_will(lua_cuda::CPU_UPDATES_IDEMPOTENTLY, address, sizeof(T));
  const T old = *address;
  if (old == expected) *address = value;
  return old;
}
template <class T>
inline T atomicCAS_block(T *address, typename lua_cuda::same<T>::type expected,
                         typename lua_cuda::same<T>::type value) {
  return atomicCAS(address, expected, value);
}
template <class T>
inline T atomicCAS_system(T *address, typename lua_cuda::same<T>::type expected,
                          typename lua_cuda::same<T>::type value) {
  return atomicCAS(address, expected, value);
}

// There are no caches to hint at.
#define LUA_CUDA_LOAD(name)         \
  template <class T>                \
  inline T name(const T *address) { \
    return *address;                \
  }
#define LUA_CUDA_STORE(name)                                             \
  template <class T>                                                     \
  inline void name(T *address, typename lua_cuda::same<T>::type value) { \
    *address = value;                                                    \
  }
LUA_CUDA_LOAD(__ldg)
LUA_CUDA_LOAD(__ldca)
LUA_CUDA_LOAD(__ldcg)
LUA_CUDA_LOAD(__ldcs)
LUA_CUDA_LOAD(__ldcv)
LUA_CUDA_LOAD(__ldlu)
LUA_CUDA_STORE(__stcg)
LUA_CUDA_STORE(__stcs)
LUA_CUDA_STORE(__stwb)
LUA_CUDA_STORE(__stwt)
