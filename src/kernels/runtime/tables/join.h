// Joins, which give lists of rows. Rows count from 1, and 0 is none.
//
// The right table's keys go into a hash table with open addressing, where one row stands for all that have
// its key. Each left row then looks up that row. If no key repeats, that is the whole join. Otherwise the
// right rows are sorted by the row that stands for them, and each left row is paired with a run of them.
#pragma once

#include "order.h"
#include "tables/bisect.h"

namespace lua_cuda {
// The key lies beside the row, so that a probe reads one sector.
template <int Bytes, class Row>
struct alignas(Bytes == 8 || sizeof(Row) == 8 ? 16 : 8) JoinSlot {
  typename Order<Bytes>::Key key;
  Bits<sizeof(Row)> row;
};

DEVICE uint64_t home_of(uint64_t key, int64_t slots) {
  key *= 0x9e3779b97f4a7c15;
  return __umul64hi((key ^ key >> 32) * 0xd6e8feb86659fd93, slots);
}

// The table starts as zeros. A slot's key is written after it is claimed, so here keys are compared at their
// rows. `is_usable` may be null.
template <int Bytes, class Row>
__global__ void insert_keys(void *table, int *has_repeats, int64_t slots, const void *keys,
                            const void *is_usable, int64_t count, const Order<Bytes> order) {
  typedef Bits<sizeof(Row)> Stored;
  const auto key_at = [=](int64_t index) { return order.sort_key(((const Bits<Bytes> *)keys)[index]); };
  for_each_index(count, [=](int64_t index) {
    const auto key = key_at(index);
    if (order.is_nan(key) || (is_usable && !((const bool *)is_usable)[index])) return;
    for (int64_t at = home_of(key, slots);; at = at + 1 == slots ? 0 : at + 1) {
      JoinSlot<Bytes, Row> &slot = ((JoinSlot<Bytes, Row> *)table)[at];
      Stored held = slot.row; // A stale 0 costs only the atomic.
      if (held == 0) held = atomicCAS(&slot.row, Stored(0), Stored(index + 1));
      if (held == 0) {
        slot.key = key;
        return;
      }
      if (key_at(held - 1) == key) return raise_flag(has_repeats);
    }
  });
}

// A thread's four first reads are in flight together.
template <int Bytes, class Row>
__global__ void probe_keys(Row *rows, int *has_unmatched, const void *table, int64_t slots, const void *keys,
                           int64_t count, const Order<Bytes> order) {
  constexpr int N = 4;
  const auto *all = (const JoinSlot<Bytes, Row> *)table;
  for_each_index((count + N - 1) / N, [=](int64_t thread) {
    const int64_t left = count - thread * N;
    const auto held = Neighbours<Bits<Bytes>, N>::load((const Bits<Bytes> *)keys + thread * N, left);
    JoinSlot<Bytes, Row> seen[N];
    int64_t places[N];
#pragma unroll
    for (int k = 0; k < N; k++) seen[k] = all[places[k] = home_of(order.sort_key(held.items[k]), slots)];
    Neighbours<Row, N> found;
    bool is_any_unmatched = false;
#pragma unroll
    for (int k = 0; k < N; k++) {
      while (seen[k].row != 0 && seen[k].key != order.sort_key(held.items[k])) {
        places[k] = places[k] + 1 == slots ? 0 : places[k] + 1;
        seen[k] = all[places[k]];
      }
      found.items[k] = Row(seen[k].row);
      is_any_unmatched |= k < left && seen[k].row == 0;
    }
    found.store(rows + thread * N, left);
    if (is_any_unmatched) raise_flag(has_unmatched);
  });
}

// Each left row has a run of results, and `ends` is the running total of their lengths. Its partners are in
// `right_order` from `bounds[match - 1]` on. A thread takes a few results, so skew costs nothing.
template <class Row>
__global__ void pair_rows(int64_t *left_rows, int64_t *right_rows, int64_t total, const int64_t *ends,
                          const Row *matches, int64_t count, const int64_t *bounds,
                          const int64_t *right_order) {
  constexpr int N = 4;
  for_each_index((total + N - 1) / N, [=](int64_t thread) {
    Neighbours<int64_t, N> lefts = {}, rights = {};
    int64_t row = -1;
#pragma unroll
    for (int k = 0; k < N; k++) {
      const int64_t place = thread * N + k;
      if (place >= total) break;
      const auto is_past = [=](int64_t other) { return ends[other] > place; };
      if (row < 0 || !is_past(row)) row = is_past(row + 1) ? row + 1 : first_where(row + 1, count, is_past);
      const Row match = matches[row];
      lefts.items[k] = row + 1;
      rights.items[k] = match == 0 ? 0 : right_order[bounds[match] - (ends[row] - place)];
    }
    lefts.store(left_rows + thread * N, total - thread * N);
    rights.store(right_rows + thread * N, total - thread * N);
  });
}

enum Direction { BACKWARD, FORWARD, NEAREST }; // as tables/joins.lua has them

// The right rows are sorted by their group and then by their value. A left row's group counts from 1, and is
// 0 if it can match nothing.
template <class T>
__global__ void search_as_of(int64_t *rows, const T *values, const int64_t *groups, int64_t count,
                             const T *sorted, const int64_t *right_order, const int64_t *bounds,
                             int direction, double tolerance) {
  for_each_index(count, [=](int64_t index) {
    rows[index] = 0;
    if (groups[index] == 0) return;
    const T value = values[index];
    const int64_t first = bounds[groups[index] - 1], end = bounds[groups[index]];
    const int64_t after = first_where(first, end, [=](int64_t at) {
      return direction == FORWARD ? sorted[at] >= value : sorted[at] > value;
    });
    const bool has_earlier = direction != FORWARD && after > first;
    const bool has_later = direction != BACKWARD && after < end;
    if (!has_earlier && !has_later) return;
    const auto back = has_earlier ? distance_up(sorted[after - 1], value) : 0;
    const auto ahead = has_later ? distance_up(value, sorted[after]) : 0;
    const bool takes_earlier = has_earlier && (!has_later || back <= ahead);
    if (double(takes_earlier ? back : ahead) <= tolerance) rows[index] = right_order[after - takes_earlier];
  });
}
} // namespace lua_cuda
