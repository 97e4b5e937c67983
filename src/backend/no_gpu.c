// The GPU back end of a build without the CUDA toolkit: it has no devices, and says why.
#include "backend/backend.h"

static Status count(int *devices, const char **absent) {
  *devices = 0;
  *absent = "lua-cuda was built without the CUDA toolkit (install it, or set CUDA_HOME, and build again)";
  return OK;
}

static void versions(int *toolkit, int *driver) { *toolkit = *driver = 0; }

const Backend gpu_backend = {.kind = "gpu", .count = count, .versions = versions};
