// The prebuilt kernels: a fatbin for each family, loaded once for each GPU when it is first needed.
#include <pthread.h>

#include "backend/gpu/gpu.h"

// The build puts its folder of fatbins on the assembler's include path.
#define EMBED(name)                                                                                     \
  __asm__(".pushsection .rodata\n.balign 64\n.hidden " #name "_fatbin\n.globl " #name "_fatbin\n" #name \
          "_fatbin:\n.incbin \"" #name ".fatbin\"\n.popsection");                                       \
  extern const char name##_fatbin[]
EMBED(fill);
EMBED(rows);
EMBED(general);
EMBED(tile);
EMBED(sample);
EMBED(join);

static Status load_family(GpuContext *gpu, Family family, CUmodule *module) {
  static const char *const images[FAMILY_COUNT] = {fill_fatbin, rows_fatbin,   general_fatbin,
                                                   tile_fatbin, sample_fatbin, join_fatbin};
  static CUmodule modules[MAX_GPUS][FAMILY_COUNT];
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&lock);
  CUmodule *loaded = &modules[gpu->id][family];
  CUresult result = *loaded ? CUDA_SUCCESS : cu.ModuleLoadData(loaded, images[family]);
  *module = *loaded;
  pthread_mutex_unlock(&lock);
  Status status = gpu_check(&gpu->base, result, "loading the prebuilt kernels");
  if (status != ERR_DEVICE || gpu->base.lost) return status;
  return fail(
      status,
      "this build (toolkit %d.%d) does not suit this GPU or its driver (CUDA %d.%d); see CUDA_ARCHS: %s",
      CUDA_VERSION / 1000, CUDA_VERSION % 1000 / 10, driver_version() / 1000, driver_version() % 1000 / 10,
      failure_message());
}

static int size_choice(int size) { return __builtin_ffs(size); }

Status gpu_prebuilt_kernel(GpuContext *gpu, const KernelName *kernel, CUfunction *function) {
  CUfunction *known =
      &gpu->kernels[kernel->family][size_choice(kernel->sizes[0])][size_choice(kernel->sizes[1])];
  if (!*known) {
    CUmodule module = NULL;
    TRY(GPU_DO(&gpu->base, load_family(gpu, kernel->family, &module)));
    TRY(GPU_CALL(&gpu->base, "finding a prebuilt kernel",
                 cu.ModuleGetFunction(known, module, kernel_name_text(kernel).text)));
  }
  *function = *known;
  return OK;
}
