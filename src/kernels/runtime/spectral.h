// The way into and out of a correlation by Fourier transforms. The input is cut into blocks that overlap, and
// each gives `strides` results. The transforms see them packed, as {volumes, lanes, counts..., extents...}.
// A warp takes a piece of one row of a block.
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
      if (first + u * WARP < length) out[(first + u * WARP) * out_step] = convert(loaded[u]);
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
                 [](Element<In> e) { return T(e.value()); });
    }
    for (int i = lane_rank(); i < piece.length - (end - first); i += WARP) {
      int k = i < first ? i : i + end - first;
      out[k] = k < wanted ? in.read((const Element<In> *)data, (const T *)constant, piece.volume, z, y, x + k,
                                    piece.lane)
                          : T(0);
    }
  });
}

template <class Out, class T>
__global__ void crop_blocks(void *results, const void *filled, const Blocks blocks, const Stencil s) {
  for_each_piece(blocks, s.in, [&](const BlockPiece &piece) {
    auto left = [&](int axis) {
      return least(blocks.strides[axis] - piece.within[axis], s.results[axis] - piece.place[axis]);
    };
    if (left(DEPTH) <= 0 || left(HEIGHT) <= 0 || left(WIDTH) <= 0) return;
    int64_t row =
        (piece.volume * s.results[DEPTH] + piece.place[DEPTH]) * s.results[HEIGHT] + piece.place[HEIGHT];
    Element<Out> *out =
        (Element<Out> *)results + (row * s.results[WIDTH] + piece.place[WIDTH]) * s.in.lanes + piece.lane;
    copy_piece(out, s.in.lanes, (const T *)filled + piece.offset, 1,
               int(least<int64_t>(left(WIDTH), piece.length)),
               [](T value) { return Element<Out>::of(value); });
  });
}
} // namespace lua_cuda
