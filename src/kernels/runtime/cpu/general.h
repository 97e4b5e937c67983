// The general kernels of the CPU device. Each case becomes a formula for loops.h whose operands are packed
// runs of held types. compute/sweep.c converts to those and back.
#pragma once

#include "cases.h"
#include "cpu/loops.h"

namespace lua_cuda {
struct RunLayout {
  static constexpr int mode(int) { return MODE_FLAT; }
  static constexpr int DEPTH = 1, WORD_INPUT = -1;
  static constexpr uint64_t STEADY = 0;
};

template <int Number, class T>
using RunSlot = Slot<Number, typename HeldType<T>::Format, 1, RunLayout, false>;

template <class Case, class Inputs = InputsOf<Case>, class Positions = PositionsOf<Case>>
struct CaseInputs;

template <class Case, class... Types, int... Positions>
struct CaseInputs<Case, TypeList<Types...>, Numbers<Positions...>> {
  static constexpr int LANES = 1, COUNT = sizeof...(Types);
  typedef Slots<RunSlot<Positions, Types>...> Inputs;
  typedef decltype(Case::apply(0, Types()...)) Value;

  template <class In>
  static DEVICE Value value(In &inputs, int64_t k, long long i) {
    return Case::apply(i, inputs.lane(RunSlot<Positions, Types>(), k, 0)...);
  }
};

template <class Case>
struct MapFormula : CaseInputs<Case> {
  typedef decltype(held(typename CaseInputs<Case>::Value())) Result;
  typedef RunSlot<CaseInputs<Case>::COUNT, Result> ResultSlot;
  typedef Slots<ResultSlot> Results;

  template <class In, class Out>
  static DEVICE void apply(In &inputs, Out &results, int64_t k, int, long long i) {
    results.put_lane(ResultSlot(), k, 0, held(CaseInputs<Case>::value(inputs, k, i)));
  }
};

template <class Case, bool Across>
struct ReduceFormula : CaseInputs<Case> {
  static constexpr int REDUCERS = 1;
  static constexpr bool ACROSS = Across;
  typedef typename Case::T T;
  typedef decltype(held(Case::finish(T(), 0))) Result;
  typedef RunSlot<CaseInputs<Case>::COUNT, Result> ResultSlot;
  typedef Slots<> RowInputs;
  typedef Slots<ResultSlot> RowResults;

  template <class In>
  static DEVICE auto apply(In &inputs, int64_t k, int, long long i) {
    return CaseInputs<Case>::value(inputs, k, i);
  }
  static DEVICE auto identity() { return Case::identity(); }
  static DEVICE auto combine(T a, T b) { return Case::combine(a, b); }
  template <class In, class Out>
  static DEVICE void finish(In &, Out &results, int64_t k, int, T a, long long count) {
    results.put_lane(ResultSlot(), k, 0, held(Case::finish(a, count)));
  }
};

template <class... Cases>
struct GeneralMap {
  static void run(const SweepHead &sweep) {
    static const LoopTable tables[] = {{MapLoops<MapFormula<Cases>>::map}...};
    static const int results[] = {HeldType<typename MapFormula<Cases>::Result>::scalar...};
    sweep.run(&sweep, &tables[sweep.number], results[sweep.number]);
  }
};

template <class... Cases>
struct GeneralReduce {
  // Only the fold differs with the direction, since a merge across serves a single total too.
  template <class Case, class Along = ReduceLoops<ReduceFormula<Case, false>>,
            class Across = ReduceLoops<ReduceFormula<Case, true>>>
  static constexpr LoopTable table_of(bool across) {
    return {nullptr,
            sizeof(typename Case::T),
            may_round<typename Case::T>,
            Across::start,
            across ? Across::fold : Along::fold,
            Across::merge,
            Across::finish};
  }

  static void run(const SweepHead &sweep) {
    static const LoopTable tables[][2] = {{table_of<Cases>(false), table_of<Cases>(true)}...};
    static const int results[] = {HeldType<typename ReduceFormula<Cases, true>::Result>::scalar...};
    sweep.run(&sweep, &tables[sweep.number][sweep.across], results[sweep.number]);
  }
};
} // namespace lua_cuda
