// A format of compressed streams, as a private module gives it. Streams that follow one another are one file.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// The functions move `at` on.
typedef struct {
  char *at, *end;
} ByteRange;

typedef struct {
  void *(*start)(void); // gives a decoder, or NULL
  // Gives NULL or the fault. `is_whole` says whether the input so far could be all of a file.
  const char *(*expand)(void *decoder, ByteRange *in, ByteRange *out, bool *is_whole);
  void (*stop)(void *decoder);
  // Writes one whole stream, and gives its size, or 0 if that failed.
  size_t (*compress)(char *out, size_t room, const char *in, size_t size);
} Compression;
