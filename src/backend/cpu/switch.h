// Switching between the fibers of the CPU device.
#pragma once

#include <ucontext.h>

// noipa: other fibers run inside these functions, so callers may assume nothing about the registers they use.
#if __has_attribute(noipa)
#define SWITCHES __attribute__((noipa, no_sanitize("address", "thread")))
#else
#define SWITCHES __attribute__((noinline, no_sanitize("address", "thread")))
#endif

// swapcontext makes a system call for each switch, but clang has __builtin_setjmp on few architectures.
#if defined(PORTABLE_FIBERS) || (defined(__clang__) && !defined(__x86_64__))

typedef ucontext_t Resume;

SWITCHES static void switch_for_good(Resume *to) { setcontext(to); }
SWITCHES static void switch_to(Resume *from, Resume *to) { swapcontext(from, to); }
SWITCHES static void switch_to_new(Resume *from, ucontext_t *to) { swapcontext(from, to); }

#else

typedef struct {
  void *words[5];
} Resume;

SWITCHES static void switch_for_good(Resume *to) { __builtin_longjmp(to->words, 1); }

SWITCHES static void switch_to(Resume *from, Resume *to) {
  if (!__builtin_setjmp(from->words)) switch_for_good(to);
}

SWITCHES static void switch_to_new(Resume *from, ucontext_t *to) {
  if (!__builtin_setjmp(from->words)) setcontext(to);
}

#endif
