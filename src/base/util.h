// Small arithmetic and process helpers.
#pragma once

#include <locale.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define KIB ((int64_t)1 << 10)
#define MIB ((int64_t)1 << 20)
#define GIB ((int64_t)1 << 30)

static inline int64_t min64(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t max64(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t abs64(int64_t a) { return a < 0 ? -a : a; }
static inline int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
static inline int64_t round_up(int64_t a, int64_t b) { return ceil_div(a, b) * b; }

// The largest power of two, up to `limit`, that divides every value ORed into `bits`.
static inline int common_alignment(uint64_t bits, int limit) {
  return 1 << __builtin_ctzll(bits | (uint64_t)limit);
}

typedef struct {
  char text[200];
} Text;

// Gives this thread the C locale, so that a number has a point and I is the capital of i. Pass the result to
// uselocale afterwards.
locale_t use_c_locale(void);
// As vsnprintf, in the C locale.
__attribute__((format(printf, 3, 0))) void format_into(char *text, size_t room, const char *format,
                                                       va_list args);
__attribute__((format(printf, 1, 2))) Text text_of(const char *format, ...);
Text bytes_text(int64_t bytes);
double clock_ms(void);

// Of every allocation and every pitched row. It is what a texture demands of its first address.
enum { BLOCK_ALIGNMENT = 512 };
void *host_allocate(int64_t bytes);
// It takes the size that was allocated.
void host_release(void *memory, int64_t bytes);
int64_t host_memory_size(void);

// How many cores the process may run on.
int usable_cores(void);
// As pthread_create, with every signal blocked: those are for the host program's threads.
int thread_start(pthread_t *thread, void *(*run)(void *), void *argument);
// As pthread_cond_wait, but it also returns after this long.
void condition_wait_for(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t microseconds);

// Differs between a process and its children, and costs no system call.
extern __attribute__((visibility("hidden"))) unsigned fork_generation;
