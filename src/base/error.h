// Failures below the bindings: a status to return, and a message kept for the calling thread.
#pragma once

typedef enum {
  OK,
  ERR_INVALID,   // the request was wrong
  ERR_NO_MEMORY, // worth another try after a collection
  ERR_DEVICE,
} Status;

__attribute__((cold, format(printf, 1, 2))) void set_failure(const char *format, ...);
const char *failure_message(void);

#define fail(status, ...) (set_failure(__VA_ARGS__), (status))
#define invalid(...) fail(ERR_INVALID, __VA_ARGS__)
#define no_host_memory() fail(ERR_NO_MEMORY, "out of host memory [CUDA_ERROR_OUT_OF_MEMORY]")

#define TRY(call)                  \
  do {                             \
    Status tried = (call);         \
    if (tried != OK) return tried; \
  } while (0)
