// Numbers the connected parts of a mask, by union and find over runs.
//
// The mask is packed into words of 32 bits, in row-major order. A run is a stretch of set bits within one
// word and one row. It is known by the flat index of its first element, and the result holds its parent there
// until the last kernel; at first that is the run itself. A parent always comes before its child, so a part's
// root is its first element, and counting the earlier roots gives SciPy's numbers, whatever the order of the
// threads.
//
// For example, the rows 0110 and 1101 have the runs 1, 4 and 7. Run 4 touches run 1 from below, and takes it
// as its parent. The roots 1 and 7 become the labels 1 and 2.
#pragma once

#include "warps.h"

namespace lua_cuda {
struct Grid {
  int64_t depth, height, width;

  DEVICE int64_t size() const { return depth * height * width; }
  DEVICE int64_t words() const { return (size() + 31) / 32; }
};

struct alignas(8) MaskWord {
  uint32_t bits, starts; // of the elements that are set, and of those that start a run
};

// The bits of a word whose flat index, modulo `period`, lies from `first` up to `first + count`.
DEVICE uint32_t bits_in_phase(int64_t word, int64_t period, int64_t first, int64_t count) {
  uint32_t bits = 0;
  for (int64_t low = first - word * 32 % period; low < 32; low += period) {
    const int64_t from = low < 0 ? 0 : low, end = lesser<int64_t>(low + count, 32);
    if (from < end) bits |= uint32_t((uint64_t(1) << end) - (uint64_t(1) << from));
  }
  return bits;
}

template <class Work>
DEVICE void for_each_bit(uint32_t bits, Work work) {
  for (; bits; bits &= bits - 1) work(__ffs(int(bits)) - 1);
}

// The run that holds a set element.
DEVICE int64_t run_at(const MaskWord *words, int64_t index) {
  return (index | 31) - __clz(int(words[index >> 5].starts & (~0U >> (31 - (index & 31)))));
}

template <class Label>
struct Forest {
  Label *parents;

  // The cache may give an earlier parent, which is still an ancestor. Without it, all would queue at a large
  // part's root.
  DEVICE Label parent(Label run) const { return parents[run]; }

  // Other threads may be moving the run too. The least of its ancestors is nearest to the root.
  DEVICE void move_under(Label run, Label ancestor) const {
    if (IN_LOOPS)
      parents[run] = ancestor;
    else
      atomicMin(parents + run, ancestor);
  }

  // It shortens the path as it goes, or a tall part would be one long chain.
  DEVICE Label root(Label run) const {
    Label above = parent(run);
    for (Label next; (next = parent(above)) != above; run = above, above = next) move_under(run, next);
    return above;
  }

  DEVICE void unite(Label a, Label b) const {
    for (;;) {
      a = root(a), b = root(b);
      const Label first = lesser(a, b), last = a ^ b ^ first;
      if (a == b) return;
      a = atomicCAS(parents + last, last, first), b = first;
      if (a == last) return;
    }
  }
};

// `mask` has packed bools.
template <int = 0>
__global__ void find_runs(void *words, const void *mask, const Grid grid) {
  for_each_index(grid.words(), [=](int64_t word) {
    const int64_t first = word * 32;
    const auto held = Neighbours<uint8_t, 32>::load((const uint8_t *)mask + first, grid.size() - first);
    uint32_t bits = 0;
#pragma unroll
    for (int k = 0; k < 32; k++) bits |= uint32_t(held.items[k] != 0) << k;
    ((MaskWord *)words)[word] = {bits, bits & (~(bits << 1) | bits_in_phase(word, grid.width, 0, 1))};
  });
}

// Unites each run with the earlier ones that it touches. A neighbour differs on up to `connectivity` axes.
template <class Label>
__global__ void unite_runs(void *parents, const void *mask_words, const Grid grid, int connectivity) {
  const MaskWord *words = (const MaskWord *)mask_words;
  const Forest<Label> forest = {(Label *)parents};
  // Those of the 32 elements from any index on; there are none before the first.
  auto bits_from = [=](int64_t index) {
    const int64_t word = index >> 5;
    const uint64_t low = word >= 0 ? words[word].bits : 0, high = word >= -1 ? words[word + 1].bits : 0;
    return uint32_t((high << 32 | low) >> (index & 31));
  };
  for_each_index(grid.words(), [=](int64_t word) {
    const MaskWord own = words[word];
    if (!own.bits) return;
    const int64_t first = word * 32, slice = grid.height * grid.width;
    // By the step along an axis, from -1 to 1: the elements from which that step leaves the row or the slice.
    const uint32_t leave_row[3] = {bits_in_phase(word, grid.width, 0, 1), 0,
                                   bits_in_phase(word, grid.width, grid.width - 1, 1)};
    const uint32_t leave_slice[3] = {bits_in_phase(word, slice, 0, grid.width), 0,
                                     bits_in_phase(word, slice, slice - grid.width, grid.width)};
    auto unite_with = [&](uint32_t touching, int64_t distance) {
      // Where two runs lie side by side, only the first elements that touch need to unite them.
      for_each_bit(touching & (~(touching << 1) | own.starts), [&](int bit) {
        forest.unite(Label(run_at(words, first + bit)), Label(run_at(words, first + bit - distance)));
      });
    };
    unite_with(own.bits & bits_from(first - 1) & ~leave_row[0] & 1, 1);
#pragma unroll
    for (int earlier_row = 0; earlier_row < 4; earlier_row++) {
      const int dz = earlier_row == 0 ? 0 : -1, dy = earlier_row == 0 ? -1 : earlier_row - 2;
      const int differing = (dz != 0) + (dy != 0);
      const int64_t distance = -dz * slice - dy * grid.width;
      if (differing > connectivity || (dz != 0 && grid.depth == 1) || (dy != 0 && grid.height == 1)) continue;
      const uint32_t inside = own.bits & ~leave_slice[dy + 1], facing = bits_from(first - distance);
      unite_with(inside & facing, distance);
      if (differing == connectivity || grid.width == 1) continue;
      // A diagonal neighbour is in one part with the facing element, if that is set.
      for (int dx = -1; dx <= 1; dx += 2)
        unite_with(inside & ~facing & ~leave_row[dx + 1] & bits_from(first - distance + dx), distance - dx);
    }
  });
}

// The last kernels give a thread so many neighbouring elements, so that a warp's accesses lie together.
constexpr int LABELS_OF_THREAD = IN_LOOPS ? 32 : 4;

// Calls `work` with the index of a thread's first element and its word, in whole warps.
template <class Work>
DEVICE void for_each_part_of_word(const void *words, const Grid &grid, Work work) {
  constexpr int N = LABELS_OF_THREAD;
  for_each_index((grid.size() + N * WARP - 1) / (N * WARP) * WARP, [&](int64_t thread) {
    work(thread * N, thread * N < grid.size() ? ((const MaskWord *)words)[thread * N / 32] : MaskWord{});
  });
}

// Moves each run straight under its root. Each word gets a bit for each of its roots, and their count.
template <class Label>
__global__ void find_roots(void *parents, void *roots, void *counts, const void *words, const Grid grid) {
  const Forest<Label> forest = {(Label *)parents};
  for_each_part_of_word(words, grid, [=](int64_t first, MaskWord own) {
    uint32_t found = 0;
    for_each_bit(own.starts & (~0U >> (32 - LABELS_OF_THREAD) << (first & 31)), [&](int bit) {
      const Label run = Label(first / 32 * 32 + bit), root = forest.root(run);
      if (root == run)
        found |= 1U << bit;
      else
        forest.move_under(run, root);
    });
    found = total_of_lanes(
        found, [](uint32_t a, uint32_t b) { return a | b; }, 32 / LABELS_OF_THREAD);
    if (first % 32 != 0 || first >= grid.size()) return;
    ((uint32_t *)roots)[first / 32] = found;
    ((Label *)counts)[first / 32] = __popc(found);
  });
}

// A thread replaces parents that others of its word have yet to read. Those are all in its warp, which waits
// between the reads and the writes. `earlier` has the count of the roots before each word.
template <class Label>
__global__ void write_labels(void *results, const void *words, const void *roots, const void *earlier,
                             const Grid grid) {
  constexpr int N = LABELS_OF_THREAD;
  for_each_part_of_word(words, grid, [=](int64_t first, MaskWord own) {
    Neighbours<Label, N> labels;
    Label label = 0;
#pragma unroll
    for (int k = 0; k < N; k++) {
      const int bit = int(first & 31) + k;
      const bool is_set = own.bits >> bit & 1;
      if (is_set && (k == 0 || own.starts >> bit & 1)) {
        const Label root = ((const Label *)results)[run_at((const MaskWord *)words, first + k)];
        const uint32_t up_to_root = ((const uint32_t *)roots)[root >> 5] & (~0U >> (31 - (root & 31)));
        label = ((const Label *)earlier)[root >> 5] + __popc(up_to_root);
      }
      labels.items[k] = is_set ? label : 0;
    }
    sync_lanes();
    labels.store((Label *)results + first, grid.size() - first);
  });
}
} // namespace lua_cuda
