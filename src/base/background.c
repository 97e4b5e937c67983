#include "base/background.h"

#include <stdlib.h>

#include "base/util.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t stopped = PTHREAD_COND_INITIALIZER;
static Task *queue;
static pthread_t thread;
static bool is_working, must_be_joined;

static void *work(void *unused) {
  pthread_mutex_lock(&lock);
  for (Task *task; (task = queue);) {
    queue = task->next;
    task->state = TASK_RUNNING;
    pthread_mutex_unlock(&lock);
    task->run(task);
    pthread_mutex_lock(&lock);
    task->state = TASK_DONE;
    if (task->is_released) task->destroy(task);
  }
  is_working = false;
  pthread_cond_broadcast(&stopped);
  pthread_mutex_unlock(&lock);
  return unused;
}

// The caller holds the lock, which the thread no longer wants.
static void join_thread(void) {
  if (must_be_joined) pthread_join(thread, NULL);
  must_be_joined = false;
}

static void drop_queue(void) {
  for (; queue; queue = queue->next) queue->state = TASK_DROPPED;
}

static void stop_and_lock(void) {
  pthread_mutex_lock(&lock);
  for (drop_queue(); is_working; drop_queue()) pthread_cond_wait(&stopped, &lock);
  join_thread();
}

static void unlock(void) { pthread_mutex_unlock(&lock); }

static void stop(void) {
  stop_and_lock();
  unlock();
}

static void stop_at_thread_end(void *unused) {
  (void)unused;
  stop();
}

static void watch_process(void) {
  pthread_atfork(stop_and_lock, unlock, unlock);
  atexit(stop);
}

// NOLINTNEXTLINE(bugprone-reserved-identifier): glibc's way to add a thread-local destructor
int __cxa_thread_atexit_impl(void (*destructor)(void *), void *argument, void *library);

// A library adds exit handlers of its own while it works, and those run before ours. The destructors of the
// exiting thread run before them all.
static void watch_this_thread(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  static _Thread_local bool is_watched;
  pthread_once(&once, watch_process);
  if (!is_watched) __cxa_thread_atexit_impl(stop_at_thread_end, NULL, &lock);
  is_watched = true;
}

void task_start(Task *task) {
  watch_this_thread();
  pthread_mutex_lock(&lock);
  Task **end = &queue;
  while (*end) end = &(*end)->next;
  *end = task;
  task->next = NULL;
  task->state = TASK_QUEUED;
  task->is_released = false;
  if (!is_working) {
    join_thread();
    is_working = must_be_joined = thread_start(&thread, work, NULL) == 0;
    if (!is_working) drop_queue();
  }
  unlock();
}

TaskState task_state(const Task *task) {
  pthread_mutex_lock(&lock);
  TaskState state = task->state;
  unlock();
  return state;
}

void task_release(Task *task) {
  pthread_mutex_lock(&lock);
  Task **link = &queue;
  while (*link && *link != task) link = &(*link)->next;
  if (*link) *link = task->next;
  task->is_released = true;
  if (task->state != TASK_RUNNING) task->destroy(task);
  unlock();
}
