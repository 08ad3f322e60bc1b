// A stretch of a trace that is to be written as a trace of its own.
#pragma once

#include "trace/model/moment.h"
#include "trace/read/contents.h"

struct trace_part {
    const struct trace *trace;
    struct moment from, to;
    size_t first_span, end_span;      // Those that are read for it.
    const struct replay_sieve *sieve; // NULL keeps all. Only for a replay.
    bool goes_on;                     // It stops at `end_span`, and something else reaches `to`.
};

struct trace_part trace_part_between(const struct trace *trace, struct moment from,
                                     struct moment to);

// For a copy of the trace's catalog. The ending is set last, so that a file that is cut short
// claims none.
void trace_part_begin_properties(struct catalog *catalog);
void trace_part_end_properties(const struct trace_part *part, struct catalog *catalog);

// Whole spans of a trace: from `first` up to, but not including, `end`.
struct span_run {
    const struct trace *trace;
    size_t first, end;
};
