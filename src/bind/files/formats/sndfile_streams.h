// Finds the sounds in a file's container. libsndfile believes a header's counts, gives what is left of a cut
// file, and reads only the first of a chain of sounds. So it is shown one checked stream at a time.
#pragma once

#include "base/codec.h"

typedef struct {
  int descriptor;
  int64_t start, end; // in the file
  // The size of a WAV file's samples, where the header lacks it. It is read in place of the bytes at `at`.
  struct {
    int64_t at, width;
    uint8_t bytes[8];
  } size;
} Stream;

// Finds the stream at `start`. The next one, if there is any, starts at its end.
bool find_stream(Coding *coding, int64_t start, int64_t file_bytes, Stream *stream);
