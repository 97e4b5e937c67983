// Threads run one at a time, in turns, and each byte of shared memory remembers its last write and two reads.
// Two accesses race if they are by different threads, one is a write, and nothing orders them. Order comes
// from a barrier; from warp functions, which a vector clock for each thread follows; or from a fence after
// the first access and an atomic before the second, as in a lock.
//
// The compiler reports `s[i] += 1` as a read alone, and reports a store before it happens. So writes are
// judged when a turn ends, by comparing the bytes that it touched. That also excuses threads that all store
// the same value.
//
// For example, thread 0 reads s[1] in turn 1, and thread 1 writes it in turn 2. The read finds the byte
// unwritten, which is noted. When turn 2 ends, the write finds a read of another thread that is later than
// the last barrier, and that race takes the place of the note.
#include "backend/cpu/hazards.h"

#include <stdlib.h>
#include <string.h>

enum { WARP = 32, SITES = 4096 };

typedef struct {
  uint64_t turn;
  uint16_t thread, site, bytes;
  uint8_t deed, start; // the access started so many bytes before this one
} Access;

typedef struct Byte {
  Access write, reads[2]; // the reads are the latest, and the latest of another thread
  Access touch;           // the last of the present turn, or its last write
  char before;            // the value when that turn first touched it
  const char *address;
  int64_t offset;
  struct Byte *next_touched;
} Byte;

typedef struct {
  uint64_t met[WARP];               // the turn up to which each lane's accesses come before this thread's
  uint64_t fenced, updated, waited; // the turns of its last fence, atomic and barrier
  int barrier_line;
  CpuSite barrier_site;
} ThreadState;

struct Hazards {
  CpuHazard *found;
  int64_t block;
  uint64_t turn, block_turn, barrier_turn; // the present one, and the last before each of those
  Byte *bytes, *touched;
  CpuSite sites[SITES]; // a hash table, whose first stands for those that do not fit
  int thread_count;
  ThreadState threads[];
};

Hazards *hazards_create(CpuHazard *found, int threads) {
  Hazards *hazards = calloc(1, sizeof *hazards + (size_t)threads * sizeof(ThreadState));
  if (!hazards) return NULL;
  hazards->found = found;
  hazards->thread_count = threads;
  return hazards;
}

void hazards_destroy(Hazards *hazards) {
  if (hazards) free(hazards->bytes);
  free(hazards);
}

void hazards_start_block(Hazards *hazards, int64_t block) {
  hazards->block = block;
  hazards->block_turn = hazards->barrier_turn = hazards->turn++;
}

static uint16_t number_site(Hazards *hazards, const CpuSite *site) {
  uint64_t hash = 0;
  for (int i = 0; i < CPU_CALLS; i++) hash = (hash + (uintptr_t)site->calls[i]) * 0x9e3779b97f4a7c15;
  for (uint64_t probe = 0; probe < 16; probe++) {
    uint16_t number = (uint16_t)(1 + ((hash >> 32) + probe) % (SITES - 1));
    if (!hazards->sites[number].calls[0]) hazards->sites[number] = *site;
    if (memcmp(&hazards->sites[number], site, sizeof *site) == 0) return number;
  }
  return 0;
}

// An unwritten read is often the first sign of something else in its block, which says more.
static bool claim(Hazards *hazards, CpuHazardKind kind) {
  CpuHazard *found = hazards->found;
  bool replaces = found->kind == CPU_UNWRITTEN && kind != CPU_UNWRITTEN && found->block == hazards->block;
  if (found->kind != CPU_NO_HAZARD && !replaces) return false;
  found->kind = kind;
  found->block = hazards->block;
  return true;
}

static void report(Hazards *hazards, CpuHazardKind kind, const Byte *byte, Access later, Access earlier) {
  if (!claim(hazards, kind)) return;
  CpuHazard *found = hazards->found;
  found->offset = byte->offset - later.start;
  found->bytes = later.bytes;
  for (int i = 0; i < 2; i++) {
    Access access = i == 0 ? later : earlier;
    found->parties[i].thread = access.thread;
    found->parties[i].deed = access.deed;
    found->parties[i].site = hazards->sites[access.site];
  }
}

static bool is_ordered(const Hazards *hazards, Access earlier, int thread) {
  const ThreadState *own = &hazards->threads[thread];
  if (earlier.turn <= hazards->barrier_turn || earlier.thread == thread) return true;
  if (earlier.thread / WARP == thread / WARP && earlier.turn <= own->met[earlier.thread % WARP]) return true;
  return earlier.turn <= hazards->threads[earlier.thread].fenced && earlier.turn < own->updated;
}

static bool can_race(CpuDeed a, CpuDeed b) {
  if (a == CPU_WRITES || b == CPU_WRITES) return true;
  return (a == CPU_READS && b == CPU_UPDATES) || (a == CPU_UPDATES && b == CPU_READS);
}

static void judge(Hazards *hazards, const Byte *byte, Access later, Access earlier) {
  if (can_race(later.deed, earlier.deed) && !is_ordered(hazards, earlier, later.thread))
    report(hazards, CPU_RACE, byte, later, earlier);
}

static bool is_written(const Hazards *hazards, const Byte *byte) {
  return byte->write.turn > hazards->block_turn;
}

static void judge_write(Hazards *hazards, const Byte *byte, Access write) {
  judge(hazards, byte, write, byte->write);
  for (int i = 0; i < 2; i++) judge(hazards, byte, write, byte->reads[i]);
}

void hazards_end_turn(Hazards *hazards) {
  for (Byte *byte = hazards->touched; byte; byte = byte->next_touched) {
    bool has_changed = *byte->address != byte->before;
    if (has_changed) byte->touch.deed = CPU_WRITES;
    if (byte->touch.deed != CPU_WRITES) continue;
    if (has_changed || !is_written(hazards, byte)) judge_write(hazards, byte, byte->touch);
    byte->write = byte->touch;
  }
  hazards->touched = NULL;
  hazards->turn++;
}

// Gives whether the byte has a value.
static bool touch(Hazards *hazards, Byte *byte, Access access) {
  if (byte->touch.turn != hazards->turn) {
    byte->before = *byte->address;
    byte->touch = access;
    byte->next_touched = hazards->touched;
    hazards->touched = byte;
  }
  if (access.deed == CPU_READS && byte->touch.deed == CPU_WRITES) return true;
  byte->touch = access;
  if (access.deed == CPU_WRITES) return true;
  judge(hazards, byte, access, byte->write);
  if (byte->reads[0].thread != access.thread) byte->reads[1] = byte->reads[0];
  byte->reads[0] = access;
  return is_written(hazards, byte);
}

static bool update(Hazards *hazards, Byte *byte, Access access) {
  bool had_value = is_written(hazards, byte);
  judge_write(hazards, byte, access);
  byte->write = access;
  return had_value || access.deed == CPU_EXCHANGES;
}

// A copy of a struct reads its padding too, so a read counts as unwritten only if all its bytes are.
static void note_access(Hazards *hazards, int thread, const CpuEvent *event) {
  Access access = {hazards->turn,
                   (uint16_t)thread,
                   number_site(hazards, &event->site),
                   (uint16_t)min64(event->bytes, UINT16_MAX),
                   (uint8_t)event->deed,
                   0};
  Byte *first = hazards->bytes + event->number;
  bool is_atomic = event->deed != CPU_READS && event->deed != CPU_WRITES,
       has_value = event->counts_as_written;
  for (int64_t i = 0; i < event->bytes; i++) {
    Access part = access;
    part.start = (uint8_t)min64(i, UINT8_MAX);
    first[i].address = event->address + i;
    first[i].offset = event->offset + i;
    has_value |= is_atomic ? update(hazards, &first[i], part) : touch(hazards, &first[i], part);
  }
  if (!has_value) report(hazards, CPU_UNWRITTEN, first, access, access);
}

bool hazards_note(Hazards *hazards, int thread, const CpuEvent *event) {
  ThreadState *own = &hazards->threads[thread];
  if (event->deed == CPU_WAITS) {
    own->waited = hazards->turn;
    own->barrier_line = event->line;
    own->barrier_site = event->site;
  } else if (event->deed == CPU_FENCES) {
    own->fenced = hazards->turn;
    hazards_end_turn(hazards);
  } else if (event->deed != CPU_READS && event->deed != CPU_WRITES) {
    hazards_end_turn(hazards);
    own->updated = hazards->turn;
  }
  if (!event->address) return true;
  if (!hazards->bytes) hazards->bytes = calloc((size_t)event->shared_bytes, sizeof(Byte));
  if (hazards->bytes) note_access(hazards, thread, event);
  return hazards->bytes != NULL;
}

void hazards_meet(Hazards *hazards, int first, unsigned lanes) {
  uint64_t met[WARP] = {0};
  for (unsigned rest = lanes; rest; rest &= rest - 1) {
    const uint64_t *own = hazards->threads[first + __builtin_ctz(rest)].met;
    for (int i = 0; i < WARP; i++)
      met[i] = lanes >> i & 1 ? hazards->turn : (uint64_t)max64((int64_t)met[i], (int64_t)own[i]);
  }
  for (unsigned rest = lanes; rest; rest &= rest - 1)
    memcpy(hazards->threads[first + __builtin_ctz(rest)].met, met, sizeof met);
  hazards->turn++;
}

// Barriers are told apart by their lines, since the compiler may copy one or merge two.
void hazards_pass_barrier(Hazards *hazards) {
  const ThreadState *threads = hazards->threads;
  int first = 0;
  while (first < hazards->thread_count - 1 && threads[first].waited <= hazards->barrier_turn) first++;
  for (int other = 0; other < hazards->thread_count; other++) {
    bool waits = threads[other].waited > hazards->barrier_turn;
    if (waits ? threads[other].barrier_line == threads[first].barrier_line : hazards->found->allows_returns)
      continue;
    if (!claim(hazards, waits ? CPU_OTHER_BARRIER : CPU_SKIPPED_BARRIER)) break;
    for (int i = 0; i < 2; i++) {
      int thread = i == 0 ? first : other;
      hazards->found->parties[i].thread = thread;
      hazards->found->parties[i].line = threads[thread].barrier_line;
      hazards->found->parties[i].site = threads[thread].barrier_site;
    }
  }
  hazards->barrier_turn = hazards->turn++;
}
