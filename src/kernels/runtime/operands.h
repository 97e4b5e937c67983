// The operands of an expression, as its generated `apply` sees them: by slot, element and lane. A GPU thread
// holds them in registers (packets.h), and the CPU device in runs of memory (cpu/loops.h).
#pragma once

#include "values.h"

namespace lua_cuda {
#include "arguments.h"

template <int Number, class Format, int Lanes, int Access>
struct Slot : Stored<Format, Lanes> {
  static constexpr int number = Number;
  static constexpr Mode mode = Mode(Access);
};

template <class... Each>
struct Slots {};

// A Holder gives the bits of its element k with `at`.
template <template <class, int> class Holder, int N, class List>
struct Held;

template <template <class, int> class Holder, int N, class... Each>
struct Held<Holder, N, Slots<Each...>> : Holder<Each, N>... {
  template <class... Where>
  DEVICE void load(const Where &...where) {
    (Holder<Each, N>::load(where...), ...);
  }
  template <class... Where>
  DEVICE void store(const Where &...where) {
    (Holder<Each, N>::store(where...), ...);
  }

  template <class S>
  DEVICE auto lane(S, int64_t k, int l) {
    return S::lane(Holder<S, N>::at(k), l);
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
    static_assert(sizeof(Total) <= TOTAL_BYTES, "the running total is too large");
    for (int l = 0; l < Formula::LANES; l++)
      lanes[l] = lua_cuda::as<T>(Formula::combine(lanes[l], other.lanes[l]));
  }

  template <class Results>
  DEVICE void put(Results &results, int64_t k, long long items) const {
    for (int l = 0; l < Formula::LANES; l++) Formula::finish(results, k, l, lanes[l], items);
  }
};
} // namespace lua_cuda
