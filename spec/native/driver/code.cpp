// Modules, which load only on a card that could run them, and launches.
#include <elf.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <vector>

#include "../emulation.h"
#include "stand_in.h"

extern "C" {
#include "backend/gpu/plan.h"
}

struct CUfunc_st {
  std::string name;
};

struct CUmod_st {
  alignas(512) char global[8] = {}; // every variable
  std::map<std::string, CUfunc_st> functions;
};

namespace stand_in {

std::string last_image;

namespace {
struct Code {
  bool is_ptx;
  int architecture;
  bool is_specific; // as sm_90a is
};

template <typename Number>
Number read(const char *at) {
  Number number;
  memcpy(&number, at, sizeof number);
  return number;
}

std::vector<Code> fatbin_entries(const char *image) {
  enum { PTX_KIND = 1 };
  std::vector<Code> entries;
  const char *entry = image + read<uint16_t>(image + 6), *end = entry + read<uint64_t>(image + 8);
  for (; entry < end; entry += read<uint32_t>(entry + 4) + read<uint64_t>(entry + 8))
    entries.push_back({read<uint16_t>(entry) == PTX_KIND, read<int>(entry + 28), false});
  return entries;
}

std::vector<Code> codes_in(const char *image) {
  if (read<uint32_t>(image) == 0xba55ed50) return fatbin_entries(image);
  if (memcmp(image, ELFMAG, SELFMAG) == 0) {
    auto header = read<Elf64_Ehdr>(image);
    return {{false, int(header.e_flags >> (header.e_ident[EI_ABIVERSION] >= 8 ? 8 : 0) & 0xff), false}};
  }
  const char *target = strstr(image, ".target sm_");
  if (!target) return {};
  char *suffix;
  int architecture = int(strtol(target + strlen(".target sm_"), &suffix, 10));
  return {{true, architecture, *suffix == 'a'}};
}

// A cubin runs on later minor versions, except on Tegra, and PTX on anything later.
bool can_run(const Code &code) {
  int own = card().architecture;
  if (code.is_specific || (!code.is_ptx && card().is_integrated)) return code.architecture == own;
  return code.architecture <= own && (code.is_ptx || code.architecture / 10 == own / 10);
}

bool choose_code(const void *image) {
  std::vector<Code> codes = codes_in(static_cast<const char *>(image));
  std::stable_partition(codes.begin(), codes.end(), [](const Code &code) { return !code.is_ptx; });
  auto chosen = std::find_if(codes.begin(), codes.end(), can_run);
  last_image = "none";
  if (chosen == codes.end()) return false;
  last_image = (chosen->is_ptx ? "ptx " : "cubin ") + std::to_string(chosen->architecture);
  return true;
}
} // namespace

// The prebuilt kernels come this way, and are kept for good. They always load, so that the specs work in a
// build for other cards; last_image tells whether they would have.
CUresult ModuleLoadData(CUmodule *module, const void *image) {
  BEGIN(UNSAFE);
  choose_code(image);
  *module = new CUmod_st;
  return CUDA_SUCCESS;
}

CUresult ModuleLoadDataEx(CUmodule *module, const void *image, unsigned, CUjit_option *, void **) {
  BEGIN(UNSAFE);
  return choose_code(image) ? hand_out(module, new CUmod_st) : CUDA_ERROR_NO_BINARY_FOR_GPU;
}

CUresult ModuleUnload(CUmodule module) { return destroy(__func__, UNSAFE, module); }

CUresult ModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
  BEGIN(UNSAFE);
  *function = &(module->functions[name] = {name});
  return CUDA_SUCCESS;
}

CUresult ModuleGetGlobal(CUdeviceptr *address, size_t *bytes, CUmodule module, const char *) {
  BEGIN(UNSAFE);
  *address = reinterpret_cast<uintptr_t>(module->global);
  *bytes = sizeof module->global;
  return CUDA_SUCCESS;
}

CUresult FuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction) {
  BEGIN(CONTEXT);
  *value = attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 1024 : 0;
  return CUDA_SUCCESS;
}

CUresult FuncSetAttribute(CUfunction, CUfunction_attribute, int) {
  BEGIN(CONTEXT);
  return CUDA_SUCCESS;
}

CUresult OccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction, int, size_t) {
  BEGIN(CONTEXT);
  *blocks = 1;
  return CUDA_SUCCESS;
}

CUresult OccupancyMaxActiveClusters(int *clusters, CUfunction, const CUlaunchConfig *) {
  BEGIN(CONTEXT);
  *clusters = 1;
  return CUDA_SUCCESS;
}

CUresult TensorMapEncodeTiled(CUtensorMap *, CUtensorMapDataType, cuuint32_t, void *, const cuuint64_t *,
                              const cuuint64_t *, const cuuint32_t *, const cuuint32_t *,
                              CUtensorMapInterleave, CUtensorMapSwizzle, CUtensorMapL2promotion,
                              CUtensorMapFloatOOBfill) {
  BEGIN(CONTEXT);
  return CUDA_SUCCESS;
}

CUresult LaunchKernelEx(const CUlaunchConfig *config, CUfunction, void **, void **) {
  BEGIN(CONTEXT);
  return enqueue(config->hStream, [] {});
}

CUresult LaunchHostFunc(CUstream stream, CUhostFn function, void *argument) {
  BEGIN(CONTEXT);
  return enqueue(stream, [=] { function(argument); });
}

// Only the prebuilt kernels are given a list of parameters, which points into a Plan unless it is for a join.
CUresult LaunchKernel(CUfunction function, unsigned blocks, unsigned, unsigned, unsigned, unsigned, unsigned,
                      unsigned shared_bytes, CUstream stream, void **parameters, void **) {
  BEGIN(CONTEXT);
  if (!parameters) return enqueue(stream, [] {});
  size_t bytes = function->name == "join" ? sizeof(JoinParameters) : sizeof(Plan) - offsetof(Plan, fill);
  std::string kept(static_cast<const char *>(parameters[0]), bytes);
  return enqueue(stream, [=, name = function->name] { emulate(name, kept.data(), blocks, shared_bytes); });
}

} // namespace stand_in
