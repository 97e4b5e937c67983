// At the prompt the CPU device's long commands run on a thread of their own, so that Ctrl-C can leave one
// running, as it does on a GPU.
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

#include "backend/cpu/cpu.h"
#include "base/interrupt.h"

struct Runner {
  pthread_t thread;
  Context *context;
  const Command *command; // NULL ends the thread
  sem_t started, finished;
};

static void *run(void *shared) {
  Runner *runner = shared;
  sigset_t faults; // faults.c handles them
  sigemptyset(&faults);
  sigaddset(&faults, SIGSEGV);
  sigaddset(&faults, SIGBUS);
  sigaddset(&faults, SIGFPE);
  pthread_sigmask(SIG_UNBLOCK, &faults, NULL);
  for (;;) {
    while (sem_wait(&runner->started) != 0) continue;
    if (!runner->command) return NULL;
    cpu_execute(runner->context, runner->command);
    sem_post(&runner->finished);
  }
}

static Runner *runner_create(Context *context) {
  Runner *runner = calloc(1, sizeof *runner);
  if (!runner) return NULL;
  runner->context = context;
  sem_init(&runner->started, 0, 0);
  sem_init(&runner->finished, 0, 0);
  if (thread_start(&runner->thread, run, runner) == 0) return runner;
  free(runner);
  return NULL;
}

bool cpu_runner_start(CpuContext *cpu, const Command *command) {
  if (!cpu->runner) cpu->runner = runner_create(&cpu->base);
  if (!cpu->runner) return false;
  cpu->runner->command = command;
  sem_post(&cpu->runner->started);
  return true;
}

// The signal may go to another thread, so the wait also ends by itself each second.
bool cpu_runner_finish(Runner *runner, bool waits) {
  while (waits && !is_interrupted())
    if (sem_timedwait(&runner->finished,
                      &(struct timespec){.tv_sec = time(NULL) + 1, .tv_nsec = 100000000}) == 0)
      return true;
  return sem_trywait(&runner->finished) == 0;
}

void cpu_runner_destroy(Runner *runner) {
  if (!runner) return;
  runner->command = NULL;
  sem_post(&runner->started);
  pthread_join(runner->thread, NULL);
  free(runner);
}
