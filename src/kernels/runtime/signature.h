// Turns the types of kernels and globals into constant tables, which lua-cuda reads from the binary.
// Its last macros are used after the user's source, so its names keep clear of the user's macros.
#pragma once

struct CUtensorMap_st;
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;
struct __half;
struct __half2;
struct __nv_bfloat16;
struct __nv_bfloat162;

namespace lua_cuda {
// cuda/kernels/compiler/signature.lua reads these.
enum { lc_value, lc_pointer, lc_pitched, lc_extent, lc_handle, lc_tensor_map };
enum { lc_bool, lc_signed, lc_unsigned, lc_float, lc_bfloat, lc_struct, lc_void, lc_char, lc_e4m3, lc_e5m2 };

struct lc_code {
  unsigned lc_role, lc_kind, lc_lanes, lc_const, lc_size, lc_alignment;
};

// A tensor map's alignment depends on the toolkit, so it is measured as other structs are. These are
// functions, because NVRTC would put each instance of a constant in the binary.
template <class lc_T>
constexpr unsigned lc_role_of() {
  return lc_value;
}
template <>
constexpr unsigned lc_role_of<CUtensorMap_st>() {
  return lc_tensor_map;
}

template <class lc_T>
constexpr auto lc_measure(int) -> decltype(sizeof(lc_T), lc_code()) {
  return {lc_role_of<lc_T>(), lc_struct, 1, 0, sizeof(lc_T), alignof(lc_T)};
}
template <class lc_T>
constexpr lc_code lc_measure(...) {
  return {lc_value, lc_struct, 1, 0, 0, 1};
}

template <class lc_T>
constexpr lc_code lc_make(unsigned lc_kind, unsigned lc_lanes, unsigned lc_role = lc_value) {
  return {lc_role, lc_kind, lc_lanes, 0, lc_measure<lc_T>(0).lc_size, lc_measure<lc_T>(0).lc_alignment};
}

constexpr lc_code lc_with(lc_code lc_c, unsigned lc_role, unsigned lc_const) {
  return {lc_role, lc_c.lc_kind, lc_c.lc_lanes, lc_const, lc_c.lc_size, lc_c.lc_alignment};
}

#define LUA_CUDA_CODE(...)                                    \
  {                                                           \
    static constexpr lc_code lc_get() { return __VA_ARGS__; } \
  }

template <class lc_T, bool = __is_enum(lc_T)>
struct lc_type LUA_CUDA_CODE(lc_measure<lc_T>(0));
template <class lc_T>
struct lc_type<lc_T, true> : lc_type<__underlying_type(lc_T)> {};

// The element that a pointer or an array leads to.
template <class lc_T>
struct lc_element : lc_type<lc_T> {};
template <class lc_T>
struct lc_element<lc_T *> LUA_CUDA_CODE(lc_make<lc_T *>(lc_unsigned, 1));
template <class lc_T>
struct lc_element<const lc_T> LUA_CUDA_CODE(lc_with(lc_element<lc_T>::lc_get(), lc_value, 1));
template <class lc_T>
struct lc_element<volatile lc_T> : lc_element<lc_T> {};
template <class lc_T>
struct lc_element<const volatile lc_T> : lc_element<const lc_T> {};
#define LUA_CUDA_ARRAY(qualifier)    \
  template <class lc_T, size_t lc_N> \
  struct lc_element<qualifier lc_T[lc_N]> : lc_element<qualifier lc_T> {}
LUA_CUDA_ARRAY();
LUA_CUDA_ARRAY(const);
LUA_CUDA_ARRAY(volatile);

template <class lc_T>
struct lc_type<lc_T *, false> LUA_CUDA_CODE(lc_with(lc_element<lc_T>::lc_get(), lc_pointer,
                                                    lc_element<lc_T>::lc_get().lc_const));
template <class lc_T>
struct lc_type<lc_T *__restrict__, false> : lc_type<lc_T *> {};
template <>
struct lc_type<void> LUA_CUDA_CODE({lc_value, lc_void, 1, 0, 0, 1});

#define LUA_CUDA_TYPE(type, ...) \
  template <>                    \
  struct lc_type<type> LUA_CUDA_CODE(lc_make<type>(__VA_ARGS__))
#define LUA_CUDA_VECTORS(stem, kind) \
  LUA_CUDA_TYPE(stem##1, kind, 1);   \
  LUA_CUDA_TYPE(stem##2, kind, 2);   \
  LUA_CUDA_TYPE(stem##3, kind, 3);   \
  LUA_CUDA_TYPE(stem##4, kind, 4)
#define LUA_CUDA_FAMILY(type, stem, kind) \
  LUA_CUDA_TYPE(type, kind, 1);           \
  LUA_CUDA_VECTORS(stem, kind)
LUA_CUDA_FAMILY(signed char, char, lc_signed);
LUA_CUDA_FAMILY(short, short, lc_signed);
LUA_CUDA_FAMILY(int, int, lc_signed);
LUA_CUDA_FAMILY(long, long, lc_signed);
LUA_CUDA_FAMILY(long long, longlong, lc_signed);
LUA_CUDA_FAMILY(unsigned char, uchar, lc_unsigned);
LUA_CUDA_FAMILY(unsigned short, ushort, lc_unsigned);
LUA_CUDA_FAMILY(unsigned int, uint, lc_unsigned);
LUA_CUDA_FAMILY(unsigned long, ulong, lc_unsigned);
LUA_CUDA_FAMILY(float, float, lc_float);
LUA_CUDA_FAMILY(double, double, lc_float);
LUA_CUDA_VECTORS(ulonglong, lc_unsigned);
LUA_CUDA_TYPE(unsigned long long, lc_unsigned, 1, lc_handle);
LUA_CUDA_TYPE(bool, lc_bool, 1);
LUA_CUDA_TYPE(char, lc_char, 1);
LUA_CUDA_TYPE(dim3, lc_unsigned, 3);
LUA_CUDA_TYPE(cudaPitchedPtr, lc_struct, 1, lc_pitched);
LUA_CUDA_TYPE(cudaExtent, lc_struct, 1, lc_extent);
// The source defines these later, if at all, so they cannot be measured.
#define LUA_CUDA_NARROW_FLOAT(type, kind, lanes, bytes) \
  template <>                                           \
  struct lc_type<type, false> LUA_CUDA_CODE({lc_value, kind, lanes, 0, bytes, bytes})
LUA_CUDA_NARROW_FLOAT(__half, lc_float, 1, 2);
LUA_CUDA_NARROW_FLOAT(__half2, lc_float, 2, 4);
LUA_CUDA_NARROW_FLOAT(__nv_bfloat16, lc_bfloat, 1, 2);
LUA_CUDA_NARROW_FLOAT(__nv_bfloat162, lc_bfloat, 2, 4);
LUA_CUDA_NARROW_FLOAT(__nv_fp8_e4m3, lc_e4m3, 1, 1);
LUA_CUDA_NARROW_FLOAT(__nv_fp8_e5m2, lc_e5m2, 1, 1);
#if defined(LUA_CUDA_CPU) || __CUDACC_VER_MAJOR__ >= 13
#define LUA_CUDA_ALIGNED(stem, kind)   \
  LUA_CUDA_TYPE(stem##4_16a, kind, 4); \
  LUA_CUDA_TYPE(stem##4_32a, kind, 4)
LUA_CUDA_ALIGNED(long, lc_signed);
LUA_CUDA_ALIGNED(longlong, lc_signed);
LUA_CUDA_ALIGNED(ulong, lc_unsigned);
LUA_CUDA_ALIGNED(ulonglong, lc_unsigned);
LUA_CUDA_ALIGNED(double, lc_float);
#endif

// The count is one too many, because a table of zeros would have no bytes in the binary.
template <size_t lc_N>
struct lc_table {
  unsigned lc_count;
  lc_code lc_codes[lc_N + 1];
};

template <class... lc_A>
struct lc_parameters {
  static constexpr lc_table<sizeof...(lc_A)> lc_get() {
    return {sizeof...(lc_A) + 1, {lc_type<lc_A>::lc_get()...}};
  }
};

// Deduction, unlike decltype, picks the kernel out of functions of the same name that return a value.
template <class... lc_A>
lc_parameters<lc_A...> lc_pick(void (*)(lc_A...));

template <class lc_T>
struct lc_extents {
  static constexpr unsigned long long lc_get(int) { return 0; }
};
template <class lc_T, size_t lc_N>
struct lc_extents<lc_T[lc_N]> {
  static constexpr unsigned long long lc_get(int lc_axis) {
    return lc_axis ? lc_extents<lc_T>::lc_get(lc_axis - 1) : lc_N;
  }
};

struct lc_variable {
  lc_code lc_c;
  unsigned long long lc_bytes, lc_shape[8];
};

template <class lc_T, class lc_E = lc_extents<lc_T>>
constexpr lc_variable lc_describe() {
  return {lc_element<lc_T>::lc_get(),
          sizeof(lc_T),
          {lc_E::lc_get(0), lc_E::lc_get(1), lc_E::lc_get(2), lc_E::lc_get(3), lc_E::lc_get(4),
           lc_E::lc_get(5), lc_E::lc_get(6), lc_E::lc_get(7)}};
}

// A global may be a private member. An explicit instantiation can name one, and this then tells its type.
template <int lc_N>
struct lc_number {};
template <int lc_N, class lc_T>
struct lc_reveal {
  friend constexpr lc_variable lc_revealed(lc_number<lc_N>) { return lc_describe<lc_T>(); }
};

#ifdef LUA_CUDA_CPU
// Calls a kernel with arguments that are laid out as a GPU's are.
template <class... lc_Rest>
struct lc_unpack {
  template <class lc_F, class... lc_Done>
  static void lc_call(lc_F lc_f, const char *, size_t, const lc_Done &...lc_done) {
    lc_f(lc_done...);
  }
};
template <class lc_A, class... lc_Rest>
struct lc_unpack<lc_A, lc_Rest...> {
  template <class lc_F, class... lc_Done>
  static void lc_call(lc_F lc_f, const char *lc_bytes, size_t lc_at, const lc_Done &...lc_done) {
    lc_at = (lc_at + alignof(lc_A) - 1) / alignof(lc_A) * alignof(lc_A);
    lc_unpack<lc_Rest...>::lc_call(lc_f, lc_bytes, lc_at + sizeof(lc_A), lc_done...,
                                   *(const lc_A *)(lc_bytes + lc_at));
  }
};
template <class... lc_A>
inline void lc_call(void (*lc_f)(lc_A...), const char *lc_bytes) {
  lc_unpack<lc_A...>::lc_call(lc_f, lc_bytes, 0);
}

// The most threads that __launch_bounds__ allows, or 0. See cpu/language.h.
template <class... lc_A>
__attribute__((__no_sanitize__("kernel-address"))) inline int lc_most_threads(void (*lc_f)(lc_A...)) {
#ifdef __aarch64__
  const unsigned lc_nop = 0xd503201f;
#else
  const unsigned char lc_nop = 0x90;
#endif
  int lc_count = 0;
  while (((const volatile decltype(lc_nop) *)lc_f)[-1 - lc_count] == lc_nop) lc_count++;
  return lc_count / LUA_CUDA_NOPS_PER_THREAD;
}

#define LUA_CUDA_EXPORT extern "C" __attribute__((__visibility__("default"), __used__))
#define LUA_CUDA_ENTRY(n, ...)                                     \
  LUA_CUDA_EXPORT void lua_cuda_kernel_##n(const char *lc_bytes) { \
    lua_cuda::lc_call(__VA_ARGS__, lc_bytes);                      \
  }                                                                \
  LUA_CUDA_EXPORT int lua_cuda_kernel_##n##_threads() { return lua_cuda::lc_most_threads(__VA_ARGS__); }
#define LUA_CUDA_ADDRESS(n, name) \
  LUA_CUDA_EXPORT void *lua_cuda_global_##n() { return (void *)&name; }
#else
#define LUA_CUDA_EXPORT extern "C" __device__
#define LUA_CUDA_ENTRY(n, ...)
#define LUA_CUDA_ADDRESS(n, name)
#endif
} // namespace lua_cuda

#define LUA_CUDA_KERNEL(n, ...)  \
  LUA_CUDA_ENTRY(n, __VA_ARGS__) \
  LUA_CUDA_EXPORT auto lua_cuda_signature_##n = decltype(lua_cuda::lc_pick(__VA_ARGS__))::lc_get();
#define LUA_CUDA_CONSTANT(n, ...) LUA_CUDA_EXPORT int lua_cuda_constant_##n = __VA_ARGS__;
#define LUA_CUDA_GLOBAL(n, name)                                \
  LUA_CUDA_ADDRESS(n, name)                                     \
  namespace lua_cuda {                                          \
  constexpr lc_variable lc_revealed(lc_number<n>);              \
  template struct lc_reveal<n, decltype(name)>;                 \
  }                                                             \
  LUA_CUDA_EXPORT lua_cuda::lc_variable lua_cuda_variable_##n = \
      lua_cuda::lc_revealed(lua_cuda::lc_number<n>());
