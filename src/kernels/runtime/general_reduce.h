// The general form of a reduction, for any dtypes and layouts. It adds in the very order of the tuned kernel
// that it stands in for, whether that is of reduce.h or of rows.h, so that the two round alike. In both, a
// thread adds up each of its packets, then adds the packets in turn, and then a tree adds the threads.
//
// For example, with packets of 2 and 256 threads, thread 0 has the items 0, 1, 512, 513 and so on. It loads
// eight at a time while there are so many, and if they lie along one axis; otherwise one at a time.
#pragma once

#include "cells.h"
#include "trees.h"

namespace lua_cuda {
// The items of a thread: packets from `first`, which are `step` apart, as far as they lie from 0 to `end`.
struct Items {
  int64_t first, end;
  int step, bits;

  DEVICE int distance(int j) const { return (j >> bits) * step + (j & ((1 << bits) - 1)); }
};

// Up to 8 items, from the first of a packet or of its second half.
struct ItemWalk {
  const GeneralOperand &operand;
  char *start;
  int64_t stride;
  Items items;

  DEVICE bool is_in_packets() const {
    return operand.mode != MODE_GATHERED && 1 << items.bits >= GENERAL_PACKET;
  }

  template <int Apart, int Count>
  DEVICE void find(char **at, int first) const {
#pragma unroll
    for (int i = 0; i < Count; i++) {
      const int k = first + i * Apart, lowest = k & -k;
      at[i] = (i > 0 ? at[i & (i - 1)] : start) + (k > 0 ? items.distance(lowest) * stride : 0);
    }
  }
};

template <int Position, class T, int N>
struct InputCells : Cells<sizeof(T), N> {};

template <int N, class Case, class Inputs = InputsOf<Case>, class Positions = PositionsOf<Case>>
struct GeneralReduce;

template <int N, class Case, class... Types, int... Positions>
struct GeneralReduce<N, Case, TypeList<Types...>, Numbers<Positions...>> {
  static constexpr int THREADS = 1024, BLOCKS = 1;
  typedef typename Case::T T;

  template <int Count>
  struct Inputs : InputCells<Positions, Types, Count>... {
    template <class WalkOf>
    DEVICE Inputs(WalkOf walk_of) {
      (InputCells<Positions, Types, Count>::load(walk_of(Positions), HeldType<Types>::scalar), ...);
    }

    DEVICE T item(int k, int64_t i) const {
      return lua_cuda::as<T>(
          Case::apply(i, InputCells<Positions, Types, Count>::items[k].template get<Types>()...));
    }
  };

  // Totals of integers come out the same in any order.
  static constexpr bool minds_order() {
    if constexpr (__is_class(T)) return may_round<T>;
    if constexpr (!__is_class(T)) return is_real<T>;
  }

  static DEVICE T identity() { return lua_cuda::as<T>(Case::identity()); }
  static DEVICE T combine(T a, T b) { return lua_cuda::as<T>(Case::combine(a, b)); }

  static DEVICE T add_items(const GeneralArguments &p, int64_t output, Items items) {
    const AxisRange kept = {0, p.kept}, reduced = {p.kept, p.reduced};
    char *const rows[] = {p.operands[Positions].data + kept.offset(p, p.operands[Positions], output)...};
    const int within = (1 << items.bits) - 1;
    T total = identity(), packet = identity();
    auto add = [&](bool starts_packet, const T &item) {
      if (minds_order() && starts_packet)
        total = combine(total, packet), packet = item;
      else
        packet = combine(packet, item);
    };

    int j = 0;
#pragma unroll 1
    for (; p.reduced == 1 && !p.in_words && items.first + items.distance(j + N - 1) < items.end; j += N) {
      const int64_t first = items.first + items.distance(j);
      const Inputs<N> inputs([&](int i) {
        const int64_t stride = p.operands[i].strides[p.kept];
        return ItemWalk{p.operands[i], rows[i] + first * stride, stride, items};
      });
#pragma unroll
      for (int k = 0; k < N; k++) add(((j + k) & within) == 0, inputs.item(k, first + items.distance(k)));
    }
#pragma unroll 1
    for (int64_t item; (item = items.first + items.distance(j)) < items.end; j++) {
      if (item < 0) continue;
      const Inputs<1> inputs([&](int i) {
        return ItemWalk{p.operands[i], rows[i] + reduced.offset(p, p.operands[i], item)};
      });
      // In words, each item of a packet that sticks out of the row is added by itself.
      const int64_t start = item - (j & within);
      add(start == item || (p.in_words && (start < 0 || start + within >= items.end)), inputs.item(0, item));
    }
    return combine(total, packet);
  }

  static DEVICE void run(const GeneralArguments &p) {
    const Pass &pass = p.head.pass;
    const Share share(pass, p.across, 1);
    const AxisRange kept = {0, p.kept};
    const bool is_active = share.output < p.head.outputs;
    const int bits = p.across || pass.from ? 0 : p.packet_bits;
    Items items = {share.split * pass.chunk + (share.rank << bits),
                   is_active ? lesser((share.split + 1) * pass.chunk, pass.length) : 0,
                   int(share.ranks) << bits, bits};
    if (p.in_words && is_active) {
      const GeneralOperand &input = p.operands[GENERAL_INPUTS - 1];
      items.first -= uintptr_t(input.data + kept.offset(p, input, share.output)) % 8 << bits >> 3;
    }

    T total = identity();
    if (pass.from) {
#pragma unroll 1
      for (int64_t item = items.first; item < items.end; item += items.step)
        total = combine(
            total, ((const T *)pass.from)[partial_index(p.head, p.across, share.output, item, pass.length)]);
    } else {
      total = add_items(p, share.output, items);
    }

    auto add = [](T a, T b) { return combine(a, b); };
    if (p.by_rows)
      total = total_of_team<Case>(total, identity(), add);
    else
      add_ranks(total, share.rank, share.ranks, p.across ? blockDim.x : 1, add);
    if (share.rank != 0 || !is_active) return;
    if (pass.splits > 1) {
      ((T *)pass.to)[partial_index(p.head, p.across, share.output, share.split, pass.splits)] = total;
      return;
    }
    char *address = p.result.data + kept.offset(p, p.result, share.output);
    store_as(address, p.result.scalar, held(Case::finish(total, p.head.items)));
  }
};
} // namespace lua_cuda
