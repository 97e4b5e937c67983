// <stddef.h> for run-time kernels: size_t, ptrdiff_t and NULL are built in.
#pragma once

#ifdef LUA_CUDA_CPU
#define offsetof(type, member) __builtin_offsetof(type, member)
#elif !defined(offsetof)
#define offsetof(type, member) ((size_t)__INTADDR__(&((type *)0)->member))
#endif
