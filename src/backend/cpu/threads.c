// Runs a kernel's threads on the CPU device, a block at a time. One fiber runs thread after thread; only
// when a thread waits at a barrier or a warp function does the next one need a fiber of its own.
#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "backend/cpu/cpu.h"
#include "backend/cpu/hazards.h"
#include "backend/cpu/switch.h"

enum { MAX_THREADS = 1024, WARP = 32, STACK_BYTES = 640 * 1024, GUARD_BYTES = 64 * 1024 };

#define NO_MEMORY_FOR_CHECKS "there is no memory for its checks [CUDA_ERROR_OUT_OF_MEMORY]"

typedef enum { FINISHED, READY, AT_BARRIER, AT_WARP } Progress;

typedef struct {
  Resume resume;
  char *stack;
  bool is_started; // and not left in the middle of a thread
} Fiber;

typedef struct {
  Progress progress;
  Fiber *fiber;
  unsigned index[3], mask, result;
  unsigned long long value, *values;
} Thread;

struct Scheduler {
  CpuContext *context;
  const Launch *launch;
  CpuHost *host;
  Hazards *hazards; // of a checked launch
  Resume resume;
  Fiber *running;
  Thread *current;
  int count, started, waiting;
  bool failed;
  Thread threads[MAX_THREADS];
  Fiber fibers[MAX_THREADS];
};

static void run_threads(Scheduler *scheduler) {
  const Launch *launch = scheduler->launch;
  unsigned *index = scheduler->host->thread, first = (unsigned)scheduler->started;
  unsigned x = first % launch->block[0], y = first / launch->block[0] % launch->block[1];
  unsigned z = first / launch->block[0] / launch->block[1];
  // Another fiber takes over the numbering as soon as a thread here waits.
  for (int next = scheduler->started; next == scheduler->started && next < scheduler->count; next++) {
    scheduler->started++;
    scheduler->current = &scheduler->threads[next];
    index[0] = x;
    index[1] = y;
    index[2] = z;
    launch->function->entry(scheduler->host->arguments);
    if (scheduler->hazards) hazards_end_turn(scheduler->hazards);
    if (++x < launch->block[0]) continue;
    x = 0;
    y = y + 1 < launch->block[1] ? y + 1 : 0;
    z += y == 0;
  }
}

static _Thread_local Scheduler *starting;

static void fiber_main(void) {
  Scheduler *scheduler = starting;
  Fiber *fiber = scheduler->running;
  for (;;) {
    run_threads(scheduler);
    switch_to(&fiber->resume, &scheduler->resume);
  }
}

static bool make_stack(Fiber *fiber) {
  char *stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (stack == MAP_FAILED) return false;
  mprotect(stack, GUARD_BYTES, PROT_NONE);
  fiber->stack = stack;
  fiber->is_started = false;
  return true;
}

static void start_fiber(Scheduler *scheduler, Fiber *fiber) {
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = (stack_t){.ss_sp = fiber->stack, .ss_size = STACK_BYTES};
  makecontext(&context, fiber_main, 0);
  fiber->is_started = true;
  starting = scheduler;
  switch_to_new(&scheduler->resume, &context);
}

static void run_fiber(Scheduler *scheduler, Fiber *fiber) {
  scheduler->running = fiber;
  scheduler->host->stack_top = fiber->stack + STACK_BYTES;
  if (fiber->is_started)
    switch_to(&scheduler->resume, &fiber->resume);
  else
    start_fiber(scheduler, fiber);
}

static void drop_fibers(Scheduler *scheduler) {
  for (Fiber *fiber = scheduler->fibers; fiber < scheduler->fibers + MAX_THREADS && fiber->stack; fiber++) {
    munmap(fiber->stack, STACK_BYTES);
    fiber->stack = NULL;
  }
  memset(scheduler->threads, 0, sizeof scheduler->threads);
}

static unsigned wait_as(Scheduler *scheduler, Progress progress) {
  Thread *thread = scheduler->current;
  if (scheduler->hazards) hazards_end_turn(scheduler->hazards);
  thread->progress = progress;
  thread->fiber = scheduler->running;
  memcpy(thread->index, scheduler->host->thread, sizeof thread->index);
  scheduler->waiting++;
  switch_to(&thread->fiber->resume, &scheduler->resume);
  return thread->result;
}

static int barrier(void *shared, int vote) {
  ((Scheduler *)shared)->current->value = (unsigned)vote;
  return (int)wait_as(shared, AT_BARRIER);
}

static unsigned exchange(void *shared, unsigned mask, unsigned long long value, unsigned long long *values) {
  Thread *thread = ((Scheduler *)shared)->current;
  thread->mask = mask;
  thread->value = value;
  thread->values = values;
  return wait_as(shared, AT_WARP);
}

static void fault(void *shared, CpuFault kind, const char *reason) {
  static const char *const names[] = {"LAUNCH_FAILED", "ASSERT", "ILLEGAL_ADDRESS"};
  Scheduler *scheduler = shared;
  CpuContext *cpu = scheduler->context;
  snprintf(cpu->fault, sizeof cpu->fault,
           "cpu:%d is lost, and the process must restart to use it: %.80s failed: %.300s [CUDA_ERROR_%s]",
           cpu->id, scheduler->launch->label, reason, names[kind]);
  cpu->base.lost = cpu->fault;
  scheduler->failed = true;
  switch_for_good(&scheduler->resume);
}

static void end_thread(void *shared, int ends_launch) {
  Scheduler *scheduler = shared;
  hazards_end_turn(scheduler->hazards);
  scheduler->running->is_started = false;
  scheduler->failed = ends_launch;
  switch_for_good(&scheduler->resume);
}

// Frees the lanes that wait with the same mask as `lane`, if all that it names have come or finished.
// It gives a bit for each.
static unsigned release_lanes(Thread *warp, int lanes, int lane) {
  unsigned mask = warp[lane].mask, present = 0;
  unsigned long long values[WARP];
  for (int i = 0; i < lanes; i++) {
    values[i] = warp[i].value;
    if (warp[i].progress == AT_WARP && warp[i].mask == mask)
      present |= 1U << i;
    else if (mask >> i & 1 && warp[i].progress != FINISHED)
      return 0;
  }
  for (int i = 0; i < lanes; i++) {
    if (!(present >> i & 1)) continue;
    memcpy(warp[i].values, values, (size_t)lanes * sizeof *values);
    warp[i].result = present;
    warp[i].progress = READY;
  }
  return present;
}

// Threads that have finished count as arrived, as on a GPU.
static bool release_waiters(Scheduler *scheduler) {
  Thread *threads = scheduler->threads;
  bool released = false, warps_wait = false;
  unsigned votes = 0;
  for (int i = 0; i < scheduler->count; i++) {
    if (threads[i].progress == AT_BARRIER) votes += (unsigned)threads[i].value;
    if (threads[i].progress != AT_WARP) continue;
    warps_wait = true;
    int first = i - i % WARP;
    unsigned lanes = release_lanes(threads + first, (int)min64(WARP, scheduler->count - first), i - first);
    if (lanes && scheduler->hazards) hazards_meet(scheduler->hazards, first, lanes);
    released = released || lanes;
  }
  if (warps_wait) return released;
  if (scheduler->hazards) hazards_pass_barrier(scheduler->hazards);
  for (int i = 0; i < scheduler->count; i++) {
    if (threads[i].progress != AT_BARRIER) continue;
    threads[i].progress = READY;
    threads[i].result = votes;
  }
  return true;
}

static void stop(Scheduler *scheduler, const char *problem) {
  cpu_report(scheduler->context, scheduler->launch->label, problem);
  scheduler->failed = true;
}

static void note_event(void *shared, const CpuEvent *event) {
  Scheduler *scheduler = shared;
  if (hazards_note(scheduler->hazards, (int)(scheduler->current - scheduler->threads), event)) return;
  stop(scheduler, NO_MEMORY_FOR_CHECKS);
  switch_for_good(&scheduler->resume);
}

static void run_block(Scheduler *scheduler) {
  const unsigned *block = scheduler->host->block, *grid = scheduler->launch->grid;
  if (scheduler->hazards)
    hazards_start_block(scheduler->hazards, ((int64_t)block[2] * grid[1] + block[1]) * grid[0] + block[0]);
  scheduler->started = scheduler->waiting = 0;
  for (Fiber *fiber = scheduler->fibers; scheduler->started < scheduler->count && !scheduler->failed;
       fiber++) {
    if (fiber->stack || make_stack(fiber))
      run_fiber(scheduler, fiber);
    else
      stop(scheduler, "there is no memory for its threads [CUDA_ERROR_OUT_OF_MEMORY]");
  }
  while (scheduler->waiting && !scheduler->failed) {
    if (!release_waiters(scheduler))
      stop(scheduler,
           "a barrier cannot complete, because a warp function waits for lanes that are "
           "waiting elsewhere [CUDA_ERROR_LAUNCH_FAILED]");
    for (Thread *thread = scheduler->threads;
         thread < scheduler->threads + scheduler->count && !scheduler->failed; thread++) {
      if (thread->progress != READY) continue;
      thread->progress = FINISHED; // unless it waits again
      scheduler->waiting--;
      scheduler->current = thread;
      memcpy(scheduler->host->thread, thread->index, sizeof thread->index);
      run_fiber(scheduler, thread->fiber);
    }
  }
}

static void set_rounding(CpuRounding mode) {
  static const int MODES[] = {[CPU_ROUND_TO_NEAREST] = FE_TONEAREST,
                              [CPU_ROUND_DOWN] = FE_DOWNWARD,
                              [CPU_ROUND_UP] = FE_UPWARD,
                              [CPU_ROUND_TO_ZERO] = FE_TOWARDZERO};
  fesetround(MODES[mode]);
}

void cpu_launch(CpuContext *context, const Launch *launch) {
  if (!context->scheduler) context->scheduler = calloc(1, sizeof(Scheduler));
  Scheduler *scheduler = context->scheduler;
  if (!scheduler) {
    cpu_report(context, launch->label, "out of host memory [CUDA_ERROR_OUT_OF_MEMORY]");
    return;
  }
  // A checked kernel may read its arguments. Those in the queue lie among the buffers, where a read past a
  // buffer could reach them unnoticed, so the kernel gets a copy on the stack.
  _Alignas(max_align_t) char arguments[launch->argument_bytes + 1];
  if (launch->argument_bytes) memcpy(arguments, launch->arguments, launch->argument_bytes);
  CpuHost *host = launch->function->host;
  *host = (CpuHost){.scheduler = scheduler,
                    .barrier = barrier,
                    .exchange = exchange,
                    .fault = fault,
                    .set_rounding = set_rounding,
                    .texture_read = cpu_texture_read,
                    .texture_fetch = cpu_texture_fetch,
                    .surface_address = cpu_surface_address,
                    .arguments = arguments,
                    .argument_bytes = launch->argument_bytes,
                    .note_event = note_event,
                    .end_thread = end_thread};
  memcpy(host->block_size, launch->block, sizeof launch->block);
  memcpy(host->grid_size, launch->grid, sizeof launch->grid);
  scheduler->context = context;
  scheduler->launch = launch;
  scheduler->host = host;
  scheduler->count = (int)(launch->block[0] * launch->block[1] * launch->block[2]);
  scheduler->failed = false;
  CpuHazard *hazard = launch->function->hazard;
  scheduler->hazards = hazard ? hazards_create(hazard, scheduler->count) : NULL;
  if (hazard && !scheduler->hazards) stop(scheduler, NO_MEMORY_FOR_CHECKS);
  unsigned *block = host->block;
  cpu_watch_faults(host);
  for (block[2] = 0; block[2] < launch->grid[2] && !scheduler->failed; block[2]++)
    for (block[1] = 0; block[1] < launch->grid[1] && !scheduler->failed; block[1]++)
      for (block[0] = 0; block[0] < launch->grid[0] && !scheduler->failed; block[0]++) run_block(scheduler);
  cpu_watch_faults(NULL);
  hazards_destroy(scheduler->hazards);
  host->scheduler = NULL;
  if (scheduler->failed) drop_fibers(scheduler); // they stopped in the middle of threads
}

void cpu_scheduler_destroy(Scheduler *scheduler) {
  if (scheduler) drop_fibers(scheduler);
  free(scheduler);
}
