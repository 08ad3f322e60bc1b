// The stretches of a run in each of which a rule must hold.
#pragma once

#include "analysis/compare/rule.h"

struct period {
    struct interval positions;
    uint64_t from_ns, to_ns;
    const char *from_name, *to_name; // Of its marks; NULL for a frame.
    uint64_t number;                 // Of the frame, or among the periods from 1.
};

// It starts as zeros.
struct periods {
    ARRAY(struct period) list; // In order, and apart.
    const char *unclosed;      // The mark of a period that began and never ended, or NULL.
};

// A period opens at a `from` unless one is open, and closes at the next `to`. Fails if there is
// none. `heaps` is as for moment_parse().
bool periods_find(struct periods *periods, const struct trace *trace, const struct rule *rule,
                  const bool *heaps, struct error *err);
void periods_free(struct periods *periods);

// "frame 7", or its two marks. The caller frees it.
char *period_name(const struct period *period);
