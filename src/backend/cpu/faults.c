// Turns a kernel's bad address into an error, where it would else end the process without a word. A fault
// anywhere else goes to the handler that was there before.
#include <pthread.h>
#include <signal.h>

#include "backend/cpu/cpu.h"

static const struct {
  int number;
  CpuFault kind;
  const char *reason;
} FAULTS[] = {
    {SIGSEGV, CPU_FAULT_ADDRESS, "it used a bad address; " HOW_TO_CHECK},
    {SIGBUS, CPU_FAULT_ADDRESS, "it used a bad address; " HOW_TO_CHECK},
    {SIGFPE, CPU_FAULT_TRAP, "it divided an integer by zero"},
};

static struct sigaction earlier[COUNT_OF(FAULTS)];
// Not thread-local storage, whose first use on a thread allocates, as a signal handler must not.
static pthread_key_t running_host;

static void on_fault(int number, siginfo_t *info, void *context) {
  int index = 0;
  while (FAULTS[index].number != number) index++;
  const CpuHost *host = pthread_getspecific(running_host);
  bool was_sent = info->si_code <= 0;
  if (host && !was_sent) host->fault(host->scheduler, FAULTS[index].kind, FAULTS[index].reason);

  const struct sigaction *other = &earlier[index];
  if (other->sa_handler == SIG_DFL || other->sa_handler == SIG_IGN) {
    sigaction(number, other, NULL); // the instruction then faults again
    if (was_sent) raise(number);
  } else if (other->sa_flags & SA_SIGINFO) {
    other->sa_sigaction(number, info, context);
  } else {
    other->sa_handler(number);
  }
}

static void install(void) {
  pthread_key_create(&running_host, NULL);
  // The handler jumps out, so it must not leave its signal blocked.
  struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK};
  for (int i = 0; i < COUNT_OF(FAULTS); i++) sigaction(FAULTS[i].number, &action, &earlier[i]);
}

void cpu_watch_faults(const CpuHost *host) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, install);
  pthread_setspecific(running_host, host);
}
