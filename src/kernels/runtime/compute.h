// What generated elementwise and reduction kernels are built from. compute/launch.c packs their arguments.
#pragma once

#include "integers.h"

namespace lua_cuda {
#include "kernels/convert.cuh"

// How a thread reaches `N` neighbouring elements of an operand.
enum Mode {
  CONSTANT, // a Lua value
  FLAT,     // the whole operand is dense and aligned
  DENSE,    // they lie in one row, which is dense and aligned
  SAME,     // they lie in one row, which is a broadcast of one element
  STEPPED,  // they lie in one row
  GATHERED, // they may lie in several rows
};

// Fastest first.
template <int Count>
struct Axes {
  int64_t size;
  struct {
    int64_t extent;
    uint32_t multiplier, shift;
  } axes[Count];

  template <class Index>
  DEVICE int64_t offset(Index index, const int64_t *strides) const {
    int64_t total = 0;
#pragma unroll
    for (int i = 0; i < Count - 1; i++) {
      Index extent = Index(axes[i].extent);
      Index rest =
          sizeof index == 4 ? (__umulhi(index, axes[i].multiplier) + index) >> axes[i].shift : index / extent;
      total += (index - rest * extent) * strides[i];
      index = rest;
    }
    return total + index * strides[Count - 1];
  }
};

template <int Count>
struct Strided {
  char *data;
  int64_t strides[Count];
};

struct Constant {
  uint64_t words[4];
};

template <class T>
DEVICE T plain(T value) {
  return value;
}
DEVICE int plain(bool value) { return value; }
DEVICE int plain(char value) { return value; }
DEVICE int64_t plain(long value) { return value; }
DEVICE uint64_t plain(unsigned long value) { return value; }

// Converts as a copy between buffers does.
template <class Format, class T>
DEVICE auto cast(T value) {
  return Format::read(Format::write(plain(value)));
}

template <class T>
DEVICE auto lane_of(const T &vector, int lane, int) -> decltype(plain(vector.x)) {
  return plain((&vector.x)[lane]);
}
template <class T>
DEVICE auto lane_of(const T &scalar, int, ...) {
  return lua_cuda::plain(scalar);
}

template <class T>
constexpr auto lanes_in(int) -> decltype(int(sizeof(T::x))) {
  return sizeof(T) / sizeof(T::x);
}
template <class T>
constexpr int lanes_in(...) {
  return 1;
}

// A C++ conversion, except that a number fills every lane of a vector.
template <class T, class Value>
DEVICE T as(const Value &value) {
  if constexpr (lanes_in<T>(0) > 1) {
    T vector;
    for (int l = 0; l < lanes_in<T>(0); l++)
      (&vector.x)[l] = lua_cuda::lane_of(value, lanes_in<Value>(0) == 1 ? 0 : l, 0);
    return vector;
  } else {
    return T(value);
  }
}

template <class Format, int Lanes, int N>
struct Pack {
  static constexpr int size = Format::size, element = size * Lanes, bytes = element * N;
  static constexpr int chunk = bytes % 16 ? bytes & -bytes : 16;
  union {
    Bits<size> bits[N * Lanes];
    Bits<chunk> chunks[bytes / chunk];
  };

  DEVICE auto lane(int k, int l) const { return Format::read(bits[k * Lanes + l % Lanes]); }

  template <class Value>
  DEVICE Value whole(int k) const {
    Value value;
    if constexpr (Lanes == 1) {
      value = lane(k, 0);
    } else {
      for (int l = 0; l < Lanes; l++) (&value.x)[l] = lane(k, l);
    }
    return value;
  }

  template <class Value>
  DEVICE void put_lane(int k, int l, Value value) {
    bits[k * Lanes + l] = Format::write(lua_cuda::plain(value));
  }

  template <class Value>
  DEVICE void put_whole(int k, const Value &value) {
    static_assert(lanes_in<Value>(0) == 1 || lanes_in<Value>(0) == Lanes,
                  "the result has another number of lanes: give its dtype");
    for (int l = 0; l < Lanes; l++)
      put_lane(k, l, lua_cuda::lane_of(value, lanes_in<Value>(0) == 1 ? 0 : l, 0));
  }

  template <bool Store, class Word>
  static DEVICE void move(Word &word, char *address) {
    if constexpr (Store) *(Word *)address = word;
    if constexpr (!Store) word = *(const Word *)address;
  }

  // Loads or stores the first `valid` elements from `first` on.
  template <bool Store, Mode mode, int Count, class Index>
  DEVICE void transfer(char *data, const int64_t *strides, const Axes<Count> &axes, Index first, int valid) {
    char *start = data + (mode == FLAT ? int64_t(first) * element : axes.offset(first, strides));
    if (valid == N && (mode == FLAT || mode == DENSE)) {
#pragma unroll
      for (int i = 0; i < bytes / chunk; i++) move<Store>(chunks[i], start + i * chunk);
      return;
    }
#pragma unroll
    for (int k = 0; k < N; k++) {
      char *at = mode == GATHERED ? data + axes.offset(Index(first + k), strides)
                                  : start + k * (mode == SAME      ? 0
                                                 : mode == STEPPED ? strides[0]
                                                                   : element);
#pragma unroll
      for (int l = 0; l < Lanes; l++) {
        if (k < valid) move<Store>(bits[k * Lanes + l], at + l * size);
        if (k >= valid && !Store) bits[k * Lanes + l] = 0;
      }
    }
  }

  DEVICE void hold(const Constant &constant) {
#pragma unroll
    for (int i = 0; i < N * Lanes; i++)
      bits[i] = Bits<size>(constant.words[i % Lanes * size / 8] >> i % Lanes * size % 8 * 8);
  }
};

// One pass of a reduction. Each block reduces `chunk` of the `length` items of some outputs; with several
// splits it leaves partial results for the next pass.
struct Pass {
  int64_t length, chunk, splits;
  void *from, *to;
};

// `Job` is generated. Across, neighbouring threads take neighbouring outputs, N each; otherwise they take
// neighbouring items of one output, N at a time.
template <class Job, bool FromPartials>
DEVICE void reduce(const typename Job::Arguments &p) {
  using Index = typename Job::Index;
  using Total = typename Job::Total;
  constexpr int N = FromPartials ? 1 : Job::N, outputs = Job::across ? N : 1, items = Job::across ? 1 : N;
  constexpr int unroll = N > 4 ? 2 : N > 1 ? 4 : 8;
  const Pass &pass = p.pass;
  uint32_t tiles = gridDim.x / uint32_t(pass.splits);
  uint32_t split = Job::across ? blockIdx.x / tiles : blockIdx.x % uint32_t(pass.splits);
  uint32_t tile = Job::across ? blockIdx.x % tiles : blockIdx.x / uint32_t(pass.splits);
  uint32_t rank = Job::across ? threadIdx.y : threadIdx.x, ranks = Job::across ? blockDim.y : blockDim.x;
  Index output =
      Job::across ? (Index(tile) * blockDim.x + threadIdx.x) * N : Index(tile) * blockDim.y + threadIdx.y;
  bool active = output < Index(p.kept.size);
  auto partial = [&](Index o, int64_t s, int64_t splits) {
    return Job::across ? s * p.kept.size + o : o * splits + s;
  };

  Total totals[outputs];
  for (int k = 0; k < outputs; k++) totals[k] = Job::identity();
  auto visit = [&](Index item, int valid) {
    if constexpr (FromPartials) {
      totals[0] = Job::combine(totals[0], ((const Total *)pass.from)[partial(output, item, pass.length)]);
    } else {
      Total mapped[N];
      Job::map(p, output, item, valid, mapped);
#pragma unroll
      for (int k = 0; k < N; k++) {
        if (Job::across) totals[k % outputs] = Job::combine(totals[k % outputs], mapped[k]);
        if (!Job::across && k > 0 && k < valid) mapped[0] = Job::combine(mapped[0], mapped[k]);
      }
      if (!Job::across) totals[0] = Job::combine(totals[0], mapped[0]);
    }
  };
  int64_t stop = (split + 1) * pass.chunk;
  Index item = Index(split * pass.chunk) + rank * items, step = ranks * items;
  Index end = !active ? 0 : Index(stop < pass.length ? stop : pass.length);
  for (; item + (unroll - 1) * step + items <= end; item += unroll * step) {
#pragma unroll
    for (int u = 0; u < unroll; u++) visit(item + u * step, N);
  }
#pragma unroll 1
  for (; item < end; item += step) visit(item, item + items <= end ? N : int(end - item));

  __shared__ Total shared[KERNEL_THREADS];
  Total *own = shared + threadIdx.y * blockDim.x + threadIdx.x;
#pragma unroll
  for (int k = 0; k < outputs; k++) {
    for (uint32_t left = ranks; left > 1;) {
      uint32_t half = (left + 1) / 2;
      if (rank >= half && rank < left) *own = totals[k];
      __syncthreads();
      if (rank + half < left) totals[k] = Job::combine(totals[k], own[half * (Job::across ? blockDim.x : 1)]);
      left = half;
    }
    if (k + 1 < outputs && ranks > 1) __syncthreads();
    if (rank != 0 || !active) continue;
    if (pass.splits > 1)
      ((Total *)pass.to)[partial(output + k, split, pass.splits)] = totals[k];
    else
      Job::finish(p, output + k, totals[k]);
  }
}
} // namespace lua_cuda
