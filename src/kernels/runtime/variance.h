// The variances of short, dense rows of real numbers. A team of up to 32 lanes takes a row, in parts that it
// holds in registers. Distances are measured from the mean of the first part, so the row is read only once.
#pragma once

#include "operators.h"
#include "warps.h"

namespace lua_cuda {
template <class Format, class Result, int Items>
__global__ void __launch_bounds__(256) vary_rows(void *results, const void *elements, int64_t rows,
                                                 int length, int team_bits, double ddof, bool takes_root) {
  typedef Element<Format> Item;
  const int team = 1 << team_bits, member = threadIdx.x & (team - 1), part = Items * team;
  const int64_t row = (int64_t(blockIdx.x) * blockDim.x + threadIdx.x) >> team_bits;
  const Item *in = (const Item *)elements + lesser(row, rows - 1) * length;
  auto total_of_team = [=](double own) {
    return total_of_lanes(
        own, [](double a, double b) { return a + b; }, team);
  };

  double centre = 0, sum = 0, squares = 0;
  if (sizeof(Item) < 8) centre = double(in[0].value()); // their totals have bits to spare
#pragma unroll 1
  for (int first = 0; first < length; first += part) {
    Item held[Items];
#pragma unroll
    for (int k = 0; k < Items; k++) held[k] = in[lesser(first + member + k * team, length - 1)];
    auto exists = [=](int k) { return first + member + k * team < length; };
    if (sizeof(Item) == 8 && first == 0) {
      double own = 0;
#pragma unroll
      for (int k = 0; k < Items; k++) own += exists(k) ? double(held[k].value()) : 0;
      centre = total_of_team(own) / lesser(part, length);
    }
    double part_sum = 0, part_squares = 0;
#pragma unroll
    for (int k = 0; k < Items; k++) {
      double distance = double(held[k].value()) - centre;
      distance = exists(k) ? distance : 0;
      part_sum += distance, part_squares += distance * distance;
    }
    sum += part_sum, squares += part_squares;
  }
  const Moments<double> total = {total_of_team(sum), total_of_team(squares), double(length)};
  if (member != 0 || row >= rows) return;
  const double spread = variance(total, ddof);
  ((Element<Result> *)results)[row] = Element<Result>::of(takes_root ? sqrt(spread) : spread);
}
} // namespace lua_cuda
