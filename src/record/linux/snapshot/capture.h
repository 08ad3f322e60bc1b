// Takes a snapshot of the traced process, which stands still meanwhile, and adds it to the trace.
#pragma once

#include "ingest/records/address_space.h"

struct capture_request {
    struct address_space *space;
    pid_t exiting_tid; // The thread that asked for it as the program ends, or 0.
    void *context;
    // Takes all that the program has published, and brings the builder up to now.
    bool (*catch_up)(void *context, struct error *err);
};

bool capture_snapshot(const struct capture_request *request, struct error *err);
