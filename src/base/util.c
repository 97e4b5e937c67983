#include "base/util.h"

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static locale_t c_locale;
static void make_c_locale(void) { c_locale = newlocale(LC_ALL_MASK, "C", NULL); }

locale_t use_c_locale(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, make_c_locale);
  return uselocale(c_locale);
}

void format_into(char *text, size_t room, const char *format, va_list args) {
  locale_t before = use_c_locale();
  vsnprintf(text, room, format, args);
  uselocale(before);
}

Text text_of(const char *format, ...) {
  Text out;
  va_list args;
  va_start(args, format);
  format_into(out.text, sizeof out.text, format, args);
  va_end(args);
  return out;
}

Text bytes_text(int64_t bytes) {
  static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB"};
  double amount = (double)bytes;
  int unit = 0;
  for (; amount >= 1024 && unit < COUNT_OF(units) - 1; unit++) amount /= 1024;
  return text_of("%.*f %s", unit > 0, amount, units[unit]);
}

double clock_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

int64_t host_memory_size(void) { return (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE); }

// glibc seldom reuses a large block that it aligned, so a loop's heap would keep growing. Such a block is
// padded and aligned here instead, and the address that malloc gave is stored just before it. Small blocks
// are not, because the padding would hide an overrun from AddressSanitizer.
static bool is_padded(int64_t bytes) { return bytes > MIB; }

static void *allocate_padded(int64_t bytes) {
  bool huge = bytes >= 4 * MIB;
  if (huge && bytes > host_memory_size()) return NULL;
  size_t alignment = huge ? 2 * MIB : BLOCK_ALIGNMENT;
  char *block = malloc((size_t)bytes + alignment);
  if (!block) return NULL;
  void *memory = block + alignment - (uintptr_t)block % alignment;
  ((char **)memory)[-1] = block;
  if (huge) madvise(memory, (size_t)bytes, MADV_HUGEPAGE);
  return memory;
}

void *host_allocate(int64_t bytes) {
  if (is_padded(bytes)) return allocate_padded(bytes);
  void *memory = NULL;
  return posix_memalign(&memory, BLOCK_ALIGNMENT, (size_t)max64(bytes, 1)) ? NULL : memory;
}

void host_release(void *memory, int64_t bytes) { free(is_padded(bytes) ? ((char **)memory)[-1] : memory); }

int usable_cores(void) {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) ? 1 : CPU_COUNT(&cores);
}

int thread_start(pthread_t *thread, void *(*run)(void *), void *argument) {
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  int fault = pthread_create(thread, NULL, run, argument);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return fault;
}

unsigned fork_generation;
static void count_fork(void) { fork_generation++; }
__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(NULL, NULL, count_fork); }

void condition_wait_for(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t microseconds) {
  enum { BILLION = 1000000000 };
  struct timespec until;
  clock_gettime(CLOCK_REALTIME, &until);
  int64_t nanoseconds = until.tv_nsec + microseconds * 1000;
  until.tv_sec += nanoseconds / BILLION;
  until.tv_nsec = nanoseconds % BILLION;
  pthread_cond_timedwait(condition, lock, &until);
}
