// Index arithmetic and sized memory accesses shared by the prebuilt kernels.
#pragma once

#include "kernels/parameters.h"

#define DEVICE __device__ __forceinline__
#define KERNEL(name, Parameters, blocks)                               \
  extern "C" __global__ void __launch_bounds__(KERNEL_THREADS, blocks) \
      name(const __grid_constant__ Parameters p)

#ifdef __CUDACC__ // the specs also run these kernels on the host
#define DYNAMIC_SHARED(name) extern __shared__ __align__(16) char name[]
#define PHASES(first, second, third) ((first), __syncthreads(), (second), __syncthreads(), (third))
#endif

// Four blocks is what the smallest multiprocessors hold.
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
#define BLOCKS_PER_SM(wanted) (wanted)
#else
#define BLOCKS_PER_SM(wanted) 4
#endif

// Divides `value` in place, and returns the remainder.
DEVICE uint32_t take_digit(uint32_t &value, const Divider &by) {
  uint32_t quotient = (__umulhi(value, by.multiplier) + value) >> by.shift;
  uint32_t remainder = value - quotient * by.divisor;
  value = quotient;
  return remainder;
}

DEVICE void add_offsets(uint32_t index, const Steps &steps, int first, char *&dst, const char *&src) {
#pragma unroll 1
  for (int i = first; i < steps.count; i++) {
    uint32_t digit = take_digit(index, steps.axes[i].extent);
    dst += digit * steps.axes[i].dst;
    src += digit * steps.axes[i].src;
  }
}

// Moves the pointers to the row of this thread's slot, and returns the slot's first element in it.
template <int ElementBytes, int SlotElements>
DEVICE int find_slot(uint32_t slot, const Rows &rows, char *&dst, const char *&src) {
  if (rows.outer.count) {
    uint32_t row = slot;
    slot = take_digit(row, rows.slots);
    uint32_t digit = take_digit(row, rows.outer.axes[0].extent);
    dst += digit * rows.outer.axes[0].dst;
    src += digit * rows.outer.axes[0].src;
    add_offsets(row, rows.outer, 1, dst, src);
  }
  return int(slot * SlotElements) - int((uint32_t(uintptr_t(dst)) & rows.alignment_mask) / ElementBytes);
}

template <int Bytes>
struct Sized;
#define SIZED(bytes, Type) \
  template <>              \
  struct Sized<bytes> {    \
    using type = Type;     \
  }
SIZED(1, uint8_t);
SIZED(2, uint16_t);
SIZED(4, uint32_t);
SIZED(8, uint64_t);
SIZED(16, uint4);

template <int Bytes>
using Bits = typename Sized<Bytes>::type;

template <int Bytes>
DEVICE Bits<Bytes> load(const char *address) {
  return *reinterpret_cast<const Bits<Bytes> *>(address);
}

template <int Bytes>
DEVICE void store(char *address, Bits<Bytes> value) {
  *reinterpret_cast<Bits<Bytes> *>(address) = value;
}

// Writing part of a sector makes the cache read the rest, and each such read stalls the stream of writes.
// Asking for it beforehand avoids that.
DEVICE void prefetch([[maybe_unused]] const char *address) {
#if defined(__CUDA_ARCH__) && !defined(LUA_CUDA_CPU)
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}

// `Count` elements in registers. Index it only with constants.
template <int Bytes, int Count>
union Packet {
  Bits<Bytes * Count> whole;
  Bits<Bytes> elements[Count];
  uint32_t words[(Bytes * Count + 3) / 4];
};

// Covers bytes [low, high) of an aligned chunk with at most seven aligned pieces, calling
// `move(Sized<n>, offset)` for each.
template <typename Move>
DEVICE void for_each_piece(int low, int high, Move move) {
  auto piece = [&](auto sized, bool wanted) {
    int size = sizeof(typename decltype(sized)::type);
    if (!wanted || low + size > high) return;
    move(sized, low);
    low += size;
  };
  piece(Sized<1>(), low & 1);
  piece(Sized<2>(), low & 2);
  piece(Sized<4>(), low & 4);
  piece(Sized<8>(), true);
  piece(Sized<4>(), true);
  piece(Sized<2>(), true);
  piece(Sized<1>(), true);
}

// Writes bytes [low, high) of the aligned chunk at `dst`.
DEVICE void store_part(char *dst, uint4 chunk, int low, int high) {
  for_each_piece(low, high, [&](auto sized, int offset) {
    using Type = typename decltype(sized)::type;
    uint64_t half = offset & 8 ? uint64_t(chunk.w) << 32 | chunk.z : uint64_t(chunk.y) << 32 | chunk.x;
    *reinterpret_cast<Type *>(dst + offset) = Type(half >> 8 * (offset & 7));
  });
}
