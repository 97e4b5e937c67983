// <limits.h> for run-time kernels. lua-cuda/standard.h has the rest.
#pragma once

#define SCHAR_MAX 127
#define SCHAR_MIN (-SCHAR_MAX - 1)
#if defined(__CHAR_UNSIGNED__)
#define CHAR_MAX UCHAR_MAX
#define CHAR_MIN 0
#else
#define CHAR_MAX SCHAR_MAX
#define CHAR_MIN SCHAR_MIN
#endif
#define LONG_MAX 9223372036854775807L
#define LONG_MIN (-LONG_MAX - 1)
#define ULONG_MAX 18446744073709551615UL
