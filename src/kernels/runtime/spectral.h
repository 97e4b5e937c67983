// The way into and out of a correlation by Fourier transforms. The input is cut into blocks that overlap, and
// each gives `strides` results. The transforms see them packed, as {volumes, lanes, counts..., extents...}.
// A warp takes a piece of one row of a block.
//
// A transform spreads the rounding errors of a block's large values over all its results. So a result is kept
// only if its window holds a value that is not far below the block's root mean square. A window of zeros
// gives 0, and any other result is made directly: by a warp each if they are few, or else by the tiles of the
// direct filter, which looks for NaN.
#pragma once

#include "stencil.h"

namespace lua_cuda {
constexpr int BLOCK_PIECE = 1024;

struct Blocks {
  int64_t counts[3], strides[3], extents[3];
};

struct BlockPiece {
  int64_t volume, offset; // of its first element, among all the blocks
  int64_t within[3];      // that element's place in its block
  int64_t place[3];       // and among the results
  int lane, length;
};

template <class Work>
DEVICE void for_each_piece(const Blocks &blocks, const Volumes &in, Work work) {
  const int64_t *extents = blocks.extents, *counts = blocks.counts,
                pieces = (extents[WIDTH] - 1) / BLOCK_PIECE + 1;
  int64_t rows =
      in.count * in.lanes * counts[DEPTH] * counts[HEIGHT] * counts[WIDTH] * extents[DEPTH] * extents[HEIGHT];
  for_each_index(rows * pieces * WARP, [&](int64_t thread) {
    int64_t rest = thread / WARP;
    auto take = [&](int64_t count) {
      int64_t digit = count == 1 ? 0 : rest % count;
      if (count != 1) rest /= count;
      return digit;
    };
    BlockPiece piece;
    piece.within[WIDTH] = take(pieces) * BLOCK_PIECE;
    piece.offset = rest * extents[WIDTH] + piece.within[WIDTH];
    piece.length = int(lesser<int64_t>(BLOCK_PIECE, extents[WIDTH] - piece.within[WIDTH]));
    piece.within[HEIGHT] = take(extents[HEIGHT]);
    piece.within[DEPTH] = take(extents[DEPTH]);
#pragma unroll
    for (int axis = WIDTH; axis >= DEPTH; axis--)
      piece.place[axis] = take(counts[axis]) * blocks.strides[axis] + piece.within[axis];
    piece.lane = int(take(in.lanes));
    piece.volume = rest;
    work(piece);
  });
}

template <class Out, class In, class Convert>
DEVICE void copy_piece(Out *out, int out_step, const In *in, int in_step, int length, Convert convert) {
  constexpr int IN_FLIGHT = IN_LOOPS ? 1 : 8;
  for (int first = lane_rank(); first < length; first += IN_FLIGHT * WARP) {
    In loaded[IN_FLIGHT];
#pragma unroll
    for (int u = 0; u < IN_FLIGHT; u++) loaded[u] = in[lesser(first + u * WARP, length - 1) * in_step];
#pragma unroll
    for (int u = 0; u < IN_FLIGHT; u++)
      if (first + u * WARP < length)
        out[(first + u * WARP) * out_step] = convert(loaded[u], first + u * WARP);
  }
}

// Fills the blocks with what the windows read, and then zeros.
template <class In, class T>
__global__ void fill_blocks(void *filled, const void *data, const void *constant, const Blocks blocks,
                            const Stencil s) {
  const Volumes &in = s.in;
  for_each_piece(blocks, in, [&](const BlockPiece &piece) {
    auto left_to_read = [&](int axis) { return s.results[axis] + s.window[axis] - 1 - piece.place[axis]; };
    int64_t z = piece.place[DEPTH] - s.before[DEPTH], y = piece.place[HEIGHT] - s.before[HEIGHT],
            x = piece.place[WIDTH] - s.before[WIDTH];
    int64_t wanted = left_to_read(DEPTH) > 0 && left_to_read(HEIGHT) > 0 ? left_to_read(WIDTH) : 0;
    T *out = (T *)filled + piece.offset;
    int first = 0, end = 0; // of the part that lies inside
    if (wanted > 0 && (z | y) >= 0 && z < in.extents[DEPTH] && y < in.extents[HEIGHT]) {
      first = int(least<int64_t>(greatest<int64_t>(-x, 0), piece.length));
      end = int(greatest<int64_t>(least<int64_t>(least(in.extents[WIDTH] - x, wanted), piece.length), first));
      const Element<In> *line =
          (const Element<In> *)data + in.row_offset(piece.volume, z, y) + (x + first) * in.lanes;
      copy_piece(out + first, 1, line + piece.lane, in.lanes, end - first,
                 [](Element<In> e, int) { return T(e.value()); });
    }
    for (int i = lane_rank(); i < piece.length - (end - first); i += WARP) {
      int k = i < first ? i : i + end - first;
      out[k] = k < wanted ? in.read((const Element<In> *)data, (const T *)constant, piece.volume, z, y, x + k,
                                    piece.lane)
                          : T(0);
    }
  });
}

// A bit for each of 32 elements of the blocks.
struct alignas(8) Marks {
  uint32_t large, nonzero;
};

// A value is large if it is at least this share of the root mean square. Errors are some epsilons of that.
constexpr double LARGE_SHARE = 1.0 / 256;

DEVICE double least_large(double norm, int64_t count) { return LARGE_SHARE * norm / sqrt(double(count)); }

template <class T>
__global__ void mark_elements(void *marks, const void *filled, const void *norms, int64_t count,
                              int64_t size) {
  const int64_t pieces = (count * size - 1) / BLOCK_PIECE + 1;
  for_each_index(pieces * WARP, [=](int64_t thread) {
    const int64_t first = thread / WARP * BLOCK_PIECE;
    int64_t block = first / size, next_block = (block + 1) * size;
    auto least = size_of(T(least_large(((const double *)norms)[block], size)));
#pragma unroll 8
    for (int64_t word = first / 32; word < (first + BLOCK_PIECE) / 32; word++) {
      Marks own = {};
      for (int bit = lane_rank(); bit < 32; bit += WARP) {
        const int64_t at = lesser(32 * word + bit, count * size - 1);
        for (; at >= next_block; next_block += size)
          least = size_of(T(least_large(((const double *)norms)[++block], size)));
        const T value = ((const T *)filled)[at];
        own.large |= bits_of_lanes(size_of(value) >= least, bit);
        own.nonzero |= bits_of_lanes(value != 0, bit);
      }
      if (lane_rank() == 0) ((Marks *)marks)[word] = own;
    }
  });
}

// Each mark takes in those at multiples of `step` after it, and the one at `farthest`. The blocks count as
// one long row: the windows of their results stay within them, so what other marks take in does not matter.
template <int Most>
__global__ void spread_marks(void *spread, const void *marks, int64_t words, int64_t step, int64_t farthest) {
  for_each_index(words, [=](int64_t word) {
    Marks all = {};
#pragma unroll
    for (int k = 0; k < Most; k++) {
      const int64_t distance = lesser(k * step, farthest), at = word + distance / 32;
      const Marks low = ((const Marks *)marks)[lesser(at, words - 1)],
                  high = ((const Marks *)marks)[lesser(at + 1, words - 1)];
      all.large |= uint32_t((uint64_t(high.large) << 32 | low.large) >> distance % 32);
      all.nonzero |= uint32_t((uint64_t(high.nonzero) << 32 | low.nonzero) >> distance % 32);
    }
    ((Marks *)spread)[word] = all;
  });
}

// The box round the large weights: for each axis, how far it reaches from the window's start and from its
// end.
struct WeightBox {
  int from_start[3], from_end[3];
};

template <class T>
__global__ void find_large_weights(void *found, const void *weights, const void *norm, const Stencil s) {
  const int64_t count = int64_t(s.window[DEPTH]) * s.window[HEIGHT] * s.window[WIDTH];
  WeightBox *reach = (WeightBox *)found;
  for_each_index(count, [=](int64_t index) {
    if (size_of(((const T *)weights)[index]) < least_large(*(const double *)norm, count)) return;
    for (int axis = WIDTH; axis >= DEPTH; index /= s.window[axis--]) {
      const int place = int(index % s.window[axis]), rest = s.window[axis] - 1 - place;
      if (place > reach->from_start[axis]) atomicMax(&reach->from_start[axis], place);
      if (rest > reach->from_end[axis]) atomicMax(&reach->from_end[axis], rest);
    }
  });
}

// The results that must be made directly. The count may pass the list's length.
struct InexactResults {
  static constexpr int MOST = 1023;
  unsigned long long count;
  int64_t indices[MOST];

  DEVICE void add(int64_t index) {
    if (*(volatile unsigned long long *)&count > MOST) return;
    const unsigned long long slot = atomicAdd(&count, 1ULL);
    if (slot < MOST) indices[slot] = index;
  }
};

// `reach` is null unless the data ends in a constant. A result there may be far below the errors of the
// large weights, if none of them meets the data.
template <class Out, class T>
__global__ void crop_blocks(void *results, void *inexact, const void *filled, const void *marks,
                            const void *reach, const Blocks blocks, const Stencil s) {
  for_each_piece(blocks, s.in, [&](const BlockPiece &piece) {
    auto left = [&](int axis) {
      return least(blocks.strides[axis] - piece.within[axis], s.results[axis] - piece.place[axis]);
    };
    if (left(DEPTH) <= 0 || left(HEIGHT) <= 0 || left(WIDTH) <= 0) return;
    int first = 0, end = BLOCK_PIECE; // of the results at which a large weight meets the data
    for (int axis = DEPTH; reach && axis <= WIDTH; axis++) {
      const int64_t start = piece.place[axis] - s.before[axis];
      const int64_t lowest = -(start + ((const WeightBox *)reach)->from_start[axis]);
      const int64_t above =
          s.in.extents[axis] - (start + s.window[axis] - 1 - ((const WeightBox *)reach)->from_end[axis]);
      if (axis < WIDTH && (lowest > 0 || above <= 0)) end = 0;
      if (axis < WIDTH) continue;
      first = int(least<int64_t>(greatest<int64_t>(lowest, 0), BLOCK_PIECE));
      end = int(greatest<int64_t>(least<int64_t>(above, end), 0));
    }
    const int64_t row =
        (piece.volume * s.results[DEPTH] + piece.place[DEPTH]) * s.results[HEIGHT] + piece.place[HEIGHT];
    const int64_t index = (row * s.results[WIDTH] + piece.place[WIDTH]) * s.in.lanes + piece.lane;
    auto judged = [&](T value, int k) {
      const Marks own = ((const Marks *)marks)[uint64_t(piece.offset + k) / 32];
      const int bit = int(uint64_t(piece.offset + k) % 32);
      if (!(own.nonzero >> bit & 1))
        return Element<Out>::of(value - value); // which keeps the NaN of a weight
      if (own.large >> bit & 1 && k >= first && k < end) return Element<Out>::of(value);
      ((InexactResults *)inexact)->add(index + k * s.in.lanes);
      return Element<Out>::of(T(NAN));
    };
    copy_piece((Element<Out> *)results + index, s.in.lanes, (const T *)filled + piece.offset, 1,
               int(least<int64_t>(left(WIDTH), piece.length)), judged);
  });
}

// A tile of the direct filter would take milliseconds over a long window, for the few results at a signal's
// ends.
template <class In, class Out, class T>
__global__ void recompute_inexact(void *results, const void *listed, const void *data, const void *constant,
                                  const void *weights, const Stencil s) {
  const InexactResults *inexact = (const InexactResults *)listed;
  for_each_index(inexact->count <= InexactResults::MOST ? inexact->count * WARP : 0, [&](int64_t thread) {
    const int64_t index = inexact->indices[thread / WARP];
    int64_t start[3], volume = index / s.in.lanes;
    for (int axis = WIDTH; axis >= DEPTH; volume /= s.results[axis--])
      start[axis] = volume % s.results[axis] - s.before[axis];
    const int lane = int(index % s.in.lanes);
    const T *weight = (const T *)weights;
    T total = T(0);
    for (int z = 0; z < s.window[DEPTH]; z++)
      for (int y = 0; y < s.window[HEIGHT]; y++, weight += s.window[WIDTH])
#pragma unroll 4
        for (int x = lane_rank(); x < s.window[WIDTH]; x += WARP)
          total = multiply_add(weight[x],
                               s.in.read((const Element<In> *)data, (const T *)constant, volume,
                                         start[DEPTH] + z, start[HEIGHT] + y, start[WIDTH] + x, lane),
                               total);
    total = total_of_lanes(total, [](T a, T b) { return a + b; });
    if (lane_rank() == 0) ((Element<Out> *)results)[index] = Element<Out>::of(total);
  });
}
} // namespace lua_cuda
