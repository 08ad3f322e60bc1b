// Judges a run by rules. What cannot be judged fails.
#pragma once

#include "analysis/compare/merger.h"
#include "analysis/compare/readings.h"
#include "analysis/objects/snapshot/suppressions.h"

struct gate_trace {
    const struct trace *trace;
    struct namer *namer;
};

struct verdict {
    const struct rule *rule;
    char *title;
    bool has_passed, is_unmatched;
    uint64_t limit;
    uint64_t actual;   // Of the worst period. For growth it wraps, and is read as signed.
    uint64_t baseline; // For growth.

    // Why it could not be judged, or what a verdict leaves out. NULL if there is nothing to say.
    struct error *problem, *warning;

    size_t period_count, failed_periods;
    struct period worst;
    uint64_t time_ns; // Of `actual`.

    // The blocks behind `actual`.
    struct namer *namer;
    const struct tally *tally;
    struct tally own_tally;
    struct merger merger; // Only for growth.
};

// Set the fields above `verdicts`; the rest starts as zeros. They are borrowed.
struct gate {
    struct gate_trace run, baseline; // The latter's trace is NULL if there is none.
    const struct axes *axes;
    struct suppressions *suppressions;
    bool allows_incomplete;

    ARRAY(struct verdict *) verdicts;
    size_t failures;
};

// A verdict for each rule, and then one for each trace that is incomplete. Call gate_free()
// whatever this returns.
bool gate_judge(struct gate *gate, const rule_list *rules, struct error *err);
void gate_free(struct gate *gate);
