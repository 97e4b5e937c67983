// Some rows in host memory, on their way to DuckDB as one of Arrow's record batches.
#pragma once

#include <stdatomic.h>

#include "bind/files/duckdb/arrow.h"
#include "bind/memory/buffer.h"

// Arrow's three buffers. Until they are exported, those that Arrow gives a bit for each row have a byte.
typedef struct {
  char *is_present; // or NULL, if all are
  char *values;     // of text, where each row starts and where the last ends, as int64_t
  char *text;       // or NULL
  int64_t width;    // of a value, in bytes
  ArrowArray array;
  const void *buffers[3];
} BatchColumn;

typedef struct Batch {
  struct Batch *next;
  Resource *memory;        // that the columns point into; without it, they own their buffers
  atomic_bool is_released; // by DuckDB, on any thread, so that Lua's thread may free it
  int64_t rows;
  int count;
  ArrowArray **children;
  BatchColumn columns[];
} Batch;

// Its columns are for the caller to fill in. Gives NULL if there is no memory, as batch_join does.
Batch *batch_new(Resource *memory, int64_t rows, int count);
// Copies a list of batches, in its order.
Batch *batch_join(const Batch *first);
// Packs its bits in place, so a batch is exported once, and is not joined after that.
ArrowArray batch_export(Batch *batch, ArrowSchema *const *fields);
void batch_free(Batch *batch);
