// CUDA's intrinsics that name how they round, on the CPU device.
#pragma once

namespace lua_cuda {
template <class T>
inline T through_memory(T value) {
  volatile T held = value;
  return held;
}

// Volatile operands and a volatile result keep the compiler from moving the operation out of the mode.
template <class Result, class Operation, class... Operands>
inline Result rounded(CpuRounding mode, Operation operation, Operands... operands) {
  lua_cuda_host.set_rounding(mode);
  const Result result = through_memory(operation(through_memory(operands)...));
  lua_cuda_host.set_rounding(CPU_ROUND_TO_NEAREST);
  return result;
}
} // namespace lua_cuda

// clang-format off
#define LUA_CUDA_LIST(...) __VA_ARGS__
#define LUA_CUDA_ROUNDINGS(Result, name, parameters, arguments, ...) \
  LUA_CUDA_ALIAS(Result, name##_rn, parameters, __VA_ARGS__) \
  LUA_CUDA_ALIAS(Result, name##_rd, parameters, lua_cuda::rounded<Result>(lua_cuda::CPU_ROUND_DOWN, name##_rn, LUA_CUDA_LIST arguments)) \
  LUA_CUDA_ALIAS(Result, name##_ru, parameters, lua_cuda::rounded<Result>(lua_cuda::CPU_ROUND_UP, name##_rn, LUA_CUDA_LIST arguments)) \
  LUA_CUDA_ALIAS(Result, name##_rz, parameters, lua_cuda::rounded<Result>(lua_cuda::CPU_ROUND_TO_ZERO, name##_rn, LUA_CUDA_LIST arguments))

#define LUA_CUDA_ARITHMETIC(T, prefix) \
  LUA_CUDA_ROUNDINGS(T, prefix##add, (T x, T y), (x, y), x + y) LUA_CUDA_ROUNDINGS(T, prefix##sub, (T x, T y), (x, y), x - y) \
  LUA_CUDA_ROUNDINGS(T, prefix##mul, (T x, T y), (x, y), x * y) LUA_CUDA_ROUNDINGS(T, prefix##div, (T x, T y), (x, y), x / y) \
  LUA_CUDA_ROUNDINGS(T, prefix##rcp, (T x), (x), 1 / x) LUA_CUDA_ROUNDINGS(T, prefix##sqrt, (T x), (x), sqrt(x))
LUA_CUDA_ARITHMETIC(float, __f) LUA_CUDA_ARITHMETIC(double, __d)
LUA_CUDA_ROUNDINGS(float, __fmaf, (float x, float y, float z), (x, y, z), fma(x, y, z))
LUA_CUDA_ROUNDINGS(float, __fmaf_ieee, (float x, float y, float z), (x, y, z), fma(x, y, z))
LUA_CUDA_ROUNDINGS(double, __fma, (double x, double y, double z), (x, y, z), fma(x, y, z))
LUA_CUDA_ROUNDINGS(float, __double2float, (double x), (x), float(x))
LUA_CUDA_ALIAS(float, __frsqrt_rn, (float x), rsqrt(x))

#define LUA_CUDA_TO_WHOLE(From, name, To, low, high, suffix, round) \
  LUA_CUDA_ALIAS(To, __##From##2##name##_##suffix, (From x), x != x ? 0 : x <= low ? To(low) : x >= high ? To(high) : To(round(x)))
#define LUA_CUDA_CONVERSIONS(From, name, To, low, high) \
  LUA_CUDA_TO_WHOLE(From, name, To, low, high, rn, rint) LUA_CUDA_TO_WHOLE(From, name, To, low, high, rz, trunc) \
  LUA_CUDA_TO_WHOLE(From, name, To, low, high, ru, ceil) LUA_CUDA_TO_WHOLE(From, name, To, low, high, rd, floor) \
  LUA_CUDA_ROUNDINGS(From, __##name##2##From, (To x), (x), From(x))
#define LUA_CUDA_ALL_CONVERSIONS(From) \
  LUA_CUDA_CONVERSIONS(From, int, int, -__INT_MAX__ - 1, __INT_MAX__) LUA_CUDA_CONVERSIONS(From, uint, unsigned, 0, ~0U) \
  LUA_CUDA_CONVERSIONS(From, ll, decltype(0LL), -__LONG_LONG_MAX__ - 1, __LONG_LONG_MAX__) \
  LUA_CUDA_CONVERSIONS(From, ull, decltype(0ULL), 0, ~0ULL)
LUA_CUDA_ALL_CONVERSIONS(float) LUA_CUDA_ALL_CONVERSIONS(double)
    // clang-format on
