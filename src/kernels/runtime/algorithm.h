// What the kernels of kernels/internal.lua share. Under LUA_CUDA_LOOPS, which is how the CPU device runs
// them, one thread does all the work of a launch in plain loops.
#pragma once

#include "values.h"

namespace lua_cuda {
template <class T>
DEVICE T lesser(T a, T b) {
  return b < a ? b : a;
}

template <bool Condition, class IfSo, class IfNot>
struct Choice {
  typedef IfSo type;
};
template <class IfSo, class IfNot>
struct Choice<false, IfSo, IfNot> {
  typedef IfNot type;
};
template <bool Condition, class IfSo, class IfNot>
using Either = typename Choice<Condition, IfSo, IfNot>::type;

// One element as it lies in memory.
template <class Format>
struct alignas(Stored<Format, 1>::size *Stored<Format, 1>::parts) Element {
  typedef Stored<Format, 1> Storage;
  Bits<Storage::size> bits[Storage::parts];

  DEVICE auto value() const { return Storage::lane(bits, 0); }

  template <class Value>
  static DEVICE Element of(const Value &value) {
    Element element;
    Storage::put_lane(element.bits, 0, value);
    return element;
  }
};

// Elements that one access reaches, if they are aligned and there are enough of them.
template <class T, int N>
struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) Neighbours {
  static constexpr int COUNT = N;
  T items[N];

  static DEVICE bool are_whole(const T *first, int64_t left) {
    return left >= N && uintptr_t(first) % alignof(Neighbours) == 0;
  }

  // Those past the `left` that there are have no bits set.
  static DEVICE Neighbours load(const T *first, int64_t left) {
    if (are_whole(first, left)) return *(const Neighbours *)first;
    Neighbours some;
#pragma unroll
    for (int k = 0; k < N; k++) some.items[k] = k < left ? first[k] : T{};
    return some;
  }

  DEVICE void store(T *first, int64_t left) const {
    if (are_whole(first, left)) {
      *(Neighbours *)first = *this;
      return;
    }
#pragma unroll
    for (int k = 0; k < N; k++)
      if (k < left) first[k] = items[k];
  }
};

#ifdef LUA_CUDA_LOOPS
constexpr bool IN_LOOPS = true;

DEVICE int thread_rank() { return 0; }
DEVICE int block_threads() { return 1; }

template <class Work>
DEVICE void for_each_index(int64_t count, Work work) {
  for (int64_t index = 0; index < count; index++) work(index);
}

template <class Work>
DEVICE void for_each_block(int64_t count, Work work) {
  for_each_index(count, work);
}

template <class T, class Work>
DEVICE void for_each_packet(const T *elements, int64_t first, int64_t end, Work work) {
  for (int64_t index = first; index < end; index++) work(Neighbours<T, 1>{elements[index]}, index);
}
#else
constexpr bool IN_LOOPS = false;

DEVICE int thread_rank() { return threadIdx.x; }
DEVICE int block_threads() { return blockDim.x; }

// Calls `work` with each index below `count`, in a launch of as many threads.
template <class Work>
DEVICE void for_each_index(int64_t count, Work work) {
  int64_t index = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (index < count) work(index);
}

// The same in a launch of as many blocks, all of whose threads make the call.
template <class Work>
DEVICE void for_each_block(int64_t, Work work) {
  work(int64_t(blockIdx.x));
}

// A block's threads share up to 2^31 elements, in no order, and call `work` with some Neighbours and the
// index of the first. Apart from the ends they read 16 bytes at a time, with several reads in flight.
template <class T, class Work>
DEVICE void for_each_packet(const T *elements, int64_t first, int64_t end, Work work) {
  constexpr int N = 16 / sizeof(T), IN_FLIGHT = N > 4 ? 2 : 4;
  int64_t body = lesser(end, first + int64_t((0 - uintptr_t(elements + first)) % 16 / sizeof(T)));
  const auto *packets = (const Neighbours<T, N> *)(elements + body);
  int count = int((end - body) / N), at = threadIdx.x, threads = blockDim.x;
#pragma unroll 1
  for (; at < count; at += IN_FLIGHT * threads) {
    Neighbours<T, N> held[IN_FLIGHT];
#pragma unroll
    for (int u = 0; u < IN_FLIGHT; u++) held[u] = packets[lesser(at + u * threads, count - 1)];
#pragma unroll
    for (int u = 0; u < IN_FLIGHT; u++)
      if (at + u * threads < count) work(held[u], body + int64_t(at + u * threads) * N);
  }
  int64_t loose = first + threadIdx.x < body ? first + threadIdx.x : first + threadIdx.x + int64_t(count) * N;
  if (loose < end) work(Neighbours<T, 1>{elements[loose]}, loose);
}
#endif

template <class T, class Work>
DEVICE void for_each_element(const T *elements, int64_t first, int64_t end, Work work) {
  for_each_packet(elements, first, end, [&](auto packet, int64_t index) {
#pragma unroll
    for (int k = 0; k < packet.COUNT; k++) work(packet.items[k], index + k);
  });
}

// Sets a flag that many threads may set. Reading it first keeps them from queueing at it.
DEVICE void raise_flag(int *flag) {
  if (*(volatile int *)flag == 0) *flag = 1;
}

// The launch's `shared` bytes.
template <class T>
DEVICE T *dynamic_shared() {
#ifdef LUA_CUDA_CPU
  alignas(16) static thread_local char memory[96 << 10];
#else
  DYNAMIC_SHARED(memory);
#endif
  return (T *)memory;
}
} // namespace lua_cuda
