// Work on rows that have been sorted by their group, so that each group is a segment. A thread takes one
// sorted place, and writes its result to the row that it came from.
#pragma once

#include "operators.h"
#include "tables/bisect.h"

namespace lua_cuda {
struct Segment {
  int64_t first, end;

  DEVICE bool has(int64_t place) const { return place >= first && place < end; }
};

// Group g lies from bounds[g] up to bounds[g + 1]. Before the first lie the rows that are in no group.
struct Segments {
  const int64_t *order, *bounds; // `order` has rows from 1, or is null if they were in order already
  int64_t count;

  DEVICE int64_t row_at(int64_t place) const { return order ? order[place] - 1 : place; }
  DEVICE Segment of_group(int64_t group) const { return {bounds[group], bounds[group + 1]}; }

  // It is empty for a row in no group. Neighbours search alike, so this is quicker than reading the labels.
  DEVICE Segment around(int64_t place) const {
    const int64_t next = first_where(0, count, [&](int64_t group) { return bounds[group] > place; });
    return next == 0 ? Segment{0, 0} : of_group(next - 1);
  }
};

// Gives each row the one that is `distance` before it in its group, from 1, or else 0.
template <class = void>
__global__ void shift_rows(int64_t *sources, const int64_t *order, const int64_t *bounds, int64_t groups,
                           int64_t rows, int64_t distance) {
  const Segments segments = {order, bounds, groups};
  for_each_index(rows, [=](int64_t place) {
    const bool has_source = segments.around(place).has(place - distance);
    sources[segments.row_at(place)] = has_source ? segments.row_at(place - distance) + 1 : 0;
  });
}

// `latest` has the last place so far that has a value, from 1. A row with none in its group keeps its own.
template <class = void>
__global__ void fill_rows(int64_t *sources, const int64_t *order, const int64_t *bounds, int64_t groups,
                          int64_t rows, const int64_t *latest) {
  const Segments segments = {order, bounds, groups};
  for_each_index(rows, [=](int64_t place) {
    const int64_t source = segments.around(place).has(latest[place] - 1) ? latest[place] - 1 : place;
    sources[segments.row_at(place)] = segments.row_at(source) + 1;
  });
}

enum Ties { TIES_MIN, TIES_DENSE, TIES_FIRST, TIES_AVERAGE }; // as tables/windows.lua has them

// The groups are sorted by value too, and `runs` rises by one wherever the value changes.
template <class T>
__global__ void rank_rows(T *ranks, const int64_t *order, const int64_t *bounds, int64_t groups, int64_t rows,
                          const int64_t *runs, int ties) {
  const Segments segments = {order, bounds, groups};
  for_each_index(rows, [=](int64_t place) {
    const Segment segment = segments.around(place);
    T rank = T(place - segment.first + 1);
    if (!segment.has(place)) {
      rank = T(0.5) == 0 ? T(0) : T(canonical(double(NAN)));
    } else if (ties == TIES_DENSE) {
      rank = T(runs[place] - runs[segment.first] + 1);
    } else if (ties != TIES_FIRST) {
      const int64_t run = runs[place];
      const int64_t least = first_before(segment.first, place, [=](int64_t at) { return runs[at] == run; });
      rank = T(least - segment.first + 1);
      if (ties == TIES_AVERAGE) // The end of the run is its start in the mirrored order.
        rank +=
            T(-first_before(1 - segment.end, -place, [=](int64_t at) { return runs[-at] == run; }) - least) /
            2;
    }
    ranks[segments.row_at(place)] = rank;
  });
}

// With `runs` as above.
template <class = void>
__global__ void count_runs(int64_t *counts, const int64_t *order, const int64_t *bounds, int64_t groups,
                           int64_t, const int64_t *runs) {
  const Segments segments = {order, bounds, groups};
  for_each_index(groups, [=](int64_t group) {
    const Segment segment = segments.of_group(group);
    counts[group] = segment.end > segment.first ? runs[segment.end - 1] - runs[segment.first] + 1 : 0;
  });
}

// The groups are sorted by value too, with NaN last.
template <class = void>
__global__ void pick_quantiles(double *quantiles, const int64_t *order, const int64_t *bounds, int64_t groups,
                               int64_t, const double *values, double share, bool skips_nan) {
  const Segments segments = {order, bounds, groups};
  for_each_index(groups, [=](int64_t group) {
    const auto value_at = [=](int64_t place) { return values[segments.row_at(place)]; };
    const auto is_nan = [=](int64_t place) { return value_at(place) != value_at(place); };
    Segment segment = segments.of_group(group);
    if (segment.end > segment.first && is_nan(segment.end - 1))
      segment.end = skips_nan ? first_before(segment.first, segment.end - 1, is_nan) : segment.first;
    quantiles[group] = canonical(double(NAN));
    if (segment.end == segment.first) return;
    const double place = share * double(segment.end - segment.first - 1);
    const int64_t low = segment.first + int64_t(place), high = lesser(low + 1, segment.end - 1);
    quantiles[group] = canonical(between(value_at(low), value_at(high), place - floor(place)));
  });
}

// For a correlation, which needs no sort. `facts` has each group's mean of a and of b, and then its first of
// each. A mean is rounded, so only the first can tell that a column is constant, and then has no correlation.
template <class Label>
__global__ void multiply_deviations(double *products, int *varies, const double *a, const double *b,
                                    const Label *labels, int64_t rows, const double *facts, int64_t groups) {
  for_each_index(rows, [=](int64_t row) {
    const int64_t group = labels[row];
    products[row] = group < 0 ? 0 : (a[row] - facts[group]) * (b[row] - facts[groups + group]);
    if (group >= 0 && varies[group] == 0 && a[row] != facts[2 * groups + group]) varies[group] = 1;
    if (group >= 0 && varies[groups + group] == 0 && b[row] != facts[3 * groups + group])
      varies[groups + group] = 1;
  });
}
} // namespace lua_cuda
