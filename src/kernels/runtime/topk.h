// Narrows the search for a row's first k. The row is cut into runs, and each is stood for by its best sort
// key. The first k elements lie in the first k runs, ties included, so only those need a second look.
//
// For example, the top 4 of 2^20 elements lie in 4 of 2048 runs of 512. Those runs are found among the 2048
// best keys, and the 4 among their 2048 elements, each time in the same way.
#pragma once

#include "order.h"
#include "warps.h"

namespace lua_cuda {
// A team of up to 32 lanes takes a run, four neighbours each at a time.
template <int Bytes>
__global__ void best_of_runs(void *bests, const void *elements, int64_t rows, int64_t length, int64_t runs,
                             int run_length, const Order<Bytes> order) {
  typedef typename Order<Bytes>::Key Key;
#ifdef LUA_CUDA_LOOPS
  for_each_index(rows * runs, [=](int64_t run) {
    int64_t first = run % runs * run_length, count = lesser(length - first, int64_t(run_length));
    const Bits<Bytes> *in = (const Bits<Bytes> *)elements + run / runs * length + first;
    Key best = ~Key(0);
    for (int64_t k = 0; k < count; k++) best = lesser(best, order.sort_key(in[k]));
    ((Key *)bests)[run] = best;
  });
#else
  const int team = lesser(run_length / 4, 32), member = threadIdx.x & (team - 1);
  const int64_t run = (int64_t(blockIdx.x) * blockDim.x + threadIdx.x) >> (31 - __clz(team)),
                row = run / runs;
  const int64_t first = (run - row * runs) * run_length;
  const int count = row < rows ? int(lesser(length - first, int64_t(run_length))) : 0;
  const Bits<Bytes> *in = (const Bits<Bytes> *)elements + row * length + first;
  Key best = ~Key(0);
#pragma unroll 4
  for (int at = 4 * member; at < count; at += 4 * team) {
    auto held = Neighbours<Bits<Bytes>, 4>::load(in + at, count - at);
#pragma unroll
    for (int k = 0; k < 4; k++)
      if (at + k < count) best = lesser(best, order.sort_key(held.items[k]));
  }
  best = total_of_lanes(
      best, [](Key a, Key b) { return lesser(a, b); }, team);
  if (member == 0 && row < rows) ((Key *)bests)[run] = best;
#endif
}

// The sort keys of each row's k chosen runs, end to end. What a last run lacks comes after all that exists.
template <int Bytes>
__global__ void collect_runs(void *sort_keys, const void *elements, const void *chosen, int64_t count,
                             int64_t length, int64_t k, int run_bits, const Order<Bytes> order) {
  typedef typename Order<Bytes>::Key Key;
  for_each_index(count, [=](int64_t index) {
    int64_t run = index >> run_bits;
    int64_t column = ((((const int64_t *)chosen)[run] - 1) << run_bits) + index - (run << run_bits);
    const Bits<Bytes> *in = (const Bits<Bytes> *)elements + run / k * length;
    ((Key *)sort_keys)[index] = column < length ? order.sort_key(in[column]) : ~Key(0);
  });
}

// Turns positions among the collected sort keys into positions in the row.
template <class Position = int64_t>
__global__ void locate_in_runs(void *positions, const void *chosen, int64_t count, int64_t k, int run_bits) {
  for_each_index(count, [=](int64_t index) {
    Position &position = ((Position *)positions)[index], run = (position - 1) >> run_bits;
    position += (((const Position *)chosen)[index - index % k + run] - 1 - run) * (1 << run_bits);
  });
}
} // namespace lua_cuda
