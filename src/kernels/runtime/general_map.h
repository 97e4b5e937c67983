// The general elementwise kernel. A thread takes N elements, in packets that are a block's width apart.
#pragma once

#include "cells.h"

namespace lua_cuda {
// Element k of a thread, from the thread's first.
DEVICE int place_of(int k) {
  return k / GENERAL_PACKET * GENERAL_PACKET * KERNEL_THREADS + k % GENERAL_PACKET;
}

// An element past the end repeats the block's first, and is not stored.
struct MapWalk {
  const GeneralArguments &p;
  const GeneralOperand &operand;
  int64_t start; // of the block
  int own, left; // the thread's first element in it, and how many it has

  DEVICE MapWalk(const GeneralArguments &p, const GeneralOperand &operand, int64_t start, int first, int left)
      : p(p), operand(operand), start(start), own(first), left(left) {
    // The compiler would otherwise work out every element's place ahead, and run out of registers.
    asm volatile("" : "+r"(own));
  }

  DEVICE bool is_in_packets() const { return left % GENERAL_PACKET == 0 && operand.mode != MODE_GATHERED; }

  template <int Apart, int Count>
  DEVICE void find(char **at, int first) const {
    auto for_each = [&](auto offset_of) {
#pragma unroll
      for (int i = 0; i < Count; i++) {
        const int place = own + place_of(first + i * Apart);
        at[i] = operand.data + offset_of(place < left ? place : 0);
      }
    };
    if (operand.mode == MODE_FLAT || p.kept == 1) {
      const int64_t step = operand.mode == MODE_FLAT ? operand.size : operand.strides[0];
      for_each([&](int place) { return start * step + place * step; });
    } else if (p.kept == 2 && !p.wide) {
      for_each([&](int place) {
        uint32_t row = uint32_t(start) + place;
        const uint32_t column = take_position(row, p.axes[0]);
        return column * operand.strides[0] + row * operand.strides[1];
      });
    } else {
      for_each([&](int place) {
        return AxisRange::far_offset(p.axes, operand.strides, p.kept, p.wide, start + place);
      });
    }
  }
};

template <int Bytes, int N, int Inputs, bool IsLong, class... Cases>
struct GeneralMap {
  // A register that spills costs as much memory traffic as an element does.
  static constexpr int THREADS = KERNEL_THREADS, BLOCKS = Bytes > 4 ? 2 : Inputs > 2 || IsLong ? 3 : 4;

  template <class Case, class... Types, int... Positions>
  static DEVICE auto apply(const Cells<Bytes, N> *inputs, int k, int64_t first, TypeList<Types...>,
                           Numbers<Positions...>) {
    return held(Case::apply(first + place_of(k), inputs[Positions].items[k].template get<Types>()...));
  }

  // Leaves the values in place of the first input, and gives their held type.
  template <class Case>
  static DEVICE int apply_to_all(Case, Cells<Bytes, N> *inputs, int64_t first, int left) {
    auto value_of = [&](int k) {
      return apply<Case>(inputs, k, first, InputsOf<Case>(), PositionsOf<Case>());
    };
#pragma unroll
    for (int k = 0; k < N; k++) {
      if (k % GENERAL_PACKET == 0 && k * THREADS >= left) break;
      inputs[0].items[k] = Cell<Bytes>::of(value_of(k));
    }
    return HeldType<decltype(value_of(0))>::scalar;
  }

  // Turns the values into the bits of the result's dtype, if that is one of the usual pairs.
  static DEVICE bool narrow(Cells<Bytes, N> &cells, int from, const GeneralOperand &result) {
    const int to = result.scalar;
    if (from == to) return true;
    if (from == F32 && to == F16) {
      cells.change([](Cell<Bytes> cell) { return Half<false>::write(cell.template get<float>()); });
    } else if (from == F32 && to == BF16) {
      cells.change([](Cell<Bytes> cell) { return Half<true>::write(cell.template get<float>()); });
    } else if (from <= U32 && to == BOOL) {
      cells.change([](Cell<Bytes> cell) { return Boolean::write(cell.template get<uint32_t>()); });
    } else { // An integer's low bytes are its value, wrapped.
      return from <= U64 && to <= U64 && to != BOOL && result.size <= (from <= U32 ? 4 : 8);
    }
    return true;
  }

  static DEVICE void run(const GeneralArguments &p) {
    const int64_t start = int64_t(blockIdx.x) * (THREADS * N);
    const int left = int(lesser(p.head.outputs - start, int64_t(THREADS * N)));
    const int own = threadIdx.x * GENERAL_PACKET;
    if (own >= left) return;
    auto is_inside = [&](int k) { return own + place_of(k) < left; };
    auto walk_of = [&](const GeneralOperand &operand) { return MapWalk(p, operand, start, own, left); };

    // Registers have no run-time index, so each input enters as the first, and the others move up.
    Cells<Bytes, N> inputs[Inputs], &results = inputs[0];
#pragma unroll 1
    for (int i = p.inputs - 1; i >= 0; i--) {
#pragma unroll
      for (int later = Inputs - 1; later > 0; later--) inputs[later] = inputs[later - 1];
      inputs[0].load(walk_of(p.operands[i]), p.operands[i].held);
    }
    int scalar = 0;
    with_case<Cases...>(p.number,
                        [&](auto chosen) { scalar = apply_to_all(chosen, inputs, start + own, left); });

    if (narrow(results, scalar, p.result)) return results.template move<true>(walk_of(p.result), is_inside);
#pragma unroll 1
    for (int k = 0; k < N && is_inside(k); k++) {
      char *address = p.result.data + AxisRange{0, p.kept}.offset(p, p.result, start + own + place_of(k));
      const Cell<Bytes> cell = results.items[0];
      with_held_type<Bytes>(scalar, [&](auto type) {
        store_as(address, p.result.scalar, cell.template get<decltype(type)>());
      });
#pragma unroll
      for (int next = 1; next < N; next++) results.items[next - 1] = results.items[next];
    }
  }
};
} // namespace lua_cuda
