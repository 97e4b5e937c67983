// Cooperative groups on the CPU device: grids without their barrier, blocks, and tiles of up to a warp.
// It follows the user's macros, hence the prefix on its names.
#pragma once

namespace cooperative_groups {
inline unsigned long long lc_volume(dim3 lc_size) { return 1ULL * lc_size.x * lc_size.y * lc_size.z; }
inline unsigned long long lc_position(uint3 lc_index, dim3 lc_size) {
  return (1ULL * lc_index.z * lc_size.y + lc_index.y) * lc_size.x + lc_index.x;
}

struct thread_group {
  unsigned lc_size, lc_rank, lc_mask; // a block has no mask

  unsigned size() const { return lc_size; }
  unsigned num_threads() const { return lc_size; }
  unsigned thread_rank() const { return lc_rank; }
  void sync(int lc_line = __builtin_LINE()) const { lc_mask ? __syncwarp(lc_mask) : __syncthreads(lc_line); }
};

struct thread_block : thread_group {
  static dim3 group_index() { return blockIdx; }
  static dim3 thread_index() { return threadIdx; }
  static dim3 group_dim() { return blockDim; }
  static dim3 dim_threads() { return blockDim; }
};

inline thread_block this_thread_block() {
  return {{unsigned(lc_volume(blockDim)), unsigned(lc_position(threadIdx, blockDim)), 0}};
}

struct grid_group {
  static unsigned long long num_blocks() { return lc_volume(gridDim); }
  static unsigned long long block_rank() { return lc_position(blockIdx, gridDim); }
  static unsigned long long num_threads() { return num_blocks() * lc_volume(blockDim); }
  static unsigned long long size() { return num_threads(); }
  static unsigned long long thread_rank() {
    return block_rank() * lc_volume(blockDim) + lc_position(threadIdx, blockDim);
  }
  static dim3 dim_blocks() { return gridDim; }
  static dim3 group_dim() { return gridDim; }
  static dim3 block_index() { return blockIdx; }
  // A kernel that calls this still compiles, so that its launch can refuse the option by name.
  static void sync() {
    lua_cuda::fault(lua_cuda::CPU_FAULT_TRAP, "a grid's sync() needs a cooperative launch on a GPU");
  }
};

inline void sync(const grid_group &lc_grid) { lc_grid.sync(); }

inline grid_group this_grid() { return {}; }

inline thread_group tiled_partition(const thread_group &lc_parent, unsigned lc_size) {
  assert(lc_size >= 1 && lc_size <= warpSize && (lc_size & (lc_size - 1)) == 0);
  unsigned lc_rank = lc_parent.lc_rank % lc_size;
  return {lc_size, lc_rank,
          ~0U >> (warpSize - lc_size) << (lc_position(threadIdx, blockDim) % warpSize - lc_rank)};
}

template <unsigned lc_N, class lc_Parent = void>
struct thread_block_tile;

template <unsigned lc_N>
struct thread_block_tile<lc_N, void> : thread_group {
  static_assert(lc_N <= warpSize && (lc_N & (lc_N - 1)) == 0,
                "a tile on the CPU device has 1, 2, 4, 8, 16 or 32 threads");
  unsigned lc_tiles, lc_tile;

  static constexpr unsigned size() { return lc_N; }
  static constexpr unsigned num_threads() { return lc_N; }
  unsigned meta_group_size() const { return lc_tiles; }
  unsigned meta_group_rank() const { return lc_tile; }

  // A source outside the tile gives the thread's own value.
  template <class lc_T>
  lc_T lc_take(lc_T lc_value, long long lc_source) const {
    unsigned lc_from = lc_source >= 0 && lc_source < lc_N ? unsigned(lc_source) : lc_rank;
    unsigned long long lc_words[(sizeof(lc_T) + 7) / 8] = {};
    memcpy(lc_words, &lc_value, sizeof lc_value);
    for (auto &lc_word : lc_words) lc_word = __shfl_sync(lc_mask, lc_word, lc_from, lc_N);
    memcpy((void *)&lc_value, lc_words, sizeof lc_value);
    return lc_value;
  }
  template <class lc_T>
  lc_T shfl(lc_T lc_value, int lc_source) const {
    return lc_take(lc_value, lc_source & (lc_N - 1));
  }
  template <class lc_T>
  lc_T shfl_up(lc_T lc_value, unsigned lc_delta) const {
    return lc_take(lc_value, 0LL + lc_rank - lc_delta);
  }
  template <class lc_T>
  lc_T shfl_down(lc_T lc_value, unsigned lc_delta) const {
    return lc_take(lc_value, 0LL + lc_rank + lc_delta);
  }
  template <class lc_T>
  lc_T shfl_xor(lc_T lc_value, unsigned lc_bits) const {
    return lc_take(lc_value, lc_rank ^ lc_bits);
  }

  unsigned lc_within(unsigned lc_lanes) const { return (lc_lanes & lc_mask) >> __builtin_ctz(lc_mask); }
  unsigned ballot(int lc_vote) const { return lc_within(__ballot_sync(lc_mask, lc_vote)); }
  int any(int lc_vote) const { return __any_sync(lc_mask, lc_vote); }
  int all(int lc_vote) const { return __all_sync(lc_mask, lc_vote); }
  template <class lc_T>
  unsigned match_any(lc_T lc_value) const {
    return lc_within(__match_any_sync(lc_mask, lc_value));
  }
  template <class lc_T>
  unsigned match_all(lc_T lc_value, int &lc_match) const {
    return lc_within(__match_all_sync(lc_mask, lc_value, &lc_match));
  }
};

template <unsigned lc_N, class lc_Parent>
struct thread_block_tile : thread_block_tile<lc_N, void> {};

template <unsigned lc_N, class lc_Parent>
inline thread_block_tile<lc_N, lc_Parent> tiled_partition(const lc_Parent &lc_parent) {
  return {
      {tiled_partition(lc_parent, lc_N), (lc_parent.lc_size + lc_N - 1) / lc_N, lc_parent.lc_rank / lc_N}};
}

inline thread_block_tile<1> this_thread() { return tiled_partition<1>(this_thread_block()); }

inline void sync(const thread_group &lc_group) { lc_group.sync(); }

#define LUA_CUDA_GROUP_OPERATION(name, result)                     \
  template <class lc_T>                                            \
  struct name {                                                    \
    lc_T operator()(lc_T lc_a, lc_T lc_b) const { return result; } \
  }
LUA_CUDA_GROUP_OPERATION(plus, lc_a + lc_b);
LUA_CUDA_GROUP_OPERATION(less, lc_b < lc_a ? lc_b : lc_a);
LUA_CUDA_GROUP_OPERATION(greater, lc_a < lc_b ? lc_b : lc_a);
LUA_CUDA_GROUP_OPERATION(bit_and, (lc_a) & (lc_b));
LUA_CUDA_GROUP_OPERATION(bit_or, lc_a | lc_b);
LUA_CUDA_GROUP_OPERATION(bit_xor, lc_a ^ lc_b);

template <class lc_Tile, class lc_T, class lc_F>
inline lc_T reduce(const lc_Tile &lc_tile, lc_T lc_value, lc_F lc_combine) {
  for (unsigned lc_bit = lc_Tile::size() / 2; lc_bit > 0; lc_bit /= 2)
    lc_value = lc_combine(lc_value, lc_tile.shfl_xor(lc_value, lc_bit));
  return lc_value;
}

template <class lc_Tile, class lc_T, class lc_F = plus<lc_T>>
inline lc_T inclusive_scan(const lc_Tile &lc_tile, lc_T lc_value, lc_F lc_combine = {}) {
  for (unsigned lc_delta = 1; lc_delta < lc_Tile::size(); lc_delta *= 2) {
    lc_T lc_before = lc_tile.shfl_up(lc_value, lc_delta);
    if (lc_tile.thread_rank() >= lc_delta) lc_value = lc_combine(lc_value, lc_before);
  }
  return lc_value;
}

template <class lc_Tile, class lc_T, class lc_F = plus<lc_T>>
inline lc_T exclusive_scan(const lc_Tile &lc_tile, lc_T lc_value, lc_F lc_combine = {}) {
  lc_T lc_before = lc_tile.shfl_up(inclusive_scan(lc_tile, lc_value, lc_combine), 1);
  return lc_tile.thread_rank() == 0 ? lc_T{} : lc_before;
}
} // namespace cooperative_groups
