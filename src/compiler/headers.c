// The headers that every run-time kernel can include. Ours are under lua-cuda/, so that they hide none of the
// user's.
#include <string.h>
#include <unistd.h>

#include "compiler/unit.h"

// The build joins those of kernels/runtime, each as its name and its text with a zero byte after both.
__asm__(
    ".pushsection .rodata\n.hidden runtime_headers\n.globl runtime_headers\nruntime_headers:\n"
    ".incbin \"headers.bin\"\n.byte 0\n.popsection");
extern const char runtime_headers[];

// These stand in for headers of the toolkit.
static const struct {
  const char *name, *text;
  bool is_for_gpu;     // What kernels use of it is built into NVRTC.
  const char *depends; // NVRTC gets the toolkit's own in its place, if that has this file too.
} STAND_INS[] = {
    {"cuda.h",
     "#pragma once\ntypedef struct alignas(64) CUtensorMap_st { unsigned long long opaque[16]; } "
     "CUtensorMap;\n",
     true, "cuda.h"},
    {"cuda_runtime.h", "", true, "crt/host_defines.h"},
    {"cuda_runtime_api.h", "", true, "crt/host_defines.h"},
    {"device_launch_parameters.h", "", true, "crt/host_defines.h"},
    {"device_functions.h", "", true, NULL},
    {"cuda_fp16.h", "#include <lua-cuda/cpu/half.h>\n", false, NULL},
    {"cuda_bf16.h", "#include <lua-cuda/cpu/half.h>\n", false, NULL},
    {"cuda_fp8.h", "#include <lua-cuda/cpu/fp8.h>\n", false, NULL},
    {"cuComplex.h", "#include <lua-cuda/cpu/complex.h>\n", false, NULL},
    {"math_constants.h", "#include <lua-cuda/cpu/constants.h>\n", false, NULL},
    {"cooperative_groups.h", "#include <lua-cuda/cpu/groups.h>\n", false, NULL},
    {"cooperative_groups/reduce.h", "#include <lua-cuda/cpu/groups.h>\n", false, NULL},
    {"cooperative_groups/scan.h", "#include <lua-cuda/cpu/groups.h>\n", false, NULL},
    {"vector_types.h", "", false, NULL},
    {"vector_functions.h", "", false, NULL},
    {"cub/cub.cuh", "#error \"the CPU device has no CUB; this kernel needs a GPU\"\n", false, NULL},
    {"mma.h", "#error \"the CPU device has no wmma; this kernel needs a GPU\"\n", false, NULL},
};

static const char *next_string(const char *text) { return text + strlen(text) + 1; }
#define FOR_EACH_HEADER(name) \
  for (const char *name = runtime_headers; *name; name = next_string(next_string(name)))

static Hash hash;

static void hash_headers(void) {
  const char *end = runtime_headers;
  while (*end) end = next_string(next_string(end));
  hash = hash_of(runtime_headers, (size_t)(end - runtime_headers));
}

const char *headers_hash(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, hash_headers);
  return hash.digits;
}

Strings headers_public_names(Arena *arena) {
  Strings names = {0};
  FOR_EACH_HEADER (name)
    if (!strchr(name, '/')) strings_add(arena, &names, name);
  for (int i = 0; i < COUNT_OF(STAND_INS); i++) strings_add(arena, &names, STAND_INS[i].name);
  return names;
}

static bool is_in(Arena *arena, Strings folders, const char *name) {
  FOR_EACH_STRING (folder, folders)
    if (access(arena_print(arena, "%s/%s", folder, name), F_OK) == 0) return true;
  return false;
}

// A header that NVRTC is given as text hides any file of the same name.
static void offer(Arena *arena, Headers *headers, Strings folders, const char *name, const char *text) {
  if (is_in(arena, folders, name)) return;
  strings_add(arena, &headers->names, name);
  strings_add(arena, &headers->texts, text);
}

Headers headers_for_nvrtc(Arena *arena, const Compiler *compiler, Strings folders) {
  Headers headers = {0};
  FOR_EACH_HEADER (name) offer(arena, &headers, folders, name, next_string(name));
  for (int i = 0; i < COUNT_OF(STAND_INS); i++) {
    const char *name = STAND_INS[i].name, *depends = STAND_INS[i].depends;
    bool is_in_toolkit = depends && is_in(arena, compiler->system_folders, name) &&
                         is_in(arena, compiler->system_folders, depends);
    if (STAND_INS[i].is_for_gpu && !is_in_toolkit) offer(arena, &headers, folders, name, STAND_INS[i].text);
  }
  return headers;
}

static bool unpack(Arena *arena, const char *folder, const char *name, const char *text) {
  const char *path = arena_print(arena, "%s/%s", folder, name);
  size_t size = strlen(text);
  Bytes found = read_file(arena, path, (int64_t)size + 1);
  return (found.data && found.size == size && memcmp(found.data, text, size) == 0) ||
         write_file(arena, path, text, size);
}

bool headers_unpack(Arena *arena, const char *folder) {
  FOR_EACH_HEADER (name)
    if (!unpack(arena, folder, name, next_string(name))) return false;
  for (int i = 0; i < COUNT_OF(STAND_INS); i++)
    if (!unpack(arena, folder, STAND_INS[i].name, STAND_INS[i].text)) return false;
  return true;
}
