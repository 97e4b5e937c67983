// The formula of ../rows.h on the CPU device: a loop over each row for each reduction, and one for the
// results.
#pragma once

#include "cpu/fold.h"
#include "packets.h"

namespace lua_cuda {
#include "cpu/loop_table.h"

template <class Formula, class P>
struct RowInLoops {
  typedef Place<typename Formula::Reduced, typename Formula::Kept, uint64_t> Where;
  typedef Held<Pack, 1, typename Formula::Inputs> Inputs;

  const P &p;
  uint64_t row;

  template <class Reducer, class Item>
  DEVICE auto reduce(Item item_at) {
    typedef typename Reducer::T T;
    auto combine = [](T a, T b) { return lua_cuda::as<T>(Reducer::combine(a, b)); };
    const T identity = lua_cuda::as<T>(Reducer::identity());
    const int64_t length = p.head.items;
    T total = identity;
    for (int64_t first = 0; first < length; first += ROW_RUN) {
      auto item = [&](int64_t k) {
        Inputs inputs;
        inputs.load(p, Where{uint64_t(first + k), row, 1});
        return lua_cuda::as<T>(item_at(inputs, 0, first + k));
      };
      int count = int(length - first < ROW_RUN ? length - first : ROW_RUN);
      total = combine(total, fold_wide(count, identity, item, combine));
    }
    return Reducer::finish(total, length);
  }

  template <class Apply>
  DEVICE void map(Apply apply) {
    const uint64_t length = p.head.items;
#pragma GCC ivdep
    for (uint64_t item = 0; item < length; item++) {
      Inputs inputs;
      Held<Pack, 1, typename Formula::Results> results;
      inputs.load(p, Where{item, row, 1});
      apply(inputs, inputs, results, 0);
      results.store(p, Where{item, row, 1});
    }
  }
};

template <class Formula>
struct RowsInLoops {
  template <class P>
  __attribute__((__flatten__)) static void run(const P &arguments) {
    const P p = arguments; // a copy, which no store can change
    for (uint64_t index = 0; index < uint64_t(p.head.outputs); index++) {
      const Place<typename Formula::Kept, Axes<0, 0>, uint64_t> place = {index, 0, 1};
      RowInLoops<Formula, P> row = {p, index};
      Held<Pack, 1, typename Formula::RowInputs> inputs;
      Held<Pack, 1, typename Formula::RowResults> results;
      inputs.load(p, place);
      Formula::apply(row, inputs, results);
      results.store(p, place);
    }
  }
};
} // namespace lua_cuda
