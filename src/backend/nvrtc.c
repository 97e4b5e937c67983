#include "backend/nvrtc.h"

#include <dlfcn.h>

#include "backend/library.h"

static struct {
  int (*Version)(int *major, int *minor);
  const char *(*GetErrorString)(int result);
  int (*GetNumSupportedArchs)(int *count);
  int (*GetSupportedArchs)(int *architectures);
  int (*CreateProgram)(NvrtcProgram **, const char *, const char *, int, const char *const *,
                       const char *const *);
  int (*DestroyProgram)(NvrtcProgram **);
  int (*AddNameExpression)(NvrtcProgram *, const char *);
  int (*CompileProgram)(NvrtcProgram *, int, const char *const *);
  int (*GetLoweredName)(NvrtcProgram *, const char *, const char **);
  int (*output_size[3])(NvrtcProgram *, size_t *);
  int (*output[3])(NvrtcProgram *, char *);
} nvrtc;

// clang-format off
#define ENTRY(name) {"nvrtc" #name, &nvrtc.name, false}
#define OUTPUT(name, index) \
  {"nvrtcGet" #name "Size", &nvrtc.output_size[index], false}, {"nvrtcGet" #name, &nvrtc.output[index], false}
static const LibrarySymbol SYMBOLS[] = {
    ENTRY(Version), ENTRY(GetErrorString), ENTRY(GetNumSupportedArchs), ENTRY(GetSupportedArchs),
    ENTRY(CreateProgram), ENTRY(DestroyProgram), ENTRY(AddNameExpression), ENTRY(CompileProgram),
    ENTRY(GetLoweredName), OUTPUT(ProgramLog, NVRTC_LOG), OUTPUT(PTX, NVRTC_PTX), OUTPUT(CUBIN, NVRTC_CUBIN), {0}};
// clang-format on

Status nvrtc_open(const char *path, const char *builtins, NvrtcInfo *info) {
  static Library library = {.name = "NVRTC", .symbols = SYMBOLS};
  // NVRTC asks for this by bare name, which finds it only if it is open.
  if (builtins && !library.is_open) dlopen(builtins, RTLD_NOW);
  TRY(library_open(&library, path));
  int major = 0, minor = 0, count = 0;
  nvrtc.Version(&major, &minor);
  nvrtc.GetNumSupportedArchs(&count);
  *info = (NvrtcInfo){.version = 1000 * major + 10 * minor};
  if (count <= MAX_ARCHITECTURES && nvrtc.GetSupportedArchs(info->architectures) == 0)
    info->architecture_count = count;
  return OK;
}

static int length(const char *const *list) {
  int count = 0;
  while (list[count]) count++;
  return count;
}

Status nvrtc_compile(const NvrtcRequest *request, NvrtcProgram **program) {
  int result = nvrtc.CreateProgram(program, request->source, request->name, length(request->headers),
                                   request->headers, request->header_names);
  for (int i = 0; !result && request->expressions[i]; i++)
    result = nvrtc.AddNameExpression(*program, request->expressions[i]);
  locale_t before = use_c_locale();
  if (!result) result = nvrtc.CompileProgram(*program, length(request->options), request->options);
  uselocale(before);
  return result ? invalid("%s", nvrtc.GetErrorString(result)) : OK;
}

size_t nvrtc_output_size(NvrtcProgram *program, NvrtcOutput output) {
  size_t size = 0;
  return nvrtc.output_size[output](program, &size) ? 0 : size;
}

void nvrtc_output(NvrtcProgram *program, NvrtcOutput output, char *bytes) {
  nvrtc.output[output](program, bytes);
}

const char *nvrtc_symbol(NvrtcProgram *program, const char *expression) {
  const char *symbol = NULL;
  nvrtc.GetLoweredName(program, expression, &symbol);
  return symbol;
}

void nvrtc_destroy(NvrtcProgram *program) { nvrtc.DestroyProgram(&program); }
