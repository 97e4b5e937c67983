// Copies whose two sides run along different axes: transposes, permutations, interleaved channels,
// short rows. A block loads a box of the source into shared memory in whole chunks, rearranges and
// converts it there, and stores it in whole chunks, so neither side's alignment matters.
#include "kernels/convert.cuh"

struct Tile {
  char *dst;
  const char *src;
  int missing[2]; // how much of the tile lies past the data, along each cut axis
  bool leads;     // it is the first along the first cut axis

  DEVICE int missing_along(int cut) const { return cut == 1 ? missing[0] : cut == 2 ? missing[1] : 0; }
};

DEVICE Tile find_tile(const TileParameters &p) {
  Tile tile = {p.dst, p.src, {}, false};
  uint32_t index = blockIdx.x;
  int start[2] = {};
  auto add_digit = [&](const GridAxis &axis) {
    uint32_t digit = take_digit(index, axis.step.extent);
    tile.dst += digit * axis.step.dst;
    tile.src += digit * axis.step.src;
    for (int i = 0; i < 2; i++) start[i] += int(digit) * axis.along_cut[i];
  };
#pragma unroll
  for (int i = 0; i < UNROLLED_GRID_AXES; i++) add_digit(p.grid[i]);
#pragma unroll 1
  for (int i = UNROLLED_GRID_AXES; i < p.grid_count; i++) add_digit(p.grid[i]);
  for (int i = 0; i < 2; i++) tile.missing[i] = max(start[i] + p.cut_tile[i] - p.cut_extent[i], 0);
  tile.leads = start[0] == 0;
  return tile;
}

DEVICE int shared_origin(const TileSide &side, const char *global) {
  return side.origin + int(uintptr_t(global) % CHUNK_BYTES);
}

// Calls `move(global, shared, low, high, turn)` for each aligned chunk whose bytes [low, high) are in the
// tile, and `finish()` after each Batch of turns. `trim(start, first, end)` may narrow the bytes of the run
// at `start`.
template <int Batch, typename Pointer, typename Trim, typename Move, typename Finish>
DEVICE void for_each_chunk(const TileSide &side, const Tile &tile, Pointer global, Trim trim, Move move,
                           Finish finish) {
  int shortfall = tile.missing_along(side.cut) * side.cut_step;
  int skipped = max(-shortfall, 0), length = side.high - side.low - max(shortfall, 0);
  int origin = shared_origin(side, global) + side.low;
  global += side.low;
  const RunAxis inner = side.axes[0];
  uint32_t inner_limit = inner.extent.divisor - tile.missing_along(inner.cut);

  auto visit = [&](uint32_t item, bool flat, int turn) {
    uint32_t run = item, chunk = take_digit(run, side.chunks);
    uint32_t digit = flat ? run : take_digit(run, inner.extent);
    bool inside = digit < inner_limit;
    int shared = origin + int(digit) * inner.shared;
    Pointer start = global + digit * inner.global;
#pragma unroll 1
    for (int i = 1; !flat && i < side.axis_count; i++) {
      const RunAxis &axis = side.axes[i];
      digit = take_digit(run, axis.extent);
      inside &= digit < axis.extent.divisor - tile.missing_along(axis.cut);
      shared += int(digit) * axis.shared;
      start += digit * axis.global;
    }
    int offset = int(chunk * CHUNK_BYTES) - (shared & (CHUNK_BYTES - 1));
    int first = skipped, end = length;
    trim(start, first, end);
    int low = max(first - offset, 0), high = min(end - offset, int(CHUNK_BYTES));
    if (inside && low < high) move(start + offset, shared + offset, low, high, turn);
  };
  auto visit_all = [&](bool flat) {
#pragma unroll 1
    for (uint32_t item = threadIdx.x; item < side.total_chunks; item += Batch * KERNEL_THREADS) {
      visit(item, flat, 0);
#pragma unroll
      for (int turn = 1; turn < Batch; turn++)
        if (item + turn * KERNEL_THREADS < side.total_chunks) visit(item + turn * KERNEL_THREADS, flat, turn);
      finish();
    }
  };
  // The kernel is short of instruction slots, so the usual case has a loop of its own.
  if (side.axis_count <= 1)
    visit_all(true);
  else
    visit_all(false);
}

#if __CUDA_ARCH__ >= 800
DEVICE void load_tile(const TileParameters &p, const Tile &tile, char *memory) {
  auto whole = [](const char *, int &, int &) {};
  auto start_copy = [&](const char *global, int shared, int, int, int) {
    uint32_t address = uint32_t(__cvta_generic_to_shared(memory + shared));
    if (p.reads_ahead)
      asm volatile("cp.async.cg.shared.global.L2::256B [%0], [%1], 16;" ::"r"(address), "l"(global)
                   : "memory");
    else
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(global) : "memory");
  };
  for_each_chunk<1>(p.load, tile, tile.src, whole, start_copy, [] {});
  asm volatile("cp.async.wait_all;" ::: "memory");
}
#else
// Without cp.async a store waits for its load, so several loads are started before the first store.
DEVICE void load_tile(const TileParameters &p, const Tile &tile, char *memory) {
  constexpr int BATCH = 4, UNUSED = -1;
  uint4 chunks[BATCH] = {};
  int places[BATCH] = {UNUSED, UNUSED, UNUSED, UNUSED};
  auto whole = [](const char *, int &, int &) {};
  auto start_load = [&](const char *global, int shared, int, int, int turn) {
    chunks[turn] = load<CHUNK_BYTES>(global);
    places[turn] = shared;
  };
  for_each_chunk<BATCH>(p.load, tile, tile.src, whole, start_load, [&] {
#pragma unroll
    for (int turn = 0; turn < BATCH; turn++) {
      if (places[turn] != UNUSED) store<CHUNK_BYTES>(memory + places[turn], chunks[turn]);
      places[turn] = UNUSED;
    }
  });
}
#endif

DEVICE void store_tile(const TileParameters &p, const Tile &tile, const char *memory) {
  auto own_sectors = [&](const char *start, int &first, int &end) {
    int address = int(uintptr_t(start) & p.sector_mask);
    first = tile.leads ? 0 : -address & p.sector_mask;
    end = min(end, p.advance_bytes + (-(address + p.advance_bytes) & p.sector_mask));
  };
  auto store_chunk = [&](char *global, int shared, int low, int high, int) {
    uint4 chunk = load<CHUNK_BYTES>(memory + shared);
    if (high - low == CHUNK_BYTES)
      store<CHUNK_BYTES>(global, chunk);
    else
      store_part(global, chunk, low, high);
  };
  for_each_chunk<1>(p.store, tile, tile.dst, own_sectors, store_chunk, [] {});
}

// Elements past the edge of the data are moved too: they are never stored.
template <typename MoveLine>
DEVICE void rearrange(const TileParameters &p, const Tile &tile, char *memory, MoveLine move_line) {
  int dst_origin = shared_origin(p.store, tile.dst), src_origin = shared_origin(p.load, tile.src);
#pragma unroll 1
  for (uint32_t position = threadIdx.x; position < p.positions; position += KERNEL_THREADS) {
    int dst = dst_origin, src = src_origin;
    uint32_t rest = position, start = 0;
    auto add_digit = [&](int i) {
      uint32_t digit = take_digit(rest, p.digits[i].extent);
      dst += int(digit) * p.digits[i].dst;
      src += int(digit) * p.digits[i].src;
      if (i == p.loop_digit) start = digit;
    };
    add_digit(0);
    add_digit(1);
#pragma unroll 1
    for (int i = 2; i < p.digit_count; i++) add_digit(i);
    int left = p.loop_turns + (start < p.loop_longer);
    move_line(memory + dst, memory + src, left);
  }
}

template <int D, int S, int Unroll, typename Change>
DEVICE void move_line(const TileParameters &p, char *dst, const char *src, int count, Change change) {
#pragma unroll 1
  for (; count >= Unroll; count -= Unroll, dst += Unroll * p.loop_dst, src += Unroll * p.loop_src) {
    Bits<S> in[Unroll];
#pragma unroll
    for (int u = 0; u < Unroll; u++) in[u] = load<S>(src + u * p.loop_src);
#pragma unroll
    for (int u = 0; u < Unroll; u++) store<D>(dst + u * p.loop_dst, change(in[u]));
  }
#pragma unroll 1
  for (; count > 0; count--, dst += p.loop_dst, src += p.loop_src) store<D>(dst, change(load<S>(src)));
}

template <int Size>
struct KeepBits {
  DEVICE void operator()(const TileParameters &p, char *dst, const char *src, int count) const {
    move_line<Size, Size, Size <= 4 ? 8 : 2>(p, dst, src, count, [](Bits<Size> bits) { return bits; });
  }
};

struct ConvertTypes {
  DEVICE void operator()(const TileParameters &p, char *dst, const char *src, int count) const {
    with_format<0>(p.types.src, [&](auto from) {
      with_format<0>(p.types.dst, [&](auto to) {
        using From = decltype(from);
        using To = decltype(to);
        move_line<To::size, From::size, To::size + From::size <= 3 ? 8 : 4>(
            p, dst, src, count, [](Bits<From::size> bits) { return To::write(From::read(bits)); });
      });
    });
  }
};

template <typename MoveLine>
DEVICE void copy_tile(const TileParameters &p) {
  DYNAMIC_SHARED(memory);
  Tile tile = find_tile(p);
  if (tile.missing[0] >= p.cut_tile[0]) return; // the last band may reach past the data
  auto move_line = [&](char *dst, const char *src, int count) { MoveLine()(p, dst, src, count); };
  PHASES(load_tile(p, tile, memory), rearrange(p, tile, memory, move_line), store_tile(p, tile, memory));
}

KERNEL(tile_1, TileParameters, BLOCKS_PER_SM(6)) { copy_tile<KeepBits<1>>(p); }
KERNEL(tile_2, TileParameters, BLOCKS_PER_SM(6)) { copy_tile<KeepBits<2>>(p); }
KERNEL(tile_4, TileParameters, BLOCKS_PER_SM(6)) { copy_tile<KeepBits<4>>(p); }
KERNEL(tile_8, TileParameters, BLOCKS_PER_SM(6)) { copy_tile<KeepBits<8>>(p); }
KERNEL(tile_16, TileParameters, BLOCKS_PER_SM(6)) { copy_tile<KeepBits<16>>(p); }
KERNEL(tile_convert, TileParameters, BLOCKS_PER_SM(6)) { copy_tile<ConvertTypes>(p); }
