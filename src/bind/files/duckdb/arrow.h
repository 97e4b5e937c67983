// Arrow's C data interface, whose layout the Arrow format fixes.
#pragma once

#include <stdint.h>

enum { ARROW_NULLABLE = 2 };

typedef struct ArrowSchema {
  const char *format, *name, *metadata;
  int64_t flags, child_count;
  struct ArrowSchema **children, *dictionary;
  void (*release)(struct ArrowSchema *);
  void *owner;
} ArrowSchema;

typedef struct ArrowArray {
  int64_t length, null_count, offset, buffer_count, child_count;
  const void **buffers;
  struct ArrowArray **children, *dictionary;
  void (*release)(struct ArrowArray *);
  void *owner;
} ArrowArray;

typedef struct ArrowStream {
  int (*get_schema)(struct ArrowStream *, ArrowSchema *out);
  int (*get_next)(struct ArrowStream *, ArrowArray *out);
  const char *(*get_last_error)(struct ArrowStream *);
  void (*release)(struct ArrowStream *);
  void *owner;
} ArrowStream;
