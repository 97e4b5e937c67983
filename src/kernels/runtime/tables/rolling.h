// Reductions over windows of any length, at a cost that hardly depends on it, and with no subtraction that
// would let a value outside a window spoil it.
//
// The sorted values are cut into blocks, and each place keeps the summary of its block up to it, and from it
// on. The blocks' own summaries are the next level, and so on up. For example, with blocks of 16 the window
// from 5 to 70 is the suffix at 5, the prefix at 70, and the blocks 1 to 3 of the next level.
#pragma once

#include "combine.h"
#include "tables/segments.h"

namespace lua_cuda {
constexpr int WINDOW_BLOCK = 16;                              // as tables/rolling.lua has it
enum Finish { FINISH_TOTAL, FINISH_MEAN, FINISH_CUMULATIVE }; // likewise

template <class T, class Combine>
struct alignas(16) Reduction {
  typedef T Value;
  T total;
  int64_t count;

  static DEVICE Reduction none() { return {Combine::template identity<T>(), 0}; }
  static DEVICE Reduction of(T value) { return {value, 1}; }
  DEVICE Reduction then(Reduction next) const { return {Combine()(total, next.total), count + next.count}; }
  DEVICE T result(int finish, double) const { return finish == FINISH_MEAN ? total / T(count) : total; }
};

// Two are merged by the formula of Chan, Golub and LeVeque.
struct Spread {
  typedef double Value;
  double count, mean, squares;

  static DEVICE Spread none() { return {0, 0, 0}; }
  static DEVICE Spread of(double value) { return {1, value, value - value}; }
  DEVICE Spread then(Spread next) const {
    if (count == 0 || next.count == 0) return count == 0 ? next : *this;
    const double gap = next.mean - mean, share = next.count / (count + next.count);
    return {count + next.count, mean + gap * share, squares + next.squares + gap * gap * count * share};
  }
  DEVICE double result(int, double ddof) const { return count > ddof ? sqrt(squares / (count - ddof)) : NAN; }
};

// The levels lie one after another.
template <class Summary>
struct Level {
  const typename Summary::Value *values;
  const Summary *suffixes;
  int64_t start, size, start_below; // `start_below` is -1 for the lowest
  bool skips_nan;

  DEVICE Summary entry(int64_t index) const {
    if (start_below >= 0) return suffixes[start_below + index * WINDOW_BLOCK];
    return skips_nan && values[index] != values[index] ? Summary::none() : Summary::of(values[index]);
  }

  DEVICE void rise() {
    start_below = start;
    start += size;
    size = (size + WINDOW_BLOCK - 1) / WINDOW_BLOCK;
  }
};

template <class Summary>
__global__ void summarise_blocks(void *all_prefixes, void *all_suffixes, const void *values, int64_t rows,
                                 int height, bool skips_nan) {
  Summary *prefixes = (Summary *)all_prefixes, *suffixes = (Summary *)all_suffixes;
  Level<Summary> level = {(const typename Summary::Value *)values, suffixes, 0, rows, -1, skips_nan};
  for (int i = 0; i < height; i++) level.rise();
  for_each_index((level.size + WINDOW_BLOCK - 1) / WINDOW_BLOCK, [=](int64_t block) {
    const int64_t first = block * WINDOW_BLOCK, end = lesser(first + WINDOW_BLOCK, level.size);
    Summary total = Summary::none();
    for (int64_t at = first; at < end; at++) prefixes[level.start + at] = total = total.then(level.entry(at));
    total = Summary::none();
    for (int64_t at = end - 1; at >= first; at--)
      suffixes[level.start + at] = total = level.entry(at).then(total);
  });
}

// Both ends are in the window.
template <class Summary>
DEVICE Summary summary_of(Level<Summary> level, const Summary *prefixes, uint64_t low, uint64_t high) {
  Summary left = Summary::none(), right = Summary::none();
  for (; low / WINDOW_BLOCK < high / WINDOW_BLOCK; level.rise()) {
    left = left.then(level.suffixes[level.start + low]);
    right = prefixes[level.start + high].then(right);
    low = low / WINDOW_BLOCK + 1;
    high = high / WINDOW_BLOCK - 1;
  }
  for (; low <= high; low++) left = left.then(level.entry(low));
  return left.then(right);
}

// Gives the place where each one's window starts: the first of its group that is less than `span` before it.
template <class T>
__global__ void start_windows(int64_t *starts, const int64_t *order, const int64_t *bounds, int64_t groups,
                              int64_t rows, const T *sorted, double span) {
  const Segments segments = {order, bounds, groups};
  for_each_index(rows, [=](int64_t place) {
    const Segment segment = segments.around(place);
    const auto is_inside = [=](int64_t at) { return double(distance_up(sorted[at], sorted[place])) < span; };
    starts[place] = segment.has(place) ? first_before(segment.first, place, is_inside) : place;
  });
}

// A window is `length` places long, unless there are `starts`.
template <class Summary>
__global__ void reduce_windows(void *results, const int64_t *order, const int64_t *bounds, int64_t groups,
                               int64_t rows, const void *sorted, const void *prefixes, const void *suffixes,
                               const int64_t *starts, int64_t length, bool skips_nan, int finish,
                               double ddof) {
  typedef typename Summary::Value T;
  const Segments segments = {order, bounds, groups};
  const Level<Summary> lowest = {(const T *)sorted, (const Summary *)suffixes, 0, rows, -1, skips_nan};
  for_each_index(rows, [=](int64_t place) {
    const Segment segment = segments.around(place);
    T result = T(0.5) == 0 ? T(0) : T(canonical(double(NAN)));
    if (segment.has(place) && (finish != FINISH_CUMULATIVE || lowest.entry(place).count > 0)) {
      const int64_t low = starts ? starts[place] : place - lesser(length - 1, place - segment.first);
      const Summary summary = summary_of(lowest, (const Summary *)prefixes, low, place);
      if (summary.count > 0) result = canonical(summary.result(finish, ddof));
    }
    ((T *)results)[segments.row_at(place)] = result;
  });
}
} // namespace lua_cuda
