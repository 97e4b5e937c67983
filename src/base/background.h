// One thread for the process, which runs tasks in turn while nobody waits for them.
//
// Neither NVRTC nor cuBLAS survives an exit or a fork in the middle of a call. So both wait for the task that
// is running, and drop those that have not started. An owner that finds its task dropped may start another.
#pragma once

#include <stdbool.h>

typedef enum { TASK_QUEUED, TASK_RUNNING, TASK_DONE, TASK_DROPPED } TaskState;

typedef struct Task {
  void (*run)(struct Task *task);
  void (*destroy)(struct Task *task); // on either thread
  // The rest is private.
  TaskState state;
  bool is_released;
  struct Task *next;
} Task;

// It is dropped if there can be no thread.
void task_start(Task *task);
// Once it is done, its results may be read.
TaskState task_state(const Task *task);
// Ends the owner's interest, without waiting. A task that has not started never will.
void task_release(Task *task);
