// Takes a snapshot of the traced process, which stands still meanwhile, and adds it to the trace.
#pragma once

#include "ingest/records/address_space.h"
#include "record/linux/snapshot/exit/exit_watch.h"

struct capture_request {
    struct address_space *space;
    uint64_t hints_addr; // Of the runtime's struct snapshot_hints.
    pid_t exiting_tid;   // The thread that asked for it as the program ends, or 0.
    // If it is holding the process, this snapshot lets that end. Otherwise it is left stopped.
    struct exit_watch *exit_watch;
    // Takes all that the program has published, and brings the builder up to now.
    bool (*catch_up)(void *context, struct error *err);
    void *context;
};

bool capture_snapshot(const struct capture_request *request, struct error *err);
