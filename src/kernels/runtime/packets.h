// A thread's share of each operand: N neighbouring elements, moved in as few accesses as the layout allows.
#pragma once

#include "operands.h"

namespace lua_cuda {
// Divides `index` in place by an extent, and gives the remainder.
template <class Index>
DEVICE Index take_position(Index &index, const KernelAxis &axis) {
  Index whole = index, extent = Index(axis.extent);
  if constexpr (sizeof index == 4)
    index = (__umulhi(index, axis.multiplier) + index) >> axis.shift;
  else
    index /= extent;
  return whole - index * extent;
}

template <int AxisCount, int OperandCount>
struct Arguments {
  static constexpr int inner_axis = AxisCount - 1; // if there is one
  ArgumentsHead head;
  KernelAxis axes[AxisCount];
  int64_t operands[OperandCount][OPERAND_WORDS(AxisCount)];

  DEVICE char *address(int operand) const {
    static_assert(sizeof(Arguments) == ARGUMENT_BYTES(AxisCount, OperandCount), "the host packs it so");
    return (char *)operands[operand][0];
  }
  DEVICE int64_t stride(int operand, int axis) const { return operands[operand][1 + axis]; }

  template <class Index>
  DEVICE Index take_position(Index &index, int axis) const {
    return lua_cuda::take_position(index, axes[axis]);
  }
};

// Some of the arguments' axes: the kept ones, or the reduced ones.
template <int First, int Count>
struct Axes {
  static constexpr int first = First, count = Count;

  template <class P, class Index>
  static DEVICE int64_t offset(const P &p, int operand, Index index) {
    int64_t total = 0;
    if constexpr (Count > 0) {
#pragma unroll
      for (int axis = First; axis < First + Count - 1; axis++)
        total += p.take_position(index, axis) * p.stride(operand, axis);
      total += index * p.stride(operand, First + Count - 1);
    }
    return total;
  }
};

// The packet has `valid` elements, from `first` along the axes `Along`. It is at `other` of the axes `Other`.
template <class Along, class Other, class Index>
struct Place {
  Index first, other;
  int valid;
};

// One element, which is `turn` rows below `top`. A thread's elements share most of their addresses.
template <class Slabs, class Index>
struct InColumn {
  static constexpr int valid = 1;
  Index column, top, slab;
  int turn;
};

// The 16 bytes at any address, from the two aligned chunks round them.
DEVICE uint4 load_shifted(const char *address) {
  unsigned shift = unsigned(uintptr_t(address)) % 16;
  uint4 low = load<16>(address - shift), high = load<16>(address - shift + 16);
  uint32_t words[] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
#pragma unroll
  for (int i = 0; i < 6; i++) words[i] = shift & 8 ? words[i + 2] : words[i];
#pragma unroll
  for (int i = 0; i < 5; i++) words[i] = shift & 4 ? words[i + 1] : words[i];
#pragma unroll
  for (int i = 0; i < 4; i++) words[i] = __funnelshift_r(words[i], words[i + 1], 8 * shift);
  return {words[0], words[1], words[2], words[3]};
}

template <class S, int N>
struct Pack {
  static constexpr int size = S::size, element = size * S::parts;
  static constexpr int count = N * S::depth, bytes = element * count; // N is 1 where there is a depth
  static constexpr int chunk = bytes % 16 ? bytes & -bytes : 16;
  union {
    Bits<size> bits[count * S::parts];
    Bits<chunk> chunks[bytes / chunk];
  };

  int inner_length;

  DEVICE Bits<size> *at(int k, int j = 0) { return bits + (k + j) * S::parts; }

  template <class P, class Where>
  DEVICE void load(const P &p, const Where &place) {
    if constexpr (S::mode == MODE_CONSTANT)
      spread(p.operands[S::number]);
    else if constexpr (S::depth > 1 && !S::is_steady)
      load_inner(p, place);
    else if constexpr (S::depth == 1 && S::mode != MODE_TRANSPOSED) // which tiles.h loads
      transfer<false>(p, place);
  }

  template <class P, class Where>
  DEVICE void load_steady(const P &p, const Where &place) {
    if constexpr (S::is_steady) load_inner(p, place);
  }

  template <class P, class Where>
  DEVICE void store(const P &p, const Where &place) {
    transfer<true>(p, place);
  }

  DEVICE void spread(const int64_t *constant) {
#pragma unroll
    for (int i = 0; i < N * S::parts; i++) {
      int byte = i % S::parts * size;
      bits[i] = Bits<size>(uint64_t(constant[byte / 8]) >> byte % 8 * 8);
    }
  }

  template <bool Store, class Word>
  static DEVICE void move(Word &word, char *address) {
    if constexpr (Store)
      *(Word *)address = word;
    else
      word = *(const Word *)address;
  }

  template <bool Store, class Address>
  DEVICE void move_each(int valid, Address address_of) {
#pragma unroll
    for (int k = 0; k < count; k++)
#pragma unroll
      for (int part = 0; part < S::parts; part++) {
        if (k < valid) move<Store>(at(k)[part], address_of(k) + part * size);
        if (k >= valid && !Store) at(k)[part] = 0;
      }
  }

  template <bool Store>
  DEVICE void move_chunks(char *start) {
#pragma unroll
    for (int i = 0; i < bytes / chunk; i++) move<Store>(chunks[i], start + i * chunk);
  }

  template <class P, class Along, class Other, class Index>
  DEVICE void load_inner(const P &p, const Place<Along, Other, Index> &place) {
    char *start = p.address(S::number) + Other::offset(p, S::number, place.other) +
                  Along::offset(p, S::number, place.first);
    inner_length = S::mode == MODE_FLAT ? count : int(p.axes[P::inner_axis].extent);
    int64_t step = S::mode == MODE_STEPPED ? p.stride(S::number, P::inner_axis) : element;
    if constexpr (S::mode == MODE_FLAT)
      move_chunks<false>(start);
    else
      move_each<false>(inner_length, [&](int j) { return start + j * step; });
  }

  template <bool Store, class P, class Slabs, class Index>
  DEVICE void transfer(const P &p, const InColumn<Slabs, Index> &place) {
    constexpr bool is_dense = S::mode == MODE_FLAT || S::mode == MODE_DENSE;
    int64_t step = is_dense ? element : p.stride(S::number, 0), pitch = p.stride(S::number, 1);
    char *top = p.address(S::number) + Slabs::offset(p, S::number, place.slab) + place.top * pitch;
    move_each<Store>(1, [&](int) { return top + place.column * step + place.turn * pitch; });
  }

  template <bool Store, class P, class Along, class Other, class Index>
  DEVICE void transfer(const P &p, const Place<Along, Other, Index> &place) {
    constexpr Mode mode = S::mode;
    char *data = p.address(S::number) + Other::offset(p, S::number, place.other);
    auto gathered = [&](int k) { return data + Along::offset(p, S::number, Index(place.first + k)); };
    char *start = mode == MODE_FLAT ? data + int64_t(place.first) * element : gathered(0);
    if constexpr (S::is_in_words) start -= uintptr_t(start) % bytes;

    if constexpr (mode == MODE_GATHERED) {
      move_each<Store>(place.valid, gathered);
    } else if constexpr (mode == MODE_SHIFTED) {
      Index rest = place.first, column = Along::count > 1 ? p.take_position(rest, Along::first) : rest;
      Index left = Index(p.axes[Along::first].extent) - column;
      if (column >= N && left >= 2 * N) { // nearer a row's end, the chunks might reach outside the buffer
        chunks[0] = load_shifted(start);
        return;
      }
      int in_row = left < N ? int(left) : N;
      char *in_next_row = gathered(in_row) - in_row * element;
      move_each<Store>(place.valid, [&](int k) { return (k < in_row ? start : in_next_row) + k * element; });
    } else if (place.valid == N && (mode == MODE_FLAT || mode == MODE_DENSE)) {
      move_chunks<Store>(start);
    } else {
      int64_t step = mode == MODE_STEPPED ? p.stride(S::number, Along::first) : element;
      move_each<Store>(place.valid, [&](int k) { return mode == MODE_SAME ? start : start + k * step; });
    }
  }
};
} // namespace lua_cuda
