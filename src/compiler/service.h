// The kernel service turns requests into compiled code. It calls neither Lua nor a device, so it can run on
// any thread.
//
// Each request is first looked up in the cache. Those that are left are gathered into translation units,
// which threads compile side by side, and the results are stored. Starting a compiler and reading our headers
// takes longer than compiling a small kernel, so requests that differ only in their source share a unit, if
// they allow it.
//
// For example, on two cores, take ten requests for elementwise kernels, of which four are in the cache. The
// other six become two units of three. Each request then has the image of its unit, and finds its own kernel
// there by name.
#pragma once

#include "base/arena.h"
#include "base/background.h"

typedef struct {
  bool is_nvrtc;
  const char *path;       // of NVRTC's library, or of the host's C++ compiler
  const char *builtins;   // the path of NVRTC's second library, or NULL
  const char *target;     // describes the processor that the code is for
  Strings system_folders; // of the C library's headers and the toolkit's, in the order of the search
  const char *cache;      // a folder, or NULL
  int64_t cache_limit;    // in bytes
  bool only_looks;        // in the cache. A request that is not there gets no binary
} Compiler;

typedef struct {
  Bytes binary;         // a cubin, a shared library or an object file
  const char *ptx;      // if it was wanted, or if the cubin is not for the GPU; otherwise empty
  const char *symbols;  // a line for each name expression, and a line with its symbol
  const char *warnings; // and whatever else the compiler printed
  const char *log;      // is set, in place of the others, if the source did not compile
  bool is_cached;
} Output;

typedef struct {
  const char *source, *name;
  Strings options;
  Strings folders; // the user's, to include from
  Strings header_names, header_texts;
  Strings prelude;     // the headers that come before the source
  bool may_share_unit; // its source defines no name that another's does
  // These are for NVRTC.
  Strings expressions;
  int architecture; // the GPU's, such as 90; or 0 if the options name one
  bool is_minimal;  // it uses no textures, surfaces or parts of CUDA's runtime
  bool wants_binary, wants_ptx;

  Output output;
} Request;

// Fills in each request's output, in the arena's memory. Source that does not compile is not a failure.
Status service_compile(Arena *arena, const Compiler *compiler, Request *requests, int count);

// Tells one compiler from another, with our headers and the target.
const char *service_identify(Arena *arena, const Compiler *compiler);

// One request, which the background thread compiles.
typedef struct {
  Task task;
  Arena arena;
  Compiler compiler;
  Request request;
  Status status;
} BackgroundCompile;

// It keeps copies of its arguments. The caller releases its task.
Status service_start(const Compiler *compiler, const Request *request, BackgroundCompile **started);
