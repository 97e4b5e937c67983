#include "core/workers.h"

#include <stdlib.h>

#include "base/util.h"

enum { MAX_WORKERS = 12 }; // enough to fill the bus

struct Workers {
  pthread_mutex_t turn; // held from the start of a task to its finish
  pthread_mutex_t lock;
  pthread_cond_t wake, idle;
  void (*task)(void *);
  void *argument;
  int openings, running, count;
  bool stopping;
  pthread_t threads[MAX_WORKERS];
};

static void *work(void *shared) {
  Workers *workers = shared;
  pthread_mutex_lock(&workers->lock);
  while (!workers->stopping) {
    if (workers->openings == 0) {
      pthread_cond_wait(&workers->wake, &workers->lock);
      continue;
    }
    workers->openings--;
    workers->running++;
    pthread_mutex_unlock(&workers->lock);
    workers->task(workers->argument);
    pthread_mutex_lock(&workers->lock);
    if (--workers->running == 0) pthread_cond_signal(&workers->idle);
  }
  pthread_mutex_unlock(&workers->lock);
  return NULL;
}

Workers *workers_create(void) {
  Workers *workers = calloc(1, sizeof *workers);
  if (!workers) return NULL;
  pthread_mutex_init(&workers->turn, NULL);
  pthread_mutex_init(&workers->lock, NULL);
  pthread_cond_init(&workers->wake, NULL);
  pthread_cond_init(&workers->idle, NULL);

  int wanted = (int)min64(usable_cores() - 1, MAX_WORKERS);
  while (workers->count < wanted && !thread_start(&workers->threads[workers->count], work, workers))
    workers->count++;
  return workers;
}

void workers_destroy(Workers *workers) {
  pthread_mutex_lock(&workers->lock);
  workers->stopping = true;
  pthread_cond_broadcast(&workers->wake);
  pthread_mutex_unlock(&workers->lock);
  for (int i = 0; i < workers->count; i++) pthread_join(workers->threads[i], NULL);
  pthread_cond_destroy(&workers->wake);
  pthread_cond_destroy(&workers->idle);
  pthread_mutex_destroy(&workers->lock);
  pthread_mutex_destroy(&workers->turn);
  free(workers);
}

int workers_count(const Workers *workers) { return workers->count; }

void workers_start(Workers *workers, int threads, void (*task)(void *), void *argument) {
  pthread_mutex_lock(&workers->turn);
  pthread_mutex_lock(&workers->lock);
  workers->task = task;
  workers->argument = argument;
  workers->openings = (int)min64(threads, workers->count);
  pthread_cond_broadcast(&workers->wake);
  pthread_mutex_unlock(&workers->lock);
}

void workers_finish(Workers *workers) {
  pthread_mutex_lock(&workers->lock);
  workers->openings = 0;
  while (workers->running) pthread_cond_wait(&workers->idle, &workers->lock);
  pthread_mutex_unlock(&workers->lock);
  pthread_mutex_unlock(&workers->turn);
}
