// NVRTC, opened from a path on first use. It needs neither a GPU nor the toolkit's headers to build.
#pragma once

#include "base/error.h"
#include "base/util.h"

typedef struct NvrtcProgram NvrtcProgram;

// Lists end with NULL.
typedef struct {
  const char *source, *name;
  const char *const *options, *const *header_names, *const *headers, *const *expressions;
} NvrtcRequest;

typedef enum { NVRTC_LOG, NVRTC_PTX, NVRTC_CUBIN } NvrtcOutput;

enum { MAX_ARCHITECTURES = 256 };

typedef struct {
  int version; // 1000 * major + 10 * minor
  int architecture_count, architectures[MAX_ARCHITECTURES];
} NvrtcInfo;

// The first library to be opened serves the whole process.
Status nvrtc_open(const char *path, const char *builtins, NvrtcInfo *info);

// `*program` is to be destroyed whenever it is set, and holds the log when compiling fails.
Status nvrtc_compile(const NvrtcRequest *request, NvrtcProgram **program);
size_t nvrtc_output_size(NvrtcProgram *program, NvrtcOutput output);
void nvrtc_output(NvrtcProgram *program, NvrtcOutput output, char *bytes);
const char *nvrtc_symbol(NvrtcProgram *program, const char *expression);
void nvrtc_destroy(NvrtcProgram *program);
