// Compiles a unit for a GPU.
#include "compiler/nvrtc.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "backend/library.h"
#include "compiler/unit.h"

typedef struct NvrtcProgram NvrtcProgram;
typedef enum { NVRTC_LOG, NVRTC_PTX, NVRTC_CUBIN } NvrtcOutput;
enum { NVRTC_ERROR_INVALID_OPTION = 5 };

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

Status nvrtc_open(const char *path, const char *builtins, int *version) {
  static Library library = {.name = "NVRTC", .symbols = SYMBOLS};
  // NVRTC asks for this by bare name, which finds it only if it is open.
  if (builtins && !library.is_open) dlopen(builtins, RTLD_NOW);
  TRY(library_open(&library, path));
  int major = 0, minor = 0;
  nvrtc.Version(&major, &minor);
  *version = 1000 * major + 10 * minor;
  return OK;
}

// NVRTC's architectures have gaps. It gives 0 if all are above the GPU's.
static int greatest_architecture(Arena *arena, int most) {
  int count = 0, greatest = 0;
  nvrtc.GetNumSupportedArchs(&count);
  int *known = arena_allocate(arena, (size_t)count * sizeof *known);
  nvrtc.GetSupportedArchs(known);
  for (int i = 0; i < count; i++)
    if (known[i] <= most && known[i] > greatest) greatest = known[i];
  return greatest;
}

typedef struct {
  Unit *unit;
  Headers headers;
  Strings options;
  bool wants_ptx;
  NvrtcProgram *program;
  int listing; // a file in memory, for the compiler's record of what it read; or -1
} Run;

// The version decides on -minimal here, and not in Lua, so that looking in the cache does not load NVRTC.
static void add_options(Arena *arena, Run *run, int version, int architecture) {
  const Request *request = &run->unit->request;
  strings_extend(arena, &run->options, request->options);
  if (request->is_minimal && version >= 12040) strings_add(arena, &run->options, "-minimal");
  if (architecture)
    strings_add(arena, &run->options,
                arena_print(arena, "-arch=%s_%d", request->wants_binary ? "sm" : "compute", architecture));
  Strings folders = {0};
  strings_extend(arena, &folders, request->folders);
  strings_extend(arena, &folders, run->unit->compiler->system_folders);
  FOR_EACH_STRING (folder, folders)
    strings_add(arena, &run->options, arena_print(arena, "--include-path=%s", folder));
  FOR_EACH_STRING (name, request->prelude)
    strings_add(arena, &run->options, arena_print(arena, "--pre-include=%s", name));
}

static void add_headers(Arena *arena, Run *run) {
  const Request *request = &run->unit->request;
  Headers ours = headers_for_nvrtc(arena, run->unit->compiler, request->folders);
  strings_extend(arena, &run->headers.names, request->header_names);
  strings_extend(arena, &run->headers.texts, request->header_texts);
  for (int i = 0; i < ours.names.count; i++) {
    if (strings_have(request->header_names, ours.names.items[i])) continue;
    strings_add(arena, &run->headers.names, ours.names.items[i]);
    strings_add(arena, &run->headers.texts, ours.texts.items[i]);
  }
}

// Gives NVRTC's result.
static int compile(Run *run) {
  const Request *request = &run->unit->request;
  if (run->program) nvrtc.DestroyProgram(&run->program);
  int result = nvrtc.CreateProgram(&run->program, request->source, request->name, run->headers.names.count,
                                   run->headers.texts.items, run->headers.names.items);
  FOR_EACH_STRING (expression, request->expressions)
    if (!result) result = nvrtc.AddNameExpression(run->program, expression);
  locale_t before = use_c_locale();
  if (!result) result = nvrtc.CompileProgram(run->program, run->options.count, run->options.items);
  uselocale(before);
  return result;
}

static Bytes read_output(Arena *arena, const Run *run, NvrtcOutput which) {
  size_t size = 0;
  if (!run->program || nvrtc.output_size[which](run->program, &size)) size = 0;
  char *data = arena_allocate(arena, size + 1);
  if (size) nvrtc.output[which](run->program, data);
  return (Bytes){data, size};
}

// In the compiler's raw listing, a line `L 1 "path" 1` enters a file.
static void read_listing(Arena *arena, Run *run, const char *path) {
  static const char ENTERS[] = "\nL 1 \"";
  const char *listing = read_file(arena, path, INT64_MAX).data;
  if (!listing || !starts_with(listing, "L 1 ")) return;
  for (const char *at = strstr(listing, ENTERS); at; at = strstr(at, ENTERS)) {
    at += strlen(ENTERS);
    const char *end = memrchr(at, '"', strcspn(at, "\n"));
    if (!end || !starts_with(end, "\" 1")) continue;
    const char *file = arena_copy(arena, at, (size_t)(end - at));
    if (!strings_have(run->headers.names, file) && !starts_with(file, "__nv_"))
      strings_add(arena, &run->unit->files_read, file);
  }
  run->unit->knows_files = true;
}

static Status compile_and_read(Arena *arena, void *argument) {
  Run *run = argument;
  Request *request = &run->unit->request;
  const char *listing = arena_print(arena, "/proc/self/fd/%d", run->listing);
  if (run->listing >= 0) strings_add(arena, &run->options, arena_print(arena, "-Xcudafe=--list=%s", listing));
  int result = compile(run);
  if (result == NVRTC_ERROR_INVALID_OPTION && run->listing >= 0) {
    run->options.count--; // NVIDIA does not promise to keep the option for the listing.
    result = compile(run);
  }
  if (result) {
    const char *log = read_output(arena, run, NVRTC_LOG).data;
    request->output.log = log[strspn(log, " \n")] ? log : nvrtc.GetErrorString(result);
    return OK;
  }
  Strings lines = {0};
  FOR_EACH_STRING (expression, request->expressions) {
    const char *symbol = "";
    nvrtc.GetLoweredName(run->program, expression, &symbol);
    strings_add(arena, &lines, arena_print(arena, "%s\n%s\n", expression, symbol));
  }
  request->output.symbols = strings_join(arena, lines, "");
  request->output.warnings = read_output(arena, run, NVRTC_LOG).data;
  request->output.binary = request->wants_binary ? read_output(arena, run, NVRTC_CUBIN) : (Bytes){"", 0};
  request->output.ptx = run->wants_ptx ? read_output(arena, run, NVRTC_PTX).data : "";
  read_listing(arena, run, listing);
  return OK;
}

Status compile_with_nvrtc(Unit *unit) {
  Arena *arena = &unit->arena;
  const Request *request = &unit->request;
  int version;
  TRY(nvrtc_open(unit->compiler->path, unit->compiler->builtins, &version));
  int architecture = greatest_architecture(arena, request->architecture);
  if (request->architecture && !architecture)
    return invalid("this NVRTC is too new for a GPU of architecture sm_%d; install one of CUDA 12",
                   request->architecture);
  Run run = {unit, .wants_ptx = request->wants_ptx || architecture != request->architecture};
  add_options(arena, &run, version, architecture);
  add_headers(arena, &run);
  run.listing = memfd_create("lua-cuda listing", MFD_CLOEXEC);
  Status status = arena_run(arena, compile_and_read, &run);
  if (run.listing >= 0) close(run.listing);
  if (run.program) nvrtc.DestroyProgram(&run.program);
  return status;
}
