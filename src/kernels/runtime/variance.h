// The variances of short, dense rows of real numbers. A team of up to 32 lanes takes a row, in parts that it
// holds in registers. Distances are measured from the first element, or for doubles from the mean of the
// first part, so the row is read only once.
#pragma once

#include "operators.h"
#include "warps.h"

namespace lua_cuda {
// A lane reads aligned words of 8 bytes, `Held` at a time, and leaves out what is not of its row.
template <class Format, class Result, int Held>
__global__ void __launch_bounds__(256) vary_rows(void *results, const void *elements, int64_t rows,
                                                 int length, int team_bits, double ddof, bool takes_root) {
  typedef Element<Format> Item;
  constexpr int WIDTH = 8 / sizeof(Item);
  typedef Neighbours<Item, WIDTH> Word;
  const int team = 1 << team_bits, member = threadIdx.x & (team - 1), part = Held * team;
  const int64_t row = (int64_t(blockIdx.x) * blockDim.x + threadIdx.x) >> team_bits;
  const Item *in = (const Item *)elements + lesser(row, rows - 1) * length;
  const int skipped = int(uintptr_t(in) % 8 / sizeof(Item)), words = (skipped + length + WIDTH - 1) / WIDTH;
  auto total_of_team = [=](double own) {
    return total_of_lanes(
        own, [](double a, double b) { return a + b; }, team);
  };

  double centre = 0, sum = 0, squares = 0;
  if (WIDTH > 1) centre = double(in[0].value()); // their totals have bits to spare
#pragma unroll 1
  for (int first = 0; first < words; first += part) {
    auto word = [=](int k) { return first + member + k * team; };
    Word held[Held];
#pragma unroll
    for (int k = 0; k < Held; k++) held[k] = ((const Word *)(in - skipped))[lesser(word(k), words - 1)];
    if (WIDTH == 1 && first == 0) {
      double own = 0;
#pragma unroll
      for (int k = 0; k < Held; k++) own += word(k) < length ? double(held[k].items[0].value()) : 0;
      centre = total_of_team(own) / lesser(part, length);
    }
    double part_sum = 0, part_squares = 0;
#pragma unroll
    for (int k = 0; k < Held; k++) {
      if (word(k) >= words) break;
#pragma unroll
      for (int i = 0; i < WIDTH; i++) {
        const double distance = distance_from(centre, double(held[k].items[i].value()));
        if (unsigned(word(k) * WIDTH + i - skipped) >= unsigned(length)) continue;
        part_sum += distance;
        part_squares = fma(distance, distance, part_squares);
      }
    }
    sum += part_sum, squares += part_squares;
  }
  const Moments<double> total = {total_of_team(sum), total_of_team(squares), double(length)};
  if (member != 0 || row >= rows) return;
  const double spread = variance(total, ddof);
  ((Element<Result> *)results)[row] = Element<Result>::of(takes_root ? sqrt(spread) : spread);
}
} // namespace lua_cuda
