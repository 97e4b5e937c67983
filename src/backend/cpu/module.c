// Modules of the CPU device: shared libraries, each loaded afresh so that it has its own globals.
#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "backend/cpu/cpu.h"

struct NativeModule {
  void *library;
  NativeFunction *functions;
};

// TSan cannot see the loader's lock, so it reports a race where one thread's library takes the address of one
// that another thread has unloaded. Under TSan libraries therefore stay loaded.
#ifdef __SANITIZE_THREAD__
#define LOAD_FLAGS (RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE)
#else
#define LOAD_FLAGS (RTLD_NOW | RTLD_LOCAL)
#endif

// dlopen returns the library that it already has under a name, so each load spells the path its own way.
static void *open_descriptor(int descriptor) {
  static atomic_uint loads;
  char process[32] = "", path[160]; // not "self", which to a debugger means the debugger
  if (readlink("/proc/self", process, sizeof process - 1) < 0) process[0] = 0;
  size_t used = (size_t)snprintf(path, sizeof path, "/proc/%s/fd", process);
  for (unsigned number = ++loads; number; number >>= 1) {
    path[used++] = '/';
    path[used++] = number & 1 ? '.' : '/';
  }
  snprintf(path + used, sizeof path - used, "/%d", descriptor);
  return dlopen(path, LOAD_FLAGS);
}

Status cpu_module_load(Context *context, const char *image, size_t size, NativeModule **loaded) {
  (void)context;
  int descriptor = memfd_create("lua-cuda kernels", MFD_CLOEXEC);
  bool written = descriptor >= 0 && write(descriptor, image, size) == (ssize_t)size;
  const char *reason = written ? NULL : strerror(errno);
  void *library = written ? open_descriptor(descriptor) : NULL;
  if (descriptor >= 0) close(descriptor);
  if (!library)
    return fail(ERR_DEVICE, "loading a module failed: %s [CUDA_ERROR_INVALID_IMAGE]",
                reason ? reason : dlerror());
  *loaded = calloc(1, sizeof **loaded);
  if (!*loaded) {
    dlclose(library);
    return no_host_memory();
  }
  (*loaded)->library = library;
  return OK;
}

void cpu_module_unload(Context *context, NativeModule *module) {
  (void)context;
  for (NativeFunction *function = module->functions, *next; function; function = next) {
    next = function->next;
    free(function);
  }
  dlclose(module->library);
  free(module);
}

static Status find_symbol(const NativeModule *module, const char *symbol, void *address) {
  void *found = dlsym(module->library, symbol);
  memcpy(address, &found, sizeof found);
  return found ? OK : fail(ERR_DEVICE, "the module has no %s [CUDA_ERROR_NOT_FOUND]", symbol);
}

// Our own kernels do not say, and others say 0 if they have no __launch_bounds__.
static int most_threads(const NativeModule *module, const char *symbol) {
  char name[64];
  int (*bound)(void);
  snprintf(name, sizeof name, "%s_threads", symbol);
  void *found = dlsym(module->library, name);
  memcpy(&bound, &found, sizeof found);
  int threads = bound ? bound() : 0;
  return threads ? threads : 1024;
}

Status cpu_module_function(Context *context, NativeModule *module, const char *symbol, NativeFunction **found,
                           FunctionInfo *info) {
  (void)context;
  NativeFunction *function = calloc(1, sizeof *function);
  if (!function) return no_host_memory();
  function->next = module->functions;
  *found = module->functions = function;
  *info = (FunctionInfo){.max_threads = most_threads(module, symbol), .parameter_bytes = -1};
  function->hazard = dlsym(module->library, "lua_cuda_hazard");
  TRY(find_symbol(module, "lua_cuda_host", &function->host));
  return find_symbol(module, symbol, &function->entry);
}

Status cpu_module_global(Context *context, NativeModule *module, const char *symbol, char **address,
                         int64_t *bytes) {
  (void)context;
  char *(*address_of)(void);
  TRY(find_symbol(module, symbol, &address_of));
  *address = address_of();
  *bytes = -1;
  return OK;
}

Status cpu_function_occupancy(Context *context, NativeFunction *function, int threads, int shared_bytes,
                              int *blocks) {
  (void)context;
  (void)function;
  (void)threads;
  (void)shared_bytes;
  *blocks = 1;
  return OK;
}
