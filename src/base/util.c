#include "base/util.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

Text bytes_text(int64_t bytes) {
  static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB"};
  double amount = (double)bytes;
  int unit = 0;
  for (; amount >= 1024 && unit < COUNT_OF(units) - 1; unit++) amount /= 1024;
  Text out;
  snprintf(out.text, sizeof out.text, "%.*f %s", unit > 0, amount, units[unit]);
  return out;
}

double clock_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

int64_t host_memory_size(void) { return (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE); }

void *host_allocate(int64_t bytes) {
  bool huge = bytes >= 4 * MIB;
  void *memory = NULL;
  if (huge && bytes > host_memory_size()) return NULL;
  if (posix_memalign(&memory, huge ? 2 * MIB : BLOCK_ALIGNMENT, (size_t)max64(bytes, 1))) return NULL;
  if (huge) madvise(memory, (size_t)bytes, MADV_HUGEPAGE);
  return memory;
}

static unsigned generation;
static void count_fork(void) { generation++; }
__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(NULL, NULL, count_fork); }

unsigned fork_generation(void) { return generation; }
