// How a general kernel moves its operands. A cell has room for a value of any of the kernel's held types. The
// dtype and the layout are tested once for all of a thread's elements, whose loads then overlap.
//
// For example, to add u8 to f32, a thread loads two packets of 4 bytes, widens each byte to an int in its
// cell, and converts those to floats.
#pragma once

#include "algorithm.h"
#include "cases.h"
#include "packets.h"

namespace lua_cuda {
template <int Bytes>
struct Cell {
  Bits<Bytes> bits;

  template <class T>
  DEVICE T get() const {
    T value;
    memcpy((void *)&value, &bits, sizeof value);
    return value;
  }

  template <class T>
  static DEVICE Cell of(const T &value) {
    static_assert(sizeof value <= Bytes, "the value fits its cell");
    Cell cell = {};
    const Either<sizeof(T) < 4, uint32_t, T> whole = value;
    memcpy(&cell.bits, &whole, sizeof whole);
    return cell;
  }
};

// Calls `use` with a value of the held type, if that fits so many bytes.
template <int Bytes, class Use>
DEVICE void with_held_type(int scalar, Use use) {
#define TRY_HELD_TYPE(id, Type, Format)   \
  if constexpr (sizeof(Type) <= Bytes) {  \
    if (scalar == id) return use(Type()); \
  }
  FOR_EACH_HELD_TYPE(TRY_HELD_TYPE)
#undef TRY_HELD_TYPE
}

// Calls `use` with bits of the size of an element, and of the size of its parts, which alone are aligned.
template <int Bytes, class Use>
DEVICE void with_size(const GeneralOperand &operand, Use use) {
  if (operand.size == 4) return use(Bits<4>(), Bits<4>());
  if (operand.size == 1) return use(Bits<1>(), Bits<1>());
  if constexpr (Bytes >= 8) {
    if (operand.scalar == C64) return use(Bits<8>(), Bits<4>());
    if (operand.size == 8) return use(Bits<8>(), Bits<8>());
  }
  if constexpr (Bytes >= 16) {
    if (operand.size == 16) return use(Bits<16>(), Bits<8>());
  }
  use(Bits<2>(), Bits<2>());
}

// Some of the arguments' axes.
struct AxisRange {
  int first, count;

  template <class Index>
  static DEVICE int64_t add_offsets(const KernelAxis *axes, const int64_t *strides, int count, Index index) {
    int64_t total = 0;
#pragma unroll 1
    for (; count > 1; count--) total += take_position(index, *axes++) * *strides++;
    return total + index * *strides;
  }

  // Out of line, since a kernel would otherwise have a copy for each element.
  static __device__ __noinline__ int64_t far_offset(const KernelAxis *axes, const int64_t *strides, int count,
                                                    bool is_wide, int64_t index) {
    return is_wide ? add_offsets(axes, strides, count, index)
                   : add_offsets(axes, strides, count, uint32_t(index));
  }

  DEVICE int64_t offset(const GeneralArguments &p, const GeneralOperand &operand, int64_t index) const {
    if (count == 1) return index * operand.strides[first];
    return far_offset(p.axes + first, operand.strides + first, count, p.wide, index);
  }
};

// A Walk says where a thread's elements of one `operand` are: `find<Apart, Count>` gives the addresses of
// some of them, and `is_in_packets` whether each GENERAL_PACKET of them are dense and aligned.
template <int Bytes, int N>
struct Cells {
  static constexpr int PACKETS = N / GENERAL_PACKET, TOGETHER = PACKETS ? GENERAL_PACKET : N;
  Cell<Bytes> items[N];

  template <class Change>
  DEVICE void change(Change change) {
#pragma unroll
    for (Cell<Bytes> &cell : items) cell = Cell<Bytes>::of(change(cell));
  }

  template <bool Store, class Whole, class IsWanted>
  DEVICE void move_packets(char *const *at, IsWanted is_wanted) {
#pragma unroll
    for (int i = 0; i < PACKETS; i++) {
      Neighbours<Whole, GENERAL_PACKET> packet, *address = (decltype(packet) *)at[i];
      if (!Store) packet = *address;
#pragma unroll
      for (int k = 0; k < GENERAL_PACKET; k++) {
        Cell<Bytes> &cell = items[i * GENERAL_PACKET + k];
        if (Store) packet.items[k] = cell.template get<Whole>();
        if (!Store) cell = Cell<Bytes>::of(packet.items[k]);
      }
      if (Store && is_wanted(i * GENERAL_PACKET)) *address = packet;
    }
  }

  template <bool Store, class Whole, class Part, class IsWanted>
  DEVICE void move_elements(char *const *at, int first, IsWanted is_wanted) {
    struct Parts {
      Part parts[sizeof(Whole) / sizeof(Part)];
    };
#pragma unroll
    for (int k = 0; k < TOGETHER; k++) {
      if (!Store) items[first + k] = Cell<Bytes>::of(same_bits<Whole>(*(const Parts *)at[k]));
      if (Store && is_wanted(first + k)) *(Parts *)at[k] = items[first + k].template get<Parts>();
    }
  }

  // Loads or stores the elements' bits. A load reads even those that are not wanted.
  template <bool Store, class Walk, class IsWanted>
  DEVICE void move(const Walk &walk, IsWanted is_wanted) {
    if (PACKETS && walk.is_in_packets()) {
      char *at[N];
      walk.template find<GENERAL_PACKET, PACKETS>(at, 0);
      with_size<Bytes>(walk.operand,
                       [&](auto whole, auto) { move_packets<Store, decltype(whole)>(at, is_wanted); });
      return;
    }
#pragma unroll
    for (int first = 0; first < N; first += TOGETHER) {
      char *at[TOGETHER];
      walk.template find<1, TOGETHER>(at, first);
      with_size<Bytes>(walk.operand, [&](auto whole, auto part) {
        move_elements<Store, decltype(whole), decltype(part)>(at, first, is_wanted);
      });
    }
  }

  // No case takes an input as a type that is narrower, or of an earlier kind.
  template <class From, class To>
  DEVICE void convert(From, To) {
    if constexpr (HeldType<From>::scalar < HeldType<To>::scalar && sizeof(From) <= sizeof(To))
      change([](Cell<Bytes> cell) { return To(cell.template get<From>()); });
  }

  DEVICE void widen(int from, int to) {
    auto read = [&](auto format) {
      change([](Cell<Bytes> cell) { return held(decltype(format)::read(cell.template get<uint32_t>())); });
      from = HeldType<decltype(held(decltype(format)::read(0)))>::scalar;
    };
    if (from == BOOL || from == I8 || from == U8) with_format<1, F64>(from, read);
    if (from == I16 || from == U16 || from == F16 || from == BF16) with_format<2>(from, read);
    if (from == to) return;
    with_held_type<Bytes>(
        from, [&](auto source) { with_held_type<Bytes>(to, [&](auto target) { convert(source, target); }); });
  }

  template <class Walk>
  DEVICE void load(const Walk &walk, int held_as) {
    const GeneralOperand &operand = walk.operand;
    if (operand.mode == MODE_CONSTANT) {
      change([&](Cell<Bytes>) {
        Bits<Bytes> bits;
        memcpy(&bits, operand.constant, Bytes);
        return bits;
      });
      return;
    }
    move<false>(walk, [](int) { return true; });
    if (operand.scalar != held_as) widen(operand.scalar, held_as);
  }
};

// Writes one element of any dtype.
template <class T>
DEVICE void store_as(char *address, int scalar, T value) {
  auto put = [&](auto format) {
    typedef Stored<decltype(format), 1> Storage;
    Storage::put_lane((Bits<Storage::size> *)address, 0, value);
  };
  if (scalar == C64) return put(Pair<float>());
  if (scalar == C128) return put(Pair<double>());
  if constexpr (!is_complex<T>) with_format<0, F64>(scalar, put);
}
} // namespace lua_cuda
