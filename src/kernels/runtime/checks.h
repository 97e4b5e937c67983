// The part of a checked kernel that judges an access, and notes the first bad one. kernels/checks/ranges.lua
// fills these structs, and report.lua reads the bad access.
#pragma once

namespace lua_cuda {
namespace checks {
typedef unsigned long long Address;

// After so many, threads are ended: a loop that waits for a value would else read zeros for ever.
constexpr unsigned MOST_BAD_ACCESSES = 65536;
constexpr int FRAMES = 8, LIKELY = 4;

struct Range {
  Address low, bytes;
  struct {
    Address reciprocal;   // 2^64 / pitch, rounded down; dividing would take a GPU many registers
    Address pitch, width; // only the first `width` bytes of each `pitch` belong; 0 if all do
  } rows[2];              // slices, then their rows
  Address reached_by; // a bit for each parameter whose pointer may lead here. In shared memory, whether some
                      // writes are unseen
};

struct BadAccess {
  Address thread; // counted through the grid; all ones if there was no bad access
  Address address;
  unsigned bytes, alignment, count, lock;
  unsigned site;          // on a GPU the number of the access, and on the CPU device its kind
  unsigned is_shared;     // for certain
  Address shared_start;   // of the dynamic part
  Address frames[FRAMES]; // on the CPU device, the calls that led to it
};

struct State {
  // For a GPU's tests in line: the starts and ends of some arguments, and of shared memory.
  alignas(16) Address likely[LIKELY + 1][2];
  const Range *ranges; // of the arguments, of shared memory, and then the others in order and apart
  unsigned arguments, shared, others, unused;
  BadAccess bad_access;
  Address heap_low, heap_high; // round all that this code has had from malloc
};

static __device__ __forceinline__ bool holds(const Range &range, Address address, Address bytes) {
  Address offset = address - range.low;
  if (offset >= range.bytes || bytes > range.bytes - offset) return false;
#pragma unroll 1
  for (const auto &row : range.rows) {
    if (!row.pitch) continue;
    offset -= __umul64hi(offset, row.reciprocal) * row.pitch;
    if (offset >= row.pitch) offset -= row.pitch;
    if (offset + bytes > row.width) return false;
  }
  return true;
}

static __device__ __forceinline__ bool is_in_arguments(const State &state, Address address, Address bytes,
                                                       Address parameters) {
#pragma unroll 1
  for (const Range *range = state.ranges; range < state.ranges + state.arguments; range++)
    if (holds(*range, address, bytes) && range->reached_by & parameters) return true;
  return false;
}

static __device__ __forceinline__ bool is_in_shared(const State &state, Address offset, Address bytes) {
  const Range *first = state.ranges + state.arguments;
#pragma unroll 1
  for (const Range *range = first; range < first + state.shared; range++)
    if (holds(*range, offset, bytes)) return true;
  return false;
}

static __device__ __forceinline__ bool is_in_others(const State &state, Address address, Address bytes) {
  const Range *first = state.ranges + state.arguments + state.shared;
  unsigned count = state.others;
  while (count > 1) {
    if (first[count / 2].low <= address) first += count / 2;
    count -= count / 2;
  }
  if (count && holds(*first, address, bytes)) return true;
  const volatile State &changing = state;
  Address high = changing.heap_high;
  return address < high && bytes <= high - address && address >= changing.heap_low;
}

static __device__ __forceinline__ Address thread_number() {
  Address block = (Address(blockIdx.z) * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  return block * 1024 + (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}
} // namespace checks
} // namespace lua_cuda
