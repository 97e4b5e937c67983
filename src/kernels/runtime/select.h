// Finds the two elements on either side of a quantile without sorting. Each pass counts 11 more bits of the
// sort keys that start with the bits found so far. A target is one share q of one row.
//
// This is a radix select. For example, the median of f32 takes three passes. The first finds the bin of the
// top 11 bits that holds the middle element, and its index within that bin; the next two narrow that bin.
#pragma once

#include "order.h"
#include "warps.h"

namespace lua_cuda {
constexpr int SELECT_BITS = 11, SELECT_BINS = 1 << SELECT_BITS;

// Where a quantile lies among a row's numbers: at `fraction` of the way from the one at `index` to the next.
// The fraction is NaN if the quantile is.
struct Spot {
  uint64_t index;
  double fraction;

  static DEVICE Spot of(double share, int64_t length, int64_t nans, bool skips_nan) {
    if (nans == length || (nans > 0 && !skips_nan)) return {0, NAN};
    double exact = share * double(length - nans - 1);
    return {uint64_t(exact), exact - floor(exact)};
  }
};

// It starts as zeros.
struct Search {
  uint64_t prefix,
      index; // the bits that are known, and the wanted one's index among the sort keys that have them
  uint64_t nans, inverted_next; // the second is of the least sort key above those
};

// The pairs and fractions of all targets, and what else they share.
template <int Bytes>
struct Selecting {
  typedef typename Order<Bytes>::Key Key;
  static constexpr int PASSES = (8 * Bytes + SELECT_BITS - 1) / SELECT_BITS;

  Order<Bytes> order;
  Bits<Bytes> *pair;
  double *fraction, share;
  int64_t length;
  bool skips_nan;

  static DEVICE int shift_of(int pass) {
    return pass == PASSES - 1 ? 0 : 8 * Bytes - SELECT_BITS * (pass + 1);
  }

  DEVICE void count(uint32_t *counts, Search &search, int pass, const Bits<Bytes> *row, int64_t first,
                    int64_t end) const {
    const Key known = pass == 0 ? 0 : ~Key(0) << shift_of(pass - 1), prefix = Key(search.prefix);
    const int shift = shift_of(pass);
    const Order<Bytes> own = order;
    uint32_t nans = 0;
    Key next = ~Key(0);
    for (int bin = thread_rank(); bin < SELECT_BINS; bin += block_threads()) counts[bin] = 0;
    __syncthreads();
    for_each_element(row, first, end, [&](Bits<Bytes> bits, int64_t) {
      Key sort_key = own.sort_key(bits);
      if ((sort_key & known) == prefix) atomicAdd(counts + (sort_key >> shift) % SELECT_BINS, 1U);
      nans += sort_key == own.first_nan;
      next = lesser(next, sort_key > (prefix | ~known) ? sort_key : ~Key(0));
    });
    if (pass == 0 && own.nans != 0) {
      nans = total_of_lanes(nans, [](uint32_t a, uint32_t b) { return a + b; });
      if (lane_rank() == 0 && nans) atomicAdd(&search.nans, uint64_t(nans));
    }
    if (pass == PASSES - 1) {
      next = total_of_lanes(next, [](Key a, Key b) { return lesser(a, b); });
      if (lane_rank() == 0) atomicMax(&search.inverted_next, ~uint64_t(next));
    }
    __syncthreads();
  }

  // Each thread looks through neighbouring bins. The last pass writes the pair.
  template <class Count>
  DEVICE void narrow(const Count *counts, Search &search, int pass) const {
    const Spot spot = Spot::of(share, length, search.nans, skips_nan);
    const uint64_t prefix = search.prefix, index = pass == 0 ? spot.index : search.index;
    const int each = SELECT_BINS / block_threads(), first = thread_rank() * each;
    uint64_t own = 0;
    for (int bin = first; bin < first + each; bin++) own += counts[bin];
    uint64_t before = sum_of_earlier_threads(own);
    for (int bin = first; bin < first + each; before += counts[bin++]) {
      uint64_t sort_key = prefix | uint64_t(bin) << shift_of(pass);
      if (index - before < counts[bin]) search.prefix = sort_key, search.index = index - before;
      for (int side = 0; side < 2 && pass == PASSES - 1; side++)
        if (index + side - before < counts[bin]) pair[side] = order.bits_of_sort_key(Key(sort_key));
    }
    if (pass == PASSES - 1 && thread_rank() == block_threads() - 1) {
      if (index + 1 >= before) pair[1] = order.bits_of_sort_key(Key(~search.inverted_next));
      *fraction = spot.fraction;
    }
    __syncthreads();
  }
};

#define LUA_CUDA_SELECT_PARAMETERS                                                                       \
  void *pairs, void *fractions, const void *elements, const void *shares, int64_t rows, int64_t targets, \
      int64_t length, bool skips_nan, const Order<Bytes> order
#define LUA_CUDA_SELECTING(target)                                              \
  Selecting<Bytes> {                                                            \
    order, (Bits<Bytes> *)pairs + 2 * (target), (double *)fractions + (target), \
        ((const double *)shares)[(target) / rows], length, skips_nan            \
  }

// A block makes all the passes of one target.
template <int Bytes>
__global__ void select_in_rows(LUA_CUDA_SELECT_PARAMETERS) {
  __shared__ uint32_t counts[SELECT_BINS];
  __shared__ Search search;
  for_each_block(targets, [&](int64_t target) {
    const auto selecting = LUA_CUDA_SELECTING(target);
    if (thread_rank() == 0) search = {};
    __syncthreads();
    for (int pass = 0; pass < selecting.PASSES; pass++) {
      selecting.count(counts, search, pass, (const Bits<Bytes> *)elements + target % rows * length, 0,
                      length);
      selecting.narrow(counts, search, pass);
    }
  });
}

struct SharedSearch {
  Search search;
  uint64_t counts[SELECT_BINS];
};

// The blocks of a target count a chunk each. Then a launch with no chunks narrows each search.
template <int Bytes>
__global__ void select_in_chunks(LUA_CUDA_SELECT_PARAMETERS, void *searches, int pass, int64_t chunk,
                                 int chunks) {
  __shared__ uint32_t counts[SELECT_BINS];
  for_each_block(chunks ? targets * chunks : targets, [&](int64_t block) {
    const int64_t target = chunks ? block / chunks : block, first = (block - target * chunks) * chunk;
    const auto selecting = LUA_CUDA_SELECTING(target);
    SharedSearch &shared = ((SharedSearch *)searches)[target];
    if (!chunks) {
      selecting.narrow(shared.counts, shared.search, pass);
      for (int bin = thread_rank(); bin < SELECT_BINS; bin += block_threads()) shared.counts[bin] = 0;
      return;
    }
    const Bits<Bytes> *row = (const Bits<Bytes> *)elements + target % rows * length;
    selecting.count(counts, shared.search, pass, row, first, lesser(first + chunk, length));
    for (int bin = thread_rank(); bin < SELECT_BINS; bin += block_threads())
      if (counts[bin]) atomicAdd(shared.counts + bin, uint64_t(counts[bin]));
  });
}

template <int Bytes>
__global__ void select_in_sorted(LUA_CUDA_SELECT_PARAMETERS) {
  for_each_index(targets, [&](int64_t target) {
    const auto selecting = LUA_CUDA_SELECTING(target);
    const Bits<Bytes> *row = (const Bits<Bytes> *)elements + target % rows * length;
    int64_t numbers = order.is_nan(order.sort_key(row[length - 1])) ? 0 : length;
    for (int64_t end = length; numbers < end;) {
      int64_t middle = (numbers + end) / 2;
      if (order.is_nan(order.sort_key(row[middle])))
        end = middle;
      else
        numbers = middle + 1;
    }
    Spot spot = Spot::of(selecting.share, length, length - numbers, skips_nan);
    selecting.pair[0] = row[spot.index];
    selecting.pair[1] = row[spot.index + (spot.fraction > 0)];
    *selecting.fraction = spot.fraction;
  });
}
} // namespace lua_cuda
