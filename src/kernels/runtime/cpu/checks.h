// What a checked kernel calls on the CPU device. The compiler's sanitizers put a call before each access, and
// we define what they call. Such a call cannot skip the access and go on, so a bad access ends the thread.
#pragma once

#define LUA_CUDA_HOOK extern "C" __attribute__((__used__, __visibility__("hidden"))) LUA_CUDA_UNCHECKED

extern "C" {
int backtrace(void **, int);
void *__real_malloc(size_t), *__real__Znwm(size_t), *__real__Znam(size_t); // the last two are `new`
void *__real_memcpy(void *, const void *, size_t), *__real_memset(void *, int, size_t);
extern __thread char lua_cuda_shared[];
__attribute__((visibility("default"), used)) lua_cuda::CpuHazard lua_cuda_hazard;
}

// The functions that judge an access must not be checked themselves.
#pragma push_macro("__forceinline__")
#undef __forceinline__
#define __forceinline__ inline LUA_CUDA_UNCHECKED
#include "checks.h"
#pragma pop_macro("__forceinline__")

namespace lua_cuda {
namespace checks {
enum Kind { READ, WRITE, OVERRAN_LOCAL };

static State state;
// The compiler pads variables, and lists them with both sizes.
static void *padded;
static long padded_count;
// The alignment check comes first, and cannot tell a read from a write, so the access itself reports it.
static Address misaligned_at;
static unsigned wanted_alignment, accesses_since;

LUA_CUDA_UNCHECKED static void note_bad_access(Address address, Address bytes, unsigned alignment,
                                               Kind kind) {
  BadAccess &bad_access = state.bad_access;
  Address thread = thread_number();
  if (thread < bad_access.thread) {
    bad_access = {thread,         address, unsigned(bytes),         alignment, bad_access.count, 0,
                  unsigned(kind), 0,       Address(lua_cuda_shared)};
    backtrace((void **)bad_access.frames, FRAMES);
  }
  wanted_alignment = 0;
  lua_cuda_host.end_thread(lua_cuda_host.scheduler, ++bad_access.count >= MOST_BAD_ACCESSES);
}

LUA_CUDA_UNCHECKED static inline bool is_within(Address address, Address bytes, const void *low,
                                                Address size) {
  return address - Address(low) < size && bytes <= size - (address - Address(low));
}

LUA_CUDA_UNCHECKED static inline bool belongs_to_thread(Address address, Address bytes) {
  const CpuHost &host = lua_cuda_host;
  const char *frame = (const char *)__builtin_frame_address(0);
  return is_within(address, bytes, &host, sizeof host) ||
         is_within(address, bytes, frame, host.stack_top - frame) ||
         is_within(address, bytes, host.arguments, host.argument_bytes) ||
         is_within(address, bytes, host.texel, host.texel_bytes);
}

// Checked code keeps its frame pointers, and the hook's own frame starts the chain.
LUA_CUDA_UNCHECKED static void note_event(CpuEvent event, const void *hooks_frame) {
  const void *const *frame = (const void *const *)hooks_frame;
  for (const void *&call : event.site.calls) {
    call = frame[1];
    if (frame[0] <= frame || frame[0] >= lua_cuda_host.stack_top - 2 * sizeof *frame) break;
    frame = (const void *const *)frame[0];
  }
  lua_cuda_host.note_event(lua_cuda_host.scheduler, &event);
}

// Gives whether the bytes are in shared memory, and if so completes the event.
LUA_CUDA_UNCHECKED static bool place_in_shared(CpuEvent &event, Address address) {
  Address offset = address - Address(lua_cuda_shared);
  const Range *first = state.ranges + state.arguments;
  for (const Range *range = first; range < first + state.shared; range++) {
    if (holds(*range, offset, event.bytes)) {
      event.address = (const char *)address;
      event.offset = offset;
      event.counts_as_written = range->reached_by;
      event.number = event.shared_bytes + offset - range->low;
    }
    event.shared_bytes += range->bytes;
  }
  return event.address;
}

LUA_CUDA_UNCHECKED __noinline__ static void check(Address address, Address bytes, CpuDeed deed,
                                                  const void *frame) {
  unsigned alignment = address - misaligned_at < wanted_alignment ? wanted_alignment : 0;
  if (wanted_alignment && ++accesses_since == 2) wanted_alignment = 0; // a copy is two accesses
  if (bytes == 0 || !lua_cuda_host.scheduler || belongs_to_thread(address, bytes)) return;
  Kind kind = deed == CPU_READS ? READ : WRITE;
  if (alignment) note_bad_access(misaligned_at, alignment, alignment, kind);
  bool is_plain = deed == CPU_READS || deed == CPU_WRITES;
  if (is_plain && is_in_arguments(state, address, bytes, ~0ULL)) return;
  CpuEvent event = {deed, {}, nullptr, (long long)bytes};
  if (!place_in_shared(event, address) && !is_in_arguments(state, address, bytes, ~0ULL) &&
      !is_in_others(state, address, bytes))
    note_bad_access(address, bytes, 1, kind);
  if (event.address || !is_plain) note_event(event, frame);
}

struct TypeMismatch {
  const char *file;
  unsigned line, column;
  const void *type;
  unsigned char log_alignment, kind;
};

LUA_CUDA_UNCHECKED static void *note_block(void *block, size_t bytes) {
  if (block && Address(block) < state.heap_low) state.heap_low = Address(block);
  if (block && Address(block) + bytes > state.heap_high) state.heap_high = Address(block) + bytes;
  return block;
}
} // namespace checks

#define LUA_CUDA_CHECK(address, bytes, deed) \
  checks::check(checks::Address(address), bytes, deed, __builtin_frame_address(0))

LUA_CUDA_HOOK void lua_cuda_will(CpuDeed deed, const void *address, size_t bytes_or_line) {
  using namespace checks;
  if (deed == CPU_WAITS || deed == CPU_FENCES) {
    CpuEvent event = {deed};
    event.line = int(bytes_or_line);
    note_event(event, __builtin_frame_address(0));
    return;
  }
  size_t bytes = bytes_or_line;
  if (Address(address) % bytes) note_bad_access(Address(address), bytes, unsigned(bytes), WRITE);
  LUA_CUDA_CHECK(address, bytes, deed);
}

#define LUA_CUDA_ACCESS(size, parameters, bytes)                                                           \
  LUA_CUDA_HOOK void __asan_load##size##_noabort parameters { LUA_CUDA_CHECK(address, bytes, CPU_READS); } \
  LUA_CUDA_HOOK void __asan_store##size##_noabort parameters { LUA_CUDA_CHECK(address, bytes, CPU_WRITES); }
LUA_CUDA_ACCESS(1, (void *address), 1)
LUA_CUDA_ACCESS(2, (void *address), 2)
LUA_CUDA_ACCESS(4, (void *address), 4)
LUA_CUDA_ACCESS(8, (void *address), 8)
LUA_CUDA_ACCESS(16, (void *address), 16)
LUA_CUDA_ACCESS(N, (void *address, long bytes), bytes)

// A GPU moves 16 bytes at most.
LUA_CUDA_HOOK void __ubsan_handle_type_mismatch_v1(void *described, void *pointer) {
  unsigned alignment = 1U << ((checks::TypeMismatch *)described)->log_alignment;
  alignment = alignment < 16 ? alignment : 16;
  checks::accesses_since = 0;
  checks::misaligned_at = checks::Address(pointer);
  checks::wanted_alignment = checks::misaligned_at % alignment ? alignment : 0;
}

LUA_CUDA_HOOK void __ubsan_handle_alignment_assumption() {} // The access itself is checked.
LUA_CUDA_HOOK void __stack_chk_fail() { checks::note_bad_access(0, 0, 1, checks::OVERRAN_LOCAL); }
LUA_CUDA_HOOK void __asan_handle_no_return() {}
LUA_CUDA_HOOK void __asan_register_globals(void *list, long count) {
  checks::padded = list;
  checks::padded_count = count;
}
LUA_CUDA_HOOK void __asan_unregister_globals(void *, long) {}
LUA_CUDA_HOOK void __asan_before_dynamic_init(const void *) {}
LUA_CUDA_HOOK void __asan_after_dynamic_init() {}

// The linker sends the kernel's calls here.
LUA_CUDA_HOOK void *__wrap_malloc(size_t bytes) { return checks::note_block(__real_malloc(bytes), bytes); }
LUA_CUDA_HOOK void *__wrap__Znwm(size_t bytes) { return checks::note_block(__real__Znwm(bytes), bytes); }
LUA_CUDA_HOOK void *__wrap__Znam(size_t bytes) { return checks::note_block(__real__Znam(bytes), bytes); }
LUA_CUDA_HOOK void *__wrap_memcpy(void *to, const void *from, size_t bytes) {
  LUA_CUDA_CHECK(from, bytes, CPU_READS);
  LUA_CUDA_CHECK(to, bytes, CPU_WRITES);
  return __real_memcpy(to, from, bytes);
}
LUA_CUDA_HOOK void *__wrap_memset(void *to, int value, size_t bytes) {
  LUA_CUDA_CHECK(to, bytes, CPU_WRITES);
  return __real_memset(to, value, bytes);
}
} // namespace lua_cuda

LUA_CUDA_EXPORT void *lua_cuda_checks() { return &lua_cuda::checks::state; }
LUA_CUDA_EXPORT void *lua_cuda_hazard_address() { return &lua_cuda_hazard; }
LUA_CUDA_EXPORT void *lua_cuda_padded() { return lua_cuda::checks::padded; }
LUA_CUDA_EXPORT void *lua_cuda_padded_count() { return &lua_cuda::checks::padded_count; }
LUA_CUDA_EXPORT void *lua_cuda_host_address() { return &lua_cuda_host; }

// No array is as large, so each has a gap after it.
#undef LUA_CUDA_SHARED_ALIGNMENT
#define LUA_CUDA_SHARED_ALIGNMENT 65536
#undef __shared__
#define __shared__ thread_local __attribute__((__aligned__(LUA_CUDA_SHARED_ALIGNMENT)))
