// Turns a TIME, as people type it, into a place among a trace's operations.
#pragma once

#include "trace/read/trace.h"

// Several operations can share a time. A range that starts at the moment starts at `first`; the
// state at the moment is that at `end`.
struct moment {
    uint64_t first, end;
    uint64_t time_ns;
    // Of the notes about ranges that have both its position and its time, how many come before it.
    uint64_t ranges_tied;
};

struct moment moment_at_start(const struct trace *trace);
struct moment moment_at_end(const struct trace *trace);
struct moment moment_at_peak(const struct trace *trace, struct peak peak);
bool moment_at_time(const struct trace *trace, uint64_t time_ns, struct moment *moment,
                    struct error *err);
// Just after the Nth event, counting from 1; the start for 0.
bool moment_at_event(const struct trace *trace, uint64_t number, struct moment *moment,
                     struct error *err);

// `heaps` says by id whose peak `peak` means, or is NULL for the total's.
bool moment_parse(const struct trace *trace, const char *text, const bool *heaps,
                  struct moment *moment, struct error *err);

// "A..B", with both ends included and either left out.
bool moment_parse_range(const struct trace *trace, const char *text, const bool *heaps,
                        struct interval *range, struct error *err);

// Fails unless `from` is at or before `to`.
bool moment_check_order(struct moment from, struct moment to, struct error *err);
