// One pass of a reduction. Across, neighbouring threads take neighbouring outputs, N each; otherwise they
// take neighbouring items of one output, N at a time. The threads that share an output then add their totals
// in pairs, in a fixed order, so that results repeat exactly.
#pragma once

#include "packets.h"
#include "trees.h"

namespace lua_cuda {
template <class Formula, bool FromPartials>
struct Reduce {
  typedef typename Formula::Index Index;
  typedef typename Formula::Kept Kept;
  typedef typename Formula::Reduced Reduced;
  typedef lua_cuda::Total<Formula> Total;
  typedef Held<Pack, Formula::N, typename Formula::Inputs> Inputs;
  static constexpr bool ACROSS = Formula::ACROSS;
  static constexpr int N = FromPartials ? 1 : Formula::N, OUTPUTS = ACROSS ? N : 1, ITEMS = ACROSS ? 1 : N;

  template <class P>
  static DEVICE void visit(const P &p, Inputs &inputs, Index output, Index item, int valid,
                           Total (&totals)[OUTPUTS]) {
    if constexpr (FromPartials) {
      totals[0].add(
          ((const Total *)p.head.pass.from)[partial_index(p.head, ACROSS, output, item, p.head.pass.length)]);
    } else if constexpr (ACROSS) {
      inputs.load(p, Place<Kept, Reduced, Index>{output, item, N});
#pragma unroll
      for (int k = 0; k < N; k++) totals[k].add(Total::of(inputs, k, item));
    } else {
      inputs.load(p, Place<Reduced, Kept, Index>{item, output, valid});
      Total packet = Total::of(inputs, 0, item);
#pragma unroll
      for (int k = 1; k < N; k++)
        if (k < valid) packet.add(Total::of(inputs, k, item + k));
      totals[0].add(packet);
    }
  }

  template <class P>
  static DEVICE void put(const P &p, Index output, uint32_t split, const Total &total) {
    const Pass &pass = p.head.pass;
    if (pass.splits > 1) {
      ((Total *)pass.to)[partial_index(p.head, ACROSS, output, split, pass.splits)] = total;
      return;
    }
    const Place<Kept, Axes<0, 0>, Index> place = {output, 0, 1};
    Held<Pack, 1, typename Formula::RowInputs> inputs;
    Held<Pack, 1, typename Formula::RowResults> results;
    inputs.load(p, place);
    total.put(inputs, results, 0, p.head.items);
    results.store(p, place);
  }

  template <class P>
  static DEVICE void run(const P &p) {
    constexpr int WIDTH = FromPartials ? 1 : N * Formula::DEPTH;
    constexpr int UNROLL = WIDTH > 16 ? 1 : WIDTH > 4 ? 2 : WIDTH > 1 ? 4 : 8;
    const Pass &pass = p.head.pass;
    const Share share(pass, ACROSS, N);
    const uint32_t split = share.split, rank = share.rank, ranks = share.ranks;
    const Index output = Index(share.output);
    bool active = output < Index(p.head.outputs);

    Inputs inputs;
    if (active && !FromPartials) inputs.load_steady(p, Place<Kept, Axes<0, 0>, Index>{output, 0, 1});
    Total totals[OUTPUTS];
    for (int k = 0; k < OUTPUTS; k++) totals[k] = Total::identity();
    int64_t stop = (split + 1) * pass.chunk;
    Index item = Index(split * pass.chunk) + rank * ITEMS, step = ranks * ITEMS;
    Index end = active ? Index(stop < pass.length ? stop : pass.length) : 0;
    for (; item + (UNROLL - 1) * step + ITEMS <= end; item += UNROLL * step) {
#pragma unroll
      for (int u = 0; u < UNROLL; u++) visit(p, inputs, output, item + u * step, N, totals);
    }
#pragma unroll 1
    for (; item < end; item += step)
      visit(p, inputs, output, item, item + ITEMS <= end ? N : int(end - item), totals);

#pragma unroll
    for (int k = 0; k < OUTPUTS; k++) {
      add_ranks(totals[k], rank, ranks, ACROSS ? blockDim.x : 1, [](Total a, const Total &b) {
        a.add(b);
        return a;
      });
      if (k + 1 < OUTPUTS && ranks > 1) __syncthreads();
      if (rank == 0 && active) put(p, output + k, split, totals[k]);
    }
  }
};
} // namespace lua_cuda
