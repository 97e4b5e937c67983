// What an expression is compiled to on the CPU device: loops over packed elements, which compute/sweep.c
// calls for any layout. Valid as C and as C++.
#pragma once

#include <stdint.h>

// A few such buffers stay in the first cache. An input along an inner axis has an equal part of one for each
// position that there is room for.
enum { RUN_BYTES = 8192 };

// A kernel that goes row by row adds up runs of so many items, which bounds the rounding error.
enum { ROW_RUN = 2048 };

// `operands` has the address of each input and then of each result. `first` is the `i` of the first element.
typedef struct {
  void (*map)(char *const *operands, int64_t count, int64_t first);

  int64_t total_bytes;
  int adds_in_pairs; // to bound the rounding error
  void (*start)(void *totals, int64_t count);
  // Across, it adds element k to total k, and all have the same `i`. Otherwise it adds all to one total.
  void (*fold)(char *const *operands, int64_t count, int64_t first, int inner_length, void *totals);
  void (*merge)(void *totals, const void *others, int64_t count);
  void (*finish)(char *const *operands, const void *totals, int64_t count, int64_t items);
} LoopTable;

// The start of the launch's arguments.
typedef struct SweepHead {
  // A general kernel gives the scalar that its loops write.
  void (*run)(const struct SweepHead *sweep, const LoopTable *loops, int result_scalar);
  int across;
  int number; // of a general kernel's case
} SweepHead;
