// Random numbers. The seed is Philox's key, and counter c gives the scalars 4c to 4c + 3, or for doubles 2c
// and 2c + 1. A thread takes `Turns` counters, a launch apart, and writes each one's scalars in one access.
#pragma once

#include "algorithm.h"
#include "philox.h"

namespace lua_cuda {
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
__global__ void draw(void *rows, int64_t seed, const void *launches, int64_t count, int64_t row_length,
                     int64_t pitch, int64_t threads) {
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

// Integers from `low` to `low + range - 1`, where a range of 0 is all of a Word. By Lemire's method: the high
// half of a word times the range, and a new word, from the counter's next attempt, where that would be
// biased.
template <int Bytes, class Word>
__global__ void draw_integers(void *results, int64_t seed, const void *launches, int64_t count, int64_t low,
                              int64_t given_range) {
  constexpr int N = 16 / sizeof(Word);
  const uint64_t key = uint64_t(seed) + (launches ? *(const uint64_t *)launches : 0);
  const Word range = Word(given_range);
  for_each_index((count + N - 1) / N, [=](int64_t counter) {
    auto words_of = [=](uint32_t attempt) {
      uint4 words = philox({uint32_t(counter), uint32_t(counter >> 32), attempt, 0}, uint32_t(key),
                           uint32_t(key >> 32));
      return same_bits<Draws<Word>>(words);
    };
    const Draws<Word> first = words_of(0);
    Neighbours<Bits<Bytes>, N> out;
#pragma unroll
    for (int k = 0; k < N; k++) {
      Word word = first.values[k];
      for (uint32_t attempt = 1; Word(word * range) < range && Word(word * range) < Word(0 - range) % range;
           attempt++)
        word = words_of(attempt).values[k];
      Word high =
          sizeof(Word) == 8 ? Word(__umul64hi(word, range)) : __umulhi(uint32_t(word), uint32_t(range));
      out.items[k] = Bits<Bytes>(uint64_t(low) + (range ? high : word));
    }
    out.store((Bits<Bytes> *)results + counter * N, count - counter * N);
  });
}

// A permutation is the order of random keys of 64 bits, of which counter c gives 2c and 2c + 1. Sorting their
// high halves takes half the passes, and leaves few ties.
struct PermutationKeys {
  uint64_t seed;

  DEVICE PermutationKeys(int64_t seed, const void *launches)
      : seed(uint64_t(seed) + (launches ? *(const uint64_t *)launches : 0)) {}

  DEVICE uint4 pair(int64_t counter) const {
    return philox({uint32_t(counter), uint32_t(counter >> 32), 0, 0}, uint32_t(seed), uint32_t(seed >> 32));
  }

  DEVICE uint64_t of(int64_t position) const {
    const uint4 words = pair((position - 1) / 2);
    return position % 2 ? uint64_t(words.y) << 32 | words.x : uint64_t(words.w) << 32 | words.z;
  }
};

template <int = 0>
__global__ void draw_high_halves(void *halves, int64_t seed, const void *launches, int64_t count) {
  const PermutationKeys keys(seed, launches);
  for_each_index((count + 1) / 2, [=](int64_t counter) {
    const uint4 words = keys.pair(counter);
    Neighbours<uint32_t, 2>{{words.y, words.w}}.store((uint32_t *)halves + 2 * counter, count - 2 * counter);
  });
}

// A thread takes a few positions, and sorts by insertion each tie that starts among them. Other threads may
// read a tie meanwhile, but they look only at the high halves, which its positions share. Keys are drawn
// again, because that is quicker than reading them at random.
template <int N>
__global__ void settle_ties(void *positions, int64_t seed, const void *launches, int64_t count) {
  const PermutationKeys keys(seed, launches);
  int64_t *order = (int64_t *)positions;
  for_each_index((count + N - 1) / N, [=](int64_t thread) {
    const int64_t first = thread * N;
    uint64_t halves[N + 2];
#pragma unroll
    for (int k = 0; k < N + 2; k++) {
      const int64_t at = first + k - 1;
      halves[k] = at >= 0 && at < count ? keys.of(order[at]) >> 32 : ~uint64_t(k);
    }
    uint32_t starts = 0;
#pragma unroll
    for (int k = 0; k < N; k++)
      starts |= uint32_t(halves[k + 1] != halves[k] && halves[k + 1] == halves[k + 2]) << k;
    for (; starts; starts &= starts - 1) {
      const int64_t start = first + __ffs(int(starts)) - 1;
      const uint64_t half = keys.of(order[start]) >> 32;
      for (int64_t next = start + 1; next < count; next++) {
        const int64_t position = order[next];
        const uint64_t key = keys.of(position);
        if (key >> 32 != half) break;
        int64_t at = next;
        for (; at > start && keys.of(order[at - 1]) > key; at--) order[at] = order[at - 1];
        order[at] = position;
      }
    }
  });
}
} // namespace lua_cuda
