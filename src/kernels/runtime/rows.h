// The kernel of reductions whose results are used along their own rows, as in a softmax. A team of threads
// takes a row, and goes over it for each reduction and for the results. It holds the row in registers,
// Formula::TURNS packets each, or else reads it again from the cache.
//
// Narrow elements whose rows start anywhere are read in the aligned words that hold them. For example, a row
// of 20 bytes at address 21 lies in the four words from 16, whose first 5 and last 7 bytes are left out.
#pragma once

#include "packets.h"
#include "trees.h"

namespace lua_cuda {
template <class Formula, class P>
struct Row {
  typedef typename Formula::Index Index;
  static constexpr int N = Formula::N, TURNS = Formula::TURNS;
  static constexpr bool IN_WORDS = Formula::WORD_INPUT >= 0;
  typedef Place<typename Formula::Reduced, typename Formula::Kept, Index> Where;
  typedef Held<Pack, N, typename Formula::Inputs> Inputs;

  const P &p;
  Index row, length;
  Index skipped = 0; // elements of the first word that come before the row
  bool is_own;       // a team past the last row repeats that one, because all threads make each exchange
  Inputs held[TURNS ? TURNS : 1];

  DEVICE Row(const P &arguments) : p(arguments), length(Index(arguments.head.items)) {
    row = Index(blockIdx.x) * blockDim.y + threadIdx.y;
    is_own = row < Index(p.head.outputs);
    if (!is_own) row = Index(p.head.outputs) - 1;
    if constexpr (IN_WORDS) {
      const char *start = p.address(Formula::WORD_INPUT) + Formula::Kept::offset(p, Formula::WORD_INPUT, row);
      skipped = Index(uintptr_t(start) % 8 * N / 8);
    }
#pragma unroll
    for (int turn = 0; turn < TURNS; turn++) held[turn].load(p, place_of(item_of(turn), is_inside(turn)));
  }

  DEVICE Index item_of(int turn) const { return (Index(turn) * blockDim.x + threadIdx.x) * N; }
  // Only the last step of turns can pass the end of the row, unless rows differ in their words.
  DEVICE bool is_inside(int turn) const {
    return (!IN_WORDS && turn < TURNS - TURN_STEP(N)) || item_of(turn) < skipped + length;
  }
  // Without a branch, the compiler can share what several passes compute.
  DEVICE Where place_of(Index item, bool inside) const { return {inside ? item : 0, row, N}; }

  template <class Visit>
  DEVICE void each_packet(Visit visit) {
    if constexpr (TURNS > 0) {
#pragma unroll
      for (int turn = 0; turn < TURNS; turn++) visit(held[turn], item_of(turn), is_inside(turn));
    } else {
#pragma unroll(N < 4 ? 8 : 4)
      for (Index item = item_of(0); item < length; item += blockDim.x * N) {
        Inputs inputs;
        inputs.load(p, Where{item, row, N});
        visit(inputs, item, true);
      }
    }
  }

  template <class Reducer, class Item>
  DEVICE auto reduce(Item item_at) {
    typedef typename Reducer::T T;
    auto combine = [](T a, T b) { return lua_cuda::as<T>(Reducer::combine(a, b)); };
    const T identity = lua_cuda::as<T>(Reducer::identity());
    T total = identity;
    each_packet([&](Inputs &inputs, Index item, bool inside) {
      if (IN_WORDS && !inside) return;
      const Index first = item - skipped; // It wraps round before the row.
      if (IN_WORDS && (item < skipped || first + N > length)) {
#pragma unroll
        for (int k = 0; k < N; k++)
          if (first + k < length) total = combine(total, lua_cuda::as<T>(item_at(inputs, k, first + k)));
        return;
      }
      T packet = lua_cuda::as<T>(item_at(inputs, 0, first));
#pragma unroll
      for (int k = 1; k < N; k++) packet = combine(packet, lua_cuda::as<T>(item_at(inputs, k, first + k)));
      if (inside) total = combine(total, packet);
    });
    return Reducer::finish(total_of_team<Reducer>(total, identity, combine), length);
  }

  // What no reduction reads is `fresh`, and takes no registers until now. Loads that nothing uses are
  // dropped.
  template <class Apply>
  DEVICE void map(Apply apply) {
    each_packet([&](Inputs &inputs, Index item, bool inside) {
      Inputs fresh;
      fresh.load(p, place_of(item, inside));
      Held<Pack, N, typename Formula::Results> results;
#pragma unroll
      for (int k = 0; k < N; k++) apply(inputs, fresh, results, k);
      if (inside && is_own) results.store(p, Where{item, row, N});
    });
  }
};

template <class Formula>
struct RowByRow {
  template <class P>
  static DEVICE void run(const P &p) {
    Row<Formula, P> row(p);
    const Place<typename Formula::Kept, Axes<0, 0>, typename Formula::Index> place = {row.row, 0, 1};
    Held<Pack, 1, typename Formula::RowInputs> inputs;
    Held<Pack, 1, typename Formula::RowResults> results;
    inputs.load(p, place);
    Formula::apply(row, inputs, results);
    if (threadIdx.x == 0 && row.is_own) results.store(p, place);
  }
};
} // namespace lua_cuda
