// A general kernel serves many operations, each as one case. A case is a struct that arrays/general.lua
// writes from a node's code. Its `apply` takes the flat index and then the inputs, each as one of the eight
// held types below. A reduction's case also has what a Reducer has.
#pragma once

#include "complex.h"
#include "operands.h"

// The CPU device's loops are vectorised only if they make no calls.
#ifdef LUA_CUDA_CPU
#define OUT_OF_LINE inline
#else
#define OUT_OF_LINE __device__ __noinline__
#endif

namespace lua_cuda {
template <class T>
struct HeldType;

// clang-format off
#define FOR_EACH_HELD_TYPE(X) \
  X(I32, int32_t, Integer<int32_t>) X(U32, uint32_t, Integer<uint32_t>) X(I64, int64_t, Integer<int64_t>) \
  X(U64, uint64_t, Integer<uint64_t>) X(F32, float, Real<float>) X(F64, double, Real<double>) \
  X(C64, Complex<float>, Pair<float>) X(C128, Complex<double>, Pair<double>)
// clang-format on

#define DEFINE_HELD_TYPE(id, Type, ItsFormat) \
  template <>                                 \
  struct HeldType<Type> {                     \
    static constexpr int scalar = id;         \
    typedef ItsFormat Format;                 \
  };
FOR_EACH_HELD_TYPE(DEFINE_HELD_TYPE)
#undef DEFINE_HELD_TYPE

// A value of any type that a case may give, as a held one.
template <class T>
DEVICE auto held(T value) {
  if constexpr (is_complex<T>) return value;
  if constexpr (!is_complex<T>) return +plain(value);
}

template <int... Each>
struct Numbers {};
template <int Count, int... Each>
struct CountTo : CountTo<Count - 1, Count - 1, Each...> {};
template <int... Each>
struct CountTo<0, Each...> {
  typedef Numbers<Each...> type;
};

// The held types of a case's inputs, and their positions.
template <class... Inputs>
struct TypeList {};
template <class Result, class... Inputs>
TypeList<Inputs...> inputs_of(Result (*)(long long, Inputs...));
template <class Result, class... Inputs>
typename CountTo<sizeof...(Inputs)>::type positions_of(Result (*)(long long, Inputs...));

template <class Case>
using InputsOf = decltype(inputs_of(Case::apply));
template <class Case>
using PositionsOf = decltype(positions_of(Case::apply));

// Calls `use` with an object of the case that has the number.
template <class... Cases, class Use>
DEVICE void with_case(int number, Use use) {
  int next = 0;
  (void)((number == next++ && (use(Cases()), true)) || ...);
}
} // namespace lua_cuda
