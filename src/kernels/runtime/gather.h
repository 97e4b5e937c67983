// Reading and writing at positions. A launch walks three operands together: the buffer that is indexed, the
// positions, and the result or the values. A thread moves a few units, each up to 16 bytes of an element or
// of a dense run of elements; neighbouring threads take neighbouring units.
//
// For example, taking rows of a dense matrix of 64 f32 moves 16 units for each position, so a warp copies two
// rows.
#pragma once

#include "combine.h"
#include "positions.h"

namespace lua_cuda {
// As arrays/loop_nest.lua packs it, with the fastest axis first. Numbers of 32 bits halve a thread's work.
// The general form has 0 for Axes, and its axes end with one of extent 0.
template <int Axes, class Index, class Offset, int Units, int Repeats>
struct LoopNest {
  static constexpr bool IS_FLAT = Axes == 1;
  static constexpr int REPEATS = Repeats;

  // In bytes, but for the positions, which are packed and counted.
  struct Offsets {
    Offset indexed, position, other;
  };

  int64_t size;
  struct {
    int64_t extent;
    uint32_t multiplier, shift;
    int64_t indexed, position, other;
  } axes[Axes ? Axes : 10];
  // A gather uses each position for several units, at these distances from the first.
  struct {
    int64_t indexed, other;
  } repeats[Repeats];

  DEVICE Offsets offsets(Index index) const {
    Offsets sum = {};
    auto exists = [&](int a) { return Axes ? a < Axes : axes[a].extent > 0; };
#pragma unroll(Axes ? Axes : 1)
    for (int a = 0; exists(a); a++) {
      Index digit = index;
      if (exists(a + 1)) {
        if constexpr (sizeof(Index) == 8 || IN_LOOPS)
          index /= Index(axes[a].extent);
        else
          index = (__umulhi(index, axes[a].multiplier) + index) >> axes[a].shift;
        digit -= index * Index(axes[a].extent);
      }
      sum.indexed += Offset(digit) * Offset(axes[a].indexed);
      sum.position += Offset(digit) * Offset(axes[a].position);
      sum.other += Offset(digit) * Offset(axes[a].other);
    }
    return sum;
  }

  // Calls each step for all of a thread's units before the next step, so that their reads overlap.
  template <class Find, class Read, class Write>
  DEVICE void each(Index first_block, Find find, Read read, Write write) const {
#ifdef LUA_CUDA_LOOPS
    const auto row = axes[0];
    for (int64_t first = 0; first < size; first += row.extent) {
      const Offsets start = offsets(Index(first));
      for (int64_t k = 0; k < row.extent; k++) {
        const typename LoopNest<Axes, Index, int64_t, Units, Repeats>::Offsets at = {
            start.indexed + k * row.indexed, start.position + k * row.position, start.other + k * row.other};
        write(at, read(at, find(at)));
      }
    }
#else
    Index first = (first_block + blockIdx.x) * (Units * blockDim.x) + threadIdx.x;
    Offsets at[Units];
    decltype(find(at[0])) found[Units];
    decltype(read(at[0], found[0])) held[Units];
#pragma unroll
    for (int u = 0; u < Units; u++) {
      at[u] = offsets(lesser(first + u * blockDim.x, Index(size - 1)));
      found[u] = find(at[u]);
    }
#pragma unroll
    for (int u = 0; u < Units; u++) held[u] = read(at[u], found[u]);
#pragma unroll
    for (int u = 0; u < Units; u++)
      if (first + u * blockDim.x < Index(size)) write(at[u], held[u]);
#endif
  }
};

template <int Unit, int Repeats = 1>
struct Moved {
  Bits<Unit> bits[Repeats];
  int64_t place;
};

template <int Unit, class Position, class Nest>
__global__ void __launch_bounds__(256, 4)
    gather(void *results, const void *indexed, const void *positions, void *first_bad,
           const __grid_constant__ Nest nest, const Rule rule, int64_t stride, int64_t first_block) {
  auto find = [=](auto at) {
    const Position *position = (const Position *)positions + at.position;
    return Nest::IS_FLAT ? __ldcs(position) : *position; // one that is read once need not stay in the cache
  };
#ifdef LUA_CUDA_LOOPS
  const auto run = nest.axes[0];
  if (run.position == 0 && run.indexed == Unit && run.other == Unit) {
    for (int64_t first = 0; first < nest.size; first += run.extent) {
      const auto at = nest.offsets(first);
      const int64_t place = rule.place(find(at), at.position, first_bad);
      if (place >= 0)
        memcpy((char *)results + at.other, (const char *)indexed + at.indexed + place * stride,
               run.extent * Unit);
    }
    return;
  }
#endif
  constexpr int REPEATS = Nest::REPEATS;
  auto read = [&](auto at, Position position) {
    Moved<Unit, REPEATS> moved = {{}, rule.place(position, at.position, first_bad)};
    if (moved.place < 0) return moved;
    const char *first = (const char *)indexed + at.indexed + moved.place * stride;
#pragma unroll
    for (int r = 0; r < REPEATS; r++) moved.bits[r] = load<Unit>(r ? first + nest.repeats[r].indexed : first);
    return moved;
  };
  nest.each(first_block, find, read, [&](auto at, Moved<Unit, REPEATS> moved) {
    if (moved.place < 0) return;
    char *first = (char *)results + at.other;
#pragma unroll
    for (int r = 0; r < REPEATS; r++) store<Unit>(r ? first + nest.repeats[r].other : first, moved.bits[r]);
  });
}

// A target is a count of strides from the lowest element that positions can reach, or -1 for none. Each
// launch adds one axis's share of it.
template <class Position>
__global__ void find_targets(void *targets, const void *positions, void *first_bad, int64_t count,
                             const Rule rule, int64_t strides, bool adds) {
  for_each_index(count, [=](int64_t k) {
    int64_t place = rule.place(((const Position *)positions)[k], k, first_bad),
            *target = (int64_t *)targets + k;
    if (strides < 0) place = place < 0 ? place : rule.extent - 1 - place;
    *target = place < 0 ? -1 : (adds ? *target : 0) + place * (strides < 0 ? -strides : strides);
  });
}

// A hash table of the last index that leads to each target, plus one. Near targets get near slots.
template <class Claim>
struct Claims {
  Claim *slots;
  int bits;

  template <class IsDone>
  DEVICE void probe(int64_t target, IsDone is_done) const {
    constexpr uint64_t GOLDEN = 0x9e3779b97f4a7c15;
    uint64_t slot = target + ((uint64_t(target) >> bits) * GOLDEN >> 20), step = target * GOLDEN >> 20 | 1;
    while (!is_done(slots + (slot & ((uint64_t(1) << bits) - 1)))) slot += step;
  }

  DEVICE void claim(const int64_t *target, int64_t k) const {
    if (target[k] < 0) return;
    probe(target[k], [=](Claim *slot) {
      Claim holder = *(volatile Claim *)slot;
      if (holder == 0) holder = atomicCAS(slot, Claim(0), Claim(k + 1));
      if (holder != 0 && target[holder - 1] != target[k]) return false;
      if (holder != 0 && holder < Claim(k + 1)) atomicMax(slot, Claim(k + 1));
      return true;
    });
  }

  // If there are `lasts`, each gets the last index that has its target, or -1.
  DEVICE void drop_unless_last(int64_t *target, int64_t *lasts, int64_t k) const {
    int64_t last = -1;
    if (target[k] >= 0)
      probe(target[k], [&](const Claim *slot) {
        last = int64_t(*slot) - 1;
        return last == k || target[last] == target[k];
      });
    if (last != k) target[k] = -1;
    if (lasts) lasts[k] = last;
  }
};

template <class Claim>
__global__ void claim_targets(void *slots, int bits, const void *targets, int64_t count) {
  for_each_index(count, [=](int64_t k) {
    Claims<Claim>{(Claim *)slots, bits}.claim((const int64_t *)targets, k);
  });
}

template <class Claim>
__global__ void drop_overwritten(void *targets, void *lasts, const void *slots, int bits, int64_t count) {
  for_each_index(count, [=](int64_t k) {
    Claims<const Claim>{(const Claim *)slots, bits}.drop_unless_last((int64_t *)targets, (int64_t *)lasts, k);
  });
}

// Both steps in one block, with the table in its shared memory.
template <int MostBits>
__global__ void drop_few_overwritten(void *targets, void *lasts, int bits, int count) {
  __shared__ uint32_t slots[1 << MostBits];
  const Claims<uint32_t> claims = {slots, bits};
  for (int slot = thread_rank(); slot < 1 << bits; slot += block_threads()) slots[slot] = 0;
  __syncthreads();
  for (int k = thread_rank(); k < count; k += block_threads()) claims.claim((const int64_t *)targets, k);
  __syncthreads();
  for (int k = thread_rank(); k < count; k += block_threads())
    claims.drop_unless_last((int64_t *)targets, (int64_t *)lasts, k);
}

template <int Unit>
struct Replacing {
  static constexpr int size = Unit;
  static DEVICE void write(char *address, Bits<Unit> bits) { store<Unit>(address, bits); }
};

template <class Format, class Combine>
struct Combining {
  static constexpr int size = Format::size;
  static DEVICE void write(char *address, Bits<size> bits) {
    combine_at(address, Format::read(bits), Format(), Combine());
  }
};

template <class Writing, class Nest>
__global__ void scatter(void *indexed, const void *values, const void *targets,
                        const __grid_constant__ Nest nest, int64_t stride) {
  constexpr int UNIT = Writing::size;
  auto find = [=](auto at) { return ((const int64_t *)targets)[at.position]; };
  auto read = [=](auto at, int64_t target) {
    return Moved<UNIT>{{load<UNIT>((const char *)values + at.other)}, target};
  };
  nest.each(0, find, read, [=](auto at, Moved<UNIT> moved) {
    if (moved.place >= 0) Writing::write((char *)indexed + at.indexed + moved.place * stride, moved.bits[0]);
  });
}
} // namespace lua_cuda
