// Finds races in shared memory, reads of it unwritten, and barriers that not all threads reach, in a checked
// launch.
#pragma once

#include "backend/cpu/cpu.h"

typedef struct Hazards Hazards;

// The first that is found goes to `found`. NULL without memory.
Hazards *hazards_create(CpuHazard *found, int threads);
void hazards_destroy(Hazards *hazards);

void hazards_start_block(Hazards *hazards, int64_t block);
// Gives false without memory.
bool hazards_note(Hazards *hazards, int thread, const CpuEvent *event);
// The thread that was running waits, or has ended.
void hazards_end_turn(Hazards *hazards);
// These lanes of the warp that starts at thread `first` have met in a warp function.
void hazards_meet(Hazards *hazards, int first, unsigned lanes);
// All the threads have reached a barrier or ended.
void hazards_pass_barrier(Hazards *hazards);
