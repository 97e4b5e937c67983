#include "backend/nvrtc.h"

#include <dlfcn.h>
#include <pthread.h>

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
  bool open;
} nvrtc;

static Status load(const char *path, const char *builtins) {
#define ENTRY(name) \
  { "nvrtc" #name, &nvrtc.name }
#define OUTPUT(name, index) \
  {"nvrtcGet" #name "Size", &nvrtc.output_size[index]}, { "nvrtcGet" #name, &nvrtc.output[index] }
  static const struct {
    const char *name;
    void *slot;
  } functions[] = {ENTRY(Version),
                   ENTRY(GetErrorString),
                   ENTRY(GetNumSupportedArchs),
                   ENTRY(GetSupportedArchs),
                   ENTRY(CreateProgram),
                   ENTRY(DestroyProgram),
                   ENTRY(AddNameExpression),
                   ENTRY(CompileProgram),
                   ENTRY(GetLoweredName),
                   OUTPUT(ProgramLog, NVRTC_LOG),
                   OUTPUT(PTX, NVRTC_PTX),
                   OUTPUT(CUBIN, NVRTC_CUBIN)};
  if (builtins)
    dlopen(builtins, RTLD_NOW); // NVRTC asks for it by bare name, which finds it only if it is open
  void *library = dlopen(path, RTLD_NOW);
  if (!library) return invalid("cannot open NVRTC: %s", dlerror());
  for (int i = 0; i < COUNT_OF(functions); i++)
    if (!(*(void **)functions[i].slot = dlsym(library, functions[i].name)))
      return invalid("%s has no %s", path, functions[i].name);
  nvrtc.open = true;
  return OK;
}

Status nvrtc_open(const char *library, const char *builtins, NvrtcInfo *info) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&lock);
  Status status = nvrtc.open ? OK : load(library, builtins);
  pthread_mutex_unlock(&lock);
  TRY(status);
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
