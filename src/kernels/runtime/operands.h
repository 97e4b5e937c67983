// The operands of an expression, as its generated `apply` sees them: by slot, element and lane. A GPU thread
// holds them in registers (packets.h), and the CPU device in runs of memory (cpu/loops.h).
#pragma once

#include "values.h"

namespace lua_cuda {
#include "arguments.h"

// An inner one has room for `depth` elements along the inner axis. If those are steady, they are the same for
// all items of an output. compute/variant.c writes the Layout.
template <int Number, class Format, int Lanes, class Layout, bool IsInner>
struct Slot : Stored<Format, Lanes> {
  static constexpr int number = Number, depth = IsInner ? Layout::DEPTH : 1;
  static constexpr bool is_steady = Layout::STEADY >> Number & 1;
  static constexpr bool is_in_words = Layout::WORD_INPUT == Number;
  static constexpr Mode mode = Mode(Layout::mode(Number));
};

template <class... Each>
struct Slots {};

// A Holder gives the bits of its element k with `at`; if it has a depth, those of position j there.
template <template <class, int> class Holder, int N, class List>
struct Held;

template <template <class, int> class Holder, int N, class... Each>
struct Held<Holder, N, Slots<Each...>> : Holder<Each, N>... {
  template <class... Where>
  DEVICE void load(const Where &...where) {
    (Holder<Each, N>::load(where...), ...);
  }
  template <class... Where>
  DEVICE void load_steady(const Where &...where) {
    (Holder<Each, N>::load_steady(where...), ...);
  }
  template <class... Where>
  DEVICE void store(const Where &...where) {
    (Holder<Each, N>::store(where...), ...);
  }

  template <class S>
  DEVICE auto lane(S, int64_t k, int l) {
    return S::lane(Holder<S, N>::at(k), l);
  }
  template <class S>
  DEVICE auto inner_lane(S, int64_t k, int j, int l) {
    return S::lane(Holder<S, N>::at(k, j), l);
  }
  template <class S>
  DEVICE int inner_length(S) {
    return Holder<S, N>::inner_length;
  }
  template <class S, class Value>
  DEVICE Value whole(S, int64_t k, Value *) {
    return S::template whole<Value>(Holder<S, N>::at(k));
  }
  template <class S, class Value>
  DEVICE void put_lane(S, int64_t k, int l, const Value &value) {
    S::put_lane(Holder<S, N>::at(k), l, value);
  }
  template <class S, class Value>
  DEVICE void put_whole(S, int64_t k, const Value &value) {
    S::put_whole(Holder<S, N>::at(k), value);
  }
};

// A short reduction inside another. A Reducer has the type T of its total, `identity`, `combine` and
// `finish`.
template <class Reducer, int Depth, class Item>
DEVICE auto reduce_inner(int length, Item item) {
  typedef typename Reducer::T T;
  T total = lua_cuda::as<T>(Reducer::identity());
#ifdef LUA_CUDA_CPU
#pragma GCC unroll 32
#else
#pragma unroll
#endif
  for (int j = 0; j < Depth; j++)
    if (j < length) total = lua_cuda::as<T>(Reducer::combine(total, lua_cuda::as<T>(item(j))));
  return Reducer::finish(total, length);
}

template <class Reducer>
struct Part {
  typename Reducer::T value;
};

// The totals of reductions that run side by side.
template <class... Reducers>
struct Several : Part<Reducers>... {
  template <class... Values>
  static DEVICE Several of(const Values &...values) {
    return {Part<Reducers>{lua_cuda::as<typename Reducers::T>(values)}...};
  }

  template <class Reducer>
  DEVICE typename Reducer::T part() const {
    return Part<Reducer>::value;
  }

  static DEVICE Several identity() { return of(Reducers::identity()...); }
  static DEVICE Several combine(const Several &a, const Several &b) {
    return of(Reducers::combine(a.template part<Reducers>(), b.template part<Reducers>())...);
  }
};

// The running total of a reduction, with a Formula::T for each lane.
template <class Formula>
struct Total {
  typedef typename Formula::T T;
  T lanes[Formula::LANES];

  static DEVICE Total identity() {
    Total total;
    for (int l = 0; l < Formula::LANES; l++) total.lanes[l] = lua_cuda::as<T>(Formula::identity());
    return total;
  }

  template <class Inputs>
  static DEVICE Total of(Inputs &inputs, int64_t k, long long i) {
    Total total;
    for (int l = 0; l < Formula::LANES; l++)
      total.lanes[l] = lua_cuda::as<T>(Formula::apply(inputs, k, l, i));
    return total;
  }

  DEVICE void add(const Total &other) {
    static_assert(sizeof(Total) <= TOTAL_BYTES * Formula::REDUCERS, "the running total is too large");
    for (int l = 0; l < Formula::LANES; l++)
      lanes[l] = lua_cuda::as<T>(Formula::combine(lanes[l], other.lanes[l]));
  }

  template <class RowInputs, class Results>
  DEVICE void put(RowInputs &inputs, Results &results, int64_t k, long long items) const {
    for (int l = 0; l < Formula::LANES; l++) Formula::finish(inputs, results, k, l, lanes[l], items);
  }
};
} // namespace lua_cuda
