// Takes the snapshots that a program or a user asks for, and notes in the trace any that failed.
#pragma once

#include "ingest/rings/recording.h"
#include "record/linux/snapshot/exit/exit_watch.h"

// Set the recording; the rest starts as zeros.
struct snapshot_requests {
    struct recording *recording;
    uint32_t answered; // Our own copy, which the program cannot change.
    struct exit_watch exit_watch;
    size_t modules_searched; // For an exit that needs the watch.
};

// Before the process runs on, which may be before there is a recording.
void snapshot_requests_prepare(struct snapshot_requests *requests, const struct pool *pool,
                               pid_t pid);
// It lets go of the process.
void snapshot_requests_free(struct snapshot_requests *requests);

bool snapshot_requests_take_one(struct snapshot_requests *requests, struct error *err);
// Takes one if the program is waiting for it, or is held at its exit.
void snapshot_requests_answer(struct snapshot_requests *requests);
// After recording_take_rest(): says so if the one at the exit was never asked for.
void snapshot_requests_finish(struct snapshot_requests *requests);
