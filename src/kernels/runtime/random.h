// Random numbers. The seed is Philox's key, and counter c gives the scalars 4c to 4c + 3, or for doubles 2c
// and 2c + 1. A thread takes `Turns` counters, a launch apart, and writes each one's scalars in one access.
#pragma once

#include "algorithm.h"

namespace lua_cuda {
// Philox4x32-10, from Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3".
DEVICE uint4 philox(uint4 c, uint32_t key0, uint32_t key1) {
#pragma unroll
  for (int round = 0; round < 10; round++, key0 += 0x9e3779b9, key1 += 0xbb67ae85) {
    uint64_t first = uint64_t(c.x) * 0xd2511f53, second = uint64_t(c.z) * 0xcd9e8d57;
    c = {uint32_t(second >> 32) ^ c.y ^ key0, uint32_t(second), uint32_t(first >> 32) ^ c.w ^ key1,
         uint32_t(first)};
  }
  return c;
}

template <class T>
struct Draws {
  static constexpr int count = 16 / sizeof(T);
  T values[count];
};

// Multiples of 2^-Digits in [0, 1).
template <int Digits>
struct Uniform {
  static DEVICE auto from(uint4 words) {
    if constexpr (Digits > 32) {
      auto scaled = [](uint64_t high, uint32_t low) {
        return double((high << 32 | low) >> (64 - Digits)) / double(uint64_t(1) << Digits);
      };
      return Draws<double>{{scaled(words.x, words.y), scaled(words.z, words.w)}};
    } else {
      auto scaled = [](uint32_t bits) { return float(bits >> (32 - Digits)) / float(1 << Digits); };
      return Draws<float>{{scaled(words.x), scaled(words.y), scaled(words.z), scaled(words.w)}};
    }
  }
};

// Box and Muller's transform of each pair. The values of a seed are fixed; without one, the hardware's sine
// will do, which is good to 2^-21.
template <int Digits, bool Seeded>
struct Normal {
  static DEVICE auto from(uint4 words) {
    auto draws = Uniform<Digits>::from(words);
#pragma unroll
    for (int k = 0; k < draws.count; k += 2) {
      auto radius = ::sqrt(-2 * ::log(1 - draws.values[k])), turn = 2 * draws.values[k + 1];
      decltype(turn) sine, cosine;
      if constexpr (Digits > 32)
        sincospi(turn, &sine, &cosine);
      else if constexpr (Seeded)
        sincospif(turn, &sine, &cosine);
      else
        __sincosf((turn - 1) * float(M_PI), &sine, &cosine);
      draws.values[k] = radius * cosine;
      draws.values[k + 1] = radius * sine;
    }
    return draws;
  }
};

// Fills `count` scalars, in aligned rows of `row_length`. A graph counts its launches, to draw afresh in
// each.
template <class Format, class Distribution, int Turns>
__global__ void draw(void *rows, int64_t count, int64_t row_length, int64_t pitch, int64_t threads,
                     int64_t seed, const void *launches) {
  constexpr int size = Format::size, N = decltype(Distribution::from({}))::count;
  uint64_t key = uint64_t(seed) + (launches ? *(const uint64_t *)launches : 0);
  for_each_index(threads, [&](int64_t thread) {
#pragma unroll
    for (int turn = 0; turn < Turns; turn++) {
      int64_t counter = thread + turn * threads, first = counter * N;
      uint4 words =
          philox({uint32_t(counter), uint32_t(counter >> 32), 0, 0}, uint32_t(key), uint32_t(key >> 32));
      auto draws = Distribution::from(words);
      Packet<size, N> packet;
#pragma unroll
      for (int k = 0; k < N; k++) packet.elements[k] = Format::write(draws.values[k]);
      if (row_length == count && first + N <= count) {
        store<size * N>((char *)rows + first * size, packet.whole);
        continue;
      }
      int64_t row = first / row_length, column = first % row_length;
#pragma unroll
      for (int k = 0; k < N; k++, column++) {
        if (column == row_length) row++, column = 0;
        if (first + k < count) store<size>((char *)rows + row * pitch + column * size, packet.elements[k]);
      }
    }
  });
}
} // namespace lua_cuda
