// Copies rows that are dense in the destination. Each thread makes one aligned store.
#include "kernels/convert.cuh"

// Reads no word that lies wholly outside the bytes asked for.
template <int S, int Count>
DEVICE void load_dense(Packet<S, Count> &in, const char *src) {
  constexpr int bytes = S * Count;
  uint32_t low_bits = uint32_t(uintptr_t(src));
  if (low_bits % bytes == 0) {
    in.whole = load<bytes>(src);
  } else if constexpr (S >= 4 || bytes < 4) {
#pragma unroll
    for (int i = 0; i < Count; i++) in.elements[i] = load<S>(src + i * S);
  } else {
    uint32_t skew = low_bits % 4, words[bytes / 4 + 1];
#pragma unroll
    for (int i = 0; i < bytes / 4; i++) words[i] = load<4>(src - skew + 4 * i);
    words[bytes / 4] = skew ? load<4>(src - skew + bytes) : 0;
#pragma unroll
    for (int i = 0; i < bytes / 4; i++) in.words[i] = __funnelshift_r(words[i], words[i + 1], 8 * skew);
  }
}

// The bytes [low, high) of a chunk of a row that keeps its bits; the others are left unspecified.
DEVICE uint4 load_part(const char *src, int low, int high) {
  int skew = uint32_t(uintptr_t(src)) % 4;
  uint32_t words[5];
#pragma unroll
  for (int i = 0; i < 5; i++)
    words[i] = 4 * i - skew < high && 4 * i + 4 - skew > low ? load<4>(src - skew + 4 * i) : 0;
  Packet<4, 4> chunk;
#pragma unroll
  for (int i = 0; i < 4; i++) chunk.words[i] = __funnelshift_r(words[i], words[i + 1], 8 * skew);
  return chunk.whole;
}

// Dense on both sides, with the bits kept: any element is so many bytes.
KERNEL(rows_bytes, RowParameters, BLOCKS_PER_SM(8)) {
  uint32_t slot = blockIdx.x * KERNEL_THREADS + threadIdx.x;
  if (slot >= p.rows.total_slots) return;
  char *dst = p.dst;
  const char *src = p.src;
  int first = find_slot<1, CHUNK_BYTES>(slot, p.rows, dst, src);
  int low = max(-first, 0), high = min(p.rows.length - first, int(CHUNK_BYTES));
  if (low >= high) return;
  src += first;
  if (p.prefetches && high - low < CHUNK_BYTES) prefetch(dst + first + low);
  uint4 chunk = uintptr_t(src) % CHUNK_BYTES ? load_part(src, low, high) : load<CHUNK_BYTES>(src);
  if (high - low == CHUNK_BYTES)
    store<CHUNK_BYTES>(dst + first, chunk);
  else
    store_part(dst + first, chunk, low, high);
}

template <int D, int S>
DEVICE void convert_slot(const RowParameters &p) {
  constexpr int count = CHUNK_BYTES / (D > S ? D : S);
  uint32_t slot = blockIdx.x * KERNEL_THREADS + threadIdx.x;
  if (slot >= p.rows.total_slots) return;
  char *dst = p.dst;
  const char *src = p.src;
  int first = find_slot<D, count>(slot, p.rows, dst, src);
  int low = -first, high = p.rows.length - first;
  bool whole = low <= 0 && high >= count;
  dst += int64_t(first) * D;
  src += first * p.src_step;
  if (p.prefetches && !whole && high > 0 && low < count) prefetch(dst + max(low, 0) * D);

  Packet<S, count> in;
  if (whole && p.src_step == S) {
    load_dense(in, src);
  } else {
#pragma unroll
    for (int i = 0; i < count; i++) in.elements[i] = i >= low && i < high ? load<S>(src + i * p.src_step) : 0;
  }

  Packet<D, count> out;
  if constexpr (D == S) out.whole = in.whole;
  if (D != S || p.types.dst != p.types.src) convert<D, S>(out.elements, in.elements, p.types);
  if (whole) return store<D * count>(dst, out.whole);
#pragma unroll
  for (int i = 0; i < count; i++)
    if (i >= low && i < high) store<D>(dst + i * D, out.elements[i]);
}

#define ROW_KERNEL(D, S) \
  KERNEL(rows_##D##_##S, RowParameters, BLOCKS_PER_SM(8)) { convert_slot<D, S>(p); }
FOR_EACH_SIZE_PAIR(ROW_KERNEL)
