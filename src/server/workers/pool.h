// The few workers that a server keeps, each with its session. That is what lets a tree follow the
// cursor. Any thread may call these.
#pragma once

#include "base/os/child.h"

struct kept_worker {
    struct child process; // The taker's to start and to end.

    // The pool's.
    char *trace_name, *query_name; // Of its last request.
    bool is_taken, is_abandoned;
    uint64_t last_use;
};

// The one that is best prepared for the query, or NULL if all are busy.
struct kept_worker *pool_take(const char *trace_name, const char *query_name);
// Its client has hung up. The next query about its trace waits for it, rather than start cold.
void pool_abandon(struct kept_worker *worker);
void pool_give_back(struct kept_worker *worker);

// Ends the idle ones that have the trace open, so that a deleted file gives back its space.
void pool_dismiss(const char *trace_name);
