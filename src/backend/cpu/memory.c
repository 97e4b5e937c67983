// The CPU device's memory. A few large blocks are kept for reuse, because the page faults of a new one take
// as long as the arithmetic that fills it.
#include <string.h>

#include "backend/cpu/cpu.h"

#define MOST_SPARE_BYTES (256 * MIB)

static char *take_spare(CpuContext *cpu, int i) {
  Spare taken = cpu->spares[i];
  cpu->spare_bytes -= taken.bytes;
  memmove(&cpu->spares[i], &cpu->spares[i + 1], (size_t)(--cpu->spare_count - i) * sizeof taken);
  return taken.memory;
}

static void release_oldest_spare(CpuContext *cpu) {
  int64_t bytes = cpu->spares[0].bytes;
  host_release(take_spare(cpu, 0), bytes);
}

void cpu_trim(Context *context) {
  CpuContext *cpu = (CpuContext *)context;
  while (cpu->spare_count) release_oldest_spare(cpu);
}

Status cpu_memory_info(Context *context, int64_t *free_bytes, int64_t *cached_bytes) {
  const CpuContext *cpu = (CpuContext *)context;
  *free_bytes = host_memory_size() - cpu->allocated - cpu->spare_bytes;
  *cached_bytes = cpu->spare_bytes;
  return OK;
}

static char *find_block(CpuContext *cpu, int64_t bytes) {
  for (int i = cpu->spare_count - 1; i >= 0; i--)
    if (cpu->spares[i].bytes == bytes) return take_spare(cpu, i);
  if (bytes > host_memory_size() - cpu->allocated - cpu->spare_bytes) return NULL;
  return host_allocate(bytes);
}

Status cpu_allocate(Context *context, NativeStream *stream, int64_t bytes, char **memory) {
  (void)stream;
  CpuContext *cpu = (CpuContext *)context;
  *memory = find_block(cpu, bytes);
  if (!*memory) return no_host_memory();
  cpu->allocated += bytes;
  return OK;
}

void cpu_release_now(Context *context, char *memory, int64_t bytes) {
  CpuContext *cpu = (CpuContext *)context;
  cpu->allocated -= bytes;
  if (bytes < LARGE_BLOCK || bytes > MOST_SPARE_BYTES) {
    host_release(memory, bytes);
    return;
  }
  while (cpu->spare_count == SPARE_BLOCKS || cpu->spare_bytes + bytes > MOST_SPARE_BYTES)
    release_oldest_spare(cpu);
  cpu->spares[cpu->spare_count++] = (Spare){memory, bytes};
  cpu->spare_bytes += bytes;
}
