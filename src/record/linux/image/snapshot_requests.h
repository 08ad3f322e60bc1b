// Takes the snapshots that a program or a user asks for, and notes in the trace any that failed.
#pragma once

#include "ingest/rings/recording.h"

// Set the recording; the rest starts as zeros.
struct snapshot_requests {
    struct recording *recording;
    uint32_t answered; // Our own copy, which the program cannot change.
};

bool snapshot_requests_take_one(struct snapshot_requests *requests, struct error *err);
// Takes one if the program is waiting for it.
void snapshot_requests_answer(struct snapshot_requests *requests);
// After recording_take_rest(): says so if the one at the exit was never asked for.
void snapshot_requests_finish(struct snapshot_requests *requests);
