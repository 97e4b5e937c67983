// Adds up where time goes, by the script's line. Nothing here runs unless the runtime has a profile.
#pragma once

#include "core/device.h"

// All but the first two are the host's time.
typedef enum {
  SPENT_ON_DEVICE,
  SPENT_ON_QUEUED_TRANSFER,
  SPENT_WAITING,
  SPENT_ON_ELEMENT, // waiting for a single one
  SPENT_TRANSFERRING,
  SPENT_COMPILING,
} Spent;

typedef struct ProfileRow {
  struct ProfileRow *next; // with the same hash
  const char *file, *label;
  int number, line;
  Spent spent;
  uint64_t last_call;
  int64_t calls, bytes;
  double milliseconds;
} ProfileRow;

// The host's work has no device.
typedef struct {
  int64_t row;
  char device[16];
  uint64_t stream;
  double start, milliseconds;
} ProfileSpan;

enum { MAX_PROFILE_SPANS = 1 << 20 };

typedef struct {
  ProfileRow **rows;
  ProfileSpan *spans;
  int row_count, span_count;
  double idle_at; // the clock when the last reading found the devices idle
} ProfileLog;

// Profiles nest, and share one log.
Status profile_start(Runtime *runtime);
void profile_stop(Runtime *runtime);
// Waits for every device that is open, and gives the log so far.
Status profile_read(Runtime *runtime, const ProfileLog **log);

// Starts a call of the script's. What follows counts for this line.
void profile_set_place(Profile *profile, const char *file, int line);
// How many bytes the rest of this call moves, where that is known better than from the spans that it names.
void profile_set_bytes(Profile *profile, int64_t bytes);
// Queues the command between two events.
Status profile_run(Profile *profile, Stream *stream, const Command *command, const Access *accesses,
                   int count);

// Host work that nests counts as the outermost.
double profile_enter(Profile *profile, Spent spent);
Status profile_leave(Profile *profile, double start, Spent spent, const char *label, Status status);
void profile_add(Profile *profile, double start, Spent spent, const char *label);

// Returns the Status of `work`, whose time a profile counts as `spent`.
#define RETURN_PROFILED(device, spent, label, work)                                      \
  do {                                                                                   \
    Profile *profiled = (device)->runtime->profile;                                      \
    double entered = profiled ? profile_enter(profiled, spent) : 0;                      \
    Status outcome = (work);                                                             \
    return profiled ? profile_leave(profiled, entered, spent, label, outcome) : outcome; \
  } while (0)
