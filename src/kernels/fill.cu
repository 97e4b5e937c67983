// Fills rows of bytes with a repeating pattern, and writes arithmetic sequences.
#include "kernels/convert.cuh"

// The first threads of each group of slots fetch the ends of the group's rows, in one burst.
DEVICE void prefetch_row_ends(const FillParameters &p, uint32_t slot) {
  uint32_t turn = slot % FILL_BURST_SLOTS, row = slot - turn;
  if (turn >= 2 * p.burst_rows) return;
  take_digit(row, p.rows.slots);
  row += turn / 2;
  if (row >= p.row_count) return;
  char *end = p.dst + (turn % 2 ? p.rows.length - 1 : 0);
  const char *unused = end;
  add_offsets(row, p.rows.outer, 0, end, unused);
  prefetch(end);
}

template <int Bytes>
DEVICE void fill_slot(const FillParameters &p) {
  uint32_t slot = blockIdx.x * KERNEL_THREADS + threadIdx.x;
  if (slot >= p.rows.total_slots) return;
  if constexpr (Bytes == CHUNK_BYTES) prefetch_row_ends(p, slot);
  char *dst = p.dst;
  const char *unused = p.dst;
  int first = find_slot<1, Bytes>(slot, p.rows, dst, unused);
  if (first <= -Bytes || first >= p.rows.length) return;

  uint32_t position = first + 96; // never negative, and every period divides 96
  uint32_t phase = take_digit(position, p.period);
  const uint32_t *words = p.pattern + phase / 4;
  Packet<1, Bytes> value;
#pragma unroll
  for (int i = 0; i < (Bytes + 3) / 4; i++)
    value.words[i] = __funnelshift_r(words[i], words[i + 1], 8 * phase);

  if constexpr (Bytes == CHUNK_BYTES) {
    if (first < 0 || first + Bytes > p.rows.length)
      return store_part(dst + first, value.whole, max(-first, 0), min(p.rows.length - first, Bytes));
  }
  store<Bytes>(dst + first, value.whole);
}

// The narrow ones serve short rows that they divide exactly.
KERNEL(fill_1, FillParameters, BLOCKS_PER_SM(8)) { fill_slot<1>(p); }
KERNEL(fill_2, FillParameters, BLOCKS_PER_SM(8)) { fill_slot<2>(p); }
KERNEL(fill_4, FillParameters, BLOCKS_PER_SM(8)) { fill_slot<4>(p); }
KERNEL(fill_8, FillParameters, BLOCKS_PER_SM(8)) { fill_slot<8>(p); }
KERNEL(fill_16, FillParameters, BLOCKS_PER_SM(8)) { fill_slot<16>(p); }

KERNEL(sequence, SequenceParameters, BLOCKS_PER_SM(8)) {
  with_format<0>(p.type, [&](auto format) {
    using Format = decltype(format);
    int64_t stride = int64_t(gridDim.x) * KERNEL_THREADS;
    for (int64_t k = int64_t(blockIdx.x) * KERNEL_THREADS + threadIdx.x; k < p.count; k += stride) {
      char *dst = p.dst + k * Format::size;
      if (p.is_real) {
        double value = __dadd_rn(p.real_first, __dmul_rn(double(k), p.real_step));
        store<Format::size>(dst, Format::write(k == p.count - 1 ? p.real_last : value));
      } else {
        store<Format::size>(dst, Format::write(int64_t(uint64_t(p.first) + uint64_t(k) * uint64_t(p.step))));
      }
    }
  });
}
