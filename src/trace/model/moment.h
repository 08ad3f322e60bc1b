// A moment of a run: a time, and its exact place among the operations and notes of that time.
#pragma once

#include "base/error.h"

// Several operations can share a time. A range that starts at the moment starts at `first`; the
// state at the moment is that at `end`.
struct moment {
    uint64_t first, end;
    uint64_t time_ns;
    // Of the notes about ranges that have both its position and its time, how many come before it.
    uint64_t ranges_tied;
};

// Fails unless `from` is at or before `to`.
bool moment_check_order(struct moment from, struct moment to, struct error *err);
