// An expression on the CPU device: the same `apply` as on a GPU, in loops that the compiler can vectorise.
// Their turns are independent: a result is either apart from an input, or the very same elements.
#pragma once

#include "cpu/fold.h"
#include "operands.h"
#include "operators.h"

namespace lua_cuda {
#include "cpu/loop_table.h"

template <class S, int>
struct Run {
  Bits<S::size> *bits, constant[S::parts]; // a copy, which no store can change
  int inner_length;

  DEVICE Bits<S::size> *at(int64_t k, int j = 0) {
    return S::mode == MODE_CONSTANT ? constant : bits + k * S::parts + j * (RUN_BYTES / S::depth / S::size);
  }

  DEVICE void load(char *const *operands, int length = 1) {
    inner_length = length;
    bits = (Bits<S::size> *)operands[S::number];
    if constexpr (S::mode == MODE_CONSTANT) memcpy(constant, bits, sizeof constant);
  }
};

template <class Formula>
struct MapLoops {
  static void map(char *const *operands, int64_t count, int64_t first) {
    Held<Run, 0, typename Formula::Inputs> inputs;
    Held<Run, 0, typename Formula::Results> results;
    inputs.load(operands);
    results.load(operands);
#pragma omp simd
    for (int64_t k = 0; k < count; k++)
      for (int l = 0; l < Formula::LANES; l++) Formula::apply(inputs, results, k, l, first + k);
  }

  static void run(const SweepHead &sweep) {
    static const LoopTable loops = {map};
    sweep.run(&sweep, &loops, 0);
  }
};

template <class Formula>
struct ReduceLoops {
  typedef lua_cuda::Total<Formula> Total;
  typedef Held<Run, 0, typename Formula::Inputs> Inputs;

  template <class Reducer>
  static DEVICE auto fold_part(Inputs &inputs, int count, int64_t first, int l) {
    typedef typename Reducer::T T;
    auto item = [&](int64_t k) { return Formula::apply(inputs, k, l, first + k).template part<Reducer>(); };
    auto combine = [](T a, T b) { return lua_cuda::as<T>(Reducer::combine(a, b)); };
    return fold_wide(count, lua_cuda::as<T>(Reducer::identity()), item, combine);
  }

  // One after another, since the run is in the cache.
  template <class... Reducers>
  static DEVICE void add_run(Total &so_far, Inputs &inputs, int count, int64_t first,
                             Several<Reducers...> *) {
    Total total;
    for (int l = 0; l < Formula::LANES; l++)
      total.lanes[l] = Several<Reducers...>::of(fold_part<Reducers>(inputs, count, first, l)...);
    so_far.add(total);
  }

  template <class T>
  static DEVICE void add_run(Total &so_far, Inputs &inputs, int count, int64_t first, T *) {
    // Arrays of plain numbers vectorise, and arrays of Totals do not.
    Total total = Total::identity();
    for (int l = 0; l < Formula::LANES; l++) {
      auto item = [&](int64_t k) { return lua_cuda::as<T>(Formula::apply(inputs, k, l, first + k)); };
      auto combine = [](T a, T b) { return lua_cuda::as<T>(Formula::combine(a, b)); };
      total.lanes[l] = fold_wide(count, total.lanes[l], item, combine);
    }
    so_far.add(total);
  }

  // Pairs of value and position make poor vectors, so this finds the value, and its place only if it is the
  // best yet.
  template <class T, bool Greatest>
  static DEVICE void add_run(Total &so_far, Inputs &inputs, int count, int64_t first, Placed<T, Greatest> *) {
    auto value = [&](int64_t k) { return Formula::apply(inputs, k, 0, 0).value; };
    auto pick = [](T a, T b) { return Greatest ? greatest(a, b) : least(a, b); };
    T best = fold_wide(count, value(0), value, pick);
    if (better(so_far.lanes[0], {best, uint64_t(first)}).position != uint64_t(first)) return;
    int place = count;
    for (int k = 0; k < count; k++) {
      int found = (value(k) == best) | (value(k) != value(k)) ? k : count;
      place = found < place ? found : place;
    }
    so_far.lanes[0] = {best, uint64_t(first + place)};
  }

  static void fold(char *const *operands, int64_t count, int64_t first, int inner_length, void *into) {
    Inputs inputs;
    inputs.load(operands, inner_length);
    Total *totals = (Total *)into;
    if constexpr (Formula::ACROSS && Formula::REDUCERS > 1) {
#pragma GCC ivdep // omp simd would keep the temporaries of Several in arrays, and then not vectorise
      for (int64_t k = 0; k < count; k++) totals[k].add(Total::of(inputs, k, first));
    } else if constexpr (Formula::ACROSS) {
#pragma omp simd
      for (int64_t k = 0; k < count; k++) totals[k].add(Total::of(inputs, k, first));
    } else {
      add_run(*totals, inputs, int(count), first, (typename Formula::T *)nullptr);
    }
  }

  static void start(void *totals, int64_t count) {
    for (int64_t k = 0; k < count; k++) ((Total *)totals)[k] = Total::identity();
  }

  static void merge(void *totals, const void *others, int64_t count) {
#pragma omp simd
    for (int64_t k = 0; k < (Formula::ACROSS ? count : 1); k++)
      ((Total *)totals)[k].add(((const Total *)others)[k]);
  }

  static void finish(char *const *operands, const void *totals, int64_t count, int64_t items) {
    Held<Run, 0, typename Formula::RowInputs> inputs;
    Held<Run, 0, typename Formula::RowResults> results;
    inputs.load(operands);
    results.load(operands);
#pragma omp simd
    for (int64_t k = 0; k < count; k++) ((const Total *)totals)[k].put(inputs, results, k, items);
  }

  static void run(const SweepHead &sweep) {
    static const LoopTable loops = {nullptr, sizeof(Total), may_round<typename Formula::T>, start, fold,
                                    merge,   finish};
    sweep.run(&sweep, &loops, 0);
  }
};
} // namespace lua_cuda
