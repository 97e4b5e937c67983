// The thread that runs the CPU device's work while the script goes on: for event loops, for messages between
// ranks, and at the prompt, where Ctrl-C leaves a command running as it does on a GPU.
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "backend/cpu/cpu.h"
#include "base/interrupt.h"

struct Runner {
  pthread_t thread;
  Context *context;
  pthread_mutex_t lock;
  pthread_cond_t changed;
  Entry *first, *unfinished, *last; // those before `unfinished` are ready to be taken back
  uint64_t finished;
  bool is_ending;
};

static void accept_faults(void) {
  sigset_t faults; // faults.c handles them
  sigemptyset(&faults);
  sigaddset(&faults, SIGSEGV);
  sigaddset(&faults, SIGBUS);
  sigaddset(&faults, SIGFPE);
  pthread_sigmask(SIG_UNBLOCK, &faults, NULL);
}

static void run_next(Runner *runner) {
  Entry *entry = runner->unfinished;
  pthread_mutex_unlock(&runner->lock);
  if (!runner->context->lost) cpu_execute(runner->context, &entry->command);
  pthread_mutex_lock(&runner->lock);
  if (entry->command.kind == COMMAND_RECORD) {
    entry->signal->time = clock_ms();
    if (entry->signal->descriptor >= 0) eventfd_write(entry->signal->descriptor, 1);
  }
  runner->unfinished = entry->next;
  runner->finished++;
  pthread_cond_broadcast(&runner->changed);
}

static void *run(void *shared) {
  Runner *runner = shared;
  accept_faults();
  pthread_mutex_lock(&runner->lock);
  while (runner->unfinished || !runner->is_ending) {
    if (runner->unfinished)
      run_next(runner);
    else
      pthread_cond_wait(&runner->changed, &runner->lock);
  }
  pthread_mutex_unlock(&runner->lock);
  return NULL;
}

Runner *cpu_runner_create(Context *context) {
  Runner *runner = malloc(sizeof *runner);
  if (!runner) return NULL;
  *runner =
      (Runner){.context = context, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
  if (thread_start(&runner->thread, run, runner) == 0) return runner;
  free(runner);
  return NULL;
}

void cpu_runner_add(Runner *runner, Entry *entry) {
  entry->next = NULL;
  pthread_mutex_lock(&runner->lock);
  *(runner->first ? &runner->last->next : &runner->first) = entry;
  runner->last = entry;
  if (!runner->unfinished) runner->unfinished = entry;
  pthread_cond_broadcast(&runner->changed);
  pthread_mutex_unlock(&runner->lock);
}

// A signal does not end a wait for a condition, so the wait ends by itself to look for Ctrl-C.
void cpu_runner_wait(Runner *runner, uint64_t ticket) {
  enum { PATIENCE_MICROSECONDS = 20000 };
  pthread_mutex_lock(&runner->lock);
  while (runner->finished < ticket && !is_interrupted())
    condition_wait_for(&runner->changed, &runner->lock, PATIENCE_MICROSECONDS);
  pthread_mutex_unlock(&runner->lock);
}

Entry *cpu_runner_take_finished(Runner *runner) {
  pthread_mutex_lock(&runner->lock);
  Entry *entry = runner->first == runner->unfinished ? NULL : runner->first;
  if (entry) runner->first = entry->next;
  pthread_mutex_unlock(&runner->lock);
  return entry;
}

bool cpu_runner_watch(Runner *runner, Signal *signal, int descriptor) {
  pthread_mutex_lock(&runner->lock);
  signal->descriptor = descriptor;
  bool is_ahead = runner->finished < signal->ticket;
  pthread_mutex_unlock(&runner->lock);
  return is_ahead;
}

void cpu_runner_stop(Runner *runner) {
  pthread_mutex_lock(&runner->lock);
  runner->is_ending = true;
  pthread_cond_broadcast(&runner->changed);
  pthread_mutex_unlock(&runner->lock);
  pthread_join(runner->thread, NULL);
}
