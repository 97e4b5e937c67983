// An outside library, opened from a path on first use and then shared by the process. Its functions are
// declared where they are called, so that a build needs none of its headers.
#pragma once

#include <stdatomic.h>

#include "backend/command.h"

typedef struct {
  const char *name;
  void *slot;       // a pointer to a function
  bool is_optional; // older versions lack it
} LibrarySymbol;

// Both lists end with an entry that has no name. Without symbols there is nothing to open.
typedef struct {
  const char *name;
  const LibrarySymbol *symbols;
  const Routine *routines;
  atomic_bool is_open;
} Library;

// Only the first path that opens counts.
Status library_open(Library *library, const char *path);

// BLAS, LAPACK and their kin have a function for each of f32, f64, c64 and c128, in this order.
enum { PRECISIONS = 4 };
static inline int precision_of(const Layout *layout) {
  int scalar = layout->dtype.scalar;
  return 2 * scalar_is_complex(scalar) + (SCALARS[scalar].part == F64);
}
// clang-format off
#define SYMBOLS_BY_PRECISION(slots, f32, f64, c64, c128) \
  {f32, &(slots)[0], false}, {f64, &(slots)[1], false}, {c64, &(slots)[2], false}, {c128, &(slots)[3], false}
// clang-format on
