// A codec moves one file to or from host memory, or only measures it. It touches nothing else, so it may run
// on any thread.
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/stat.h>

enum { CODING_NUMBERS = 10 };

typedef struct {
  FILE *file; // its own, at the start
  char *data; // NULL when it only measures
  int64_t bytes;
  int64_t numbers[CODING_NUMBERS]; // the options; one that measures puts its findings in their place
  struct Workers *workers;         // threads that may help it, or NULL
  char fault[240];                 // empty if all went well
} Coding;

typedef void Codec(Coding *coding);

// Keeps the first fault, and gives false.
__attribute__((format(printf, 2, 3))) static inline bool coding_fail(Coding *coding, const char *format,
                                                                     ...) {
  va_list args;
  va_start(args, format);
  if (!coding->fault[0]) vsnprintf(coding->fault, sizeof coding->fault, format, args);
  va_end(args);
  return false;
}

static inline int64_t coding_file_bytes(const Coding *coding) {
  struct stat info = {0};
  fstat(fileno(coding->file), &info);
  return info.st_size;
}

// The memory was sized by an earlier look at the file.
static inline bool coding_expects(Coding *coding, int64_t bytes) {
  return bytes == coding->bytes || coding_fail(coding, "it has changed since it was opened");
}
